//! OCI registries, in the CNCF layout for Wasm artifacts: one layer, which is the program's file.

mod connection;
mod credentials;
mod image;
mod repository;

pub use repository::{Pulled, Registry};
