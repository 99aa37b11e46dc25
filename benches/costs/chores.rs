//! Ordinary chores, beside the same script with no sandbox, and how their cost grows.

use crate::Result;
use crate::commands::{SYSTEM_PYTHON, set_up_scripts};
use crate::guests::{guest, root};
use crate::report::{Race, Report};
use crate::timing::{Contestant, command, ours, peer, process};
use std::fmt::Write as _;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const ROWS: usize = 200_000;

fn set_up() -> Result {
    set_up_scripts();
    for script in fs::read_dir(root().join("benches/costs/chores"))? {
        let script = script?;
        if script.file_type()?.is_file() {
            fs::copy(script.path(), script.file_name())?;
        }
    }
    Ok(())
}

fn sandboxed(script: &str, entry: &str, arguments: &[&str]) -> Command {
    let mut run = ours(&["run", script, "--allow", entry, "--approve", "always", "--"]);
    run.args(arguments);
    run
}

fn python(script: &str, arguments: &[&str]) -> Command {
    let mut python = command(SYSTEM_PYTHON, &["-I", script]);
    python.args(arguments);
    python
}

/// Files of 1,000 bytes, with this many to a folder.
fn make_tree(name: &str, files: usize, in_each: usize) -> Result {
    for number in 0..files {
        let folder = format!("{name}/{}", number / in_each);
        if number % in_each == 0 {
            fs::create_dir_all(&folder)?;
        }
        fs::write(format!("{folder}/{number}.txt"), format!("{number:1000}"))?;
    }
    // Else the first run that syncs would pay for these.
    rustix::fs::sync();
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Files {
    New,
    Rewritten,
}

fn new_folder() -> String {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    let folder = format!("out/{}", MADE.fetch_add(1, Relaxed));
    fs::create_dir_all(&folder).expect("a folder");
    folder
}

/// Each run writes other text. Nothing is removed between runs, since a file system can be slow to
/// make files where it has just removed some.
fn writing(is_ours: bool, files: Files, count: usize) -> Contestant<'static> {
    let mut runs = 0;
    let mut folder = String::new();
    Box::new(move || {
        runs += 1;
        if files == Files::New || folder.is_empty() {
            folder = new_folder();
        }
        let arguments = [&*folder, &count.to_string(), &format!("run-{runs}")];
        let mut run = python("write.py", &arguments);
        if is_ours {
            run = sandboxed("write.py", "write:out", &arguments);
        }
        // Else a run would wait for what the one before it left to be written.
        rustix::fs::sync();
        let took = process(run, "written")();
        let last = fs::read_to_string(format!("{folder}/{}.txt", count - 1)).expect("a file");
        assert!(last.starts_with(arguments[2]), "{last}");
        took
    })
}

pub fn files(report: &mut Report) -> Result {
    set_up()?;
    for (work, files, target) in [
        ("Python makes 1,000 small files", Files::New, 3.0),
        ("Python rewrites them", Files::Rewritten, 2.5),
    ] {
        let race = Race(work, "`python3 -I`", Some(target));
        report.race(race, 20, writing(true, files, 1000), Some(writing(false, files, 1000)));
    }

    make_tree("tree", 10_000, 100)?;
    let walked = "10000 files of 10000000 bytes";
    report.race(
        Race("Python walks and reads 10,000 files", "`python3 -I`", Some(2.5)),
        20,
        process(sandboxed("walk.py", "read:tree", &["tree"]), walked),
        Some(process(python("walk.py", &["tree"]), walked)),
    );

    make_tree("flat", 10_000, 10_000)?;
    fs::rename("flat/0", "many")?;
    let hello = guest("hello");
    let words = ["run", "--dir", "many", &hello, "read-all", "many"];
    report.race(
        Race("A Rust guest reads 10,000 files", "`wasmtime run --dir`", Some(1.15)),
        20,
        process(sandboxed(&hello, "read:many", &["read-all", "many"]), "10000 files"),
        peer("WASMTIME", "wasmtime").map(|path| process(command(path, &words), "10000 files")),
    );
    Ok(())
}

pub fn tables(report: &mut Report) -> Result {
    set_up()?;
    let mut table = "id,date,region,product,amount\n".to_owned();
    for row in 0..ROWS {
        let date = format!("2026-{:02}-{:02}", row % 12 + 1, row % 28 + 1);
        writeln!(table, "{row},{date},region-{},product-{},{}.25", row % 7, row % 101, row % 1000)?;
    }
    fs::write("sales.csv", table)?;
    let total = "7 regions 99950000.00";
    let sum = |script| process(sandboxed(script, "read:sales.csv", &["sales.csv"]), total);
    report.race(
        Race("Python adds up 200,000 CSV rows", "`python3 -I`", Some(2.5)),
        20,
        sum("sums.py"),
        Some(process(python("sums.py", &["sales.csv"]), total)),
    );
    report.race(
        Race("JavaScript does the same", "`node`", Some(2.5)),
        20,
        sum("sums.mjs"),
        peer("NODE", "node").map(|node| process(command(node, &["sums.mjs", "sales.csv"]), total)),
    );
    Ok(())
}

/// Answers each request on a connection with 1,000 bytes, in one write.
fn serve_pages(connection: &TcpStream) -> std::io::Result<()> {
    let page = format!("HTTP/1.1 200 OK\r\ncontent-length: 1000\r\n\r\n{:1000}", "");
    let mut answers = connection;
    for line in BufReader::new(connection).lines() {
        if line?.is_empty() {
            answers.write_all(page.as_bytes())?;
        }
    }
    Ok(())
}

/// Ten times the work, under the default limits.
pub fn growth(report: &mut Report) -> Result {
    set_up()?;
    make_tree("large", 100_000, 100)?;
    make_tree("small", 10_000, 100)?;
    let walk = |tree, prints| process(sandboxed("walk.py", "read", &[tree]), prints);
    report.race(
        Race("Python reads 100,000 files", "a tenth as many", Some(11.0)),
        7,
        walk("large", "100000 files"),
        Some(walk("small", "10000 files")),
    );
    report.race(
        Race("Python makes 10,000 files", "a tenth as many", Some(11.0)),
        7,
        writing(true, Files::New, 10_000),
        Some(writing(true, Files::New, 1000)),
    );

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let site = format!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            std::thread::spawn(move || serve_pages(&connection));
        }
    });
    let fetch =
        |count, prints| process(sandboxed("fetch.py", "web:127.0.0.1", &[&site, count]), prints);
    report.race(
        Race("Python makes 2,000 requests", "a tenth as many", Some(11.0)),
        7,
        fetch("2000", "2000 pages of 2000000 bytes"),
        Some(fetch("200", "200 pages of 200000 bytes")),
    );
    Ok(())
}
