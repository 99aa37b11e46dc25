//! How each runner is started, and how its report is read.
//!
//! An exit status proves little. Each reader wants a status for every test that the runner knew
//! of, from a report at a path that the host chose, and never from what a test printed.

mod ava;
mod cargo;
mod context;
#[cfg(test)]
mod fixture;
mod go;
mod javascript;
mod junit;
mod package;
mod python;
mod report;
mod report_files;
mod suite_run;
pub mod tools;

pub use context::Context;
pub use report::{Report, Status, Test, TestName};
pub use suite_run::SuiteRun;
