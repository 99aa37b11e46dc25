//! One file for each interface. Each only translates between WIT and the gate.

mod ask;
mod belt;
pub mod clocks;
pub mod environment;
mod file_streams;
mod files;
mod filesystem;
mod http;
mod memory;
mod model;
mod programs;
mod random;
mod review;
mod shell;
pub mod sockets;
mod sql;
pub mod stdio;
pub mod tests;
mod tools;
mod variables;
mod verdicts;
pub mod web;

impl super::bindings::types::Host for super::guest::Guest {}
