//! Stopping work from outside the process.

use super::exit::Exit;
use subharness::CancellationToken;
use tokio::signal::unix::{SignalKind, signal};

/// A token that Ctrl-C, a hang-up or SIGTERM cancels. A second such signal ends the process.
pub fn cancel_on_signal() -> CancellationToken {
    let cancel = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let Ok(mut signals) = signal(kind) else { continue };
        let cancel = cancel.clone();
        tokio::spawn(async move {
            signals.recv().await;
            cancel.cancel();
            signals.recv().await;
            Exit::Cancelled.end_process()
        });
    }
    cancel
}
