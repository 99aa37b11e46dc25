//! Keeping a run that has ended as a case, if it adds something to the evidence.

use super::exchanges::exchanges_in;
use super::gather::Gatherer;
use crate::gate::journal::{History, PastCall};
use crate::gate::record::{Actor, Record, Recorded};
use crate::rules::call::Call;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, Result};
use crate::rules::found_files::Found;
use crate::rules::json::Input;
use crate::rules::landing::Landing;
use crate::rules::likeness::{kind_of_closer_look, without_numbers};
use crate::rules::outcome::Outcome;
use crate::rules::path::WorkPath;
use crate::rules::program::Program;
use crate::rules::secrets::Secrets;
use crate::rules::text::shorten;
use crate::store::evidence::{Blobs, Case, Evidence, EvidenceFolder, KeptCase, Label};
use crate::store::home::Home;
use crate::store::tasks::Task;
use crate::store::tasks::meta::Meta;
use crate::system::disk;
use crate::system::threads::off_thread;
use crate::tasks::account::Account;
use crate::tasks::assignment::Assignment;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const MOST_CALLS: u64 = 20_000;
const MOST_CLOCK_READINGS: usize = 1000;
const LONGEST_CAUSE: usize = 300;
const LONGEST_SCRIPT: usize = 4000;
/// How many names of an object tell one kind of run from another.
const NAMES_COMPARED: usize = 32;

/// Whether a saved program's run is of a sort that can be a case. The gate does not see what native
/// code reads, a preview is denied a part of its job, and a shared draft holds others' changes.
pub fn keeps_evidence(assignment: &Assignment<'_>, outcome: &Outcome) -> bool {
    let program = assignment.program();
    assignment.services.settings.evidence
        && program.script().is_some()
        && !program.is_native()
        && assignment.meta.landing != Landing::Preview
        && !assignment.meta.relations.shares_draft
        && (outcome.is_done() || outcome.cause.is_some())
}

/// The run has ended as it has, whatever comes of this.
pub async fn keep_evidence(assignment: &Assignment<'_>, task: &Task, outcome: &Outcome) {
    let program = assignment.program();
    let home = assignment.services.home();
    let folder = EvidenceFolder::of(home, program.name());
    let Ok(evidence) = folder.read() else { return };
    let kind = kind_of(assignment, outcome);
    let has_room = outcome.cause.is_some() || evidence.has_room_for_done(program.digest(), &kind);
    if evidence.is_off || !has_room {
        return;
    }
    let run = EndedRun {
        home: home.clone(),
        task: task.clone(),
        program: program.clone(),
        meta: assignment.meta.clone(),
        input: assignment.input.clone(),
        outcome: outcome.clone(),
        secrets: assignment.secrets(),
        kind,
    };
    off_thread(move || {
        if let Err(why) = run.keep(&folder, &evidence) {
            let _ = folder.note_not_kept(format!("task {}: {why}", run.task.id));
        }
    })
    .await;
}

/// Runs are alike if they stopped alike, or else if what they took and gave has one shape.
fn kind_of(assignment: &Assignment<'_>, outcome: &Outcome) -> String {
    let mut parts = vec![shape_of(assignment.input.value()), shape_of(&outcome.output)];
    if let Some(cause) = &outcome.cause {
        parts = vec![kind_of_closer_look(cause)];
    } else {
        parts.extend(assignment.meta.arguments.iter().map(|word| without_numbers(word)));
        let files = outcome.files.iter().take(NAMES_COMPARED);
        parts.extend(BTreeSet::from_iter(files.map(|path| without_numbers(path.as_str()))));
    }
    Digest::of(parts.join("\n")).hex()[..12].to_owned()
}

fn shape_of(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let mut shape = String::from("{");
            for (name, field) in fields.iter().take(NAMES_COMPARED) {
                shape += &format!("{name}:{},", sort_of(field));
            }
            shape
        }
        other => sort_of(other).into(),
    }
}

fn sort_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(true) => "true",
        Value::Bool(false) => "false",
        Value::Number(_) => "number",
        Value::String(text) if text.is_empty() => "no text",
        Value::String(_) => "text",
        Value::Array(items) if items.is_empty() => "no items",
        Value::Array(_) => "items",
        Value::Object(_) => "object",
    }
}

struct EndedRun {
    home: Home,
    task: Task,
    program: Program,
    meta: Meta,
    input: Input,
    outcome: Outcome,
    secrets: Secrets,
    kind: String,
}

impl EndedRun {
    fn keep(&self, folder: &EvidenceFolder, evidence: &Evidence) -> Result<()> {
        if self.outcome.spend.calls > MOST_CALLS {
            return Err(Error::invalid(format!(
                "it made more than the limit of {MOST_CALLS} calls"
            )));
        }
        let journal = self.task.journal();
        Blobs::default().check_room_for(journal.metadata().map_or(0, |file| file.len()))?;
        let history = History::read(&journal)?;
        let calls = history.calls();
        let lends_its_draft = |past: &PastCall| matches!(past.call.capability(), "bash" | "call");
        if !self.meta.landing.is_direct() && calls.iter().any(lends_its_draft) {
            let message =
                "it is atomic, and a command's or callee's changes cannot be told from its own";
            return Err(Error::invalid(message));
        }
        let given = self.digest_of_all_that_it_was_given(&calls);
        if evidence.knows(given, self.program.digest(), self.outcome.is_done()) {
            return Ok(());
        }

        let mut blobs = Blobs::default();
        let usual =
            self.outcome.cause.as_ref().and_then(|_| latest_that_was_done(folder, evidence));
        let case = self.to_case(&history, &calls, usual, &mut blobs)?;
        let labelled_by = match self.outcome.fell_back {
            Some(_) => Label::Model,
            None => Label::Program,
        };
        let cause = self.outcome.cause.as_deref().map(|cause| self.scrubbed(cause));
        let kept = KeptCase {
            case: self.task.id.clone(),
            kept: disk::now(),
            digest: self.program.digest(),
            closer_look: cause.map(|cause| shorten(&cause, LONGEST_CAUSE).into()),
            labelled_by: self.outcome.is_done().then_some(labelled_by),
            expects: None,
            size: 0,
            record: given,
            given,
            kind: self.kind.clone(),
        };
        folder.add(kept, &case, blobs)
    }

    /// Only a run that differs in its input or in what it read is another case. An output that differs
    /// shows that something else did too, such as the date, unless it is a model's of the same data.
    fn digest_of_all_that_it_was_given(&self, calls: &[PastCall]) -> Digest {
        let mut seen = BTreeSet::new();
        for PastCall { call, result, by, .. } in calls {
            let answer = match (call, result) {
                (Call::Env { .. }, _) => continue,
                (Call::Model { .. }, _) if *by == Actor::Generalist => continue,
                // Its headers have the time.
                (Call::Web { .. }, Some(Recorded::Ok(response))) => response["body"].to_string(),
                (_, result) => json!(result).to_string(),
            };
            seen.insert(Digest::of(format!("{call}\n{answer}")));
        }
        let stdin = self.input.stdin().map(Digest::of);
        let is_a_second_opinion = self.outcome.cause.is_some() && !seen.is_empty();
        let own_output = (!is_a_second_opinion).then_some(&self.outcome.output);
        let all = json!([self.input.text(), stdin, self.meta.arguments, seen, own_output]);
        Digest::of(all.to_string())
    }

    fn scrubbed(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.secrets.scrub_text(&mut text);
        text
    }

    fn as_scrubbed_json(&self, value: &Value) -> String {
        let mut value = value.clone();
        self.secrets.scrub_json(&mut value);
        value.to_string()
    }

    fn to_case(
        &self,
        history: &History,
        calls: &[PastCall],
        usual: Option<Case>,
        blobs: &mut Blobs,
    ) -> Result<Case> {
        let is_done = self.outcome.is_done();
        let is_long_ways_command =
            |past: &PastCall| past.by == Actor::Generalist && past.call.capability() == "bash";
        let has_seen_all = is_done && !calls.iter().any(is_long_ways_command);
        let mut case = Case {
            meta: self.meta.clone(),
            input: self.input.text().to_owned(),
            stdin: None,
            files: Default::default(),
            exchanges: exchanges_in(calls, &self.outcome, usual.as_ref()),
            clocks: first_clock_readings(history),
            denied: self.outcome.denied.iter().map(|one| self.scrubbed(&one.call)).collect(),
            long_way_script: if is_done { last_script_of(history) } else { None },
            output: is_done.then(|| self.as_scrubbed_json(&self.outcome.output)),
            changes: Default::default(),
            new_folders: BTreeSet::new(),
            has_all_changes: has_seen_all,
        };
        if self.secrets.appear_in(&case.input)
            || self.secrets.escaped_for_json().appear_in(&case.input)
        {
            case.input = self.as_scrubbed_json(self.input.value());
        }
        for word in &mut case.meta.arguments {
            self.secrets.scrub_text(word);
        }
        if let Some(stdin) = self.input.stdin() {
            case.stdin = Some(blobs.add(self.secrets.scrub_bytes(stdin).into())?);
        }
        let whitelist = self.meta.relations.reach(&self.program);
        if let Some(mut gatherer) =
            Gatherer::open(&self.home, &self.task, whitelist, &self.secrets)?
        {
            case.new_folders = gatherer.new_folders();
            if self.program.has_no_code() {
                gatherer.search_the_scopes();
            }
            let usually_read = self.outcome.cause.as_ref().map(|_| paths_read_in(usual));
            (case.files, case.changes) = gatherer.gather(calls, usually_read, blobs)?;
        }
        Ok(case)
    }
}

fn latest_that_was_done(folder: &EvidenceFolder, evidence: &Evidence) -> Option<Case> {
    folder.case(evidence.cases.iter().rfind(|kept| kept.closer_look.is_none())?).ok()
}

fn paths_read_in(usual: Option<Case>) -> BTreeSet<WorkPath> {
    let mut paths = BTreeSet::new();
    for (path, found) in usual.map(|case| case.files.0).unwrap_or_default() {
        if matches!(found, Found::File { content: Some(_), .. } | Found::Secret | Found::Absent) {
            paths.insert(path);
        }
    }
    paths
}

fn first_clock_readings(history: &History) -> Vec<Record> {
    let mut kept = Vec::new();
    let mut room = MOST_CLOCK_READINGS;
    for record in &history.records {
        let Record::Clock { wall, steady, .. } = record else { continue };
        let wall: Vec<u64> = wall.iter().copied().take(room).collect();
        let steady: Vec<u64> = steady.iter().copied().take(room).collect();
        room = room.saturating_sub(wall.len() + steady.len());
        kept.push(Record::Clock { wall, steady, arrivals: Vec::new() });
        if room == 0 {
            break;
        }
    }
    kept
}

fn last_script_of(history: &History) -> Option<String> {
    let account = Account::of(history)?;
    let mut uses = account.turns.iter().flat_map(|turn| &turn.calls);
    let source = uses.rfind(|used| used.tool == "script")?.arguments["source"].as_str()?;
    (source.len() <= LONGEST_SCRIPT).then(|| source.to_owned())
}
