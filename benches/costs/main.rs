//! What the host costs: `cargo bench --bench costs`. It prints the tables of `docs/figures.md`.

mod bare;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/fixture/guests.rs"]
mod guests;
mod timing;

use guests::guest;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use timing::{Contestant, alone, paired, stopped};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn command(home: &Path, words: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_subharness"));
    command.env("SUBHARNESS_HOME", home).args(words);
    command
}

fn ours(home: &Path, words: &[&str], prints: &'static str) -> Contestant {
    let (home, words) =
        (home.to_owned(), words.iter().map(|word| word.to_string()).collect::<Vec<_>>());
    Contestant(
        Box::new(move || command(&home, &words.iter().map(String::as_str).collect::<Vec<_>>())),
        prints,
    )
}

fn theirs(program: impl Into<PathBuf>, words: &[&str], prints: &'static str) -> Contestant {
    let (program, words) =
        (program.into(), words.iter().map(|word| word.to_string()).collect::<Vec<_>>());
    let start = move || {
        let mut command = Command::new(&program);
        command.args(&words);
        command
    };
    Contestant(Box::new(start), prints)
}

fn main() -> Result {
    if let [_, mode, file] = &std::env::args().collect::<Vec<_>>()[..]
        && mode == "bare"
    {
        return Ok(bare::run(file)?);
    }
    let folder = tempfile::tempdir()?;
    std::env::set_current_dir(&folder)?;
    let (home, hello) = (folder.path().join("home"), guest("hello"));

    println!("| Work | subharness | Beside it | Ratio |\n|---|---|---|---|");
    bare::precompile(&hello, "hello.cwasm".as_ref())?;
    let floor = theirs(std::env::current_exe()?, &["bare", "hello.cwasm"], "Hello");
    paired(
        "A cached run, beside a bare wasmtime host",
        300,
        ours(&home, &["run", &hello], "Hello"),
        floor,
    );
    digests(&home)?;
    many_tasks(&home, &folder.path().join("busy"), &hello)?;

    println!("\n| Guest | Stopped by | After | Peak memory |\n|---|---|---|---|");
    let probe = guest("probe");
    command(&home, &["run", &probe]).output()?;
    let run = |steps: &str, flag: &str| {
        command(
            &home,
            &["run", &probe, "--json", flag, "--input", &format!("{{\"do\": [{steps}]}}")],
        )
    };
    stopped("spins", run("[\"spin\"]", "--timeout=1s"), "time limit of 1s");
    stopped("sleeps", run("[\"sleep\", 60000]", "--timeout=1s"), "time limit of 1s");
    stopped("logs without end", run("[\"flood\"]", "--timeout=1s"), "time limit of 1s");
    stopped("logs without end", run("[\"flood\"]", "--timeout=5s"), "time limit of 5s");
    stopped("allocates", run("[\"allocate\"]", "--max-memory=256MiB"), "memory limit of 256MiB");
    stopped(
        "prints without end",
        command(&home, &["run", &hello, "--json", "--", "flood"]),
        "output limit of 16MiB",
    );
    Ok(())
}

fn digests(home: &Path) -> Result {
    for number in 0..50_000 {
        let folder = format!("tree/{}/{}", number / 2500, number / 50 % 50);
        fs::create_dir_all(&folder)?;
        fs::write(format!("{folder}/{number}.txt"), number.to_string().repeat(100))?;
    }
    let commit = "git init -q; git add .; git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm all; sync";
    assert!(Command::new("sh").args(["-ec", commit]).current_dir("tree").status()?.success());
    let work = "Digesting 50,000 files again, beside `git status`";
    paired(
        work,
        20,
        ours(home, &["digest", "--dir", "tree"], "sha256:"),
        theirs("git", &["-C", "tree", "status"], "clean"),
    );
    Ok(())
}

fn many_tasks(quiet: &Path, busy: &Path, hello: &str) -> Result {
    command(busy, &["save", hello, "--why", "a benchmark"]).output()?;
    for _ in 0..10_000 {
        assert!(command(busy, &["run", "hello"]).output()?.status.success());
    }
    fs::remove_dir_all(quiet.join("tasks"))?;
    Command::new("sync").status()?;
    alone("`tasks`, with 10,000 tasks", 20, ours(busy, &["tasks"], "done"));
    alone("`tasks --all`", 20, ours(busy, &["tasks", "--all"], "done"));
    alone("`list`", 20, ours(busy, &["list"], "10000"));
    let run = |home| ours(home, &["run", hello], "Hello");
    paired("A run with 10,000 tasks, beside one in a new home", 100, run(busy), run(quiet));
    Ok(())
}
