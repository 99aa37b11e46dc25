//! Finding a workspace's tests, running them confined, and freezing what happened.
//!
//! Before any guest runs, a [`Baseline`] fixes the plan, which says what suites to run, and the
//! fingerprint of the tests. A [`Tester`] then runs that plan through `runners`, and compares the
//! workspace with the fingerprint before and after.

mod baseline;
mod calls;
mod commit;
mod file_kinds;
pub mod fingerprint;
#[cfg(test)]
mod fixture;
pub mod inline;
pub mod plan;
mod read;
mod results;
pub mod runners;
pub mod snapshot;
mod subject;
mod tester;

pub use baseline::Baseline;
pub use calls::{Selection, TestRuns};
pub use tester::Tester;
