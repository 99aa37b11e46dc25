//! `receipt` and `digest`.

use super::context::Context;
use crate::cli::arguments::ReceiptCheck;
use crate::cli::exit::Exit;
use crate::cli::layout::{Fields, listed};
use crate::cli::repair;
use crate::cli::verification::findings;
use serde_json::json;
use std::path::Path;
use subharness::{Error, ErrorKind, Leniency, PublicKey, Result, Statement, harmless_line};

pub fn check_receipt(context: &Context, flags: &ReceiptCheck) -> Result<Exit> {
    let Context { host, console } = context;
    let key = match &flags.key {
        Some(file) => Some(PublicKey::read(file)?),
        None => host.existing_public_key()?,
    };
    let mut leniency = Leniency::default();
    leniency.changed_tests = flags.allow_test_changes;
    leniency.unconfined = flags.allow_unconfined;
    let dir = flags.workspace.path();
    let program = flags.program.as_ref().map(|program| host.load(program, dir)).transpose()?;
    let check = || {
        let Some(key) = &key else {
            flags.file.metadata().map_err(Error::io("read", &flags.file))?;
            let help =
                "give the signer's with --key FILE; `subharness receipt key` prints it there";
            return Err(Error::new(
                ErrorKind::Conflict,
                "this home has no key, so any signature is by another key",
            )
            .with_help(help));
        };
        if !flags.require_pass
            && let Some(repair) = host.check_repair(&flags.file, key, program.as_ref())?
        {
            let report = json!({ "accepted": true, "kind": "repair", "statement": repair });
            let text =
                || format!("accepted the repair {}\n{}", repair.to, repair::describe(&repair));
            return Ok(console.report(&report, text));
        }
        if program.is_some() {
            return Err(Error::new(ErrorKind::Conflict, "it is not the statement of a repair")
                .with_help("leave --program out"));
        }
        let statement = host.check_statement(&flags.file, key, dir, leniency)?;
        let report = json!({ "accepted": true, "kind": "pass", "statement": statement });
        Ok(console.report(&report, || describe_statement(&statement)))
    };
    match check() {
        Err(rejection) if rejection.kind() == ErrorKind::Conflict => {
            console.fail_with(&rejection, json!({ "accepted": false }));
            Ok(Exit::NoPass)
        }
        checked => checked,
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
        fields.add("changed", harmless_line(path));
    }
    for (label, items) in findings(&statement.findings) {
        for item in items {
            fields.add(label, harmless_line(item));
        }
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
