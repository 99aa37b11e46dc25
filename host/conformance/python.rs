//! The Python guest: a script that leaves each step to its package.
//!
//! It borrows the user's runtime. Its package is installed once, by the user's own installer, from
//! a folder that the suite makes.

use super::runtimes::{Runtimes, run_for_status};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use subharness::Language;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

const SCRIPT: &str = "\
import subharness_probe
try:
    import sibling
except ImportError:
    pass
subharness_probe.act()
";
const WHEEL: [(&str, &str); 4] = [
    ("subharness_probe.py", include_str!("probe_package.py")),
    (
        "subharness_probe-1.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: subharness-probe\nVersion: 1\n",
    ),
    ("subharness_probe-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n"),
    ("subharness_probe-1.dist-info/RECORD", ""),
];

/// The script, with this manifest as its block.
pub fn script(manifest: &str) -> String {
    let lines: String = manifest.lines().map(|line| format!("# {line}\n")).collect();
    format!("# /// subharness\n# packages = ['subharness-probe']\n{lines}# ///\n{SCRIPT}")
}

/// Installs the package under the shared folder. The error says why the guest cannot run here.
pub fn prepare(shared: &Path, command: &Path, runtimes: &Runtimes) -> io::Result<()> {
    let home = shared.join("python");
    runtimes.prepare(Language::Python, command)?;
    runtimes.lend_to(&home)?;
    write_wheel(&home.join("subharness_probe-1-py3-none-any.whl"))?;
    fs::write(home.join("job.py"), script("name = 'trial'"))?;

    let mut run = Command::new(command);
    run.args(["run", "job.py", "--yes", "--no-record", "--input", r#"{"do": []}"#]);
    run.current_dir(&home).env("SUBHARNESS_HOME", &home);
    run.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", &home);
    run.env("UV_OFFLINE", "1").env("UV_FIND_LINKS", &home);
    run_for_status(&mut run)
}

fn write_wheel(file: &Path) -> io::Result<()> {
    let mut wheel = ZipWriter::new(File::create(file)?);
    for (name, text) in WHEEL {
        wheel.start_file(name, SimpleFileOptions::default())?;
        wheel.write_all(text.as_bytes())?;
    }
    wheel.finish()?;
    Ok(())
}

/// Gives a trial's home what [`prepare`] made.
pub fn share_with(home: &Path, shared: &Path) -> io::Result<()> {
    for name in ["locks", "cache/packages", "cache/runtimes", "cache/compiled"] {
        symlink(shared.join("python").join(name), home.join(name))?;
    }
    Ok(())
}
