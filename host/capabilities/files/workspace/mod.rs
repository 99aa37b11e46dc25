//! The one folder that a program can see, and the record of what a task changed in it.
//!
//! The operations that change a file are private to this folder. A guest reaches them through a
//! [`View`], with a permit from the gate, and the host through [`Undo`].

mod changes;
mod ledger;
mod root;
mod shadow;
mod state;
mod target;
mod tree;
mod undo;
mod view;

pub use changes::Changes;
pub use ledger::{Ledger, SharedFile};
pub use root::{Workspace, locate};
pub use shadow::Shadowed;
pub use state::digest_file;
pub use tree::{Metadata, Tree};
pub use undo::Undo;
pub use view::{Edit, View};
