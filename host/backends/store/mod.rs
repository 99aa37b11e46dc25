//! What the host keeps in its home. `docs/formats.md` gives each file.

pub mod approvals;
pub mod meta;
pub mod notes;
pub mod origins;
pub mod programs;
pub mod tasks;
