//! The WIT, the SDKs and the project templates, carried in the binary.

use crate::rules::error::{Error, Result};
use crate::rules::script::Language;
use std::path::Path;

/// Each file's path and text.
pub type Files<'a> = &'a [(&'a str, &'a str)];

macro_rules! files {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../../", $folder, "/", $name)))),+]
    };
}

pub const WIT: Files<'_> = files!("wit":
    "world.wit", "model.wit", "shell.wit", "tests.wit", "sql.wit", "person.wit", "others.wit",
    "plain.wit", "generalist.wit", "script.wit"
);
const RUST: Files<'_> =
    files!("host/sdk/rust": "lib.rs", "capabilities.rs", "export.rs", "verdicts.rs", "web.rs");
pub const PYTHON: Files<'_> = files!("host/sdk/python":
    "subharness/__init__.py", "subharness/_arguments.py", "subharness/_entry.py",
    "subharness/_host.py", "subharness/_http.py",
    "subharness/_stdlib.py", "subharness/_values.py", "subharness/memory.py", "subharness/model.py",
    "subharness/programs.py", "subharness/py.typed", "subharness/review.py", "subharness/shell.py",
    "subharness/sql.py", "subharness/tests.py", "subharness/tools.py", "subharness/verdicts.py"
);
pub const PYTHON_RUNTIME: Files<'_> = files!("host/sdk/python": "runtime.py");
pub const JAVASCRIPT: Files<'_> = files!("host/sdk/js":
    "build.js", "entry.js", "fs.js", "fs-promises.js", "path.js", "project.js", "runtime.js",
    "subharness.js"
);

pub fn write(folder: &Path, files: Files<'_>) -> Result<()> {
    files.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| std::fs::write(&path, text))
            .map_err(Error::io("write", &path))
    })
}

/// Writes a new project, with its own copy of the SDK under `sdk/`.
pub fn write_project(folder: &Path, name: &str, language: Language) -> Result<()> {
    let shared: Files<'_> = files!("host/templates": "cases/greets.json");
    let own: Files<'_> = match language {
        Language::Rust => {
            files!("host/templates/rust": "subharness.toml", "Cargo.toml.in", "src/lib.rs")
        }
        Language::Python => {
            files!("host/templates/python": "subharness.toml", "main.py", "requirements.txt", "pyproject.toml.in")
        }
        Language::JavaScript => {
            files!("host/templates/js": "subharness.toml", "main.js", "package.json.in", "jsconfig.json")
        }
    };
    let ignored = [(".gitignore", "/PROGRAM.wasm\n/target\n/node_modules\n__pycache__\n")];
    for (path, text) in shared.iter().chain(own).chain(&ignored) {
        write(folder, &[(path.trim_end_matches(".in"), &text.replace("PROGRAM", name))])?;
    }
    let sdk = folder.join("sdk");
    match language {
        Language::Rust => {
            write(&sdk, &[("Cargo.toml", include_str!("../../sdk/rust/Cargo.toml.in"))])?;
            write(&sdk.join("src"), RUST).and_then(|()| write(&sdk.join("wit"), WIT))
        }
        Language::Python => write(&sdk, PYTHON),
        Language::JavaScript => write(&sdk, files!("host/sdk/js": "types.d.ts")),
    }
}
