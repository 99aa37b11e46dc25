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
    /// What native code can do at this level that a guest in WebAssembly cannot, beyond what
    /// [`Confinement::meaning`] says.
    pub(crate) fn leaves_open(self) -> &'static str {
        match self {
            Self::Full => {
                "left open: its total use of disk, memory and processor, and outside a draft its \
                 changes cannot be undone"
            }
            Self::Basic | Self::None => {
                "also left open: the names, modes and times of files outside, its total use of \
                 disk, memory and processor, and outside a draft its changes cannot be undone"
            }
        }
    }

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
