//! What git needs in order to work confined. The host runs no git for it, since a repository's
//! settings can name commands.

pub mod index_file;
mod indexes;
mod repository;

pub use indexes::{Indexes, View};
pub use repository::Repository;
