//! `worker`, `answer` and `--remote`, in a build without the feature `worker`.

use super::Context;
use crate::cli::arguments::{Destination, Worker};
use crate::cli::console::Exit;
use subharness::{Error, ErrorKind, Job, Result};

fn not_built<T>() -> Result<T> {
    Err(Error::new(ErrorKind::NotSetUp, "this build has no workers or remote runs")
        .with_help("install it again, with `cargo install --features worker`"))
}

impl Destination {
    pub(super) fn apply(&self, job: Job) -> Result<Job> {
        self.remote.as_ref().map_or(Ok(job), |_| not_built())
    }
}

impl Context {
    pub(super) async fn work(&self, _: &Worker) -> Result<Exit> {
        not_built()
    }

    pub(super) async fn answer(&self, _: &str, _: Option<String>) -> Result<Exit> {
        not_built()
    }
}
