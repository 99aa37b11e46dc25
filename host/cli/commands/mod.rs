//! One function for each command. `dispatch` says which.

mod adopt;
mod approvals;
mod authoring;
mod cases;
mod changes;
mod conformance;
mod context;
mod dispatch;
mod doctor;
mod evidence;
mod flow;
mod inspect;
mod manual;
mod mend;
mod packages;
#[cfg_attr(not(feature = "worker"), path = "no_remote.rs")]
mod remote;
mod review;
mod run;
mod saved;
mod serve;
mod sharing;
mod show;
mod tasks;
mod verdicts;
mod verify;

pub use dispatch::dispatch;
