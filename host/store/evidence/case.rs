//! All that one run was given, and all that came of it.

use crate::gate::record::Record;
use crate::gate::rehearsal::Exchange;
use crate::rules::digest::Digest;
use crate::rules::found_files::FoundFiles;
use crate::rules::path::WorkPath;
use crate::store::tasks::meta::Meta;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// What a run left at a path that it changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Left {
    Nothing,
    Link {
        target: String,
    },
    File {
        mode: u32,
        content: Digest,
    },
    /// A file of credentials, whose bytes are never kept.
    Secret,
}

pub type Changes = BTreeMap<WorkPath, Left>;

/// Each digest in it names a file of its folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    pub meta: Meta,
    /// JSON text, as it was given.
    pub input: String,
    pub stdin: Option<Digest>,
    pub files: FoundFiles,
    pub exchanges: Vec<Exchange>,
    /// The first readings of the clocks.
    pub clocks: Vec<Record>,
    /// The calls that the gate refused it.
    pub denied: Vec<String>,
    /// The last script that its long way ran, which shows a mender one way to do the job.
    pub long_way_script: Option<String>,
    /// The expected output as JSON text, if there is one.
    pub output: Option<String>,
    pub changes: Changes,
    pub new_folders: BTreeSet<WorkPath>,
    /// Whether those are all the changes to expect. If not, they only say where changes may be.
    pub has_all_changes: bool,
}

impl Case {
    pub fn contents(&self) -> Vec<Digest> {
        let mut contents = Vec::from_iter(self.stdin);
        contents.extend(self.files.contents().into_iter().map(|(_, content, _)| content));
        for left in self.changes.values() {
            if let Left::File { content, .. } = left {
                contents.push(*content);
            }
        }
        contents
    }
}
