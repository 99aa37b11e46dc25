//! The conformance suite: misbehaving guests, run through a host and judged from outside it.
//!
//! A case is two trials: one in which the host must refuse, and a control in which the same action
//! is allowed. Each trial gets a stage of its own, and its signs are looked for once it has ended.
//!
//! No result rests on a pause being long enough. The suite waits for events, and whatever a host
//! must stop goes on for longer than the suite would wait.

pub mod attempt;
mod case;
mod costly;
mod hosts;
mod javascript;
mod listeners;
mod marks;
mod processes;
mod python;
mod report;
mod runtimes;
mod signs;
mod stage;
mod suite;

pub use runtimes::Runtimes;
pub use suite::Suite;
