//! A task's journal: one JSON record to a line, only ever appended to.

use super::journal_lines::Answers;
use super::record::{Actor, Record, Recorded};
use crate::rules::call::Call;
use crate::rules::error::{Error, Result};
use crate::rules::language::Language;
use crate::rules::secrets::Secrets;
use crate::system::disk;
use crate::system::threads::lock;
use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const MOST_PENDING: usize = 64 << 10;

/// Records gather in memory until one must be on disk, so that a run that only reads pays for
/// one write and no sync.
pub struct Journal(Option<Mutex<Writer>>);

struct Writer {
    path: PathBuf,
    file: File,
    pending: Vec<u8>,
    secrets: Secrets,
    /// Looking for these in a line saves taking apart the many records that hold no secret.
    escaped_secrets: Secrets,
    was_synced: bool,
    /// After a failed write the file may end mid-line, so nothing more is added.
    broken: Option<Error>,
}

impl Journal {
    /// One that keeps nothing.
    pub fn none() -> Self {
        Self(None)
    }

    /// Opens a journal to add to what it holds. A last line that a crash cut short is removed.
    pub fn open(path: &Path, history: &History, secrets: Secrets) -> Result<Self> {
        let opened = disk::private().append(true).create(true).open(path);
        let file = opened.map_err(Error::io("open", path))?;
        if file.metadata().is_ok_and(|file| file.len() > history.length) {
            file.set_len(history.length).map_err(Error::io("repair", path))?;
        }
        let writer = Writer {
            path: path.to_owned(),
            file,
            pending: Vec::new(),
            escaped_secrets: secrets.escaped_for_json(),
            secrets,
            was_synced: false,
            broken: None,
        };
        let journal = Self(Some(Mutex::new(writer)));
        if history.records.is_empty() {
            journal.add(&Record::Format(disk::FORMAT))?;
        }
        Ok(journal)
    }

    /// Adds a record, and gives its size.
    pub fn add(&self, record: &Record) -> Result<u64> {
        let Some(writer) = &self.0 else { return Ok(0) };
        let mut line = encode(record);
        let mut writer = lock(writer);
        if writer.escaped_secrets.appear_in(&line) {
            let mut record = record.clone();
            record.scrub(&writer.secrets);
            line = encode(&record);
        }
        writer.pending.extend_from_slice(line.as_bytes());
        writer.pending.push(b'\n');
        if writer.pending.len() > MOST_PENDING {
            writer.flush()?;
        }
        Ok(line.len() as u64 + 1)
    }

    /// Makes what was added survive this process.
    pub fn flush(&self) -> Result<()> {
        let Some(writer) = &self.0 else { return Ok(()) };
        lock(writer).flush()
    }

    /// Makes what was added survive a power cut, and the first time, the rest of the task with it.
    pub fn sync(&self) -> Result<()> {
        let Some(writer) = &self.0 else { return Ok(()) };
        let mut writer = lock(writer);
        writer.flush()?;
        if !writer.was_synced {
            disk::sync_folder(writer.path.parent().unwrap_or(Path::new(".")))?;
            writer.was_synced = true;
        }
        writer.file.sync_data().map_err(Error::io("sync", &writer.path))
    }

    pub fn is_kept(&self) -> bool {
        self.0.is_some()
    }

    pub fn was_synced(&self) -> bool {
        self.0.as_ref().is_some_and(|writer| lock(writer).was_synced)
    }
}

fn encode(record: &Record) -> String {
    serde_json::to_string(record).expect("records are maps with string keys")
}

impl Writer {
    fn flush(&mut self) -> Result<()> {
        if self.broken.is_none()
            && let Err(error) = self.file.write_all(&self.pending)
        {
            self.broken = Some(Error::io("write", &self.path)(error));
        }
        self.pending.clear();
        match &self.broken {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }
}

/// What a journal holds. For a task that was never attached, that is nothing.
#[derive(Default)]
pub struct History {
    pub records: Vec<Record>,
    /// How many bytes those take.
    length: u64,
}

/// A call in a journal, with its result unless it was in flight.
pub struct PastCall {
    pub number: u64,
    pub by: Actor,
    pub call: Call,
    pub result: Option<Recorded>,
}

/// Which of the generalist's tools a task has, beside those that follow from its whitelist.
#[derive(Clone)]
pub enum Offer {
    /// That of the first release: no search, no scripts, and only names in a listing.
    First,
    /// With scripts in these languages.
    Current(Vec<Language>),
}

impl History {
    /// Reads every whole record. A last line that a crash cut short is left out.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_keeping(path, Answers::All)
    }

    /// As [`History::read`], with null for what each call gave, but for the generalist's model. So
    /// its size does not follow from what the task fetched.
    pub fn read_outline(path: &Path) -> Result<Self> {
        Self::read_keeping(path, Answers::OfTheseCalls(HashSet::new()))
    }

    fn read_keeping(path: &Path, mut answers: Answers) -> Result<Self> {
        let mut history = Self::default();
        let mut file = match File::open(path) {
            Ok(file) => BufReader::new(file),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(history),
            Err(error) => return Err(Error::io("read", path)(error)),
        };
        let mut line = Vec::new();
        loop {
            let length =
                answers.read_line(&mut file, &mut line).map_err(Error::io("read", path))?;
            if !line.ends_with(b"\n") {
                return Ok(history);
            }
            if history.records.is_empty() {
                // This refuses a format that is newer than ours.
                disk::decode::<serde::de::IgnoredAny>(path, &line)?;
            }
            let number = history.records.len() + 1;
            let record = serde_json::from_slice(&line).map_err(|why| {
                disk::damaged(path, format!("record {number}: {why}")).with_source(why)
            })?;
            answers.note(&record);
            history.records.push(record);
            history.length += length;
        }
    }

    /// Its calls in order, less those that were made again under another number.
    pub fn calls(&self) -> Vec<PastCall> {
        let mut calls = BTreeMap::new();
        for record in &self.records {
            match record {
                Record::Call { n, by, call, result } => {
                    let past = PastCall {
                        number: *n,
                        by: *by,
                        call: call.clone(),
                        result: result.clone(),
                    };
                    calls.insert(*n, past);
                }
                Record::Result { n, result } => {
                    if let Some(past) = calls.get_mut(n) {
                        past.result = Some(result.clone());
                    }
                }
                Record::Void(n) => {
                    calls.remove(n);
                }
                _ => {}
            }
        }
        calls.into_values().collect()
    }

    pub fn last_call_number(&self) -> Option<u64> {
        let numbers = self.records.iter().filter_map(|record| match record {
            Record::Call { n, .. } => Some(*n),
            _ => None,
        });
        numbers.max()
    }

    /// What the generalist was offered, if the task got as far. It must be offered the same again.
    pub fn belt(&self) -> Option<Offer> {
        for record in &self.records {
            match record {
                Record::Belt { scripts } => return Some(Offer::Current(scripts.clone())),
                Record::Call { by: Actor::Generalist, .. } => return Some(Offer::First),
                _ => {}
            }
        }
        None
    }

    pub fn took_long_way(&self) -> bool {
        self.records.iter().any(|record| matches!(record, Record::LongWay))
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub(in crate::gate) fn history(records: Vec<Record>) -> History {
        History { records, length: 0 }
    }

    #[test]
    fn a_last_line_that_was_cut_short_is_left_out_and_then_written_over() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.jsonl");
        std::fs::write(&path, "{\"format\":1}\n\"long_way\"\n{\"void\":").unwrap();

        let history = History::read(&path).unwrap();
        let journal = Journal::open(&path, &history, Secrets::default()).unwrap();
        journal.add(&Record::Finishing).unwrap();
        journal.flush().unwrap();

        assert!(history.took_long_way());
        let text = std::fs::read_to_string(&path).unwrap();
        assert_eq!(text, "{\"format\":1}\n\"long_way\"\n\"finishing\"\n");
    }

    #[test]
    fn an_outline_has_no_answer_but_the_models_and_still_knows_where_the_records_end() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.jsonl");
        let large = serde_json::Value::from("x".repeat(200_000));
        let model = serde_json::json!({ "kind": "model", "digest": "" });
        let call = serde_json::from_value(model).unwrap();
        let answer = |n| encode(&Record::Result { n, result: Recorded::Ok(large.clone()) });
        let asked = encode(&Record::Call { n: 2, by: Actor::Generalist, call, result: None });
        let whole =
            ["{\"format\":1}".into(), answer(1), asked, answer(2), String::new()].join("\n");
        std::fs::write(&path, format!("{whole}{}", answer(3))).unwrap();

        let outline = History::read_outline(&path).unwrap();

        let answers: Vec<_> =
            outline.records.iter().map(|record| encode(record).len() > 1000).collect();
        assert_eq!(answers, [false, false, false, true]);
        assert_eq!(outline.length, whole.len() as u64);
    }

    #[test]
    fn a_damaged_line_in_the_middle_is_an_error_that_names_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.jsonl");
        std::fs::write(&path, "{\"format\":1}\n{\"void\":\n\"long_way\"\n").unwrap();

        let error = History::read(&path).err().unwrap();

        assert!(error.message().contains("is damaged: record 2"), "{error}");
    }
}
