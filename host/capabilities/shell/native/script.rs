//! A native script's job, and what it says of its ending.

use crate::capabilities::files::Packages;
use crate::capabilities::printed::Printed;
use crate::gate::Gate;
use crate::rules::call::Call;
use crate::rules::program::Program;
use crate::rules::text::shorten;
use crate::rules::text::shorten_reason;
use crate::store::tasks::meta::ScriptLocation;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone)]
pub struct NativeScript {
    pub program: Program,
    pub packages: Option<Packages>,
    pub location: ScriptLocation,
    pub arguments: Vec<String>,
    /// For a script whose `run` is called, its input.
    pub stdin: Bytes,
    pub printed: Arc<Printed>,
}

/// Journals store this.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScriptEnding {
    /// The JSON of what its `run` gave.
    Done(String),
    CloserLook(String),
    Incomplete(String),
}

impl NativeScript {
    pub fn source(&self) -> &str {
        self.program.script().map_or("", |script| script.source)
    }

    pub fn call(&self, gate: &Gate, only_reads: bool) -> Call {
        let file = self.program.script().map_or("", |script| script.file);
        Call::Script {
            file: shorten(file, 255).into(),
            arguments: self.arguments.clone(),
            digest: gate.digest(&[self.program.digest().hex().as_bytes(), &self.stdin]),
            only_reads,
        }
    }
}

impl ScriptEnding {
    /// Its kind is on the first line, and its text follows.
    pub fn parse(written: &str) -> Option<Self> {
        match written.split_once('\n')? {
            ("done", output) => Some(Self::Done(output.into())),
            ("closer-look", reason) => Some(Self::CloserLook(shorten_reason(reason))),
            ("incomplete", reason) => Some(Self::Incomplete(shorten_reason(reason))),
            _ => None,
        }
    }
}
