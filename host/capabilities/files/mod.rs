//! `read` and `write`: a guest's files.

mod calls;
mod open_file;
mod tools;
pub mod workspace;

pub use calls::{Files, Listing, Opened};
pub use open_file::OpenFile;
pub use tools::FileTools;
