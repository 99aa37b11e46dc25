//! Where guests run: the only layer that uses wasmtime. It decides nothing about what they may
//! reach. `wasi/` and `wit/` only translate between a guest's interfaces and the capabilities.

pub mod admission;
mod bindings;
mod cache;
mod code;
pub mod compile;
mod ending;
pub mod engine;
mod entry_point;
pub mod execute;
mod guest;
mod handover;
mod invoke;
mod linker;
mod memory;
mod output;
mod preview1;
mod script_place;
pub mod snapshot;
mod store_limits;
mod wasi;
mod wit;

pub use ending::{GuestEnd, Leavings};
pub use entry_point::Brief;
pub use handover::Handover;
pub use output::OutputCheck;
