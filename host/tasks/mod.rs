//! What a host does, put together from the sandbox and the backends.

mod attach;
mod authoring;
pub mod cases;
pub mod consent;
pub mod doctor;
mod family;
mod flow;
mod guards;
pub mod history;
pub mod host;
pub mod job;
mod load;
mod long_way;
#[cfg(feature = "worker")]
pub mod remote;
mod review;
pub mod saved;
mod sharing;
mod tasks;
mod undo;
pub mod verify;
