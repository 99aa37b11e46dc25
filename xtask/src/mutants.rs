//! Proof that the conformance suite bites: each patch in `mutants.txt` must make a case fail.
//!
//! The patches are made in a copy of the sources, so the checkout is never left mutated.

use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;
use std::process::Command;

const COPY: &str = "target/mutants";

/// Four lines: `NAME FILE CASES…`, `- TEXT`, `+ TEXT` and a blank one.
struct Mutant<'a> {
    name: &'a str,
    file: &'a str,
    /// The requirements that should notice it. `basic` among them lowers the confinement.
    cases: Vec<&'a str>,
    old: &'a str,
    new: &'a str,
}

fn read(block: &str) -> Option<Mutant<'_>> {
    let mut lines = block.lines().filter(|line| !line.starts_with('#'));
    let mut head = lines.next()?.split(' ');
    let (old, new) = (lines.next()?.strip_prefix("- ")?, lines.next()?.strip_prefix('+')?);
    Some(Mutant { name: head.next()?, file: head.next()?, cases: head.collect(), old, new })
}

fn build() -> Result<()> {
    let mut cargo = super::quick_cargo("build");
    cargo.args(["--quiet", "--all-features", "--bin", "subharness", "--target-dir", ".."]);
    let built = cargo.current_dir(COPY).output()?;
    ensure!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    Ok(())
}

/// The cases that are broken. A blind one shows only that the control no longer works.
fn broken(cases: &[&str]) -> Result<Vec<String>> {
    let mut suite = Command::new("target/release/subharness");
    suite.arg("conformance");
    for case in cases {
        match *case {
            "basic" => suite.env("SUBHARNESS_CONFINEMENT", "basic"),
            case => suite.args(["--only", case]),
        };
    }
    let printed = String::from_utf8(suite.output()?.stdout)?;
    ensure!(!printed.is_empty(), "the suite did not run {cases:?}");
    Ok(printed
        .lines()
        .filter_map(|line| Some(line.split_once(": broken: ")?.0.to_owned()))
        .collect())
}

pub fn check(filter: &[&str]) -> Result<()> {
    let blocks = include_str!("../mutants.txt").split("\n\n");
    let mutants =
        blocks.map(|block| read(block).with_context(|| format!("not a mutant:\n{block}")));
    let mut mutants = mutants.collect::<Result<Vec<_>>>()?;
    mutants
        .retain(|mutant| filter.is_empty() || filter.iter().any(|part| mutant.name.contains(part)));

    let _ = fs::remove_dir_all(COPY);
    fs::create_dir_all(COPY)?;
    let sources = [
        "Cargo.toml",
        "Cargo.lock",
        "benches",
        "docs",
        "examples",
        "host",
        "tests",
        "wit",
        "xtask",
    ];
    super::run(Command::new("cp").arg("-R").args(sources).arg(COPY))?;
    let path = |mutant: &Mutant<'_>| Path::new(COPY).join("host").join(mutant.file);
    for mutant in &mutants {
        let count = fs::read_to_string(path(mutant))?.matches(mutant.old).count();
        ensure!(count == 1, "the text of {} is in {} {count} times", mutant.name, mutant.file);
    }
    build()?;
    let already = broken(&[])?;
    ensure!(already.is_empty(), "these are broken with no patch: {already:?}");

    let mut survivors = Vec::new();
    for mutant in &mutants {
        let source = fs::read_to_string(path(mutant))?;
        fs::write(path(mutant), source.replace(mutant.old, mutant.new))?;
        build().with_context(|| format!("{} does not compile", mutant.name))?;
        fs::write(path(mutant), source)?;
        match broken(&mutant.cases)?.join(", ").as_str() {
            "" => survivors.push(mutant.name),
            cases => println!("{}: caught by {cases}", mutant.name),
        }
    }
    // No later command must find a mutant in the usual place.
    fs::remove_file("target/release/subharness")?;
    println!("{} of {} mutants were caught", mutants.len() - survivors.len(), mutants.len());
    ensure!(survivors.is_empty(), "these survived: {}", survivors.join(", "));
    Ok(())
}
