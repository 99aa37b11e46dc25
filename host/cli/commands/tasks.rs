//! `tasks`, `show`, `cancel`, `replay` and `undo`.

use super::Context;
use crate::cli::console::{Exit, counted, listed, table};
use crate::cli::progress::{self, executor};
use serde_json::{Value, json};
use std::path::Path;
use subharness::{Result, Step, TaskReport, harmless_line};

const NEWEST: usize = 20;
const STEPS_AT_EACH_END: usize = 20;

fn brief(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text.to_owned(),
    }
}

impl Context {
    pub(super) fn tasks(&self, all: bool) -> Result<Exit> {
        let mut tasks = self.host.tasks(if all { usize::MAX } else { NEWEST + 1 })?;
        let has_more = !all && tasks.len() > NEWEST;
        tasks.truncate(tasks.len() - usize::from(has_more));
        #[derive(serde::Serialize)]
        struct Listing<'a> {
            tasks: &'a [subharness::TaskSummary],
            more: bool,
        }
        Ok(self.console.report(&Listing { tasks: &tasks, more: has_more }, || {
            if tasks.is_empty() {
                return "there are no tasks yet".into();
            }
            let head = ["TASK", "PROGRAM", "CREATED", "STATE", "WHY"].map(String::from).into();
            let rows = tasks.iter().map(|task| {
                let why = brief(task.why.as_deref().unwrap_or_default());
                vec![
                    task.task.clone(),
                    task.program.clone(),
                    task.created.clone(),
                    task.state.to_string(),
                    why,
                ]
            });
            table([head].into_iter().chain(rows))
                + if has_more { "and older ones: add --all" } else { "" }
        }))
    }

    pub(super) fn show(&self, task: &str, all: bool) -> Result<Exit> {
        let report = self.host.show(task)?;
        Ok(self.console.report(&report, || {
            if report.is_flow {
                return overview(&report);
            }
            format!(
                "{}\n{}\n{}",
                overview(&report),
                journal(&report.steps, all),
                whitelists(&report)
            )
        }))
    }

    pub(super) async fn cancel(&self, task: &str) -> Result<Exit> {
        let task = self.host.cancel(task).await?;
        Ok(self.console.report(&task, || match &task.why {
            Some(why) => format!("{} is {}: {}", task.task, task.state, harmless_line(why)),
            None => format!("{} is {}", task.task, task.state),
        }))
    }

    pub(super) async fn replay(&self, task: &str, program: Option<&str>) -> Result<Exit> {
        let other = program.map(|program| self.host.load(program, Path::new("."))).transpose()?;
        let replay = self.host.replay(task, other.as_ref(), &executor()).await?;
        progress::clear();
        self.console.report(&replay, || match &replay.parted {
            None => "the replay did and gave the same as the task".into(),
            Some(place) => format!("the two part ways: {}", harmless_line(place)),
        });
        Ok(if replay.same { Exit::Done } else { Exit::Incomplete })
    }

    pub(super) fn undo(&self, task: &str, force: bool) -> Result<Exit> {
        let files = self.host.undo(task, force)?;
        let effects =
            self.host.show(task)?.outcome.map(|outcome| outcome.effects).unwrap_or_default();
        Ok(self.console.report(&json!({ "files": files, "effects": effects }), || {
            let files = files.iter().map(|path| vec!["put back".into(), path.to_string()]);
            let effects =
                effects.iter().map(|effect| vec!["cannot be undone".into(), effect.clone()]);
            Some(table(files.chain(effects)))
                .filter(|rows| !rows.is_empty())
                .unwrap_or("nothing to undo".into())
        }))
    }
}

fn overview(report: &TaskReport) -> String {
    let summary = &report.summary;
    let mut rows = vec![
        ("task", summary.task.clone()),
        ("program", format!("{} {}", summary.program, report.digest)),
        ("created", summary.created.clone()),
        ("state", summary.state.to_string()),
    ];
    rows.extend(summary.why.clone().map(|why| ("why", why)));
    rows.extend(report.workspace.iter().map(|path| ("workspace", path.display().to_string())));
    rows.extend([("mode", report.mode.to_string()), ("input", brief(&report.input.to_string()))]);
    rows.extend(report.parent.clone().map(|parent| ("part of", parent)));
    for (number, child) in report.children.iter().enumerate() {
        let (label, number) = if report.is_flow {
            ("step", format!("{number}: "))
        } else {
            ("called", String::new())
        };
        rows.push((
            label,
            format!("{number}{}, {}, as task {}", child.program, child.state, child.task),
        ));
    }
    if let Some(outcome) = &report.outcome {
        let spend = outcome.spend;
        rows.extend(
            (outcome.is_done() && !report.is_flow)
                .then(|| ("output", brief(&outcome.output.to_string()))),
        );
        rows.extend(outcome.fell_back.clone().map(|line| ("long way", line)));
        rows.extend(outcome.verdict.iter().map(|verdict| ("verdict", verdict.to_string())));
        rows.extend(outcome.files.iter().map(|path| ("changed", path.to_string())));
        rows.extend(outcome.effects.iter().map(|effect| ("cannot be undone", effect.clone())));
        let calls = counted(spend.calls as usize, "call");
        rows.push(("spend", format!("{calls}, {} tokens, {} ms", spend.tokens, spend.time_ms)));
    }
    table(rows.into_iter().map(|(label, text)| vec![label.to_owned(), text]))
}

fn journal(steps: &[Step], all: bool) -> String {
    let line = |step: &Step| {
        let by = json!(step.by);
        let detail = step.detail.iter().flat_map(|detail| detail.lines());
        let detail: String =
            detail.map(|line| format!("    | {}\n", harmless_line(line))).collect();
        let (by, what) = (by.as_str().unwrap_or_default(), harmless_line(&step.what));
        format!("  {by:10}  {:9}  {what}\n{detail}", step.result)
    };
    let lines = |steps: &[Step]| steps.iter().map(line).collect::<String>();
    match steps.len().saturating_sub(2 * STEPS_AT_EACH_END) {
        _ if steps.is_empty() => "it made no call\n".into(),
        hidden if hidden == 0 || all => lines(steps),
        hidden => format!(
            "{}  … and {hidden} more: add --all\n{}",
            lines(&steps[..STEPS_AT_EACH_END]),
            lines(&steps[STEPS_AT_EACH_END + hidden..])
        ),
    }
}

fn whitelists(report: &TaskReport) -> String {
    let quoted = |entry: &subharness::Entry| Value::from(entry.to_string()).to_string();
    let used = report.narrowest.entries().iter().map(|entry| match entry {
        // A guest asks for all its variables at once.
        subharness::Entry::Env(_) => {
            format!("  {},   # handed over, and perhaps not used", quoted(entry))
        }
        _ => format!("  {},", quoted(entry)),
    });
    let denied = report
        .denied
        .entries()
        .iter()
        .map(|entry| format!("  # {},   denied in this run", quoted(entry)));
    let lines: String =
        used.chain(denied).map(|line| format!("{}\n", harmless_line(&line))).collect();
    let unused = harmless_line(&listed(&report.unused)).into_owned();
    format!(
        "never used: {unused}\nthe narrowest whitelist that would have served it:\nwhitelist = [\n{lines}]"
    )
}
