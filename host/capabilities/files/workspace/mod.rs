//! The one folder that a program can see, and the folder where a task keeps contents.

mod content;
mod letter_case;
mod linked;
mod metadata;
mod names;
mod root;
mod store;
mod temporary;
mod tree;

pub use content::{
    Content, Extent, Source, digest_as_of, digest_of, digest_whole, state_of, state_of_file,
};
pub use linked::with_link_targets;
pub use metadata::{CLOCK_TICK, Metadata, nanos, now_in_nanos, timestamps, umask};
pub use names::to_text as name_as_text;
pub use root::{Workspace, locate, own_executable};
pub use store::{Shelf, Store};
pub use temporary::TemporaryFolder;
pub use tree::Tree;
