//! Mending a saved script: keeping its runs as evidence, and judging a candidate on them.
//!
//! `keep.rs` makes a case of a run that has ended. `trial.rs` runs a script on one case, with no
//! effect, and `judge.rs` does so for all. `repair.rs` has a candidate judged, whether a person gave
//! it or `mender.rs` had the model write it, and proposes one that is accepted.

mod compare;
pub mod evidence;
mod exchanges;
mod exhibit;
mod gather;
mod judge;
mod keep;
mod mender;
pub mod repair;
mod shown;
mod trial;

pub use keep::{keep_evidence, keeps_evidence};
