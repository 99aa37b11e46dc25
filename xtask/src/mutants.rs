//! Proof that the conformance suite bites: each patch in `mutants.txt` must make a case fail.
//!
//! All the patches are made at once in a copy of the sources, each behind a switch, so that one build
//! serves. Neither the checkout nor any shipped binary has such a switch.

use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;
use std::process::Command;

const COPY: &str = "target/mutants";
const MUTATED: &str = "target/mutants/subharness";
const CHOSEN: &str = "target/mutants/chosen";
/// It is read before any child is confined, since none could read it afterwards.
const SWITCH: &str = r#"
static MUTANT: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
    std::fs::read_to_string(std::env::current_exe().unwrap().with_file_name("chosen")).unwrap()
});
"#;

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
    // Under the tests' own profile, cargo would later take this build for one of the checkout.
    cargo.args(["--config", "profile.release.package.subharness.codegen-units=255"]);
    let built = cargo.current_dir(COPY).output()?;
    ensure!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    // No later command must find the mutated binary in the usual place.
    fs::copy("target/release/subharness", MUTATED)?;
    Ok(fs::remove_file("target/release/subharness")?)
}

/// The cases that are broken. A blind one shows only that the control no longer works.
fn broken(mutant: &str, cases: &[&str]) -> Result<Vec<String>> {
    fs::write(CHOSEN, mutant)?;
    let mut suite = Command::new(MUTATED);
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
    let path = |file: &str| Path::new(COPY).join("host").join(file);
    for Mutant { name, file, old, new, .. } in &mutants {
        let source = fs::read_to_string(path(file))?;
        let count = source.matches(old).count();
        ensure!(count == 1, "the text of {name} is in {file} {count} times");
        let new = new.replace("MUTANT", &format!("(*crate::MUTANT == {name:?})")).replace('§', old);
        fs::write(path(file), source.replace(old, &new))?;
    }
    fs::write(path("lib.rs"), fs::read_to_string(path("lib.rs"))? + SWITCH)?;
    let host = fs::read_to_string(path("work/host.rs"))?;
    fs::write(
        path("work/host.rs"),
        host.replace("Self::rehearsing(", "let _ = crate::MUTANT.len(); Self::rehearsing("),
    )?;
    build()?;
    let already = broken("none", &[])?;
    ensure!(already.is_empty(), "these are broken with no mutant: {already:?}");

    mutants.dedup_by_key(|mutant| mutant.name);
    let mut survivors = Vec::new();
    for mutant in &mutants {
        match broken(mutant.name, &mutant.cases)?.join(", ").as_str() {
            "" => survivors.push(mutant.name),
            cases => println!("{}: caught by {cases}", mutant.name),
        }
    }

    println!("{} of {} mutants were caught", mutants.len() - survivors.len(), mutants.len());
    ensure!(survivors.is_empty(), "these survived: {}", survivors.join(", "));
    Ok(())
}
