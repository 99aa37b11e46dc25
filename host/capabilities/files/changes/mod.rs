//! One run's changes to its workspace.
//!
//! What a guest writes to a file gathers apart from it, and becomes one edit when the file is
//! closed. A run that is stopped before then leaves the file as it was. Each edit then takes the
//! run's route: to the real files, or into a draft.

mod catch_up;
mod open_files;
mod route;
mod run;
mod seen;
mod staged;
mod view;

pub use run::Changes;
pub use view::{FileHandle, Reading, Request, View};
