//! The command line.
//!
//! `arguments` declares what can be typed, and `commands` has a function for each command. The rest
//! is what commands share. All output goes through `console`, or `terminal` for a question.

mod account;
pub mod arguments;
pub mod commands;
pub mod console;
mod ending;
mod executor;
pub mod exit;
mod input;
mod job;
pub mod layout;
mod live_output;
mod load;
pub mod lock;
mod output_file;
mod packed_runtimes;
mod progress;
mod refusal;
mod repair;
pub mod signals;
mod terminal;
pub mod verification;
