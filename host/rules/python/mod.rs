//! What can be read off a Python script without running any of it.

mod depth;
mod entry;
mod imports;
mod metadata;
mod search_path;
mod siblings;
mod survey;
mod syntax;

pub use imports::{Import, When};
pub use metadata::{dependencies, locked_versions};
pub use siblings::{SourceFolder, find_siblings};
pub use survey::{Survey, is_provided};
