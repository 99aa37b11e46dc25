//! `read` and `write`: a guest's files.
//!
//! | Folder | Holds |
//! |---|---|
//! | `workspace/` | the real files, and operations on them that follow no link |
//! | `drafts/` | a private view of those with edits laid over it, also for native commands |
//! | `landing/` | making an edit for real so that it can be undone, and undoing it |
//! | `changes/` | one run's open files, and the route that its edits take |
//!
//! The operations that change a real file are private to this folder. A guest reaches them with a
//! permit from the gate, and the host through undo and apply.

mod calls;
pub mod changes;
pub mod drafts;
mod edit_calls;
pub mod landing;
mod open_file;
mod packages;
mod scratch;
pub mod tools;
pub mod workspace;

pub use calls::{Files, Listing, Opened};
pub use edit_calls::Times;
pub use open_file::{OpenFile, null_metadata};
pub use packages::Packages;
pub use scratch::OWN_FOLDERS;
pub use tools::{FileTools, FindLines};
