//! `review`.

use super::context::Context;
use crate::cli::arguments::Review;
use crate::cli::exit::Exit;
use crate::cli::layout::Fields;
use crate::cli::signals::cancel_on_signal;
use crate::cli::{executor, progress};
use serde_json::json;
use subharness::{Result, RoundTrip};

pub async fn review(context: &Context, flags: &Review) -> Result<Exit> {
    let Review { question, sql, db, limits } = flags;
    let cancel = cancel_on_signal();
    progress::spin("asking the model");
    let executor = executor::interactive().cancel_on(cancel.clone());
    let (shape, round_trip) =
        context.host.review(question, sql, db, limits.to_limits(), &executor).await?;
    progress::clear();

    let mut report = json!(round_trip);
    report["shape"] = json!(shape);
    let exit = match round_trip.agrees {
        Some(true) => Exit::Done,
        Some(false) => Exit::NoPass,
        None if cancel.is_cancelled() => Exit::Cancelled,
        None => Exit::Incomplete,
    };
    context.console.report(&report, || describe(&round_trip));
    Ok(exit)
}

fn describe(round_trip: &RoundTrip) -> String {
    let mut fields = Fields::default();
    if let Some(restatement) = &round_trip.restatement {
        fields.add("restated", restatement);
    }
    let judgement = match round_trip.agrees {
        Some(true) => "agrees",
        Some(false) => "diverged",
        None => "no judgement",
    };
    fields.add(judgement, &round_trip.reason);
    fields.into_table()
}
