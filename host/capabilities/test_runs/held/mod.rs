//! The held version of a workspace: its source as it is, with the base's tests and configuration.

pub mod files;
mod manifests;
mod rust;

pub use files::Held;
