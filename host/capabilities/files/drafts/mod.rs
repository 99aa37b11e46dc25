//! A private view of the workspace: a run reads its own changes, and nobody else does.
//!
//! The same view serves a preview, an atomic run, a replay, a recovery, and the trial that comes
//! before each apply and each undo.

mod arrange;
mod diff;
mod draft;
mod fit;
mod harvest;
mod nodes;
mod overlay;
mod play;
mod stage;

pub use diff::diff;
pub use draft::{Draft, Drafted, KEPT_DRAFT, Mark, NoteEdit};
pub use fit::{Fit, OnConflict, fit};
pub use harvest::Harvest;
pub use overlay::Overlay;
pub use play::{check, check_is_file};
pub use stage::Stage;
