//! Native processes, confined by the operating system.
//!
//! `reach` works out what a command may use, `run` starts it, and `linux` has the kernel hold it to
//! that reach.

mod capture;
mod command;
pub mod git;
mod grant;
#[cfg(target_os = "linux")]
mod linux;
mod masks;
mod process_tree;
mod reach;
mod run;
mod toolchains;

pub use command::{Command, Finished};
pub use git::{Repository, View};
pub use grant::{Grant, Setting};
pub use masks::PACKAGE_FOLDERS;
pub use reach::{Purpose, Reach};
pub use run::{probe, run, run_with_proxy};
pub use toolchains::{NODE_MEMORY, Toolchains};
