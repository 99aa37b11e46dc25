//! The command line.

pub mod arguments;
pub mod commands;
pub mod console;
pub mod progress;
pub mod signals;
pub mod terminal;
