//! The levels at which native code is confined.

use serde::{Deserialize, Serialize};

/// How far the operating system confines shell commands and tests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    /// Not at all.
    None,
    /// Landlock and seccomp.
    Basic,
    /// Namespaces, Landlock and seccomp.
    Full,
}

impl std::fmt::Display for Confinement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Basic => "basic",
            Self::Full => "full",
        })
    }
}

impl Confinement {
    /// What this level enforces, in a sentence.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Full => "commands see only their files and the system's tools, with no network",
            Self::Basic => {
                "commands open only their files and the system's tools, with no network; \
                 but .env files, keys and .git inside those paths are reachable"
            }
            Self::None => {
                "commands are not confined here: they can do all that you can, \
                 and run only with --unconfined"
            }
        }
    }
}
