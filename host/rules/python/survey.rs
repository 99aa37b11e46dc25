//! All that one reading of a Python file tells.

use super::imports::{Import, imports_of};
use super::syntax::{self, VERSION};
use super::{entry, search_path};
use crate::rules::error::Error;
use ruff_python_stdlib::sys::is_known_standard_library;

#[derive(Debug, Default)]
pub struct Survey {
    /// With a syntax error, nothing else is known.
    pub syntax_error: Option<Error>,
    /// Whether it has no function `run(input)`.
    pub lacks_entry: bool,
    pub starts_itself: bool,
    pub imports: Vec<Import>,
    /// Whether it may put modules in place by hand, so that any import could work.
    pub may_make_modules: bool,
    /// What it adds to `sys.path`, from the script's folder.
    pub added_folders: Vec<String>,
}

impl Survey {
    /// `file` is the file's path from the script's folder.
    pub fn of(file: &str, source: &str) -> Self {
        let read = syntax::parse(file, source, |statements| Self {
            syntax_error: None,
            lacks_entry: !entry::has_entry(statements),
            starts_itself: entry::starts_itself(statements),
            imports: imports_of(statements),
            may_make_modules: source.contains("sys.modules[") || source.contains("sys.meta_path"),
            added_folders: search_path::added_folders(file, statements),
        });
        read.unwrap_or_else(|error| Self { syntax_error: Some(error), ..Self::default() })
    }
}

/// Whether the runtime itself has a module of this top name.
pub fn is_provided(top: &str) -> bool {
    is_known_standard_library(VERSION.minor, top)
        || matches!(top, "subharness" | "__main__" | "tzdata" | "wit_world")
}

/// The machine's own Python may be older than the runtime's.
pub(super) fn was_in_the_standard_library(top: &str) -> bool {
    (9..VERSION.minor).any(|minor| is_known_standard_library(minor, top))
}

/// Whether CPython has this module before it looks at a script's folder.
pub(super) fn cannot_be_shadowed(top: &str) -> bool {
    const LOADED_AT_START: [&str; 8] =
        ["abc", "codecs", "encodings", "io", "os", "site", "stat", "subharness"];
    LOADED_AT_START.contains(&top) || ruff_python_stdlib::sys::is_builtin_module(VERSION.minor, top)
}
