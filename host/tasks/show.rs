//! Looking back on a task: what it did, and the smallest whitelist that would have let it.

use super::account::Account;
use crate::gate::journal::History;
use crate::gate::record::{Actor, Record, Recorded};
use crate::rules::admission::entries_for_imports;
use crate::rules::call::Call;
use crate::rules::ceiling::Whitelist;
use crate::rules::digest::Digest;
use crate::rules::entry::Entry;
use crate::rules::error::Result;
use crate::rules::mode::Mode;
use crate::rules::narrowest::narrowest;
use crate::rules::outcome::Outcome;
use crate::store::home::Home;
use crate::store::tasks::meta::TaskKind;
use crate::store::tasks::{Task, TaskSummary, Tasks};
use serde::Serialize;
use serde_json::Value;
use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

const MOST_DENIALS: usize = 1000;

/// One thing that a journal records.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// Who did it.
    pub by: Actor,
    /// What it was.
    pub what: String,
    /// How it came out: `ok`, `failed`, `denied`, `no result`, or `noted` for what is not a call.
    pub result: &'static str,
    /// Why, or what a guest printed before it stopped.
    pub detail: Option<String>,
}

/// What `subharness show` prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TaskReport {
    /// Where the task stands.
    #[serde(flatten)]
    pub summary: TaskSummary,
    /// The program's digest.
    pub digest: Digest,
    /// The workspace, if the program reaches one.
    pub workspace: Option<PathBuf>,
    /// The approval mode.
    pub mode: Mode,
    /// The input.
    pub input: Value,
    /// How it ended, if it has.
    pub outcome: Option<Outcome>,
    /// Its journal.
    pub steps: Vec<Step>,
    /// The end of its program's log, with any traceback.
    pub log: String,
    /// What the model said and asked for, if it took the long way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<Account>,
    /// The whitelist that it ran under.
    pub whitelist: Whitelist,
    /// The entries that no call used.
    pub unused: Vec<Entry>,
    /// The narrowest whitelist that would have served it.
    pub narrowest: Whitelist,
    /// The entries that its denied calls would have needed as well.
    pub denied: Whitelist,
    /// The flow or the caller that started it.
    pub parent: Option<String>,
    /// The steps or callees that it started, oldest first.
    pub children: Vec<TaskSummary>,
    /// Whether it is a flow, whose steps are its children.
    pub is_flow: bool,
}

pub fn show(home: &Home, task: &str) -> Result<TaskReport> {
    let task = Tasks::of(home).find(task)?;
    let meta = task.meta()?;
    let history = History::read_outline(&task.journal())?;
    let mut whitelist = Whitelist::default();
    let mut imported = Vec::new();
    if let TaskKind::Program = meta.kind() {
        let program = task.program(0, &meta)?;
        whitelist = meta.relations.reach(&program);
        imported = entries_for_imports(&program);
    }

    let calls = allowed_calls(&history);
    let for_long_way = entry_for_long_way(&history, &whitelist);
    let used = narrowest(&whitelist, &calls, for_long_way.iter().cloned().collect());
    let mut unused = whitelist.entries().to_vec();
    unused.retain(|entry| !used.has(|part| entry.covers(part)));
    // Admission would refuse a whitelist without the entries that the imports need.
    let kept = imported.into_iter().chain(for_long_way).collect();
    Ok(TaskReport {
        summary: task.summary(),
        is_flow: matches!(meta.kind(), TaskKind::Flow(_)),
        digest: meta.digest,
        workspace: meta.workspace,
        mode: meta.mode,
        input: task.input()?.value().clone(),
        outcome: task.result()?,
        steps: steps(&history),
        log: task.log(),
        account: Account::of(&history),
        unused,
        narrowest: narrowest(&whitelist, &calls, kept),
        denied: history.records.iter().filter_map(entry_denied).take(MOST_DENIALS).collect(),
        parent: meta.relations.parent,
        children: task.children()?.iter().map(Task::summary).collect(),
        whitelist,
    })
}

fn allowed_calls(history: &History) -> Vec<&Call> {
    let mut calls = Vec::new();
    for record in &history.records {
        if let Record::Call { call, .. } = record {
            calls.push(call);
        }
    }
    calls
}

fn entry_denied(record: &Record) -> Option<Entry> {
    match record {
        Record::Denied { denial, .. } | Record::Result { result: Recorded::Denied(denial), .. } => {
            denial.entry.clone()
        }
        _ => None,
    }
}

/// A task that took the long way needed one of the two entries that reach it.
fn entry_for_long_way(history: &History, whitelist: &Whitelist) -> Option<Entry> {
    if !history.took_long_way() {
        return None;
    }
    [Entry::Model, Entry::Shell].into_iter().find(|entry| whitelist.covers(entry))
}

fn steps(history: &History) -> Vec<Step> {
    let mut results = HashMap::new();
    for past in history.calls() {
        results.insert(past.number, past.result);
    }
    let mut steps = Vec::new();
    for record in &history.records {
        steps.push(match record {
            Record::Call { n, by, call, .. } => {
                step_of_call(*by, call, results.remove(n).flatten())
            }
            Record::Denied { by, denial } => Step {
                by: *by,
                what: denial.call.clone(),
                result: "denied",
                detail: Some(denial.reason.clone()),
            },
            Record::CloserLook { reason, detail } => Step {
                by: Actor::Program,
                what: format!("needed a closer look: {reason}"),
                result: "noted",
                detail: detail.clone(),
            },
            Record::LongWay => Step {
                by: Actor::Generalist,
                what: "took the long way".into(),
                result: "noted",
                detail: None,
            },
            _ => continue,
        });
    }
    steps
}

fn step_of_call(by: Actor, call: &Call, recorded: Option<Recorded>) -> Step {
    let (result, detail) = match recorded {
        None => ("no result", None),
        Some(Recorded::Ok(_)) => ("ok", None),
        Some(Recorded::Failed(why)) => ("failed", Some(why)),
        Some(Recorded::Errno(errno)) => {
            ("failed", Some(io::Error::from_raw_os_error(errno).to_string()))
        }
        Some(Recorded::Denied(denial)) => ("denied", Some(denial.reason)),
    };
    Step { by, what: call.brief(), result, detail }
}
