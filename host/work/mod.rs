//! What a host does, put together from the sandbox and the backends.

mod attach;
pub mod consent;
pub mod doctor;
mod guards;
pub mod history;
pub mod host;
pub mod job;
mod load;
mod long_way;
mod review;
pub mod saved;
mod tasks;
pub mod verify;
