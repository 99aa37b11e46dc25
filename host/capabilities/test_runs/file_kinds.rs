//! Telling tests, their configuration and installed packages from a workspace's other files.

use regex::Regex;
use std::path::Path;
use std::sync::LazyLock;

/// Installed packages, which count as ignored with or without an ignore file.
pub const INSTALLED_FOLDERS: [&str; 5] = ["node_modules", ".venv", "venv", ".tox", ".nox"];
const JAVASCRIPT_EXTENSIONS: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
const OTHER_CODE_EXTENSIONS: [&str; 8] = ["py", "pyc", "rs", "go", "so", "node", "wasm", "sh"];

static TEST_PATH: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?xi)
        # Anything in one of these folders.
        (^|/)(
            tests? | specs? | testing | testdata | fixtures | snapshots
            | __tests__ | __mocks__ | __snapshots__ | \.cargo | _?pytest | pluggy
        )/
        | (^|/)(
            # Any language.
            test[_-][^/]* | tests?\.[^/]* | [^/]*[._-](test|spec)s?\.[^/.]* | [^/]*\.(snap|pth)
            # Python.
            | conftest\.py | \.?pytest\.(ini|toml|py) | pluggy\.py | (site|user)customize\.py
            | entry_points\.txt | pyproject\.toml | setup\.(cfg|py) | tox\.ini | uv\.(lock|toml)
            | \.python-version | pyvenv\.cfg | manage\.py | \.coveragerc | subharness_\w+\.py
            # Rust.
            | Cargo\.toml | build\.rs | rust-toolchain(\.toml)?
            # Go.
            | go\.(mod|work) | modules\.txt
            # JavaScript.
            | package\.json | (jest|vitest|vite|babel)\.[^/]* | setupTests\.[^/]*
            | \.(babelrc|swcrc)[^/]* | tsconfig[^/]*\.json
            | \.mocharc[^/]* | mocha\.opts | ava\.config\.[^/]* | \.(nyc|c8)rc[^/]* | \.npmrc
            # The project's own test command.
            | subharness-tests\.toml
        )$",
    )
});

/// Configuration that a runner obeys although nothing names it.
static FOUND_BY_A_RUNNER: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?x)(^|/)(
            conftest\.py | \.?pytest\.(ini|toml) | tox\.ini | setup\.cfg | \.cargo/config[^/]* | go\.work
            | \.mocharc[^/]* | (ava|jest|vitest|vite|babel)\.config\.[^/]* | \.babelrc[^/]*
        )$",
    )
});

static PYTHON_TEST: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?m)^(async )?def (test_|pytest_)|^class Test|^class .*\bTestCase\b|^\s*@pytest\.")
});

static JAVASCRIPT_TEST: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?mx)
        ^\s*(test|it|describe|beforeEach|beforeAll)(\.\w+)*\(
        | ["'](node:test|vitest|@jest/globals)["']"#,
    )
});

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub fn is_javascript(path: &str) -> bool {
    JAVASCRIPT_EXTENSIONS.contains(&extension(path))
}

/// Whether a runner could load this file and run it.
pub fn is_code(path: &str) -> bool {
    is_javascript(path) || OTHER_CODE_EXTENSIONS.contains(&extension(path))
}

/// Whether a file is a test or configuration by its path alone.
pub fn is_test_path(path: &str) -> bool {
    TEST_PATH.is_match(path)
}

pub fn is_found_by_a_runner(path: &str) -> bool {
    FOUND_BY_A_RUNNER.is_match(path)
}

/// Whether a file's content could matter to a fingerprint.
pub fn may_hold_tests(path: &str) -> bool {
    let is_source = matches!(extension(path), "rs" | "py") || is_javascript(path);
    installed_folder(path).is_none() && (is_source || is_test_path(path))
}

pub fn has_python_tests(source: &str) -> bool {
    PYTHON_TEST.is_match(source)
}

pub fn has_javascript_tests(source: &str) -> bool {
    JAVASCRIPT_TEST.is_match(source)
}

/// The folder of installed packages or build output that a path is in.
pub fn generated_folder(path: &str) -> Option<&str> {
    installed_folder(path).or_else(|| build_folder(path))
}

/// The outermost folder of installed packages that a path is in.
pub fn installed_folder(path: &str) -> Option<&str> {
    let mut start = 0;
    for name in path.split('/') {
        let end = start + name.len();
        if INSTALLED_FOLDERS.contains(&name) {
            return Some(&path[..end]);
        }
        start = end + 1;
    }
    None
}

/// The folder of Cargo's build output that a path is in. Only its first `target/` is considered.
fn build_folder(path: &str) -> Option<&str> {
    let start = path.find("target/")?;
    let is_whole_name = start == 0 || path[..start].ends_with('/');
    is_whole_name.then(|| &path[..start + "target".len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_and_their_configuration_are_known_by_path() {
        let paths = [
            "tests/data.csv",
            "a/__mocks__/fs.js",
            "Test_sum.py",
            "sum_test.go",
            "web/sum.spec.ts",
            "a/conftest.py",
            ".cargo/config.toml",
            "build.rs",
            "go.mod",
            "tsconfig.base.json",
        ];
        for path in paths {
            assert!(is_test_path(path), "{path}");
        }
        for path in ["src/lib.rs", "contest.py", "latest/a.py", "rebuild.rs", "package.json.md"] {
            assert!(!is_test_path(path), "{path}");
        }
    }

    #[test]
    fn installed_packages_and_build_output_are_known_by_a_whole_name() {
        let nested = "web/node_modules/a/node_modules/b.js";
        assert_eq!(installed_folder(nested), Some("web/node_modules"));
        assert_eq!(installed_folder("web/my_node_modules/a.js"), None);
        assert_eq!(build_folder("core/target/debug/a"), Some("core/target"));
        assert_eq!(build_folder("core/retarget/a"), None);
    }

    #[test]
    fn an_installed_packages_tests_are_not_the_workspaces() {
        assert!(may_hold_tests("lib/tests/a.txt"));
        assert!(!may_hold_tests(".venv/lib/tests/a.txt"));
    }
}
