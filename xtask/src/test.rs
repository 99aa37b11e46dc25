//! `cargo xtask test`.

use crate::commands::{add_wasm_target, install_with_pip, quick_cargo, run};
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;

const LEFT_OUT: &str = "\
Left out, since they need git, Python, Node.js, Go, FUSE, a server or downloads: the suites
`runners`, `clients`, `sharing` and `remote`, and the tests shown as ignored in the others.
`cargo xtask test --all` runs them.";

pub fn test(all: bool, filter: &[&str]) -> Result<()> {
    add_wasm_target()?;
    let mut tests = quick_cargo("test");
    // Doc tests are run apart, since `--include-ignored` means something else to them.
    let mut doc_tests = quick_cargo("test");
    if all {
        install_tools()?;
        tests.arg("--all-features");
        doc_tests.arg("--all-features");
    }
    tests.args(["--no-fail-fast", "--lib", "--bins", "--test", "all", "--"]).args(filter);
    if all {
        tests.arg("--include-ignored");
    }
    run(&mut tests)?;
    run(doc_tests.args(["--doc", "--"]).args(filter))?;
    if !all {
        eprintln!("{LEFT_OUT}");
    }
    Ok(())
}

/// The test runners, clients and linters of `tests/tools`, installed under `target/tools`.
fn install_tools() -> Result<()> {
    let tools = Path::new("target/tools");
    let for_pip = "tests/tools/requirements.txt";
    let for_npm = "tests/tools/package.json";
    let wanted = fs::read_to_string(for_pip)? + &fs::read_to_string(for_npm)?;
    if fs::read_to_string(tools.join("installed")).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    install_with_pip(&tools.join("venv"), &["-r", for_pip])?;
    fs::copy(for_npm, tools.join("package.json"))?;
    run(Command::new("npm").args(["install", "--no-audit", "--no-fund"]).current_dir(tools))?;
    Ok(fs::write(tools.join("installed"), wanted)?)
}
