//! `show`.

use super::context::Context;
use crate::cli::account;
use crate::cli::ending::SENSITIVE;
use crate::cli::exit::Exit;
use crate::cli::layout::{Fields, counted, listed, marked, shortened};
use serde_json::json;
use subharness::{Entry, Outcome, Result, Step, TaskReport, harmless_line};

/// How much of a long journal is shown without `--all`.
const STEPS_AT_EACH_END: usize = 20;
const LINES_OF_LOG: usize = 40;

pub fn show(context: &Context, task: &str, all: bool) -> Result<Exit> {
    let report = context.host.show(task)?;
    Ok(context.console.report(&report, || {
        let overview = overview(&report);
        if report.is_flow {
            return overview;
        }
        let mut text = format!("{overview}\n{}\n", journal(&report.steps, all));
        text += &log(&report.log, all);
        if let Some(account) = &report.account {
            text += &format!("{}\n", account::describe(account, all));
        }
        text + &narrowest_whitelist(&report)
    }))
}

fn overview(report: &TaskReport) -> String {
    let summary = &report.summary;
    let mut fields = Fields::default();
    fields.add("task", &summary.task);
    fields.add("program", format!("{} {}", summary.program, report.digest));
    fields.add("created", &summary.created);
    fields.add("state", summary.state);
    if let Some(why) = &summary.why {
        fields.add("why", why);
    }
    if let Some(workspace) = &report.workspace {
        fields.add("workspace", workspace.display());
    }
    fields.add("mode", report.mode);
    fields.add("input", shortened(&report.input.to_string()));
    if let Some(parent) = &report.parent {
        fields.add("part of", parent);
    }
    for (number, child) in report.children.iter().enumerate() {
        let text = format!("{}, {}, as task {}", child.program, child.state, child.task);
        if report.is_flow {
            fields.add("step", format!("{number}: {text}"));
        } else {
            fields.add("called", text);
        }
    }
    if let Some(outcome) = &report.outcome {
        if outcome.is_done() && !report.is_flow {
            fields.add("output", shortened(&outcome.output.to_string()));
        }
        add_consequences(&mut fields, outcome);
    }
    fields.into_table()
}

fn add_consequences(fields: &mut Fields, outcome: &Outcome) {
    if let Some(sentence) = &outcome.fell_back {
        fields.add("long way", sentence);
    }
    if let Some(command) = &outcome.mend {
        fields.add("to repair it", command);
    }
    if let Some(verdict) = &outcome.verdict {
        fields.add("verdict", verdict);
    }
    let verb = if outcome.applied == Some(false) { "would change" } else { "changed" };
    for file in &outcome.files {
        fields.add(verb, file);
    }
    for file in &outcome.sensitive {
        fields.add(SENSITIVE, file);
    }
    for effect in &outcome.effects {
        fields.add("cannot be undone", effect);
    }
    let spend = outcome.spend;
    let calls = counted(spend.calls as usize, "call");
    fields.add("spend", format!("{calls}, {} tokens, {} ms", spend.tokens, spend.time_ms));
}

fn journal(steps: &[Step], all: bool) -> String {
    if steps.is_empty() {
        return "it made no call\n".into();
    }
    let hidden = steps.len().saturating_sub(2 * STEPS_AT_EACH_END);
    if all || hidden == 0 {
        return step_lines(steps);
    }
    let first = step_lines(&steps[..STEPS_AT_EACH_END]);
    let last = step_lines(&steps[STEPS_AT_EACH_END + hidden..]);
    format!("{first}  … and {hidden} more: add --all\n{last}")
}

fn log(log: &str, all: bool) -> String {
    if log.trim().is_empty() {
        return String::new();
    }
    let lines: Vec<&str> = log.lines().collect();
    let hidden = if all { 0 } else { lines.len().saturating_sub(LINES_OF_LOG) };
    let more = if hidden > 0 {
        format!("  … {hidden} earlier lines: add --all\n")
    } else {
        String::new()
    };
    format!("the program's log:\n{more}{}\n", marked(&lines[hidden..].join("\n")))
}

fn step_lines(steps: &[Step]) -> String {
    let mut text = String::new();
    for step in steps {
        // The actor goes by the same word as under `--json`.
        let actor = json!(step.by);
        let actor = actor.as_str().unwrap_or_default();
        text += &format!("  {actor:10}  {:9}  {}\n", step.result, harmless_line(&step.what));
        for line in step.detail.as_deref().unwrap_or_default().lines() {
            text += &format!("    | {}\n", harmless_line(line));
        }
    }
    text
}

/// The whitelist is written as TOML, to be pasted into a manifest.
fn narrowest_whitelist(report: &TaskReport) -> String {
    let mut text = format!("never used: {}\n", harmless_line(&listed(&report.unused)));
    text += "the narrowest whitelist that would have served it:\nwhitelist = [\n";
    for entry in report.narrowest.entries() {
        // A guest asks for all its variables at once.
        let is_variable = matches!(entry, Entry::Env(_));
        let remark = if is_variable { "   # handed over, and perhaps not used" } else { "" };
        text += &format!("  {},{remark}\n", string_literal(entry));
    }
    for entry in report.denied.entries() {
        text += &format!("  # {},   denied in this run\n", string_literal(entry));
    }
    text + "]"
}

fn string_literal(entry: &Entry) -> String {
    let literal = json!(entry.to_string()).to_string();
    harmless_line(&literal).into_owned()
}
