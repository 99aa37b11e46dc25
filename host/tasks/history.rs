//! Looking back on a task: what it did, running it again from its journal, and undoing it.

use super::attach::Attach;
use super::host::Host;
use super::job::Executor;
use crate::capabilities::files::changes::Changes;
use crate::gate::journal::{Actor, Record, Recorded};
use crate::rules::call::Call;
use crate::rules::ceiling::Whitelist;
use crate::rules::digest::Digest;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, Result};
use crate::rules::mode::Mode;
use crate::rules::narrowest::narrowest;
use crate::rules::outcome::{Outcome, Stop};
use crate::store::meta::Meta;
use crate::store::tasks::{Task, TaskSummary};
use crate::system::threads::lock;

use crate::gate::past::calls_in;
use crate::rules::program::Program;
use crate::rules::text::some_of;
use crate::rules::verdict::Verdict;
use crate::wasm::linker::{Role, entries_for_imports};
use serde::Serialize;
use serde_json::Value;
use std::collections::HashMap;
use std::path::PathBuf;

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

/// What came of running a task again from its journal.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// Whether it did and gave the same as the task.
    pub same: bool,
    /// If not, where the two part ways.
    pub parted: Option<String>,
    /// How the replay ended. It holds no pass and no statement.
    pub outcome: Outcome,
}

fn steps(records: &[Record]) -> Vec<Step> {
    let mut results: HashMap<u64, Recorded> =
        calls_in(records).into_iter().filter_map(|call| Some((call.n, call.result?))).collect();
    let noted = |by: Actor, what: String, detail: Option<String>| Step {
        by,
        what,
        result: "noted",
        detail,
    };
    let step = |record: &Record| {
        Some(match record {
            Record::Call { n, by, call, .. } => {
                let (result, detail) = match results.remove(n) {
                    None => ("no result", None),
                    Some(Recorded::Ok(_)) => ("ok", None),
                    Some(Recorded::Failed(why)) => ("failed", Some(why)),
                    Some(Recorded::Errno(errno)) => {
                        ("failed", Some(std::io::Error::from_raw_os_error(errno).to_string()))
                    }
                    Some(Recorded::Denied(denial)) => ("denied", Some(denial.reason)),
                };
                Step { by: *by, what: call.brief(), result, detail }
            }
            Record::Denied { by, denial } => Step {
                by: *by,
                what: denial.call.clone(),
                result: "denied",
                detail: Some(denial.reason.clone()),
            },
            Record::CloserLook { reason, detail } => {
                noted(Actor::Program, format!("needed a closer look: {reason}"), detail.clone())
            }
            Record::LongWay => noted(Actor::Generalist, "took the long way".into(), None),
            _ => return None,
        })
    };
    records.iter().filter_map(step).collect()
}

impl Host {
    /// What a task did, and the smallest whitelist that would have let it.
    pub fn show(&self, task: &str) -> Result<TaskReport> {
        let task = self.task_store().find(task)?;
        let (meta, (records, _)) = (task.meta()?, Attach::journal_of(&task)?);
        let program = meta.relations.flow.is_none().then(|| task.program(0, &meta)).transpose()?;
        let whitelist =
            program.as_ref().map(|program| meta.relations.reach(program)).unwrap_or_default();
        let calls: Vec<&Call> = records
            .iter()
            .filter_map(
                |record| if let Record::Call { call, .. } = record { Some(call) } else { None },
            )
            .collect();
        let denied = records.iter().filter_map(|record| match record {
            Record::Denied { denial, .. }
            | Record::Result { result: Recorded::Denied(denial), .. } => denial.entry.clone(),
            _ => None,
        });
        // The long way needs one of the two entries that reach it.
        let took_long_way = records.iter().any(|record| matches!(record, Record::LongWay));
        let way_in = [Entry::Model, Entry::Shell]
            .into_iter()
            .find(|entry| took_long_way && whitelist.covers(entry));
        let used = narrowest(&whitelist, &calls, way_in.iter().cloned().collect());
        Ok(TaskReport {
            summary: task.summary(),
            digest: meta.digest,
            workspace: meta.workspace,
            mode: meta.mode,
            input: task.input()?.value().clone(),
            outcome: task.result()?,
            steps: steps(&records),
            unused: whitelist
                .entries()
                .iter()
                .filter(|entry| !used.has(|part| entry.covers(part)))
                .cloned()
                .collect(),
            narrowest: narrowest(
                &whitelist,
                &calls,
                program.iter().flat_map(entries_for_imports).chain(way_in).collect(),
            ),
            denied: denied.take(1000).collect(),
            parent: meta.relations.parent,
            children: task.children()?.iter().map(Task::summary).collect(),
            is_flow: program.is_none(),
            whitelist,
        })
    }

    /// Runs a task again from its journal, with no effect, no model call and no new receipt. With
    /// another version of the program, says where the two part ways.
    pub async fn replay(
        &self,
        task: &str,
        other: Option<&Program>,
        executor: &Executor,
    ) -> Result<Replay> {
        let task = self.task_store().find(task)?;
        let (meta, input, original) = (task.meta()?, task.input()?, task.result()?);
        if meta.relations.flow.is_some() {
            return self.replay_flow(&task, other, executor).await;
        }
        let program = other.cloned().map_or_else(|| task.program(0, &meta), Ok)?;
        let meta = Meta { limits: program.ceiling().limits.lowered_by(&meta.limits), ..meta };
        let admitted = self.admit_as(&program, Role::Program, executor).await?;
        let attach = Attach::new(self, executor, Some(&task), &meta, &admitted, &input);
        let attach = Attach { journal: Attach::journal_of(&task)?, is_replay: true, ..attach };
        let gate = attach.open().await?;
        let mut outcome =
            attach.watched(&gate.run, attach.bet(&gate)).await.unwrap_or_else(Outcome::from);
        attach.tally(&gate.run, &mut outcome);
        outcome.verdict = lock(&gate.run.tally).verdict.take().map(|verdict| match verdict {
            Verdict::Pass(_) => Verdict::unsure(
                "replayed",
                "the tests passed in the task, and a replay issues no receipt",
            )
            .ruling(),
            other => other.ruling(),
        });

        let left_over = lock(&gate.run.past).as_ref().and_then(|past| past.parting("ends"));
        let was_cut_short = original.as_ref().is_none_or(|original| {
            matches!(original.stop, Stop::Limit | Stop::Cancelled | Stop::Declined | Stop::Question)
        });
        let files = gate.run.changes.as_ref().map(Changes::unlike_the_task).unwrap_or_default();
        let parted = match &original {
            _ if was_cut_short
                && left_over.is_none()
                && outcome.incomplete.as_ref().is_some_and(|why| !why.starts_with("at call")) =>
            {
                None
            }
            _ if outcome.stop == Stop::NeedsLook => outcome.incomplete.clone(),
            _ if left_over.is_some() => left_over,
            Some(original)
                if (original.stop, &original.fell_back) != (outcome.stop, &outcome.fell_back) =>
            {
                Some("it makes the same calls, and ends differently".into())
            }
            Some(original) if original.output != outcome.output => {
                Some("it makes the same calls, and gives another output".into())
            }
            _ if !files.is_empty() => Some(format!(
                "it makes the same calls, and leaves other content in {}",
                some_of(files)
            )),
            _ => None,
        };
        Ok(Replay { same: parted.is_none(), parted, outcome })
    }

    /// Replays each step that ran, up to the first that parts from its journal. `other` stands in for
    /// the steps that have its name.
    async fn replay_flow(
        &self,
        flow: &Task,
        other: Option<&Program>,
        executor: &Executor,
    ) -> Result<Replay> {
        let mut last = None;
        for (number, step) in flow.children()?.iter().enumerate() {
            let name = step.meta()?.program;
            let replay = Box::pin(self.replay(
                &step.id,
                other.filter(|other| other.name() == name),
                executor,
            ))
            .await?;
            if let Some(place) = &replay.parted {
                return Ok(Replay { parted: Some(format!("in step {number}, {place}")), ..replay });
            }
            last = Some(replay);
        }
        last.ok_or_else(|| {
            Error::invalid("no step of this flow has run").with_help("`subharness show` says why")
        })
    }
}
