//! Large workspaces, and homes with many tasks.

use crate::Result;
use crate::guests::guest;
use crate::report::{Race, Report};
use crate::timing::{command, ours, process};
use std::fs;

pub fn digests_and_tasks(report: &mut Report) -> Result {
    for number in 0..50_000 {
        let folder = format!("tree/{}/{}", number / 2500, number / 50 % 50);
        fs::create_dir_all(&folder)?;
        fs::write(format!("{folder}/{number}.txt"), number.to_string().repeat(100))?;
    }
    let commit = "cd tree; git init -q; git add .; git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm all; sync";
    process(command("sh", &["-ec", commit]), "")();
    report.race(
        Race("Digesting 50,000 files again", "`git status`", Some(2.0)),
        20,
        process(ours(&["digest", "--dir", "tree"]), "sha256:"),
        Some(process(command("git", &["-C", "tree", "status"]), "clean")),
    );

    let hello = guest("hello");
    let at = |home: &str, words: &[&str], prints| {
        let mut command = ours(words);
        command.env("SUBHARNESS_HOME", home);
        process(command, prints)
    };
    at("busy", &["save", &hello, "--why", "a benchmark"], "saved")();
    let mut run = at("busy", &["run", "hello"], "Hello");
    (0..10_000).for_each(|_| _ = run());
    process(command("sync", &[]), "")();
    report.alone("`tasks`, with 10,000 tasks", 20, at("busy", &["tasks"], "done"));
    report.alone("`tasks --all`, with 10,000 tasks", 20, at("busy", &["tasks", "--all"], "done"));
    report.alone("`list`, with 10,000 tasks", 20, at("busy", &["list"], "10000"));
    let run = |home| at(home, &["run", &hello], "Hello");
    report.race(
        Race("A run with 10,000 tasks", "one in a new home", None),
        100,
        run("busy"),
        Some(run("quiet")),
    );
    Ok(())
}
