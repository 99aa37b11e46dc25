//! A task's `meta.json`.

use crate::rules::ceiling::Whitelist;
use crate::rules::digest::Digest;
use crate::rules::landing::Landing;
use crate::rules::limits::Limits;
use crate::rules::mode::Mode;
use crate::rules::path::WorkPath;
use crate::rules::program::Program;
use crate::rules::test_options::TestOptions;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// What is fixed at spawn and read back at every attach.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Meta {
    pub program: String,
    pub digest: Digest,
    pub created: String,
    pub workspace: Option<PathBuf>,
    pub mode: Mode,
    #[serde(default, skip_serializing_if = "Landing::is_direct")]
    pub landing: Landing,
    pub limits: Limits,
    pub long_way: bool,
    pub unconfined: bool,
    pub arguments: Vec<String>,
    /// `None` is UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    #[serde(default, skip_serializing_if = "ScriptLocation::is_unknown")]
    pub script: ScriptLocation,
    /// Whether it rests on a stored approval, which may be revoked before an attach.
    pub stored_approval: bool,
    /// The guests' random numbers follow from this, so that they can be drawn again.
    pub seed: String,
    /// Without this, a guest's C library looks at each name that it lists, and the journal has that.
    #[serde(default)]
    pub listings_have_inodes: bool,
    pub tests: TestOptions,
    #[serde(flatten)]
    pub relations: Relations,
}

/// Where a main script was started.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScriptLocation {
    /// The job's workspace, even if the script reaches none of it.
    pub workspace: Option<String>,
    /// The folder of the script's file, if that is in the workspace.
    pub folder: Option<WorkPath>,
    /// Whether it has a file, which is not.
    pub is_elsewhere: bool,
}

impl ScriptLocation {
    pub fn of(program: &Program, workspace: &Path) -> Self {
        let mut location =
            Self { workspace: workspace.to_str().map(str::to_owned), ..Self::default() };
        if let Some(folder) = program.origin().and_then(Path::parent) {
            let inside = folder.strip_prefix(workspace).ok().and_then(Path::to_str);
            location.folder = inside.and_then(|inside| WorkPath::ROOT.walk(inside));
            location.is_elsewhere = location.folder.is_none();
        }
        location
    }

    fn is_unknown(&self) -> bool {
        *self == Self::default()
    }
}

/// How a task stands to others. For a plain run all of it is absent.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Relations {
    /// The flow or the caller that started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// Whether its changes go into that one's draft.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shares_draft: bool,
    /// How many callers are above it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<usize>,
    /// The caller's whitelist, which the program's own is intersected with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Whitelist>,
    /// The audience whose credential goes with its requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass_for: Option<String>,
    /// Set if the task is a flow, whose text is its input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow: Option<FlowPlan>,
}

/// What was fixed for each step before any ran.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FlowPlan {
    pub steps: Vec<Meta>,
    pub only_last: bool,
    /// The limits that the operator gave for the whole flow.
    pub caps: Limits,
}

/// What a task runs.
pub enum TaskKind<'a> {
    Program,
    Flow(&'a FlowPlan),
}

impl Meta {
    /// For a program of the host's that reaches nothing, and is not recorded.
    pub fn for_the_hosts_own(program: &Program) -> Self {
        Self {
            program: program.name().to_owned(),
            digest: program.digest(),
            created: String::new(),
            workspace: None,
            mode: Mode::Never,
            landing: Landing::Direct,
            limits: program.ceiling().limits,
            long_way: false,
            unconfined: false,
            arguments: Vec::new(),
            time_zone: None,
            script: ScriptLocation::default(),
            stored_approval: false,
            seed: String::new(),
            listings_have_inodes: true,
            tests: TestOptions::default(),
            relations: Relations::default(),
        }
    }

    pub fn kind(&self) -> TaskKind<'_> {
        match &self.relations.flow {
            Some(plan) => TaskKind::Flow(plan),
            None => TaskKind::Program,
        }
    }
}

impl Relations {
    /// All that the task's guests may reach.
    pub fn reach(&self, program: &Program) -> Whitelist {
        program.ceiling().whitelist.under_caller(self.within.as_ref())
    }
}
