//! `worker`, `answer` and `--remote`, in a build without the feature `worker`.

use super::context::Context;
use crate::cli::arguments::{Destination, Worker};
use crate::cli::exit::Exit;
use subharness::{Error, ErrorKind, Job, Result};

pub fn with_destination(job: Job, destination: &Destination) -> Result<Job> {
    match destination.remote {
        Some(_) => Err(not_built()),
        None => Ok(job),
    }
}

pub async fn worker(_: &Context, _: &Worker) -> Result<Exit> {
    Err(not_built())
}

pub async fn answer(_: &Context, _: &str, _: Option<String>) -> Result<Exit> {
    Err(not_built())
}

fn not_built() -> Error {
    Error::new(ErrorKind::NotSetUp, "this build has no workers or remote runs")
        .with_help("install it again, with `cargo install --features worker`")
}
