//! The parts of WASI that the host implements itself. Each only translates.

pub mod clocks;
pub mod environment;
mod file_streams;
mod file_types;
mod filesystem;
pub mod http;
mod random;
pub mod sockets;
mod stdio;
