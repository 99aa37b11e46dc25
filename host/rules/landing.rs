//! When a run's changes reach the workspace.

use super::call::{Call, Consequence};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Landing {
    /// File by file, each whole.
    #[default]
    Direct,
    /// All together when it ends done, or not at all.
    Atomic,
    /// Only when a person applies them.
    Preview,
}

impl Landing {
    pub fn is_direct(&self) -> bool {
        *self == Self::Direct
    }

    /// Whether a call has a consequence that can be neither undone nor dropped with a draft.
    pub fn is_lasting(self, call: &Call) -> bool {
        match call.consequence_kind() {
            None | Some(Consequence::FileChanges) => false,
            Some(Consequence::WebRequests | Consequence::OutsideTools) => true,
            Some(Consequence::ShellCommands | Consequence::TestRuns | Consequence::Notes) => {
                self.is_direct()
            }
        }
    }
}
