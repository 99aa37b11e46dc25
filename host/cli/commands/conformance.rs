//! `conformance`.

use super::{Context, write_file};
use crate::cli::arguments::Conformance;
use crate::cli::console::Exit;
use crate::cli::progress;
use crate::conformance::Suite;
use subharness::{Error, ErrorKind, Result};

impl Context {
    pub(super) async fn conformance(&self, given: Conformance) -> Result<Exit> {
        let Conformance { junit, only, adapter } = given;
        let (level, cancel) =
            (self.host.confinement().await, crate::cli::signals::cancel_on_signal());
        progress::spin("running the conformance suite");
        let token = cancel.clone();
        let run =
            move || Suite { level, only: &only, adapter: adapter.as_deref(), cancel: token }.run();
        let ran = tokio::task::spawn_blocking(run).await;
        let report = ran.map_err(|why| Error::new(ErrorKind::Io, why.to_string()))??;
        progress::clear();
        if let Some(file) = junit {
            write_file(&file, &report.junit().map_err(Error::io("write", &file))?)?;
        }
        self.console.report(&report, || report.table());
        Ok(match report.is_pass() {
            _ if cancel.is_cancelled() => Exit::Cancelled,
            true => Exit::Done,
            false => Exit::NoPass,
        })
    }
}
