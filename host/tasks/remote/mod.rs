//! Runs on other machines. Temporal does the queueing, the retries and the history.
//!
//! A run that can change nothing is one activity, which any worker may repeat. Other work is first
//! claimed by one worker as a task of its own, and is then attached there and nowhere else, so that
//! its journal keeps any effect from happening twice.

mod activities;
mod connection;
mod intake;
mod messages;
pub mod questions;
pub mod sender;
pub mod waiting;
pub mod worker;
mod workflow;

pub use intake::WorkerTerms;
pub use messages::{OpenQuestion, is_remote};
