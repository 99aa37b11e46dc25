//! A script's packages: consent to a download, locking them, and compiling them once.

mod bytecode;
mod provide;

pub use bytecode::compile_once;
pub use provide::{fetch, fetch_again, lock, provide, upgrade};
