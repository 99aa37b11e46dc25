//! Runs small programs that nobody has audited, under a ceiling that a person approved once.
//!
//! A [`Program`] is a WebAssembly component and its [`Manifest`]. A [`Host`] shows its [`Card`],
//! admits it, and runs a [`Job`] with it, which ends in an [`Outcome`]. Three promises hold:
//!
//! 1. The program reaches what its [`Whitelist`] names and nothing else.
//! 2. When it cannot do the job, a generalist takes the original input, and reaches no further.
//! 3. Only the host issues a [`Receipt`], from tests that it found and ran itself.
//!
//! ```
//! use subharness::{Consent, Executor, Home, Host, Job, Program, Settings};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let home = tempfile::tempdir()?;
//! # let tree = tempfile::tempdir()?;
//! # std::fs::write(tree.path().join("main.c"), "// FIXME: check the length\n")?;
//! let host = Host::new(Settings::new(Home::at(&home)));
//! let todo = Program::built_in("todo").ok_or("no such program")?;
//! let job = Job::new().dir(tree.path()).consent(Consent::Given);
//!
//! let outcome = host.run(&todo, &job, &Executor::new()).await?;
//! assert_eq!(outcome.output["total"], 1);
//! # Ok(()) }
//! ```
//!
//! The library has no terminal and prints nothing. It needs a tokio runtime of either flavour, with
//! I/O and time enabled. A run that could block has a thread of its own. Give the
//! settings a [`Subprocess`], so that a costly program is killed at its limits while it compiles.
//!
//! Start at [`Host`]. The types are grouped in the modules below, and each is also at the root.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli`, the default | the `subharness` command. An embedder turns it off, and builds less |
//! | `exact-numbers`, with `cli` | integers past 64 bits in outputs and flows, which are otherwise refused |
//! | `worker` | runs on other machines, through Temporal |

#![warn(missing_docs, missing_debug_implementations)]

// Each layer uses only those above it. `docs/architecture.md` is the map.
mod rules;

mod system;

mod gate;

mod store;

mod builders;
mod capabilities;

mod wasm;

mod tasks;

mod authoring;

mod host;
mod subprocess;

/// Code that tries to skip the gate. `tests/architecture` turns it on, and expects its errors.
#[cfg(skips_the_gate)]
#[path = "../tests/compile_fail/skips_the_gate.rs"]
mod skips_the_gate;

/// The example in the guide to embedding is run as a doc test.
#[cfg(doctest)]
#[doc = include_str!("../docs/guides/embedding.md")]
struct EmbeddingGuide;

pub use host::Host;

// These appear in the signatures.
#[doc(no_inline)]
pub use {async_trait::async_trait, serde_json, tokio_util::sync::CancellationToken, url};

/// A program, its manifest, and its saved versions.
pub mod programs {
    pub use crate::authoring::adopt::Adoption;
    pub use crate::rules::bundle::Sibling;
    pub use crate::rules::difference::Difference;
    pub use crate::rules::digest::Digest;
    pub use crate::rules::guard::{Check, Guard};
    pub use crate::rules::language::Language;
    pub use crate::rules::manifest::Manifest;
    pub use crate::rules::program::Program;
    pub use crate::rules::requirement::Requirement;
    pub use crate::rules::schema::{Schema, add_missing_items};
    pub use crate::rules::script::Script;
    pub use crate::store::listing::SavedProgram;
    pub use crate::store::programs::{Standing, Version};
    pub use crate::store::track_record::{Drift, TrackRecord};
    pub use crate::store::versions::SetAside;
    pub use crate::wasm::admission::Admitted;
}

/// What a program may reach and use, and the calls that are held to that.
pub mod ceilings {
    pub use crate::rules::call::Call;
    pub use crate::rules::ceiling::{Ceiling, Whitelist};
    pub use crate::rules::confinement::Confinement;
    pub use crate::rules::entry::Entry;
    pub use crate::rules::limits::{Limit, Limits};
    pub use crate::rules::path::WorkPath;
    pub use crate::rules::site::Site;
}

/// The card that a person approves, and how a person is asked.
///
/// To supply a person, implement [`Approver`] and give it to [`Executor::person`].
pub mod approvals {
    pub use crate::rules::approval::{Approval, Consent};
    pub use crate::rules::card::{Card, Provenance};
    pub use crate::rules::long_way::CloserLook;
    pub use crate::rules::mode::{Answer, Approver, Mode, Nobody, PromptHost, Question, Reach};
    pub use crate::tasks::consent::{Approved, Terms};
}

/// What goes into a run or a flow, and what comes out.
///
/// A [`Job`] is fixed when its task is spawned. An [`Executor`] belongs to the process that
/// executes the task, which after a crash may be another.
pub mod runs {
    pub use crate::gate::timeline::InFlight;
    pub use crate::rules::event::Event;
    pub use crate::rules::flow::Flow;
    pub use crate::rules::json::Input;
    pub use crate::rules::outcome::{Denial, Outcome, Spend, State, Stop};
    pub use crate::tasks::executor::Executor;
    pub use crate::tasks::job::Job;
}

/// Stored tasks: where each stands, what it did, and what came of replaying it.
pub mod history {
    pub use crate::gate::record::Actor;
    pub use crate::store::tasks::{TaskFilter, TaskState, TaskSummary};
    pub use crate::tasks::account::{Account, ToolUse, Turn};
    pub use crate::tasks::replay::Replay;
    pub use crate::tasks::show::{Step, TaskReport};
    pub use crate::tasks::stored_changes::{FileReport, KeptFile};
}

/// Whether tests pass, and the signed statements that say so.
///
/// A [`Verdict`] that is a pass holds a [`Receipt`], which only the host makes. A [`Ruling`]
/// reports a verdict and proves nothing. A [`Statement`] is the proof that leaves the process.
pub mod verdicts {
    pub use crate::rules::evidence::{Counts, Failure, Findings};
    pub use crate::rules::grounds::Grounds;
    pub use crate::rules::test_options::TestOptions;
    pub use crate::rules::verdict::{Disposition, Judgement, Receipt, Ruling, Verdict};
    pub use crate::store::keys::PublicKey;
    pub use crate::store::statement::{Attribution, Statement};
    pub use crate::tasks::statements::Leniency;
    pub use crate::tasks::verify::Verification;
}

/// The round trip, which catches SQL that runs cleanly and answers a different question.
pub mod review {
    pub use crate::capabilities::model::review::{
        Agreement, Restater, RoundTrip, Shape, round_trip,
    };
}

/// How a host is set up: its folders, its model and its tools, and what the machine has.
pub mod settings {
    pub use crate::authoring::doctor::{Diagnosis, Toolchain};
    pub use crate::store::endpoint::{Endpoint, Protocol};
    pub use crate::store::home::Home;
    pub use crate::store::settings::{PackedRuntime, Settings};
    pub use crate::store::tool_servers::{McpServer, ToolDescription, ToolServer};
    pub use crate::system::subprocess::Subprocess;
    pub use crate::tasks::model_check::ModelCheck;
    pub use crate::tasks::outside_tools::OutsideTool;
}

/// Saved cases, which run a program against scripted replies.
pub mod cases {
    pub use crate::authoring::case::Case;
    pub use crate::authoring::trial::Trial;
}

/// The runs that a saved script keeps, and repairs that are judged on them.
pub mod mending {
    pub use crate::rules::repair::{CaseReport, Finding, Repair, RepairCounts};
    pub use crate::store::evidence::{Evidence, KeptCase, Label};
    pub use crate::tasks::mend::evidence::CaseDetails;
    pub use crate::tasks::mend::repair::Mending;
}

/// The library's one error.
///
/// A type whose `FromStr` gives a bare string also has `TryFrom<&str>`, which gives an [`Error`].
pub mod errors {
    pub use crate::rules::error::{Error, ErrorKind, Place, Result};
}

/// Making a guest's text safe to show on a terminal.
pub mod text {
    pub use crate::rules::json::harmless_json;
    pub use crate::rules::text::{harmless, harmless_line};
}

/// Runs on other machines.
#[cfg(feature = "worker")]
pub mod workers {
    pub use crate::tasks::remote::{OpenQuestion, WorkerTerms};
}

#[doc(no_inline)]
pub use {
    approvals::*, cases::*, ceilings::*, errors::*, history::*, mending::*, programs::*, review::*,
    runs::*, settings::*, text::*, verdicts::*,
};

#[cfg(feature = "worker")]
#[doc(no_inline)]
pub use workers::*;
