//! `save`, `list`, `diff` and `remove`.

use super::context::Context;
use crate::cli::arguments::ProgramFlags;
use crate::cli::exit::Exit;
use crate::cli::layout::{Fields, counted, listed, marked, table};
use crate::cli::load;
use serde_json::json;
use subharness::{Difference, Entry, Result, SavedProgram, Standing, harmless_line};

pub async fn save(
    context: &Context,
    flags: &ProgramFlags,
    why: &str,
    is_proposal: bool,
) -> Result<Exit> {
    let host = &context.host;
    let program = load::program(host, flags).await?;
    let (version, is_new) =
        if is_proposal { host.propose(&program, why)? } else { host.save(&program, why)? };
    let name = program.name().to_lowercase();
    let whitelist = &program.ceiling().whitelist;
    let needs_approval = version.standing == Standing::Proposed
        || (!whitelist.is_empty() && host.approval(&program, None)?.is_none());
    let has_long_way = whitelist.covers(&Entry::Model) || whitelist.covers(&Entry::Shell);

    let mut report = json!(version);
    report["name"] = json!(name);
    report["new"] = is_new.into();
    report["needs_approval"] = needs_approval.into();
    Ok(context.console.report(&report, || {
        let status = if is_new { "saved" } else { "unchanged: it is" };
        let mut text = format!("{status} {name}@{}", version.version);
        if program.locked_packages().is_none() {
            text += &format!("\nits packages are yet to be downloaded: subharness lock {name}");
        }
        if program.has_no_code() && has_long_way {
            text +=
                &format!("\nit takes the long way until `subharness mend {name}` writes its code");
        } else if program.has_no_code() {
            text += "\nit has no code, so it can do nothing without `model` in its whitelist";
        }
        if needs_approval {
            text += &format!("\nit waits for your approval: subharness approve {name}");
        }
        text
    }))
}

pub fn list(context: &Context) -> Result<Exit> {
    let programs = context.host.list()?;
    Ok(context.console.report(&json!({ "programs": programs }), || program_table(&programs)))
}

fn program_table(programs: &[SavedProgram]) -> String {
    if programs.is_empty() {
        return "no program is saved; keep one with `subharness save PROGRAM --why TEXT`".into();
    }
    let head =
        ["PROGRAM", "RUNS", "DONE", "LONG WAY", "HELD", "REFUSED", "TOKENS", "TIME", "APPROVAL"];
    let mut rows = vec![head.map(String::from).into()];
    for program in programs {
        let record = &program.record;
        rows.push(vec![
            format!("{}@{}", program.name, program.in_use.unwrap_or(program.versions.len())),
            record.runs.to_string(),
            record.done.to_string(),
            record.long_way.to_string(),
            record.held.to_string(),
            record.refused.to_string(),
            record.spend.tokens.to_string(),
            format!("{:.1}s", record.spend.time_ms as f64 / 1000.0),
            approval_status(program),
        ]);
    }
    let mut text = table(rows);
    for program in programs {
        text += &remarks(program);
    }
    text
}

/// What a person should do something about.
fn remarks(program: &SavedProgram) -> String {
    let name = &program.name;
    let mut text = String::new();
    if let Some(drift) = &program.drift {
        text += &format!(
            "{name} is drifting: {} of its last {} needed a closer look, for {} tokens; \
             subharness mend {name}\n",
            drift.closer_looks,
            counted(drift.runs as usize, "run"),
            drift.spend.tokens
        );
    }
    if let Some(refusal) = &program.refusal {
        text += &format!("{name} was refused when it was last run: {}\n", harmless_line(refusal));
    }
    text
}

fn approval_status(program: &SavedProgram) -> String {
    if let Some(problem) = &program.problem {
        return problem.clone();
    }
    if program.in_use.is_none() {
        return "waits for you".into();
    }
    let mut status = "none needed".to_owned();
    if let Some(approval) = &program.approval_in_use {
        status = "approved".to_owned();
        if let Some(workspace) = &approval.workspace {
            status += &format!(" for {}", workspace.display());
        }
        if let Some(mode) = approval.mode {
            status += &format!(", mode {mode}");
        }
    }
    if let Some(newest) = program.waiting.last() {
        status += &format!("; {}@{newest} waits for you", program.name);
    }
    status
}

pub async fn diff(context: &Context, flags: &ProgramFlags, later: Option<&str>) -> Result<Exit> {
    let host = &context.host;
    let program = load::program(host, flags).await?;
    let difference = match later {
        Some(later) => Difference::between(&program, &host.load(later, flags.workspace.path())?),
        None => host.diff(&program)?,
    };
    Ok(context.console.report(&difference, || describe(&difference)))
}

fn describe(difference: &Difference) -> String {
    let mut fields = Fields::default();
    fields.add("from", difference.from);
    fields.add("to", difference.to);
    fields.add("widened", listed(&difference.widened));
    fields.add("narrowed", listed(&difference.narrowed));
    fields.add("changed", listed(&difference.changed));
    let mut text = fields.into_table();
    if let Some(lines) = &difference.lines {
        text += &marked(lines);
    }
    text
}

pub fn remove(context: &Context, name: &str) -> Result<Exit> {
    context.host.remove(name)?;
    Ok(context.console.report(&json!({ "removed": name }), || format!("removed {name}")))
}
