//! `cargo xtask dist`: the wheel and the archive, with both script runtimes inside the command.
//!
//! Only a command can build a runtime, so the command is built twice. The second time, only
//! `main.rs` is compiled again.

use crate::commands::{cargo_tool, install_with_pip, run};
use anyhow::{Context, Result, bail, ensure};
use flate2::{Compression, write::GzEncoder};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

const DIST: &str = "target/dist";
const WORK: &str = "target/dist-work";
const MATURIN: &str = "maturin==1.17.3";
const COMPLETIONS: [(&str, &str); 3] =
    [("bash", "subharness.bash"), ("zsh", "_subharness"), ("fish", "subharness.fish")];
const COPIED: [(&str, &str); 5] = [
    ("README.md", "README.md"),
    ("LICENSE-APACHE", "LICENSE-APACHE"),
    ("LICENSE-MIT", "LICENSE-MIT"),
    ("skills/subharness/SKILL.md", "skills/subharness/SKILL.md"),
    ("sdk/js/types.d.ts", "types/subharness.d.ts"),
];

/// `is_quick` leaves the host unoptimised, as for the tests. That tries the packaging in less time.
pub fn dist(is_quick: bool) -> Result<()> {
    for folder in [DIST, WORK] {
        if Path::new(folder).exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir_all(folder)?;
    }
    let work = Path::new(WORK).canonicalize()?;
    let settings = if is_quick { "xtask/quick.toml" } else { "xtask/dist.toml" };
    let build = ["--release", "--locked", "--features", "worker", "--config", settings];
    let command = Path::new(if is_quick { "target/quick" } else { "target/packed" })
        .join("release/subharness");

    run(cargo_tool("cargo").arg("build").args(build))?;
    for language in ["python", "js"] {
        pack_runtime(&command, language, &work)?;
    }

    let tools = install_with_pip(&work.join("venv"), &[MATURIN])?;
    let mut maturin = cargo_tool(tools.join("maturin"));
    maturin.arg("build").args(build).args(["--out", DIST, "--", "--cfg", "packs_runtimes"]);
    run(maturin.env("RUNTIMES_TO_PACK", &work))?;

    make_archive(&command, &work)?;
    for entry in fs::read_dir(DIST)? {
        let entry = entry?;
        println!("{} ({} MB)", entry.path().display(), entry.metadata()?.len() / 1_000_000);
    }
    Ok(fs::remove_dir_all(work)?)
}

/// Writes the two files that `host/cli/packed_runtimes.rs` includes.
fn pack_runtime(command: &Path, language: &str, work: &Path) -> Result<()> {
    let home = work.join(format!("home-{language}"));
    run(Command::new(command).args(["setup", language]).env("SUBHARNESS_HOME", &home))?;
    let component = component_in(&home.join("cache/runtimes"))?;

    let digest = component.file_stem().context("a runtime is named by its digest")?;
    fs::write(work.join(format!("{language}.blake3")), hex::decode(digest.as_encoded_bytes())?)?;
    let file = File::create(work.join(format!("{language}.wasm.gz")))?;
    let mut gzipped = GzEncoder::new(file, Compression::best());
    gzipped.write_all(&fs::read(component)?)?;
    gzipped.finish()?;
    Ok(())
}

fn component_in(folder: &Path) -> Result<PathBuf> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|ending| ending == "wasm") {
            return Ok(path);
        }
    }
    bail!("`setup` left no runtime in {}", folder.display())
}

fn make_archive(command: &Path, work: &Path) -> Result<()> {
    let version = output_of(Command::new(command).arg("--version"))?;
    let target = output_of(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let name = format!("{}-{}", version.trim().replace(' ', "-"), target.trim());
    let folder = work.join(&name);

    fs::create_dir_all(folder.join("completions"))?;
    fs::copy(command, folder.join("subharness"))?;
    run(Command::new(command).arg("man").arg(folder.join("man/man1")))?;
    for (shell, file) in COMPLETIONS {
        let script = output_of(Command::new(command).args(["completions", shell]))?;
        fs::write(folder.join("completions").join(file), script)?;
    }
    for (from, to) in COPIED {
        let to = folder.join(to);
        fs::create_dir_all(to.parent().unwrap_or(&folder))?;
        fs::copy(from, to)?;
    }

    let file = File::create(Path::new(DIST).join(format!("{name}.tar.gz")))?;
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::default()));
    // Without this, root would unpack the files as whichever user has the builder's number.
    archive.mode(tar::HeaderMode::Deterministic);
    archive.append_dir_all(&name, &folder)?;
    archive.into_inner()?.finish()?;
    Ok(())
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
