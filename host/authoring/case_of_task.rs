//! Turning a task that has ended into a saved case.

use super::case::{Case, Expected, content_of, verdict_kind};
use crate::capabilities::content::Content;
use crate::capabilities::files::workspace::Changes;
use crate::gate::journal::{History, PastCall};
use crate::gate::record::Recorded;
use crate::rules::call::Call;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::outcome::Outcome;
use crate::rules::path::WorkPath;
use crate::store::home::Home;
use crate::store::meta::TaskKind;
use crate::store::tasks::Tasks;
use crate::system::disk;
use crate::tasks::undo::changes_of;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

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

    let mut case = Case {
        format: Some(disk::FORMAT),
        input: Some(task.input()?.value().clone()),
        args: meta.arguments,
        expect: expecting(outcome),
        ..Case::default()
    };
    let changes = changes_of(home, &task, &history)?;
    let mut found = FoundFiles::default();
    for PastCall { call, result, .. } in history.calls() {
        let Some(Recorded::Ok(answer)) = result else { continue };
        if let Some(changes) = &changes {
            found.add(changes, &call, &answer)?;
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

fn expecting(outcome: Outcome) -> Expected {
    Expected {
        stop: Some(outcome.stop),
        long_way: outcome.fell_back.is_some(),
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
}

fn empty() -> Content {
    Content::Text(String::new())
}

impl FoundFiles {
    fn add(&mut self, changes: &Changes, call: &Call, answer: &Value) -> Result<()> {
        let mut read_with = None;
        let path = match call {
            Call::Read { path } => {
                read_with = answer.as_str();
                path
            }
            Call::List { path } => {
                self.add_listing(changes, path);
                path
            }
            Call::Look { path } | Call::Sql { path, .. } => path,
            Call::Write { path } | Call::Remove { path } | Call::Rename { from: path, .. } => path,
            _ => return Ok(()),
        };
        let found = changes.as_found(path, read_with).map_err(|why| {
            let message = format!("{path} is no longer as the task found it: {why}");
            let help = "run the program again, and save that task";
            Error::new(ErrorKind::Conflict, message).with_help(help).with_source(why)
        })?;
        match found {
            Some(file) if matches!(call, Call::Look { .. }) => self.add_blanks(path, &file),
            Some(file) => self.add_file(path, file)?,
            None if path.is_root() || changes.made(path) => {}
            None => {
                self.files.insert(format!("{path}/"), empty());
            }
        }
        Ok(())
    }

    fn add_listing(&mut self, changes: &Changes, folder: &WorkPath) {
        // A folder that is gone is reported by the caller's next step.
        let _ = changes.workspace().real.list(folder, |name, kind| {
            let path = folder.child(name);
            if folder.reads(&path) && !changes.made(&path) {
                let slash = if kind.is_dir() { "/" } else { "" };
                self.files.entry(format!("{path}{slash}")).or_insert_with(empty);
            }
            Ok(())
        });
    }

    fn add_blanks(&mut self, path: &WorkPath, file: &File) {
        let size = file.metadata().map_or(0, |stat| stat.len());
        let kept = self.files.entry(path.to_string()).or_insert_with(empty);
        if *kept == empty() && size <= MOST_BLANKS {
            *kept = Content::Text(" ".repeat(size as usize));
            self.size += size;
        }
    }

    fn add_file(&mut self, path: &WorkPath, file: File) -> Result<()> {
        let size = file.metadata().map_or(0, |stat| stat.len());
        let content = content_of(file).map_err(Error::io("read", Path::new(path.as_str())))?;
        if self.files.get(path.as_str()) != Some(&content) {
            self.files.insert(path.to_string(), content);
            self.size += size;
        }
        Ok(())
    }
}
