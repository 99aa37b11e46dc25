//! Running a flow. It is a task, and each of its steps is a child task.

mod execute;
pub(super) mod plan;
mod steps;

pub use execute::{resume, run};
