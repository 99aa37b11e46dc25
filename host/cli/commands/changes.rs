//! `apply`, `undo` and `show --diff`.

use super::context::Context;
use crate::cli::console::{print_diff, print_json};
use crate::cli::ending::SENSITIVE;
use crate::cli::exit::Exit;
use crate::cli::layout::Fields;
use serde_json::json;
use subharness::{ErrorKind, FileReport, Result};

pub fn diff(context: &Context, task: &str) -> Result<Exit> {
    let diff = context.host.diff_of(task)?;
    if context.console.json {
        let mut report = json!(context.host.show(task)?);
        report["diff"] = diff.into();
        print_json(&report);
    } else {
        print_diff(if diff.is_empty() { "no change to show" } else { &diff });
    }
    Ok(Exit::Done)
}

pub fn apply(context: &Context, task: &str, force: bool) -> Result<Exit> {
    let report = match context.host.apply(task, force) {
        Err(error) if error.kind() == ErrorKind::Conflict => {
            let ending = json!({ "state": "incomplete", "stop": "conflict", "applied": false });
            context.console.fail_with(&error, ending);
            return Ok(Exit::Incomplete);
        }
        applied => applied?,
    };
    let mut object = json!(report);
    object["applied"] = true.into();
    Ok(context.console.report(&object, || {
        if report.files.is_empty() {
            return "applied, and no file was changed".into();
        }
        fields_of(&report, "changed").into_table()
    }))
}

pub fn undo(context: &Context, task: &str, force: bool) -> Result<Exit> {
    let report = context.host.take_back(task, force)?;
    let effects = match context.host.show(&report.task)?.outcome {
        Some(outcome) => outcome.effects,
        None => Vec::new(),
    };
    let mut object = json!(report);
    object["effects"] = json!(effects);
    Ok(context.console.report(&object, || {
        if report.files.is_empty() && effects.is_empty() {
            return "nothing to undo".into();
        }
        let mut fields = fields_of(&report, "put back");
        for effect in &effects {
            fields.add("cannot be undone", effect);
        }
        fields.into_table()
    }))
}

fn fields_of(report: &FileReport, verb: &'static str) -> Fields {
    let mut fields = Fields::default();
    for file in &report.files {
        fields.add(verb, file);
    }
    for file in &report.sensitive {
        fields.add(SENSITIVE, file);
    }
    for kept in &report.kept {
        fields.add("kept", format!("what {} held, in {}", kept.path, kept.copy.display()));
    }
    fields
}
