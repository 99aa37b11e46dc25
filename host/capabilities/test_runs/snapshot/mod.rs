//! A listing of the workspace, and its digest.

mod hash_cache;
mod item;
mod listing;
mod walk;

pub use item::{ContentHash, Item};
pub use listing::{FileKind, FileState, Listing, Snapshot};
pub use walk::{EXCLUDE_FILE, NEVER_LISTED, Walk};
