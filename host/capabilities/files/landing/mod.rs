//! Making edits in the real workspace, so that each can be undone, even after a crash.
//!
//! The journal hears of an edit first. Then the file that it displaces is kept with the task, and
//! the edit is made by one rename or link. Last the journal is told what it left. So at a crash an edit is
//! either not begun, or finished, or is the one that `unfinished.rs` looks into.

mod appends;
mod apply;
mod contention;
mod landed;
mod ledger;
mod perform;
mod undo;
mod unfinished;

pub use apply::{NotLanded, conflicts_of, land_all, try_on};
pub use landed::{Edits, Landed, Standing};
pub use ledger::{Ledger, Why};
pub use undo::{Undo, Undone, rewind};
