//! The runs that a saved script keeps, so that a repair can be judged on them.

mod case;
mod folder;
mod index;

pub use case::{Case, Changes, Left};
pub use folder::{Blobs, EvidenceFolder};
pub use index::{Evidence, KeptCase, Label};
