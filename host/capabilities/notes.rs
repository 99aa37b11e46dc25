//! `memory`: the notes that a saved program keeps between runs.

use super::belt_tool::{Argument, Arguments, BeltTool, ToolSpec};
use super::bounds::at_most;
use super::files::drafts::{Draft, NoteEdit};
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::error::Result;
use crate::rules::limits::Limit;
use crate::system::disk;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const LONGEST_KEY: usize = 256;
/// For one note, and for all of a program's together.
const LARGEST: usize = 1 << 20;
/// What each note counts for beside its text, so that empty ones are not free.
const OVERHEAD: usize = 8;
const FILE: &str = "notes.json";
/// It is a failure so that the journal has it, and a replay goes the same way.
const CHANGED: &str = "another run changed the note first";

const TOOL: ToolSpec = ToolSpec {
    name: "memory",
    does: "With no key, list the program's notes. With a key, read one, or keep `note` under it.",
    opened_by: |entry| *entry == Entry::Memory,
    arguments: &[Argument::text("key").optional(), Argument::text("note").optional()],
};

#[derive(Default, Serialize, Deserialize)]
struct NotesFile {
    notes: BTreeMap<String, String>,
}

pub struct Notes {
    /// The saved program's folder, if the program is a saved one.
    folder: Option<PathBuf>,
    /// Where they wait, if they land with the run's files.
    draft: Option<Arc<Draft>>,
}

#[derive(Clone, Copy)]
enum Expecting<'a> {
    Anything,
    Still(Option<&'a str>),
}

type AllNotes = BTreeMap<String, String>;

fn read(folder: &Path) -> Result<AllNotes> {
    Ok(disk::load::<NotesFile>(&folder.join(FILE))?.unwrap_or_default().notes)
}

fn change(notes: &mut AllNotes, key: &str, note: Option<&str>) {
    match note {
        Some(note) => notes.insert(key.to_owned(), note.to_owned()),
        None => notes.remove(key),
    };
}

/// Lands the notes of a draft. Those of a program that has since been removed go with it.
pub fn land(edits: &[NoteEdit]) -> Result<()> {
    for of_one in edits.chunk_by(|one, next| one.folder == next.folder) {
        let folder = &of_one[0].folder;
        if !folder.exists() {
            continue;
        }
        let _lock = disk::lock_folder(folder)?;
        let mut notes = read(folder)?;
        for edit in of_one {
            change(&mut notes, &edit.key, edit.note.as_deref());
        }
        disk::store(&folder.join(FILE), &NotesFile { notes })?;
    }
    Ok(())
}

impl Notes {
    pub fn new(folder: Option<PathBuf>, draft: Option<Arc<Draft>>) -> Self {
        Self { folder, draft }
    }

    pub async fn get(&self, gate: &Gate, key: &str) -> Result<Option<String>, Fault> {
        at_most("the key", key, LONGEST_KEY)?;
        let effect = |permit| async move { Ok(self.load(&permit)?.remove(key)) };
        gate.pass(Call::Recall { key: Some(key.to_owned()) }, effect).await
    }

    pub async fn keys(&self, gate: &Gate) -> Result<Vec<String>, Fault> {
        let effect = |permit| async move { Ok(self.load(&permit)?.into_keys().collect()) };
        gate.pass(Call::Recall { key: None }, effect).await
    }

    /// Keeps a note, or with `None` forgets it.
    pub async fn set(&self, gate: &Gate, key: &str, note: Option<&str>) -> Result<(), Fault> {
        self.set_if(gate, key, note, Expecting::Anything).await
    }

    /// Keeps a note only if the key still has what was `found`, and says whether it did.
    pub async fn replace(
        &self,
        gate: &Gate,
        key: &str,
        found: Option<&str>,
        note: &str,
    ) -> Result<bool, Fault> {
        match self.set_if(gate, key, Some(note), Expecting::Still(found)).await {
            Err(Fault::Failed(why)) if why == CHANGED => Ok(false),
            kept => kept.map(|()| true),
        }
    }

    async fn set_if(
        &self,
        gate: &Gate,
        key: &str,
        note: Option<&str>,
        expecting: Expecting<'_>,
    ) -> Result<(), Fault> {
        at_most("the key", key, LONGEST_KEY)?;
        at_most("the note", note.unwrap_or_default(), LARGEST)?;
        let call = Call::Note { key: key.to_owned(), note: note.map(str::to_owned) };
        gate.pass(call, |permit| async move { self.store(&permit, key, note, expecting) }).await?;
        // This is outside the effect, since a recovered run makes its draft again.
        if let Some((draft, folder)) = self.draft.as_ref().zip(self.folder.clone()) {
            let size = key.len() + note.map_or(0, str::len) + folder.as_os_str().len();
            gate.budget().charge(Limit::Journal, size as u64)?;
            draft.add_note(NoteEdit { folder, key: key.to_owned(), note: note.map(str::to_owned) });
        }
        Ok(())
    }

    fn folder(&self) -> Result<&Path, Fault> {
        match &self.folder {
            // The program can be removed while it runs.
            Some(folder) if folder.exists() => Ok(folder),
            _ => Err(Fault::failed(
                "only a saved program keeps notes; save it with `subharness save`",
            )),
        }
    }

    fn load(&self, _: &Permit) -> Result<AllNotes, Fault> {
        let folder = self.folder()?;
        let mut notes = read(folder).map_err(Fault::broken)?;
        if let Some(draft) = &self.draft {
            draft.for_each_note(|edit| {
                if edit.folder == folder {
                    change(&mut notes, &edit.key, edit.note.as_deref());
                }
            });
        }
        Ok(notes)
    }

    fn store(
        &self,
        permit: &Permit,
        key: &str,
        note: Option<&str>,
        expecting: Expecting<'_>,
    ) -> Result<(), Fault> {
        let _lock = disk::lock_folder(self.folder()?).map_err(Fault::broken)?;
        let mut notes = self.load(permit)?;
        if let Expecting::Still(found) = expecting
            && notes.get(key).map(String::as_str) != found
        {
            return Err(Fault::failed(CHANGED));
        }
        change(&mut notes, key, note);
        let size: usize = notes.iter().map(|(key, note)| key.len() + note.len() + OVERHEAD).sum();
        if size > LARGEST {
            return Err(Fault::failed("notes are limited to 1MiB in all"));
        }
        if self.draft.is_some() {
            return Ok(());
        }
        disk::store(&self.folder()?.join(FILE), &NotesFile { notes }).map_err(Fault::broken)
    }
}

#[async_trait]
impl BeltTool for Notes {
    fn spec(&self) -> &'static ToolSpec {
        &TOOL
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let Some(key) = arguments.optional_text("key") else {
            return Ok(json!(self.keys(gate).await?).to_string());
        };
        if let Some(note) = arguments.optional_text("note") {
            self.set(gate, key, Some(note)).await?;
            return Ok("kept".into());
        }
        Ok(self.get(gate, key).await?.unwrap_or_else(|| "there is no such note".into()))
    }
}
