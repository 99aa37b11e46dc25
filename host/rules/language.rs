//! The languages that programs are written in.

use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::fmt;
use std::str::FromStr;

/// A language that programs are written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
#[non_exhaustive]
pub enum Language {
    /// Rust, in projects.
    Rust,
    /// Python, in scripts and projects.
    Python,
    /// JavaScript, in scripts and projects, and TypeScript in scripts.
    JavaScript,
    /// The shell, in scripts, which always run as native code.
    Shell,
}

impl Language {
    /// The language of a script with this file name.
    pub(crate) fn of_script(file: &str) -> Option<Self> {
        let (_, extension) = file.rsplit_once('.')?;
        match extension.to_lowercase().as_str() {
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" => Some(Self::JavaScript),
            "sh" => Some(Self::Shell),
            _ => None,
        }
    }

    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::Rust => "Rust",
            Self::Python => "Python",
            Self::JavaScript => "JavaScript",
            Self::Shell => "shell",
        }
    }

    /// What begins a comment that runs to the end of its line.
    pub(super) fn comment_prefix(self) -> &'static str {
        match self {
            Self::Python | Self::Shell => "#",
            Self::Rust | Self::JavaScript => "//",
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::JavaScript => "js",
            Self::Shell => "sh",
        })
    }
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_lowercase().as_str() {
            "rust" | "rs" => Ok(Self::Rust),
            "python" | "python3" | "py" => Ok(Self::Python),
            "js" | "javascript" | "ts" | "typescript" => Ok(Self::JavaScript),
            "sh" | "bash" | "shell" => Ok(Self::Shell),
            _ => Err("the languages are rust, python and js"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_is_known_by_its_names_and_by_a_scripts_extension() {
        assert_eq!(" Python3 ".parse(), Ok(Language::Python));
        assert_eq!("go".parse::<Language>(), Err("the languages are rust, python and js"));
        assert_eq!(Language::of_script("a.b.MJS"), Some(Language::JavaScript));
        assert_eq!(Language::of_script("a.rs"), None);
    }
}
