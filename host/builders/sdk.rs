//! The WIT, the SDKs and the project templates, carried in the binary.

use crate::rules::error::{Error, Result};
use crate::rules::language::Language;
use std::path::Path;

/// Each file's path and text. Large ones are statics, since each use of a constant can copy it.
pub(super) type Files = &'static [(&'static str, &'static str)];

/// The named files of one folder of this package.
macro_rules! files {
    ($folder:literal, [$($name:literal),+ $(,)?]) => {
        &[$(($name, include_str!(concat!("../../", $folder, "/", $name)))),+]
    };
}

pub const WIT: Files = files!(
    "wit",
    [
        "world.wit",
        "model.wit",
        "shell.wit",
        "tests.wit",
        "sql.wit",
        "person.wit",
        "others.wit",
        "plain.wit",
        "generalist.wit",
        "script.wit"
    ]
);

const RUST: Files = files!(
    "sdk/rust/src",
    ["lib.rs", "capabilities.rs", "export.rs", "modes.rs", "verdicts.rs", "web.rs"]
);
const RUST_MANIFEST: &str = include_str!("../../sdk/rust/Cargo.toml.in");

pub(super) static PYTHON: Files = files!(
    "sdk/python",
    [
        "subharness/__init__.py",
        "subharness/_arguments.py",
        "subharness/_clients.py",
        "subharness/_entry.py",
        "subharness/_files.py",
        "subharness/_gaps.py",
        "subharness/_host.py",
        "subharness/_http.py",
        "subharness/_imports.py",
        "subharness/_kept_source.py",
        "subharness/_loop.py",
        "subharness/_open_files.py",
        "subharness/_pools.py",
        "subharness/_processes.py",
        "subharness/_requests.py",
        "subharness/_ssl.py",
        "subharness/_snapshot.py",
        "subharness/_stdlib.py",
        "subharness/_steps.py",
        "subharness/_strftime.py",
        "subharness/_threads.py",
        "subharness/_turns.py",
        "subharness/_values.py",
        "subharness/_variables.py",
        "subharness/_zones.py",
        "subharness/memory.py",
        "subharness/model.py",
        "subharness/programs.py",
        "subharness/py.typed",
        "subharness/review.py",
        "subharness/shell.py",
        "subharness/sql.py",
        "subharness/tests.py",
        "subharness/tools.py",
        "subharness/verdicts.py"
    ]
);
pub(super) const PYTHON_RUNTIME_ENTRY: &str = include_str!("../../sdk/python/runtime.py");
pub(super) const PYTHON_PROJECT_ENTRY: &str = include_str!("../../sdk/python/project.py");

/// The npm that fetches a script's packages.
pub(super) static NPM: Files =
    files!("host/builders/packages/pinned_npm", ["package.json", "package-lock.json"]);
/// What npm installs before the library can be built.
pub(super) static JAVASCRIPT_TOOLS: Files = files!("sdk/js", ["package.json", "package-lock.json"]);
pub(super) static JAVASCRIPT: Files = files!(
    "sdk/js",
    [
        "build/build.js",
        "build/locale-data.js",
        "build/project.js",
        "core/dates.ts",
        "core/define.ts",
        "core/endings.ts",
        "core/errors.ts",
        "core/globals.ts",
        "core/language.ts",
        "core/last-match.ts",
        "core/loop.ts",
        "core/main.ts",
        "core/sorting.ts",
        "core/stack.ts",
        "core/state.ts",
        "core/weak-references.ts",
        "intl/collator.ts",
        "intl/date-options.ts",
        "intl/dates.ts",
        "intl/formatjs.ts",
        "intl/intl.ts",
        "intl/locales.ts",
        "intl/patterns.ts",
        "intl/zones.ts",
        "loader/bundler.ts",
        "loader/commonjs.ts",
        "loader/esm.ts",
        "loader/exported-names.ts",
        "loader/importing.ts",
        "loader/native.ts",
        "loader/package-files.ts",
        "loader/provided.ts",
        "loader/resolve.ts",
        "loader/sources.ts",
        "node/absent-net.ts",
        "node/absent-workers.ts",
        "node/assert.ts",
        "node/buffer-checks.ts",
        "node/buffer.ts",
        "node/builtins.ts",
        "node/child_process.ts",
        "node/commands.ts",
        "node/console-table.ts",
        "node/console.ts",
        "node/crypto.ts",
        "node/dotenv.ts",
        "node/encodings.ts",
        "node/environment.ts",
        "node/events.ts",
        "node/fs/contents.ts",
        "node/fs/copy.ts",
        "node/fs/descriptors.ts",
        "node/fs/fs.ts",
        "node/fs/handles.ts",
        "node/fs/later.ts",
        "node/fs/metadata.ts",
        "node/fs/names.ts",
        "node/fs/paths.ts",
        "node/fs/streams.ts",
        "node/http.ts",
        "node/inspect.ts",
        "node/os.ts",
        "node/path.ts",
        "node/perf_hooks.ts",
        "node/process.ts",
        "node/querystring.ts",
        "node/readline.ts",
        "node/small-modules.ts",
        "node/stdio.ts",
        "node/stream.ts",
        "node/string_decoder.ts",
        "node/timers.ts",
        "node/types.ts",
        "node/url.ts",
        "node/util.ts",
        "node/zlib-coders.ts",
        "node/zlib.ts",
        "subharness.ts",
        "web/blob.ts",
        "web/channels.ts",
        "web/clone.ts",
        "web/crypto.ts",
        "web/dispatcher.ts",
        "web/events.ts",
        "web/fetch.ts",
        "web/performance.ts",
        "web/search-params.ts",
        "web/streams.ts",
        "web/text.ts",
        "web/transforms.ts",
        "web/transport.ts",
        "web/url.ts"
    ]
);
const JAVASCRIPT_TYPES: Files = files!("sdk/js", ["types.d.ts"]);

// In a template, `PROGRAM` stands for the project's name. A file that ends in `.in` loses that
// ending, which keeps tools from taking the template for a package.
const CASES_TEMPLATE: Files = files!("host/builders/templates", ["cases/greets.json"]);
const RUST_TEMPLATE: Files =
    files!("host/builders/templates/rust", ["subharness.toml", "Cargo.toml.in", "src/lib.rs"]);
const PYTHON_TEMPLATE: Files = files!(
    "host/builders/templates/python",
    ["subharness.toml", "main.py", "requirements.txt", "pyproject.toml.in"]
);
const JAVASCRIPT_TEMPLATE: Files = files!(
    "host/builders/templates/js",
    ["subharness.toml", "main.js", "package.json.in", "jsconfig.json"]
);
const IGNORE_TEMPLATE: Files =
    &[(".gitignore", "/PROGRAM.wasm\n/target\n/node_modules\n__pycache__\n")];

/// Writes a new project, with its own copy of the SDK under `sdk/`.
pub fn write_project(folder: &Path, name: &str, language: Language) -> Result<()> {
    let template = match language {
        Language::Rust => RUST_TEMPLATE,
        Language::Python => PYTHON_TEMPLATE,
        Language::JavaScript => JAVASCRIPT_TEMPLATE,
        Language::Shell => return Err(no_shell_projects()),
    };
    for (path, text) in [CASES_TEMPLATE, template, IGNORE_TEMPLATE].concat() {
        write_file(&folder.join(path.trim_end_matches(".in")), &text.replace("PROGRAM", name))?;
    }
    let sdk = folder.join("sdk");
    match language {
        Language::Rust => write_rust_sdk(&sdk),
        Language::Python => write_files(&sdk, PYTHON),
        Language::JavaScript => write_files(&sdk, JAVASCRIPT_TYPES),
        Language::Shell => Err(no_shell_projects()),
    }
}

pub fn no_shell_projects() -> Error {
    Error::invalid("a project is in rust, python or js")
        .with_help("a shell script is one file, which `subharness run` takes as it is")
}

fn write_rust_sdk(sdk: &Path) -> Result<()> {
    write_file(&sdk.join("Cargo.toml"), RUST_MANIFEST)?;
    for (name, text) in RUST {
        // In a project the WIT lies inside the SDK's own package.
        let text = text.replace(r#"path: "../../wit""#, r#"path: "wit""#);
        write_file(&sdk.join("src").join(name), &text)?;
    }
    write_files(&sdk.join("wit"), WIT)
}

pub(super) fn write_files(folder: &Path, files: Files) -> Result<()> {
    for (name, text) in files {
        write_file(&folder.join(name), text)?;
    }
    Ok(())
}

/// Makes the file's folder too, if need be.
pub(super) fn write_file(path: &Path, text: &str) -> Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).map_err(Error::io("write", path))?;
    }
    std::fs::write(path, text).map_err(Error::io("write", path))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::manifest::Manifest;

    fn read(project: &Path, file: &str) -> String {
        std::fs::read_to_string(project.join(file)).unwrap()
    }

    #[test]
    fn a_new_project_has_its_name_filled_in() {
        for language in [Language::Rust, Language::Python, Language::JavaScript] {
            let project = tempfile::tempdir().unwrap();

            write_project(project.path(), "greeter", language).unwrap();

            let manifest = Manifest::parse("m", read(project.path(), "subharness.toml")).unwrap();
            assert_eq!(manifest.name, "greeter");
            assert!(read(project.path(), ".gitignore").starts_with("/greeter.wasm\n"));
        }
    }

    #[test]
    fn a_rust_projects_sdk_finds_the_wit_in_its_own_package() {
        let project = tempfile::tempdir().unwrap();

        write_project(project.path(), "greeter", Language::Rust).unwrap();

        assert!(read(project.path(), "sdk/src/lib.rs").contains(r#"path: "wit""#));
        assert!(project.path().join("sdk/wit/world.wit").is_file());
        assert!(project.path().join("Cargo.toml").is_file());
    }
}
