//! A task's journal: one JSON record to a line, only ever appended to.

use crate::capabilities::files::state::PathState;
use crate::rules::call::Call;
use crate::rules::error::{Error, Result};
use crate::rules::outcome::Denial;
use crate::rules::path::WorkPath;
use crate::system::disk;
use crate::system::threads::lock;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Who made a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Actor {
    /// The host, checking the manifest's guards.
    Guard,
    /// The program.
    Program,
    /// The generalist, on the long way.
    Generalist,
}

/// What a call came to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recorded {
    /// The answer itself, or for a read its digest.
    Ok(Value),
    Failed(String),
    Errno(i32),
    Denied(Denial),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// The first line.
    Format(u32),
    Attached(String),
    /// A call. One with no result here has it in a later `Result`, or was in flight.
    Call {
        n: u64,
        by: Actor,
        call: Call,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<Recorded>,
    },
    Result {
        n: u64,
        result: Recorded,
    },
    /// An earlier call that was in flight, and is being made again.
    Void(u64),
    Denied {
        by: Actor,
        denial: Denial,
    },
    /// The person said yes to this kind of call for the whole task.
    Granted(String),
    /// Clock readings in nanoseconds, in the order that guests took them.
    Clock {
        wall: Vec<u64>,
        steady: Vec<u64>,
    },
    /// A path is about to change. The first such record for a path says what was there.
    Changing {
        path: WorkPath,
        before: Option<PathState>,
    },
    Changed {
        path: WorkPath,
        after: PathState,
    },
    CloserLook {
        reason: String,
        detail: Option<String>,
    },
    LongWay,
    /// The guests are done, and the host is wrapping up.
    Finishing,
}

/// Records gather in memory until one must be on disk, so that a run that only reads pays for
/// one write and no sync.
pub struct Journal(Option<Mutex<Writer>>);

struct Writer {
    path: PathBuf,
    file: File,
    pending: Vec<u8>,
    secrets: Vec<String>,
    synced: bool,
    /// After a failed write the file may end mid-line, so nothing more is added.
    broken: Option<Error>,
}

impl Journal {
    pub const NONE: Self = Self(None);

    /// Opens a journal to add to it, after its first `whole` bytes.
    pub fn open(path: &Path, whole: u64, secrets: Vec<String>) -> Result<Self> {
        let file = disk::private()
            .append(true)
            .create(true)
            .open(path)
            .map_err(Error::io("open", path))?;
        if file.metadata().is_ok_and(|file| file.len() > whole) {
            file.set_len(whole).map_err(Error::io("repair", path))?;
        }
        // A very short value is a placeholder, and would match ordinary words.
        let secrets = secrets.iter().filter(|secret| secret.len() >= 8).map(|secret| {
            let quoted = Value::from(secret.as_str()).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        });
        let writer = Writer {
            path: path.to_owned(),
            file,
            pending: Vec::new(),
            secrets: secrets.collect(),
            synced: false,
            broken: None,
        };
        let journal = Self(Some(Mutex::new(writer)));
        if whole == 0 {
            journal.add(&Record::Format(disk::FORMAT))?;
        }
        Ok(journal)
    }

    /// Adds a record, and gives its size.
    pub fn add(&self, record: &Record) -> Result<u64> {
        let Some(writer) = &self.0 else { return Ok(0) };
        let mut line = serde_json::to_string(record).expect("records are maps with string keys");
        let mut writer = lock(writer);
        for secret in &writer.secrets {
            if line.contains(secret) {
                line = line.replace(secret, "[secret]");
            }
        }
        writer.pending.extend_from_slice(line.as_bytes());
        writer.pending.push(b'\n');
        if writer.pending.len() > 64 << 10 {
            writer.flush()?;
        }
        Ok(line.len() as u64 + 1)
    }

    /// Makes what was added survive this process.
    pub fn flush(&self) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |writer| lock(writer).flush())
    }

    /// Makes what was added survive a power cut, and the first time, the rest of the task with it.
    pub fn sync(&self) -> Result<()> {
        let Some(writer) = &self.0 else { return Ok(()) };
        let mut writer = lock(writer);
        writer.flush()?;
        if !writer.synced {
            disk::sync_folder(writer.path.parent().unwrap_or(Path::new(".")))?;
            writer.synced = true;
        }
        writer.file.sync_data().map_err(Error::io("sync", &writer.path))
    }

    pub fn is_kept(&self) -> bool {
        self.0.is_some()
    }

    pub fn was_synced(&self) -> bool {
        self.0.as_ref().is_some_and(|writer| lock(writer).synced)
    }
}

impl Writer {
    fn flush(&mut self) -> Result<()> {
        if self.broken.is_none() {
            self.broken =
                self.file.write_all(&self.pending).map_err(Error::io("write", &self.path)).err();
        }
        self.pending.clear();
        self.broken.clone().map_or(Ok(()), Err)
    }
}

/// Every whole record, and how many bytes they take. A last line that a crash cut short is left out.
pub fn read(path: &Path) -> Result<(Vec<Record>, u64)> {
    let (mut records, mut whole, mut line) = (Vec::new(), 0, Vec::new());
    let mut file = match File::open(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok((records, 0)),
        file => BufReader::new(file.map_err(Error::io("read", path))?),
    };
    while file.read_until(b'\n', &mut line).map_err(Error::io("read", path))? > 0
        && line.ends_with(b"\n")
    {
        if records.is_empty() {
            disk::decode::<serde::de::IgnoredAny>(path, &line)?;
        }
        let record = serde_json::from_slice(&line);
        records.push(
            record.map_err(|why| {
                disk::damaged(path, format!("record {}: {why}", records.len() + 1))
            })?,
        );
        whole += line.len() as u64;
        line.clear();
    }
    Ok((records, whole))
}

/// Whether the last record is [`Record::Finishing`].
pub fn is_finishing(path: &Path) -> bool {
    use std::os::unix::fs::FileExt;
    const MARK: &[u8] = b"\n\"finishing\"\n";
    let mut tail = [0; MARK.len()];
    let read = File::open(path).and_then(|file| {
        file.read_exact_at(&mut tail, file.metadata()?.len().saturating_sub(MARK.len() as u64))
    });
    read.is_ok() && tail == MARK
}
