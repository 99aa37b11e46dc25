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
//! # let (home, tree) = (tempfile::tempdir()?, tempfile::tempdir()?);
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
//! I/O and time enabled.

#![warn(missing_docs)]

mod builders;
mod capabilities;
mod gate;
mod rules;
mod store;
mod system;
mod tasks;
mod wasm;

pub use async_trait::async_trait;
pub use tokio_util::sync::CancellationToken;

pub use crate::capabilities::review::{Agreement, Restater, RoundTrip, Shape, round_trip};
pub use crate::gate::Event;
pub use crate::gate::journal::Actor;
pub use crate::gate::past::InFlight;
pub use crate::rules::approval::Approval;
pub use crate::rules::test_options::TestOptions;
pub use crate::store::endpoint::{Endpoint, Protocol};
pub use crate::store::home::Home;
pub use crate::store::programs::{TrackRecord, Version};
pub use crate::store::settings::Settings;
pub use crate::store::statement::{Attribution, PublicKey, Statement};
pub use crate::store::tasks::{TaskState, TaskSummary};
pub use crate::store::tool_servers::{McpServer, ToolDescription, ToolServer};
pub use crate::tasks::cases::{Case, Trial};
pub use crate::tasks::consent::Terms;
pub use crate::tasks::doctor::{Diagnosis, Toolchain};
pub use crate::tasks::history::{Replay, Step, TaskReport};
pub use crate::tasks::host::Host;
pub use crate::tasks::job::{Consent, Executor, Job};
#[cfg(feature = "worker")]
pub use crate::tasks::remote::{OpenQuestion, WorkerTerms};
pub use crate::tasks::saved::{Approved, Difference, SavedProgram};
pub use crate::tasks::verify::{Leniency, Verification};
pub use crate::wasm::admission::Admitted;
pub use rules::call::Call;
pub use rules::card::{Card, Confinement, Provenance};
pub use rules::ceiling::{Ceiling, Whitelist};
pub use rules::digest::Digest;
pub use rules::entry::Entry;
pub use rules::error::{Error, ErrorKind, Place, Result};
pub use rules::evidence::{Counts, Failure};
pub use rules::flow::Flow;
pub use rules::guard::{Check, Guard};
pub use rules::json::{Input, harmless_json};
pub use rules::limits::{Limit, Limits};
pub use rules::long_way::CloserLook;
pub use rules::manifest::Manifest;
pub use rules::mode::{Answer, Approver, Mode, Nobody, PromptHost, Question};
pub use rules::outcome::{Denial, Outcome, Spend, State, Stop};
pub use rules::path::WorkPath;
pub use rules::program::Program;
pub use rules::schema::Schema;
pub use rules::script::{Language, Script};
pub use rules::site::Site;
pub use rules::text::{harmless, harmless_line};
pub use rules::verdict::{Disposition, Grounds, Judgement, Receipt, Ruling, Verdict};
