//! `mend`.

use super::context::Context;
use crate::cli::arguments::Mend;
use crate::cli::exit::Exit;
use crate::cli::layout::{counted, marked};
use crate::cli::{executor, output_file, progress, repair};
use serde_json::json;
use std::path::Path;
use subharness::{Consent, ErrorKind, Mending, Result, harmless_line};

pub async fn mend(context: &Context, flags: &Mend) -> Result<Exit> {
    let Context { host, console } = context;
    let mut candidate = None;
    if let Some(file) = &flags.candidate {
        // The path is never taken for a saved program's name.
        let file = Path::new(".").join(file);
        match host.load(&file.to_string_lossy(), flags.workspace.path()) {
            Ok(program) => candidate = Some(program),
            Err(refusal) if refusal.kind() == ErrorKind::Invalid => {
                let reason = format!("it cannot be run: {refusal}");
                console.fail_with(&refusal, json!({ "accepted": false, "reason": reason }));
                return Ok(Exit::NoPass);
            }
            Err(error) => return Err(error),
        }
    }
    let consent =
        if flags.yes { Consent::Given } else { Consent::Within(flags.allow.clone().into()) };
    let job = flags.workspace.job().limits(flags.limits.to_limits()).consent(consent);
    let (executor, cancel) = executor::cancellable();

    let mended = host.mend(&flags.program, candidate.as_ref(), &job, &executor).await;
    progress::clear();
    let mending = match mended {
        Ok(mending) => mending,
        Err(error) => {
            console.fail_with(&error, json!({ "accepted": false }));
            return Ok(if cancel.is_cancelled() { Exit::Cancelled } else { Exit::Error });
        }
    };
    if let Some((file, statement)) = flags.statement.as_ref().zip(mending.statement.as_ref()) {
        output_file::write_json(file, statement)?;
    }
    console.report(&mending, || describe(&mending));
    Ok(if mending.accepted { Exit::Done } else { Exit::NoPass })
}

fn describe(mending: &Mending) -> String {
    let mut text = marked(mending.diff.as_deref().unwrap_or_default());
    if let Some((repair, version)) = mending.repair.as_ref().zip(mending.version) {
        text += &repair::describe(repair);
        text += &format!("accepted, and proposed as {}@{version}\n", mending.name);
    }
    if let Some(reason) = &mending.reason {
        text += &format!("not accepted: {reason}\n");
    }
    if let Some(detail) = &mending.detail {
        text += &format!("  > {}\n", harmless_line(detail));
    }
    if mending.spend.tokens > 0 {
        let candidates = counted(mending.candidates, "candidate");
        text += &format!("the model wrote {candidates}, for {} tokens\n", mending.spend.tokens);
    }
    text + mending.help.as_deref().unwrap_or_default()
}
