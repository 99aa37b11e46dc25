//! The WIT, the SDKs and the project templates, carried in the binary.

use crate::rules::error::{Error, Result};
use crate::rules::script::Language;
use std::path::Path;

/// Each file's path and text.
pub type Files<'a> = &'a [(&'a str, &'a str)];

macro_rules! files {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../", $folder, "/", $name)))),+]
    };
}

pub const WIT: Files<'_> = files!("wit":
    "world.wit", "model.wit", "shell.wit", "tests.wit", "sql.wit", "person.wit", "others.wit",
    "plain.wit", "generalist.wit", "script.wit"
);
const RUST: Files<'_> =
    files!("sdk/rust/src": "lib.rs", "capabilities.rs", "export.rs", "verdicts.rs", "web.rs");
pub const PYTHON: Files<'_> = files!("sdk/python":
    "subharness/__init__.py", "subharness/_arguments.py", "subharness/_entry.py",
    "subharness/_host.py", "subharness/_http.py",
    "subharness/_stdlib.py", "subharness/_values.py", "subharness/memory.py", "subharness/model.py",
    "subharness/programs.py", "subharness/py.typed", "subharness/review.py", "subharness/shell.py",
    "subharness/sql.py", "subharness/tests.py", "subharness/tools.py", "subharness/verdicts.py"
);
pub const PYTHON_RUNTIME: Files<'_> = files!("sdk/python": "runtime.py");
pub const JAVASCRIPT: Files<'_> = files!("sdk/js":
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
    let shared: Files<'_> = files!("host/builders/templates": "cases/greets.json");
    let own: Files<'_> = match language {
        Language::Rust => {
            files!("host/builders/templates/rust": "subharness.toml", "Cargo.toml.in", "src/lib.rs")
        }
        Language::Python => {
            files!("host/builders/templates/python": "subharness.toml", "main.py", "requirements.txt", "pyproject.toml.in")
        }
        Language::JavaScript => {
            files!("host/builders/templates/js": "subharness.toml", "main.js", "package.json.in", "jsconfig.json")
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
            // In a project the WIT lies inside the SDK's own package.
            for (file, text) in RUST {
                let text = text.replace(r#"path: "../../wit""#, r#"path: "wit""#);
                write(&sdk.join("src"), &[(file, &text)])?;
            }
            write(&sdk.join("wit"), WIT)
        }
        Language::Python => write(&sdk, PYTHON),
        Language::JavaScript => write(&sdk, files!("sdk/js": "types.d.ts")),
    }
}
