//! OCI registries, in the CNCF layout for Wasm artifacts: one layer, which is the program's file.

pub mod connection;
mod credentials;
pub mod image;
mod repository;

pub use repository::{Pulled, Registry};
