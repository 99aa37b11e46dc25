//! `cargo xtask embed`.

use crate::commands::{add_wasm_target, run};
use crate::fingerprint::{Fingerprint, JAVASCRIPT, SMALL_GUESTS};
use anyhow::{Context, Result};
use flate2::{Compression, write::GzEncoder};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const PACKAGES: [&str; 3] = ["generalist", "mender", "todo"];
const PROBES: [&str; 3] = ["try_command", "try_native", "try_hosted"];
const BUILT: &str = "target/builtin/wasm32-wasip2/release";

pub fn embed() -> Result<()> {
    add_wasm_target()?;
    embed_small_guests()?;
    // These take minutes and a C compiler for WebAssembly, and every build of them adds megabytes to
    // the repository.
    if !JAVASCRIPT.is_current(Path::new("."))? {
        embed_javascript()?;
    }
    Ok(())
}

fn embed_small_guests() -> Result<()> {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--locked", "--target-dir", "../target/builtin"]);
    for package in PACKAGES {
        cargo.args(["-p", package]);
    }
    cargo.args(["-p", "probes", "--lib"]);
    for probe in PROBES {
        cargo.args(["--example", probe]);
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags_that_hide_paths()?.join("\x1f"));
    run(cargo.current_dir("guests"))?;

    for package in PACKAGES {
        store(&format!("{package}.wasm"), &format!("{BUILT}/{package}.wasm"))?;
    }
    for probe in PROBES {
        store(&format!("{probe}.wasm"), &format!("{BUILT}/examples/{probe}.wasm"))?;
    }
    store("todo.toml", "guests/todo/subharness.toml")?;
    store_fingerprint(&SMALL_GUESTS)
}

/// `guests/.cargo/config.toml` names the C compiler.
fn embed_javascript() -> Result<()> {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--locked", "--target-dir", "../../target/builtin"]);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags_that_hide_paths()?.join("\x1f"));
    run(cargo.current_dir("guests/javascript"))?;

    store("js_survey.wasm", &format!("{BUILT}/js_survey.wasm"))?;
    let mut packed = GzEncoder::new(Vec::new(), Compression::best());
    packed.write_all(&fs::read(format!("{BUILT}/js_engine.wasm"))?)?;
    write_if_changed("host/builtin/js_engine.wasm.gz", &packed.finish()?)?;
    store_fingerprint(&JAVASCRIPT)
}

fn store_fingerprint(fingerprint: &Fingerprint) -> Result<()> {
    write_if_changed(fingerprint.stored, fingerprint.of(Path::new("."))?.as_bytes())
}

/// Panic messages hold source paths, which must not be this machine's.
fn flags_that_hide_paths() -> Result<Vec<String>> {
    let cargo_home = match env::var_os("CARGO_HOME") {
        Some(folder) => PathBuf::from(folder),
        None => env::home_dir().context("no home folder")?.join(".cargo"),
    };
    let mut folders = Vec::new();
    for registry in fs::read_dir(cargo_home.join("registry/src"))? {
        folders.push(registry?.path());
    }
    folders.push(env::current_dir()?);
    Ok(folders.iter().map(|folder| format!("--remap-path-prefix={}=.", folder.display())).collect())
}

fn store(name: &str, from: &str) -> Result<()> {
    write_if_changed(&format!("host/builtin/{name}"), &fs::read(from)?)
}

/// A file that keeps its time does not make cargo rebuild the host.
fn write_if_changed(path: &str, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    Ok(fs::write(path, bytes)?)
}
