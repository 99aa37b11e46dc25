//! What a host does with a job. An ordinary run starts in `run.rs`.

pub mod account;
pub mod admissions;
pub mod apply;
mod assignment;
pub mod attach;
pub mod backends;
mod callees;
pub mod cancel;
mod children;
pub mod consent;
mod drafting;
pub mod executor;
pub mod flow;
mod generalist_scripts;
mod guards;
mod handover;
pub mod job;
mod live;
mod long_way;
pub mod model_check;
mod native;
mod open_run;
pub mod packages;
mod prepare;
#[cfg(feature = "worker")]
pub mod remote;
pub mod replay;
mod resume;
pub mod review;
pub mod run;
pub mod services;
pub mod show;
pub mod statements;
pub mod stored_changes;
mod test_baseline;
pub mod undo;
pub mod verify;
