//! The project's own commands: `cargo xtask test`, `embed`, `licences` and `mutants`.

mod fingerprint;
mod licences;
mod mutants;

use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

const USAGE: &str = "\
usage: cargo xtask test [--all] [FILTER]   set up and run the tests
       cargo xtask embed                   rebuild the built-in guests in host/builtin
       cargo xtask licences                check the licence of every dependency
       cargo xtask mutants [FILTER]        break each enforcement point, and see a conformance case fail";

const LEFT_OUT: &str = "\
Left out, since they need git, Python, Node.js, Go, a server or downloads: the suites `runners`,
`clients`, `sharing` and `remote`, and the tests shown as ignored in the others. `cargo xtask test --all` runs them.";

fn main() -> Result<()> {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["test", "--all", ref filter @ ..] => test(true, filter),
        ["test", ref filter @ ..] => test(false, filter),
        ["embed"] => embed(),
        ["licences"] => licences::check(),
        ["mutants", ref filter @ ..] => mutants::check(filter),
        _ => bail!(USAGE),
    }
}

fn run(command: &mut Command) -> Result<()> {
    let name = command.get_program().to_string_lossy().into_owned();
    let status =
        command.status().with_context(|| format!("cannot run {name}; is it installed?"))?;
    let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
    ensure!(status.success(), "`{name} {}` ended with {status}", words.join(" "));
    Ok(())
}

fn add_wasm_target() -> Result<()> {
    let libraries = Command::new("rustc")
        .args(["--print", "target-libdir", "--target", "wasm32-wasip2"])
        .output()?;
    match Path::new(String::from_utf8(libraries.stdout)?.trim()).is_dir() {
        true => Ok(()),
        false => run(Command::new("rustup").args(["target", "add", "wasm32-wasip2"])),
    }
}

/// The host itself is left unoptimised, so that it builds in seconds. Its dependencies are those of
/// `cargo run --release`, since tests compile real components.
fn quick_cargo(command: &str) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.args([command, "--release", "--locked", "--config", "xtask/quick.toml"]);
    // `cargo run` sets these for xtask. `ring` watches them, and would be rebuilt with all that uses it.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo
}
fn test(all: bool, filter: &[&str]) -> Result<()> {
    add_wasm_target()?;
    if all {
        install_tools()?;
    }
    let cargo = |what: &[&str]| {
        let mut cargo = quick_cargo("test");
        cargo.arg("--no-fail-fast").args(all.then_some("--all-features"));
        cargo.args(what).arg("--").args(filter);
        cargo
    };
    // Doc tests are run apart, since `--include-ignored` means something else to them.
    run(cargo(&["--test", "all"]).args(all.then_some("--include-ignored")))?;
    run(&mut cargo(&["--doc"]))?;
    if !all {
        eprintln!("{LEFT_OUT}");
    }
    Ok(())
}

/// The test runners, clients and linters of `tests/tools`, installed under `target/tools`.
fn install_tools() -> Result<()> {
    let tools = Path::new("target/tools");
    let lists =
        ["requirements.txt", "package.json"].map(|name| Path::new("tests/tools").join(name));
    let wanted = lists.iter().map(std::fs::read_to_string).collect::<Result<String, _>>()?;
    if std::fs::read_to_string(tools.join("installed")).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    run(Command::new("python3").args(["-m", "venv"]).arg(tools.join("venv")))?;
    run(Command::new(tools.join("venv/bin/pip"))
        .args(["install", "--quiet", "-r"])
        .arg(&lists[0]))?;
    std::fs::copy(&lists[1], tools.join("package.json"))?;
    run(Command::new("npm").args(["install", "--no-audit", "--no-fund"]).current_dir(tools))?;
    Ok(std::fs::write(tools.join("installed"), wanted)?)
}

fn embed() -> Result<()> {
    add_wasm_target()?;
    // Panic messages hold source paths, which must not be this machine's.
    let cargo_home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo_home = cargo_home.or(std::env::home_dir().map(|home| home.join(".cargo")));
    let registries = std::fs::read_dir(cargo_home.context("no home folder")?.join("registry/src"))?;
    let sources =
        registries.flatten().map(|registry| registry.path()).chain([std::env::current_dir()?]);
    let flags: Vec<String> =
        sources.map(|path| format!("--remap-path-prefix={}=.", path.display())).collect();
    let probes = ["try_command", "try_native", "try_hosted"];
    run(Command::new("cargo")
        .args([
            "build",
            "--release",
            "--locked",
            "-p",
            "generalist",
            "-p",
            "todo",
            "-p",
            "probes",
            "--lib",
        ])
        .args(probes.iter().flat_map(|probe| ["--example", probe]))
        .args(["--target-dir", "../target/builtin"])
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .current_dir("guests"))?;
    for guest in ["generalist", "todo"].iter().chain(&probes) {
        let folder = if probes.contains(guest) { "examples" } else { "." };
        let built =
            std::fs::read(format!("target/builtin/wasm32-wasip2/release/{folder}/{guest}.wasm"))?;
        replace(&format!("host/builtin/{guest}.wasm"), &built)?;
    }
    replace("host/builtin/todo.toml", &std::fs::read("guests/todo/subharness.toml")?)?;
    replace(fingerprint::STORED, fingerprint::of(Path::new("."))?.as_bytes())
}

/// A file that keeps its time does not make cargo rebuild the host.
fn replace(path: &str, bytes: &[u8]) -> Result<()> {
    match std::fs::read(path).is_ok_and(|old| old == bytes) {
        true => Ok(()),
        false => Ok(std::fs::write(path, bytes)?),
    }
}
