//! Turning a task that has ended into a saved case.

use super::case::{Case, Expected, verdict_kind};
use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::{Content as FileContent, Workspace};
use crate::gate::journal::{History, PastCall};
use crate::gate::record::Recorded;
use crate::rules::call::Call;
use crate::rules::ceiling::Whitelist;
use crate::rules::content::Content;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::fence::Fence;
use crate::rules::outcome::Outcome;
use crate::rules::path::WorkPath;
use crate::rules::path_state::PathKind;
use crate::store::home::Home;
use crate::store::tasks::Tasks;
use crate::store::tasks::meta::TaskKind;
use crate::system::disk;
use crate::tasks::stored_changes::StoredChanges;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

/// Half of what a case may be, which leaves room for Base64 and the replies.
const LARGEST_FILES: u64 = 16 << 20;
/// A larger file that was only looked at is kept empty.
const MOST_BLANKS: u64 = 64 << 10;

pub fn case_of(home: &Home, task: &str) -> Result<Case> {
    let task = Tasks::of(home).find(task)?;
    let meta = task.meta()?;
    let history = History::read(&task.journal())?;
    let unfit = || {
        Error::invalid(format!("task {} is not one program's run that has ended", task.id))
            .with_help("attach it first, or name one step of a flow")
    };
    let outcome = task.result()?.ok_or_else(unfit)?;
    let _lock = task.try_lock()?.ok_or_else(unfit)?;
    if let TaskKind::Flow(_) = meta.kind() {
        return Err(unfit());
    }

    let input = task.input()?;
    let mut given_to_a_script = None;
    let program = task.program(0, &meta)?;
    if program.is_native()
        && let Some(root) = &meta.workspace
    {
        given_to_a_script = Some(GivenToAScript {
            whitelist: meta.relations.reach(&program).with_shell_files(),
            fence: Workspace::open(root, home)?.fence,
            began: task.stored_at()?,
        });
    }
    let mut case = Case {
        format: Some(disk::FORMAT),
        input: Some(input.value().clone()),
        stdin: input.stdin().map(|bytes| Content::of(bytes.to_vec())),
        args: meta.arguments,
        expect: expecting(outcome),
        ..Case::default()
    };
    let as_found = StoredChanges::of(home, &task)?.map(|stored| stored.as_found);
    let mut found = FoundFiles::default();
    for PastCall { call, result, .. } in history.calls() {
        let Some(Recorded::Ok(answer)) = result else { continue };
        if let Some(files) = &as_found {
            found.add(files, &call, &answer)?;
        }
        if let Some(files) = &as_found
            && let Some(given) = &given_to_a_script
            && matches!(call, Call::Script { .. })
        {
            found.add_scopes(files, given)?;
        }
        if matches!(call, Call::Web { .. }) && answer["lacks_body"] == true {
            let message = format!("the task did not keep the response to {}", call.brief());
            let help = "of a command's responses it keeps those up to 1MiB, and 16MiB in all";
            return Err(Error::invalid(message).with_help(help));
        }
        if found.size > LARGEST_FILES {
            let message = "the files that the task read are over the limit of 16MiB for a case";
            return Err(Error::invalid(message).with_help("run it on less, and save that task"));
        }
        case.replies.add_recorded(&call, answer);
    }
    case.files = found.files;
    Ok(case)
}

struct GivenToAScript {
    whitelist: Whitelist,
    fence: Fence,
    began: SystemTime,
}

fn expecting(outcome: Outcome) -> Expected {
    Expected {
        stop: Some(outcome.stop),
        long_way: outcome.fell_back.is_some(),
        model_labelled: outcome.is_done() && outcome.fell_back.is_some(),
        verdict: verdict_kind(&outcome),
        output: outcome.is_done().then_some(outcome.output),
        ..Expected::default()
    }
}

/// The workspace as the task found it, as far as the task looked. A file that was only listed is
/// kept empty, and one that was only looked at is kept as blanks.
#[derive(Default)]
struct FoundFiles {
    files: BTreeMap<String, Content>,
    size: u64,
    /// What the task had changed by the call at hand, so that what it then read there was its own.
    changed: BTreeSet<WorkPath>,
}

fn empty() -> Content {
    Content::Text(String::new())
}

impl FoundFiles {
    fn add(&mut self, files: &Overlay, call: &Call, answer: &Value) -> Result<()> {
        if call.changes_files() {
            self.changed.extend(call.paths().into_iter().map(|(path, _)| path.clone()));
        }
        let mut read_with = None;
        let path = match call {
            Call::Read { path } => {
                read_with = answer.as_str();
                path
            }
            Call::List { path } => {
                self.add_listing(files, path);
                path
            }
            Call::Look { path } | Call::Sql { path, .. } => path,
            Call::Write { path } | Call::Remove { path } | Call::Rename { from: path, .. } => path,
            _ => return Ok(()),
        };
        let gone = |why: io::Error| {
            let message = format!("{path} is no longer as the task found it: {why}");
            let help = "run the program again, and save that task";
            Error::new(ErrorKind::Conflict, message).with_help(help).with_source(why)
        };
        let state = files.state(path).map_err(gone)?;
        let is_own = self.changed.contains(path)
            || path.ancestors().any(|above| self.changed.contains(&above));
        let is_as_read = match &state.kind {
            PathKind::File(Some(digest)) => read_with.is_none_or(|then| then == digest),
            kind => *kind != PathKind::Absent,
        };
        if !is_as_read && !is_own {
            return Err(gone(io::Error::other("it has been changed or removed")));
        }
        if state.is_file() && matches!(call, Call::Look { .. }) {
            self.add_blanks(path, state.size);
        } else if state.is_file() {
            self.add_file(path, &files.open(path).map_err(|errno| gone(errno.into()))?)?;
        } else if !state.is_absent() && !path.is_root() {
            self.files.insert(format!("{path}/"), empty());
        }
        Ok(())
    }

    /// The gate does not see what a native script reads, so this takes all that it could have, less
    /// what has changed since it began.
    fn add_scopes(&mut self, files: &Overlay, given: &GivenToAScript) -> Result<()> {
        let began = given.began.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i128;
        let mut pending: Vec<WorkPath> =
            given.whitelist.scopes().map(|(scope, _)| scope.clone()).collect();
        while let Some(path) = pending.pop() {
            let Ok(metadata) = files.metadata(&path) else { continue };
            if self.size > LARGEST_FILES {
                break;
            }
            if given.fence.contains(&path) {
                continue;
            }
            if metadata.is_folder() {
                let inside = files.entries(&path).unwrap_or_default().into_iter();
                pending.extend(inside.map(|(inner, _)| inner).filter(|inner| path.writes(inner)));
            } else if metadata.changed <= began
                && let Ok(file) = files.open(&path)
            {
                self.add_file(&path, &file)?;
            }
        }
        Ok(())
    }

    fn add_listing(&mut self, files: &Overlay, folder: &WorkPath) {
        // A folder that is gone is reported by the caller's next step.
        for (path, kind) in files.entries(folder).unwrap_or_default() {
            if folder.reads(&path) {
                let slash = if kind.is_dir() { "/" } else { "" };
                self.files.entry(format!("{path}{slash}")).or_insert_with(empty);
            }
        }
    }

    fn add_blanks(&mut self, path: &WorkPath, size: u64) {
        let kept = self.files.entry(path.to_string()).or_insert_with(empty);
        if *kept == empty() && size <= MOST_BLANKS {
            *kept = Content::Text(" ".repeat(size as usize));
            self.size += size;
        }
    }

    fn add_file(&mut self, path: &WorkPath, file: &FileContent) -> Result<()> {
        let bytes = file
            .read_at(0, LARGEST_FILES + 1)
            .map_err(Error::io("read", Path::new(path.as_str())))?;
        let size = bytes.len() as u64;
        let content = Content::of(bytes);
        if self.files.get(path.as_str()) != Some(&content) {
            self.files.insert(path.to_string(), content);
            self.size += size;
        }
        Ok(())
    }
}
