//! Whole processes: the command beside other commands.

use crate::guests::guest;
use crate::report::{Race, Report};
use crate::timing::{Contestant, command, home, ours, peer, process};
use crate::{Result, bare};
use serde_json::json;
use std::fs;
use std::path::Path;
use std::process::Command;

const PYTHON: &str =
    "import json\ndef run(input):\n    return {'total': sum(n * n % 7 for n in range(SIZE))}\n";
const JAVASCRIPT: &str = "export function run() { let total = 0; for (let n = 0; n < SIZE; n++) total += n * n % 7; return { total }; }\n";
const SCRAPER: &str = "\
import requests
from bs4 import BeautifulSoup
request = requests.Request('GET', 'https://example.com/', params={'page': 2}).prepare()
page = BeautifulSoup(20 * '<li><a href=/a>item</a></li>', 'html.parser')
print(request.url, len(page.select('li > a')), 'links')
";
/// A version manager's shim would be timed too.
pub const SYSTEM_PYTHON: &str = "/usr/bin/python3";

pub fn components(report: &mut Report) -> Result {
    let hello = guest("hello");
    let wasmtime = peer("WASMTIME", "wasmtime");
    let theirs = |words: &[&str], prints| {
        wasmtime.as_ref().map(|path| process(command(path, words), prints))
    };
    let cached = || process(ours(&["run", &hello]), "Hello");

    report.race(
        Race("A cached Rust command", "`wasmtime run`", Some(0.7)),
        300,
        cached(),
        theirs(&["run", &hello], "Hello"),
    );
    bare::precompile(&hello, "hello.cwasm".as_ref())?;
    let floor = process(command(std::env::current_exe()?, &["bare", "hello.cwasm"]), "Hello");
    report.race(
        Race("A cached Rust command", "a bare wasmtime host", Some(3.0)),
        300,
        cached(),
        Some(floor),
    );

    report.race(
        Race("A compute-bound guest", "`wasmtime run` with a timeout", Some(1.05)),
        10,
        process(ours(&["run", &hello, "--", "compute", "3000000"]), "216816 primes"),
        theirs(&["run", "-W", "timeout=30s", &hello, "compute", "3000000"], "216816 primes"),
    );
    Ok(())
}

pub fn set_up_scripts() {
    ["python", "js"].iter().for_each(|language| _ = process(ours(&["setup", language]), "ready")());
}

/// A script, and beside it the same with a line that calls it, for an interpreter with no sandbox.
fn write_scripts(size: u32) -> Result {
    let sized = |source: &str| source.replace("SIZE", &size.to_string());
    fs::write(
        "job.py",
        sized(PYTHON) + "if __name__ == '__main__':\n    print(json.dumps(run({})))\n",
    )?;
    fs::write("job.js", sized(JAVASCRIPT))?;
    Ok(fs::write("deno.js", sized(JAVASCRIPT) + "console.log(JSON.stringify(run(), null, 1));\n")?)
}

pub fn scripts(report: &mut Report) -> Result {
    set_up_scripts();
    let python = Path::new(SYSTEM_PYTHON);
    let deno = peer("DENO", "deno");
    let python =
        |prints| python.exists().then(|| process(command(python, &["-I", "job.py"]), prints));
    let deno = |prints| {
        let mut deno = command(deno.as_ref()?, &["run", "deno.js"]);
        deno.env("DENO_NO_UPDATE_CHECK", "1");
        Some(process(deno, prints))
    };
    let script = |file: &str, prints| process(ours(&["run", file]), prints);

    write_scripts(100)?;
    let small = "\"total\": 197";
    report.race(
        Race("`run job.py`", "`python3 -I job.py`", Some(0.65)),
        200,
        script("job.py", small),
        python(small),
    );
    report.race(
        Race("`run job.js`", "`deno run`", Some(0.2)),
        200,
        script("job.js", small),
        deno(small),
    );
    for (work, file, comment) in
        [("A new Python script", "job.py", "#"), ("A new JavaScript script", "job.js", "//")]
    {
        let source = fs::read_to_string(file)?;
        let new = format!("new-{file}");
        let mut run = script(&new, small);
        let unseen: Contestant<'_> = Box::new(move || {
            // The home is kept, so it must differ from those of earlier benchmarks too.
            let now = std::time::SystemTime::now();
            fs::write(&new, format!("{source}{comment} {now:?}\n")).expect("a script");
            run()
        });
        report.race(
            Race(work, "one that has run", Some(1.5)),
            100,
            unseen,
            Some(script(file, small)),
        );
    }

    write_scripts(7_000_000)?;
    let large = "\"total\": 14000000";
    report.race(
        Race("A compute-bound Python script", "`python3`", None),
        5,
        script("job.py", large),
        python(large),
    );
    report.race(
        Race("A compute-bound JavaScript script", "`deno run`", None),
        5,
        script("job.js", large),
        deno(large),
    );
    Ok(())
}

/// Both sides have the same versions, with their bytecode.
pub fn packages(report: &mut Report) -> Result {
    set_up_scripts();
    fs::write("scrape.py", SCRAPER)?;
    process(command(SYSTEM_PYTHON, &["-m", "venv", "venv"]), "")();
    process(command("venv/bin/pip", &["install", "requests", "beautifulsoup4"]), "")();

    let mut save = ours(&["save", "scrape.py", "--why", "a benchmark"]);
    let pins = command("venv/bin/pip", &["freeze"]).output()?.stdout;
    for pin in String::from_utf8(pins)?.lines() {
        save.args(["--with", pin]);
    }
    process(save, "scrape@")();
    process(ours(&["approve", "scrape", "--yes"]), "")();
    report.race(
        Race("An approved script with requests and beautifulsoup4", "`python3`", Some(1.0)),
        50,
        process(ours(&["run", "scrape"]), "20 links"),
        Some(process(command("venv/bin/python3", &["-I", "scrape.py"]), "20 links")),
    );
    Ok(())
}

/// Ours is a whole run of fifty commands, journalled and synced, divided by fifty.
pub fn shell(report: &mut Report) -> Result {
    fs::create_dir_all("empty")?;
    let workspace = fs::canonicalize("empty")?.display().to_string();
    let steps = json!({ "do": vec![["sh", "true"]; 50] });
    let words = [
        "run",
        &guest("probe_shell"),
        "--dir",
        "empty",
        "--allow",
        "bash",
        "--approve",
        "always",
        "--input",
        &steps.to_string(),
    ];
    let mut fifty = process(ours(&words), "\"status\": 0");
    let bubblewrap = peer("BWRAP", "bwrap").map(|path| {
        let flags = "--unshare-all --die-with-parent --new-session --clearenv --ro-bind /usr /usr --ro-bind /bin /bin \
            --ro-bind /lib /lib --ro-bind-try /lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp --bind";
        let mut bwrap: Command = command(path, &flags.split(' ').collect::<Vec<_>>());
        bwrap.args([&workspace, &workspace, "/bin/bash", "-c", "true"]);
        let mut once = process(bwrap, "");
        Box::new(move || (0..50).map(|_| once()).sum::<f64>() / 50.0) as Contestant<'_>
    });
    report.race(
        Race("One confined shell command", "bubblewrap", Some(1.0)),
        20,
        Box::new(move || fifty() / 50.0),
        bubblewrap,
    );
    Ok(())
}

pub fn first_compiles(report: &mut Report) -> Result {
    set_up_scripts();
    write_scripts(100)?;
    for (work, program) in [
        ("a Rust command", &*guest("hello")),
        ("the Python runtime", "job.py"),
        ("the JavaScript runtime", "job.js"),
    ] {
        let fresh = tempfile::tempdir()?;
        fs::create_dir(fresh.path().join("cache"))?;
        std::os::unix::fs::symlink(
            home().join("cache/runtimes"),
            fresh.path().join("cache/runtimes"),
        )?;
        let mut run = ours(&["run", program]);
        run.env("SUBHARNESS_HOME", fresh.path());
        report.fact(
            format!("The first compile of {work}"),
            format!("{:.2} s", process(run, "")() / 1000.0),
        );
    }
    Ok(())
}
