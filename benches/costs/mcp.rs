//! One component's function over MCP, from a client that only writes and reads lines.

use crate::Result;
use crate::guests::guest;
use crate::report::{Race, Report};
use crate::timing::{Contestant, batch, command, ours, peer, process};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

struct Client(Child, BufReader<ChildStdout>);

impl Client {
    fn send(&mut self, message: Value) {
        self.0
            .stdin
            .as_mut()
            .expect("a pipe")
            .write_all(format!("{message}\n").as_bytes())
            .expect("a server");
    }

    fn request(&mut self, method: &str, params: Value) -> String {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        let mut line = String::new();
        while !line.contains("\"id\"") {
            line.clear();
            assert!(self.1.read_line(&mut line).expect("a line") > 0, "the server has gone");
        }
        line
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn greetings(mut server: Command) -> Contestant<'static> {
    let mut child = server
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .expect("a server");
    let lines = BufReader::new(child.stdout.take().expect("a pipe"));
    let mut client = Client(child, lines);
    let me = json!({ "name": "costs", "version": "1" });
    client.request(
        "initialize",
        json!({ "protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": me }),
    );
    client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    batch(100, move || {
        let answer = client
            .request("tools/call", json!({ "name": "greet", "arguments": { "name": "world" } }));
        assert!(answer.contains("Hello, world!"), "{answer}");
    })
}

pub fn calls(report: &mut Report) -> Result {
    std::fs::create_dir("plugins")?;
    std::fs::copy(guest("tool"), "plugins/greet.wasm")?;
    process(
        ours(&["save", "plugins/greet.wasm", "--invoke", "greet", "--why", "a benchmark"]),
        "greet@",
    )();
    report.race(
        Race("A recorded MCP call", "the same, unrecorded", Some(1.5)),
        30,
        greetings(ours(&["mcp"])),
        Some(greetings(ours(&["mcp", "--no-record"]))),
    );
    if let Some(path) = peer("WASSETTE", "wassette") {
        report.race(
            Race("An MCP call", "Wassette", Some(0.5)),
            30,
            greetings(ours(&["mcp"])),
            Some(greetings(command(path, &["serve", "--stdio", "--plugin-dir", "plugins"]))),
        );
    }
    Ok(())
}
