//! How soon limits stop a guest or refuse a file, and how cost grows below them.

use crate::Result;
use crate::guests::guest;
use crate::report::Report;
use crate::timing::{command, home, kibibytes, our_command, ours};
use serde_json::json;
use std::fs::{self, File};
use std::io::Read;
use std::process::Command;
use std::time::{Duration, Instant};

/// Runs a command that must print this, and says how long it took and its peak memory.
fn watched(mut command: Command, prints: &str) -> Result<String> {
    let printed = File::create("printed")?;
    let started = Instant::now();
    let mut peak = 0;
    let mut child = command.stdout(printed.try_clone()?).stderr(printed).spawn()?;
    while child.try_wait()?.is_none() {
        peak = kibibytes(&child.id().to_string(), "VmHWM:").unwrap_or(peak);
        std::thread::sleep(Duration::from_micros(500));
    }
    let took = started.elapsed().as_millis();
    let printed = fs::read_to_string("printed")?;
    assert!(printed.contains(prints), "{command:?} printed {printed:.2000}");
    Ok(format!("{took} ms, {} MiB", peak / 1024))
}

pub fn runaways(report: &mut Report) -> Result {
    let probe = guest("probe");
    let hello = guest("hello");
    for program in [&probe, &hello] {
        ours(&["run", program]).output()?;
    }
    let run = |step: &str, flag: &str| {
        ours(&["run", &probe, flag, "--input", &format!("{{\"do\": [{step}]}}")])
    };
    for (does, command, limit) in [
        ("spins", run("[\"spin\"]", "--timeout=1s"), "time limit of 1s"),
        ("sleeps", run("[\"sleep\", 60000]", "--timeout=1s"), "time limit of 1s"),
        ("logs without end", run("[\"flood\"]", "--timeout=1s"), "time limit of 1s"),
        ("logs without end", run("[\"flood\"]", "--timeout=5s"), "time limit of 5s"),
        ("allocates", run("[\"allocate\"]", "--max-memory=256MiB"), "memory limit of 256MiB"),
        ("prints without end", ours(&["run", &hello, "--", "flood"]), "output limit of 16MiB"),
    ] {
        report.fact(format!("A guest that {does}, under the {limit}"), watched(command, limit)?);
    }
    Ok(())
}

/// `curl` fetches from a server on loopback, in a shell script.
pub fn proxy(report: &mut Report) -> Result {
    let server = tiny_http::Server::http("127.0.0.1:0").map_err(|why| why.to_string())?;
    let address = server.server_addr().to_string();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let size = request.url()[1..].parse().unwrap_or(0);
            let body = std::io::repeat(b'.').take(size as u64);
            let response = tiny_http::Response::new(200.into(), Vec::new(), body, Some(size), None);
            let _ = request.respond(response);
        }
    });
    let host = format!("web:{address}");
    let run = |lines: &str| {
        fs::write("job.sh", lines)?;
        let allowed = ["--allow=bash:web", "--allow", &host, "--limit=response=200MB"];
        let mut run = ours(&["run", "job.sh", "--approve=always"]);
        run.args(allowed);
        Result::Ok(run)
    };
    for megabytes in [2, 200] {
        let size = (megabytes * 1_000_000).to_string();
        let command = run(&format!("curl -s http://{address}/{size} | wc -c"))?;
        report.fact(
            format!("A download of {megabytes} MB through the proxy"),
            watched(command, &size)?,
        );
    }
    let endless = "exec 3<> /dev/tcp/127.0.0.1/${http_proxy##*:}; yes | tr -d '\\n' >&3; true";
    report.fact("Refusing an endless request at the proxy", watched(run(endless)?, "well-formed")?);
    Ok(())
}

/// Every command here has 1GiB of address space.
pub fn sizes(report: &mut Report) -> Result {
    let echo = guest("echo");
    let capped = |words: &[&str]| {
        let mut shell =
            command("sh", &["-c", "ulimit -v 1048576; exec \"$0\" \"$@\"", &our_command()]);
        shell.args(words).env("SUBHARNESS_HOME", home());
        shell
    };
    capped(&["run", &echo]).output()?;
    for name in ["huge.wasm", "huge.py", "huge.json"] {
        File::create(name)?.set_len(8 << 30)?;
    }
    fs::write("deep.json", "[".repeat(10_000_000))?;
    fs::write("wide.json", format!("[{}0]", "0,".repeat(15_000_000)))?;
    fs::write(
        "steps.json",
        json!(vec![json!({ "subject": "todo", "input": {} }); 100_000]).to_string(),
    )?;
    for (what, words) in [
        ("a program of 8GiB", &["run", "huge.wasm"][..]),
        ("a script of 8GiB", &["run", "huge.py"]),
        ("a manifest of 8GiB", &["run", &echo, "--manifest", "huge.json"]),
        ("an input of 8GiB", &["run", &echo, "--input", "@huge.json"]),
        ("an input 10 million deep", &["run", &echo, "--input", "@deep.json"]),
        ("an input of 15 million values", &["run", &echo, "--input", "@wide.json"]),
        ("a flow of 100,000 steps", &["flow", "steps.json"]),
    ] {
        report.fact(format!("Refusing {what}"), watched(capped(words), "the limit of")?);
    }
    for rows in [10_000, 100_000] {
        fs::write("rows.json", json!(vec![json!({ "id": 1, "name": "a row" }); rows]).to_string())?;
        report.fact(
            format!("Echoing {rows} rows"),
            watched(capped(&["run", &echo, "--input", "@rows.json"]), "a row")?,
        );
    }
    Ok(())
}
