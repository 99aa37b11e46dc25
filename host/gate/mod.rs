//! The one way out of a guest. Start at [`Gate::pass`], in `pass.rs`.
//!
//! Every effect takes a [`Permit`], which only `pass` makes, and every denial holds a
//! [`fault::Refusal`], which only this folder makes. The gate's state is private to this folder.

pub mod blocked;
pub mod budget;
mod catch_up;
mod clock;
mod consent;
pub mod fault;
pub mod journal;
mod journal_lines;
pub mod journaled;
mod keeper;
pub mod network;
pub mod out_of_reach;
mod pass;
mod past;
pub mod paths;
pub mod record;
pub mod rehearsal;
mod report;
mod scope;
mod state;
pub mod timeline;

pub use clock::Clock;
pub use keeper::{GateSetup, Gatekeeper};
pub use pass::{Gate, Permit};
