//! Where guests run: the only layer that uses wasmtime.
//!
//! The ceiling is enforced three times, in [`admission`], [`linker`] and [`gate`].

pub mod admission;
pub mod belt;
mod bindings;
mod cache;
mod door;
pub mod engine;
pub mod execute;
mod guest;
mod interfaces;
pub mod invoke;
mod linked;
pub mod linker;
mod preview1;
