//! Finding a workspace's tests, running them confined, and freezing what happened.
//!
//! Before any guest runs, a [`Baseline`] records the base: its plan, which says what suites to run,
//! its tests and its files. A [`Tester`] then runs up to three versions of the workspace, each in a
//! draft that is thrown away:
//!
//! | Version | Has | Shows |
//! |---|---|---|
//! | own | the workspace as it is | that its test command is green |
//! | held | its source, with the base's tests and configuration | that no test was weakened to get there |
//! | base | the base's files | which tests ran before |

mod baseline;
mod builds;
mod cache;
mod calls;
mod commit;
mod comparison;
mod draft;
mod file_kinds;
pub mod fingerprint;
#[cfg(test)]
mod fixture;
pub mod held;
pub mod inline;
mod loaded;
pub mod plan;
mod plan_run;
mod plan_runner;
mod read;
mod results;
pub mod runners;
pub mod snapshot;
mod state;
mod subject;
mod tester;
mod version;

pub use baseline::{Base, Baseline};
pub use calls::{Selection, TestRuns};
pub use tester::Tester;
