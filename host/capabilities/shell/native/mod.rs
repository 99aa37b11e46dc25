//! Scripts that run on the machine's own shell, Python or Node, as one confined command.
//!
//! The text that runs is the program's own, laid out in a private folder, and never the workspace's.
//! The script is told that it lies where its file did, so that it finds the data beside it. That is
//! the work of `start/`, which runs inside the confinement, and which nothing relies on.

mod files;
mod script;
pub mod sourcing;

pub use files::ScriptFiles;
pub use script::{NativeScript, ScriptEnding};
