//! The plan: a workspace's test suites, found before any guest has run.

mod find;
mod package_script;
mod suite;

pub use find::find;
pub use suite::{Invocation, Runner, Suite};
