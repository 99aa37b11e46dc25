//! A program's saved cases: an input, files and scripted replies, and the ending to expect.

use super::attach::Attach;
use super::host::Host;
use super::job::{Consent, Executor, Job};
use crate::capabilities::files::changes::Changes;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::rehearsal::{
    Content, ModelCall, ModelReply, Rehearsal, Replies, WebReply,
};
use crate::capabilities::{model, web};
use crate::gate::journal::Recorded;
use crate::gate::past::{PastCall, calls_in};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::json;
use crate::rules::json::Input;
use crate::rules::mode::Mode;
use crate::rules::outcome::{Outcome, Stop};
use crate::rules::path::WorkPath;
use crate::rules::program::Program;
use crate::rules::{keys, text};
use crate::system::disk;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

/// One case. It serialises as the file that [`Case::read`] reads.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    format: Option<u32>,
    input: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    args: Vec<String>,
    /// A name that ends in a slash is a folder.
    files: BTreeMap<String, Content>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
    replies: Replies,
    expect: Expected,
}

/// What is absent is not checked, but for `stop` and `long_way`, which default to a plain `done`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expected {
    stop: Option<Stop>,
    long_way: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Value>,
    /// A part of the sentence that it ends with.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    denied: Option<Vec<Entry>>,
    /// Null for a file that must not be there.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    files: BTreeMap<WorkPath, Option<Content>>,
}

/// What came of running a case.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// Each way in which the run was not as expected. Empty if the case passed.
    pub misses: Vec<String>,
    /// How the run ended.
    pub outcome: Outcome,
}

impl Case {
    /// Reads a case from JSON, or from TOML with the same keys.
    pub fn read(path: &Path) -> Result<Self> {
        let (name, bytes) = (&path.display().to_string(), disk::read_up_to(path, Input::LARGEST)?);
        if bytes.len() > Input::LARGEST {
            return Err(Error::invalid(format!(
                "{name} is larger than the limit of 32MiB for a case"
            ))
            .with_help("trim its files"));
        }
        let text = text::decode(name, &bytes)?;
        if text.trim().is_empty() {
            return Err(Error::invalid(format!("{name} is empty"))
                .with_help("give it an `input` and an `expect`"));
        }
        let case: Self = if text.trim_start().starts_with('{') {
            json::parse(name, &text)
        } else {
            keys::from_toml(name, &text)
        }?;
        match case.format {
            Some(format) if format > disk::FORMAT => {
                Err(Error::invalid(format!("{name} is in format {format}"))
                    .with_help("upgrade subharness"))
            }
            _ => Ok(case),
        }
    }

    /// The same case, expecting the program to finish by itself, with any output that fits its schema.
    pub fn expecting_done(self) -> Self {
        Self { expect: Expected { stop: Some(Stop::Done), ..Expected::default() }, ..self }
    }

    fn lay_out(&self, workspace: &Path) -> Result<()> {
        for (name, content) in &self.files {
            let path = workspace.join(name.parse::<WorkPath>().map_err(Error::invalid)?.as_str());
            let is_folder = name.ends_with('/');
            std::fs::create_dir_all(if is_folder {
                &path
            } else {
                path.parent().unwrap_or(workspace)
            })
            .and_then(|()| if is_folder { Ok(()) } else { std::fs::write(&path, content.bytes()?) })
            .map_err(Error::io("lay out", Path::new(name)))?;
        }
        Ok(())
    }
}

impl Expected {
    fn misses(&self, outcome: &Outcome, workspace: &Workspace) -> Vec<String> {
        let (mut misses, said) =
            (Vec::new(), outcome.why().or(outcome.fell_back.as_deref()).unwrap_or_default());
        let mut compare = |what: &str, wanted: Value, found: Value| {
            let show = |value: &Value| text::shorten(&value.to_string(), 500).into_owned();
            if wanted != found && !wanted.is_null() {
                misses.push(format!(
                    "{what} is {}, and the case expects {}",
                    show(&found),
                    show(&wanted)
                ));
            }
        };
        compare("stop", json!(self.stop.unwrap_or(Stop::Done)), json!(outcome.stop));
        compare("long_way", json!(self.long_way), json!(outcome.fell_back.is_some()));
        compare("output", json!(self.output), outcome.output.clone());
        compare(
            "reason",
            json!(self.reason),
            json!(self.reason.as_deref().filter(|part| said.contains(part)).unwrap_or(said)),
        );
        compare("verdict", json!(self.verdict), json!(outcome.verdict)["kind"].take());
        compare(
            "denied",
            json!(self.denied),
            outcome
                .denied
                .iter()
                .filter_map(|denial| denial.entry.as_ref())
                .map(Entry::to_string)
                .collect(),
        );
        for (path, content) in &self.files {
            let found = workspace
                .real
                .open(path, rustix::fs::OFlags::RDONLY)
                .ok()
                .and_then(|(file, _)| content_of(file).ok());
            let shown = |content: &Option<Content>| {
                content.as_ref().map_or(json!({ "absent": true }), |content| json!(content))
            };
            compare(path.as_str(), shown(content), shown(&found));
        }
        misses.extend(
            (!misses.is_empty() && !said.is_empty()).then(|| format!("it ended with: {said}")),
        );
        misses
    }
}

fn content_of(file: std::fs::File) -> std::io::Result<Content> {
    let mut bytes = Vec::new();
    file.take(Input::LARGEST as u64 + 1).read_to_end(&mut bytes).map(|_| Content::of(bytes))
}

impl Host {
    /// Runs a case in a temporary workspace. The model, the web, callees and outside tools are only
    /// the case's replies, so it needs no approval. Of the job, the limits and test options are used.
    pub async fn try_case(
        &self,
        program: &Program,
        case: &Case,
        job: &Job,
        executor: &Executor,
    ) -> Result<Trial> {
        let folder = tempfile::tempdir().map_err(Error::io("write in", &std::env::temp_dir()))?;
        let root =
            &folder.path().canonicalize().map_err(Error::io("open", folder.path()))?.join("work");
        disk::make_folder(root).and_then(|()| case.lay_out(root))?;
        let mut settings = self.settings().clone();
        settings.home.data = folder.path().join("home");
        for entry in program.ceiling().whitelist.entries() {
            if let Entry::Env(name) = entry {
                settings.variables.remove(name);
                settings
                    .variables
                    .extend(case.env.get(name).map(|value| (name.clone(), value.clone())));
            }
        }
        let host = Self::rehearsing(settings, Some(Rehearsal(case.replies.clone().into())));
        if program.ceiling().whitelist.covers(&Entry::Memory) {
            host.save(program, "so that it can keep notes")?;
        }
        let job = job.clone().dir(root).consent(Consent::Given).mode(Mode::Always).record(false);
        let job = job.input(case.input.clone().unwrap_or(json!({}))).arguments(case.args.clone());
        let outcome = match host.run(program, &job, &executor.clone().prompts(crate::Nobody)).await
        {
            Err(refusal) if refusal.kind() == ErrorKind::Invalid => Outcome::from(&refusal),
            ran => ran?,
        };
        let workspace = Workspace::open(root, &host.settings().home)?;
        Ok(Trial { misses: case.expect.misses(&outcome, &workspace), outcome })
    }

    /// A task that has ended, as a case: its input, the files that it read as it found them, the
    /// replies that it got, and its ending.
    pub fn case_of(&self, task: &str) -> Result<Case> {
        let task = self.task_store().find(task)?;
        let (meta, (records, _)) = (task.meta()?, Attach::journal_of(&task)?);
        let (Some(outcome), None, Some(_lock)) =
            (task.result()?, &meta.relations.flow, task.try_lock()?)
        else {
            return Err(Error::invalid(format!(
                "task {} is not one program's run that has ended",
                task.id
            ))
            .with_help("attach it first, or name one step of a flow"));
        };
        let expect = Expected {
            stop: Some(outcome.stop),
            long_way: outcome.fell_back.is_some(),
            output: outcome.is_done().then_some(outcome.output),
            verdict: json!(outcome.verdict)["kind"].as_str().map(str::to_owned),
            ..Expected::default()
        };
        let mut case = Case {
            format: Some(disk::FORMAT),
            input: Some(task.input()?.value().clone()),
            args: meta.arguments,
            expect,
            ..Case::default()
        };
        let (changes, mut size) = (self.changes_of(&task)?, 0);
        for PastCall { call, result, .. } in calls_in(&records) {
            let Some(Recorded::Ok(answer)) = result else { continue };
            if let Some(changes) = &changes {
                size += case.keep_files(changes, &call, &answer)?;
            }
            if size > Input::LARGEST as u64 / 2 {
                return Err(Error::invalid(
                    "the files that the task read are over the limit of 16MiB for a case",
                )
                .with_help("run it on less, and save that task"));
            }
            keep_reply(&mut case.replies, call, answer);
        }
        Ok(case)
    }
}

impl Case {
    /// Adds what a call found in the workspace, and gives its size. A file that was only listed is kept
    /// empty, and one that was only looked at is kept as blanks.
    fn keep_files(&mut self, changes: &Changes, call: &Call, digest: &Value) -> Result<u64> {
        let (Call::Read { path }
        | Call::Look { path }
        | Call::List { path }
        | Call::Sql { path, .. }
        | Call::Write { path }
        | Call::Remove { path }
        | Call::Rename { from: path, .. }) = call
        else {
            return Ok(0);
        };
        let nothing = || Content::Text(String::new());
        if matches!(call, Call::List { .. }) {
            let _ = changes.workspace.list(path, |name, kind| {
                let (entry, slash) = (path.child(name), if kind.is_dir() { "/" } else { "" });
                if path.reads(&entry) && !changes.made(&entry) {
                    self.files.entry(format!("{entry}{slash}")).or_insert_with(nothing);
                }
                Ok(())
            });
        }
        let read_digest = digest.as_str().filter(|_| matches!(call, Call::Read { .. }));
        match changes.as_found(path, read_digest) {
            Ok(Some(file)) if matches!(call, Call::Look { .. }) => {
                let size = file
                    .metadata()
                    .map(|facts| facts.len())
                    .ok()
                    .filter(|size| *size <= 64 << 10)
                    .unwrap_or(0);
                let kept = self.files.entry(path.to_string()).or_insert_with(nothing);
                if *kept != nothing() {
                    return Ok(0);
                }
                *kept = Content::Text(" ".repeat(size as usize));
                Ok(size)
            }
            Ok(Some(file)) => {
                let size = file.metadata().map_or(0, |facts| facts.len());
                let content =
                    content_of(file).map_err(Error::io("read", Path::new(path.as_str())))?;
                Ok(if self.files.insert(path.to_string(), content.clone()) == Some(content) {
                    0
                } else {
                    size
                })
            }
            Ok(None) if path.is_root() || changes.made(path) => Ok(0),
            Ok(None) => {
                self.files.insert(format!("{path}/"), nothing());
                Ok(0)
            }
            Err(why) => Err(Error::new(
                ErrorKind::Conflict,
                format!("{path} is no longer as the task found it: {why}"),
            )
            .with_help("run the program again, and save that task")),
        }
    }
}

fn keep_reply(replies: &mut Replies, call: Call, answer: Value) -> Option<()> {
    match call {
        Call::Model { .. } => {
            let model::Reply { text, calls, .. } = serde_json::from_value(answer).ok()?;
            let call = |call: model::ToolCall| ModelCall {
                name: call.name,
                arguments: call.arguments.into(),
            };
            let calls: Vec<_> = calls.into_iter().map(call).collect();
            replies.model.push(if calls.is_empty() {
                ModelReply::Text(text)
            } else {
                ModelReply::Calls { text, calls }
            });
        }
        Call::Web { method, url, .. } => {
            let web::Response { status, headers, body } = serde_json::from_value(answer).ok()?;
            // A case is committed, and a cookie is a credential.
            let headers = headers
                .into_iter()
                .filter(|(name, _)| name != "set-cookie" && name != "content-length")
                .collect();
            replies.web.push(WebReply {
                request: format!("{method} {url}"),
                status: Some(status),
                headers,
                body: Some(Content::of(body.into())),
            });
        }
        Call::Ask { .. } => replies.ask.push(answer.as_str()?.into()),
        Call::Tool { server, tool, .. } => {
            replies.results.entry(format!("mcp:{server}/{tool}")).or_default().push(answer)
        }
        Call::Program { name, .. } if answer["stop"] == "done" => replies
            .results
            .entry(format!("call:{name}"))
            .or_default()
            .push(answer["output"].clone()),
        _ => {}
    }
    Some(())
}
