//! Proof that the conformance suite bites: each patch in `mutants.txt` must make a case fail.
//!
//! All the patches are made at once in a copy of the sources, each behind a switch, so that one
//! build serves. Neither the checkout nor any shipped binary has such a switch.

use crate::commands::{quick_cargo, run};
use crate::mutant_list::{self, Mutant};
use anyhow::{Result, ensure};
use std::fs;
use std::path::Path;
use std::process::Command;

const COPY: &str = "target/mutants";
/// Where `quick.toml` sends the copy's binary.
const MUTATED: &str = "target/mutants/target/quick/release/subharness";
const SOURCES: [&str; 10] = [
    "Cargo.toml",
    "Cargo.lock",
    "benches",
    "docs",
    "examples",
    "host",
    "sdk",
    "tests",
    "wit",
    "xtask",
];
const SWITCH: &str = r#"
static MUTANT: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
    std::fs::read_to_string(std::env::current_exe().unwrap().with_file_name("chosen")).unwrap()
});
"#;

pub fn check(filter: &[&str]) -> Result<()> {
    let mut mutants = mutant_list::all();
    if !filter.is_empty() {
        mutants.retain(|mutant| filter.iter().any(|part| mutant.name.contains(part)));
    }
    ensure!(!mutants.is_empty(), "no mutant's name has any of {filter:?} in it");
    copy_and_patch(&mutants)?;
    build()?;
    fs::write(Path::new(MUTATED).with_file_name("chosen"), "none")?;
    for language in ["python", "js"] {
        run(mutated().args(["setup", language]))?;
    }
    let already = broken_cases("none", &[])?;
    ensure!(already.is_empty(), "these are broken with no mutant: {already:?}");

    mutants.dedup_by_key(|mutant| mutant.name);
    let mut survivors = Vec::new();
    for mutant in &mutants {
        let broken = broken_cases(mutant.name, &mutant.cases)?;
        if broken.is_empty() {
            survivors.push(mutant.name);
        } else {
            println!("{}: caught by {}", mutant.name, broken.join(", "));
        }
    }

    println!("{} of {} mutants were caught", mutants.len() - survivors.len(), mutants.len());
    ensure!(survivors.is_empty(), "these survived: {}", survivors.join(", "));
    Ok(())
}

fn copy_and_patch(mutants: &[Mutant]) -> Result<()> {
    if Path::new(COPY).exists() {
        fs::remove_dir_all(COPY)?;
    }
    fs::create_dir_all(COPY)?;
    run(Command::new("cp").arg("-R").args(SOURCES).arg(COPY))?;
    for mutant in mutants {
        let switch = format!("(*crate::MUTANT == {:?})", mutant.name);
        let new = mutant.new.replace("MUTANT", &switch).replace('§', mutant.old);
        patch(mutant.file, mutant.old, &new)?;
    }
    for root in ["host/lib.rs", "host/main.rs"] {
        let root = Path::new(COPY).join(root);
        fs::write(&root, fs::read_to_string(&root)? + SWITCH)?;
    }
    // The switch is read before any child is confined, since none could read it afterwards.
    let first_call = "Self(Services::new(";
    patch("host.rs", first_call, &format!("let _ = crate::MUTANT.len(); {first_call}"))
}

fn patch(file: &str, old: &str, new: &str) -> Result<()> {
    let path = Path::new(COPY).join("host").join(file);
    let source = fs::read_to_string(&path)?;
    let count = source.matches(old).count();
    ensure!(count == 1, "`{old}` is in {file} {count} times, and must be there once");
    Ok(fs::write(path, source.replace(old, new))?)
}

fn build() -> Result<()> {
    let mut cargo = quick_cargo("build");
    cargo.args(["--quiet", "--all-features", "--bin", "subharness"]);
    // The checkout's compiled dependencies serve the copy too.
    cargo.args(["--config", "build.build-dir='..'"]);
    // Under the tests' own profile, cargo would later take this build for one of the checkout.
    cargo.args(["--config", "profile.release.package.subharness.codegen-units=255"]);
    let built = cargo.current_dir(COPY).output()?;
    ensure!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    Ok(())
}

/// Its home outlives the copy, since the Python runtime in it is slow to build.
fn mutated() -> Command {
    let mut command = Command::new(MUTATED);
    command.env("SUBHARNESS_HOME", "target/tmp/mutants-home");
    command
}

/// A blind case is not among them: it shows only that its control no longer works.
fn broken_cases(mutant: &str, cases: &[&str]) -> Result<Vec<String>> {
    fs::write(Path::new(MUTATED).with_file_name("chosen"), mutant)?;
    let mut suite = mutated();
    suite.arg("conformance");
    for case in cases {
        if *case == "basic" {
            suite.env("SUBHARNESS_CONFINEMENT", "basic");
        } else {
            suite.args(["--only", case]);
        }
    }
    let printed = String::from_utf8(suite.output()?.stdout)?;
    ensure!(!printed.is_empty(), "the suite did not run {cases:?}");

    let mut broken = Vec::new();
    for line in printed.lines() {
        if let Some((case, _)) = line.split_once(": broken: ") {
            broken.push(case.to_owned());
        }
    }
    Ok(broken)
}
