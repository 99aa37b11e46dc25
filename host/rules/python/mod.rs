//! What can be read off a Python script without running any of it.

mod check;
mod depth;
mod entry;
mod imports;
mod metadata;
mod search_path;
mod siblings;
mod survey;
mod syntax;

pub use check::{RunsAs, check};
pub use metadata::{dependencies, locked_versions};
pub use siblings::find_siblings;
pub use survey::Survey;
