//! The one integration binary. It drives the public API and the real command, with real components.

#[path = "../xtask/src/fingerprint.rs"]
mod fingerprint;
mod fixture;

mod admission;
mod bad_input;
mod examples;
mod files;
mod library;
mod limits;
mod long_way;
mod model;
mod modes;
mod recovery;
mod review;
mod runners;
mod shell;
mod store;
mod tasks;
mod verdicts;
mod web;
