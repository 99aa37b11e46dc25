//! `verify`, `receipt` and `digest`.

use super::context::Context;
use crate::cli::arguments::{ReceiptCheck, Verify};
use crate::cli::console::{eprint_labelled, eprint_line};
use crate::cli::exit::Exit;
use crate::cli::layout::{Fields, listed};
use crate::cli::signals::cancel_on_signal;
use crate::cli::{output_file, progress, verification};
use serde_json::json;
use std::path::Path;
use subharness::{
    ErrorKind, Executor, Failure, Leniency, PublicKey, Result, Statement, Verification, harmless,
    harmless_line,
};

pub async fn verify(context: &Context, flags: &Verify) -> Result<Exit> {
    let job = flags.workspace.job().limits(flags.limits.to_limits());
    let job = flags.tests.apply(job, flags.statement.as_deref())?;
    let cancel = cancel_on_signal();
    progress::spin("running the tests");
    let executor = Executor::new().cancel_on(cancel.clone());
    let verified = context.host.verify(&job, flags.base.as_deref(), &executor).await?;
    progress::clear();

    if let Some(file) = &flags.statement
        && let Some(statement) = &verified.statement
    {
        output_file::write_json(file, statement)?;
    }
    if !context.console.json {
        print_failures(&verified.failures);
    }
    context.console.report(&verification::report(&verified), || describe_verdict(&verified));
    if verified.verdict.is_pass() {
        return Ok(Exit::Done);
    }
    Ok(if cancel.is_cancelled() { Exit::Cancelled } else { Exit::NoPass })
}

fn print_failures(failures: &[Failure]) {
    for failure in failures {
        eprint_labelled("failed", &failure.name);
        for line in failure.output.lines() {
            eprint_line(&format!("  | {}", harmless(line)));
        }
    }
}

fn describe_verdict(verified: &Verification) -> String {
    // The ruling can quote a test's output, whose lines must not pose as the host's.
    let ruling = verified.verdict.ruling().to_string().replace('\n', "\n  | ");
    let ran = format!("{}; confinement: {}", listed(&verified.plan), verified.confinement);
    format!("{ruling}\n  ran {}", harmless_line(&ran))
}

pub fn check_receipt(context: &Context, flags: &ReceiptCheck) -> Result<Exit> {
    let Context { host, console } = context;
    let key = match &flags.key {
        Some(file) => PublicKey::read(file)?,
        None => host.public_key()?,
    };
    let mut leniency = Leniency::default();
    leniency.changed_tests = flags.allow_test_changes;
    leniency.unconfined = flags.allow_unconfined;
    match host.check_statement(&flags.file, &key, flags.workspace.path(), leniency) {
        Ok(statement) => {
            let report = json!({ "accepted": true, "statement": statement });
            Ok(console.report(&report, || describe_statement(&statement)))
        }
        Err(rejection) if rejection.kind() == ErrorKind::Conflict => {
            console.fail_with(&rejection, json!({ "accepted": false }));
            Ok(Exit::NoPass)
        }
        Err(error) => Err(error),
    }
}

fn describe_statement(statement: &Statement) -> String {
    let mut fields = Fields::default();
    fields.add("accepted", statement.counts);
    fields.add("ran", listed(&statement.plan));
    fields.add("confinement", statement.confinement);
    fields.add("workspace", statement.workspace);
    fields.add("signed", &statement.issued);
    if let Some(program) = &statement.program {
        fields.add("program", format!("{} {}", program.name, program.digest));
    }
    if let Some(commit) = &statement.base {
        fields.add("held to", commit);
    }
    for path in &statement.changed_tests {
        fields.add("changed", path);
    }
    fields.into_table()
}

pub fn print_key(context: &Context) -> Result<Exit> {
    let key = context.host.public_key()?;
    Ok(context.console.report(&json!({ "key": key.pem(), "keyid": key.id() }), || key.pem()))
}

pub fn digest(context: &Context, dir: &Path) -> Result<Exit> {
    let digest = context.host.digest(dir)?;
    Ok(context.console.report(&json!({ "digest": digest }), || digest.to_string()))
}
