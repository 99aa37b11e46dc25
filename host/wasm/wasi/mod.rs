//! The parts of WASI that the host implements itself. Each only translates.

pub mod clocks;
pub mod config;
pub mod environment;
mod file_streams;
mod file_types;
mod filesystem;
pub mod http;
pub mod keyvalue;
pub mod logging;
mod random;
pub mod sockets;
mod stdio;
