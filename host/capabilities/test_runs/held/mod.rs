//! The held version of a workspace: its source as it is, with the base's tests and configuration.

mod files;
mod manifests;
mod rust;

pub use files::Held;
