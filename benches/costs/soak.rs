//! An MCP server under five minutes of runs that spin, allocate, compile, query and change large
//! files, all at once. A trivial call is timed throughout. `$SOAK_SECONDS` sets another length.

#[allow(dead_code, reason = "the conformance suite uses the rest")]
#[path = "../../host/conformance/costly.rs"]
mod costly;

use crate::Result;
use crate::guests::guest;
use crate::report::Report;
use crate::timing::{home, kibibytes, milliseconds, ours, process};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

const IDLE: Duration = Duration::from_secs(15);
const BETWEEN_CALLS: Duration = Duration::from_millis(20);
const LARGE_FILE_MB: usize = 400;
const ENDLESS_QUERY: &str =
    "SELECT instr(printf('%.*c', 16000000, 'a'), printf('%.*c', 8000000, 'a') || 'b')";

/// Any number of threads may call at once.
struct Client {
    server: Child,
    requests: Mutex<ChildStdin>,
    last_id: AtomicU64,
    waiting: Arc<Mutex<HashMap<u64, Sender<Value>>>>,
}

impl Client {
    fn start() -> Result<Self> {
        let flags = ["mcp", "--timeout=10s", "--approve=always", "--allow=write"];
        let mut server = ours(&flags).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let requests = Mutex::new(server.stdin.take().ok_or("no pipe")?);
        let answers = BufReader::new(server.stdout.take().ok_or("no pipe")?);
        let client = Self { server, requests, last_id: 0.into(), waiting: Arc::default() };
        let waiting = client.waiting.clone();
        std::thread::spawn(move || {
            for line in answers.lines().map_while(|line| line.ok()) {
                let mut answer: Value = serde_json::from_str(&line).expect("JSON");
                let id = answer["id"].as_u64().unwrap_or_default();
                if let Some(caller) = waiting.lock().expect("no panic").remove(&id) {
                    let _ = caller.send(answer["result"].take());
                }
            }
        });
        let me = json!({ "name": "soak", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": me });
        client.request("initialize", &hello);
        client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        Ok(client)
    }

    fn send(&self, message: &Value) {
        let line = format!("{message}\n");
        self.requests.lock().expect("no panic").write_all(line.as_bytes()).expect("a server");
    }

    fn request(&self, method: &str, params: &Value) -> Value {
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        let (sender, answer) = channel();
        self.waiting.lock().expect("no panic").insert(id, sender);
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        answer.recv().expect("an answer")
    }

    /// Its answer must hold this text.
    fn call(&self, tool: &str, arguments: &Value, says: &str) -> Value {
        let answer = self.request("tools/call", &json!({ "name": tool, "arguments": arguments }));
        assert!(answer.to_string().contains(says), "{tool} gave {answer}");
        answer
    }

    /// The time of each, sorted.
    fn time_trivial_calls(&self, end: Instant) -> Vec<f64> {
        let mut times = Vec::new();
        while Instant::now() < end {
            times.push(milliseconds(|| drop(self.call("greet", &json!({ "name": "x" }), "Hello"))));
            sleep(BETWEEN_CALLS);
        }
        times.sort_by(f64::total_cmp);
        times
    }

    /// Its threads, its resident MiB and its descriptors.
    fn usage(&self) -> [u64; 3] {
        let pid = self.server.id().to_string();
        let count = |what| fs::read_dir(format!("/proc/{pid}/{what}")).map_or(0, Iterator::count);
        [count("task") as u64, kibibytes(&pid, "VmRSS:").unwrap_or(0) >> 10, count("fd") as u64]
    }
}

/// A run that is made again and again.
struct Load {
    tool: &'static str,
    arguments: Value,
    says: &'static str,
}

fn loads() -> Vec<Load> {
    let probe = |tool, step, says| Load { tool, arguments: json!({ "do": [step] }), says };
    let change = |file: &str| {
        let source =
            format!("with open('{file}', 'r+b') as f: f.write(__import__('os').urandom(9))");
        let arguments = json!({ "language": "python", "source": source });
        Load { tool: "subharness_run_script", arguments, says: "\"isError\":false" }
    };
    vec![
        probe("probe", json!(["spin"]), "time limit of 10s"),
        probe("probe", json!(["allocate"]), "memory limit of 256MiB"),
        probe("asker", json!(["sql", "a.db", ENDLESS_QUERY]), "time limit of 10s"),
        Load { tool: "costly", arguments: json!({}), says: "while it compiled" },
        change("first"),
        change("second"),
    ]
}

fn set_up() -> Result {
    ours(&["setup", "python"]).output()?;
    let exports = r#"(func (export "_start")) (memory (export "memory") 1)"#;
    let module = format!("(module {exports} {})", costly::code());
    fs::write("costly.wasm", wat::parse_str(module)?)?;
    fs::copy(guest("tool"), "greet.wasm")?;
    fs::write("asker.toml", "name = 'asker'\nwhitelist = ['sql:a.db']")?;
    File::create("a.db")?;
    for words in [
        &["save", "costly.wasm"][..],
        &["save", "greet.wasm", "--invoke=greet"],
        &["save", &guest("probe")],
        &["save", &guest("probe_sql"), "--manifest=asker.toml"],
    ] {
        let mut save = ours(words);
        save.arg("--why=a benchmark");
        process(save, "@")();
    }
    process(ours(&["approve", "asker", "--yes"]), "")();
    for name in ["first", "second"] {
        let mut file = File::create(name)?;
        for _ in 0..LARGE_FILE_MB {
            file.write_all(&[1; 1_000_000])?;
        }
        file.sync_all()?;
    }
    Ok(())
}

/// Gives how many runs it made.
fn keep_up(client: &Client, load: &Load, end: Instant) -> usize {
    let mut runs = 0;
    while Instant::now() < end {
        let answer = client.call(load.tool, &load.arguments, load.says);
        // Each keeps a large file for undo, and together they would fill the disk.
        if let Some(task) = answer["structuredContent"]["task"].as_str() {
            let _ = fs::remove_dir_all(home().join("tasks").join(task));
        }
        runs += 1;
    }
    runs
}

/// The highest of each figure.
fn watch(client: &Client, end: Instant) -> [u64; 3] {
    let mut highest = [0; 3];
    while Instant::now() < end {
        for (highest, now) in highest.iter_mut().zip(client.usage()) {
            *highest = now.max(*highest);
        }
        sleep(Duration::from_millis(200));
    }
    highest
}

fn in_words([threads, memory, descriptors]: [u64; 3]) -> String {
    format!("{threads} threads, {memory} MiB, {descriptors} descriptors")
}

fn percentiles(times: &[f64]) -> String {
    let at = |percent: usize| times[(times.len() - 1) * percent / 100];
    let calls = times.len();
    format!(
        "median {:.1} ms, 99th percentile {:.1} ms, slowest of {calls} {:.0} ms",
        at(50),
        at(99),
        at(100)
    )
}

pub fn mcp_server(report: &mut Report) -> Result {
    let length =
        Duration::from_secs(std::env::var("SOAK_SECONDS").map_or(Ok(300), |text| text.parse())?);
    set_up()?;
    let mut client = Client::start()?;
    client.call("greet", &json!({ "name": "x" }), "Hello");
    let idle = client.time_trivial_calls(Instant::now() + IDLE);
    report.fact("A trivial call, idle", percentiles(&idle));
    report.fact("The server, idle", in_words(client.usage()));

    let start = Instant::now();
    let loads = loads();
    scope(|threads| {
        let client = &client;
        let mut loading = Vec::new();
        for load in &loads {
            loading.push(threads.spawn(move || keep_up(client, load, start + length)));
        }
        let timing = threads.spawn(move || client.time_trivial_calls(start + length));
        for fifth in 1..=5 {
            let highest = watch(client, start + length * fifth / 5);
            report.fact(format!("The server at its highest, in fifth {fifth}"), in_words(highest));
        }
        report.fact("A trivial call, under load", percentiles(&timing.join().expect("no panic")));
        let runs: Vec<usize> =
            loading.into_iter().map(|load| load.join().expect("no panic")).collect();
        report.fact("Runs of each load", format!("{runs:?}"));
    });

    sleep(IDLE);
    report.fact("The server, idle again", in_words(client.usage()));
    client.server.kill()?;
    client.server.wait()?;
    Ok(())
}
