//! `conformance`.

use super::context::Context;
use crate::cli::arguments::Conformance;
use crate::cli::exit::Exit;
use crate::cli::signals::cancel_on_signal;
use crate::cli::{output_file, progress};
use crate::conformance::{Runtimes, Suite};
use subharness::{Error, ErrorKind, Result};

pub async fn conformance(context: &Context, flags: Conformance) -> Result<Exit> {
    let Conformance { junit, only, adapter } = flags;
    let level = context.host.confinement().await;
    let runtimes = Runtimes::of(&context.host);
    let cancel = cancel_on_signal();
    progress::spin("running the conformance suite");
    let suite_cancel = cancel.clone();
    let running = tokio::task::spawn_blocking(move || {
        Suite { level, runtimes, only: &only, adapter: adapter.as_deref(), cancel: suite_cancel }
            .run()
    });
    let report = match running.await {
        Ok(report) => report?,
        Err(why) => return Err(Error::new(ErrorKind::Io, why.to_string()).with_source(why)),
    };
    progress::clear();

    if let Some(file) = junit {
        let xml = report.junit().map_err(Error::io("write", &file))?;
        output_file::write(&file, &xml)?;
    }
    context.console.report(&report, || report.table());
    if cancel.is_cancelled() {
        return Ok(Exit::Cancelled);
    }
    Ok(if report.is_pass() { Exit::Done } else { Exit::NoPass })
}
