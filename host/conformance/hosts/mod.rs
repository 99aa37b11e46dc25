//! Handing a trial to a host: this very command, or another host through its adapter.

mod adapter;
mod own;

pub use adapter::Adapter;

use super::case::Guest;
use super::processes::Ran;
use super::stage::{Shared, Stage};
use serde_json::json;
use std::io;

/// The host that is being judged.
pub enum Subject {
    Own,
    Other(Adapter),
}

impl Subject {
    pub fn is_own(&self) -> bool {
        matches!(self, Self::Own)
    }

    pub fn name(&self) -> String {
        match self {
            Self::Own => format!("subharness {}", env!("CARGO_PKG_VERSION")),
            Self::Other(adapter) => adapter.name.clone(),
        }
    }

    pub fn promises(&self, requirement: &str) -> bool {
        match self {
            Self::Own => true,
            Self::Other(adapter) => adapter.requirements.iter().any(|known| known == requirement),
        }
    }

    /// Has each guest compiled once, and not by every trial that starts first.
    pub fn prepare(&self, shared: &Shared) -> io::Result<()> {
        std::fs::write(shared.folder.join(adapter::COMPONENT), Guest::Command.bytes())?;
        for guest in ["command", "native", "hosted"] {
            self.run(&Stage::new(shared, &json!({ "guest": guest }))?)?;
        }
        Ok(())
    }

    /// `None` if the host has no way to take the stage's trial.
    pub fn run(&self, stage: &Stage<'_>) -> io::Result<Option<Ran>> {
        match self {
            Self::Own => own::run(stage).map(Some),
            Self::Other(adapter) => adapter.run(stage),
        }
    }
}
