//! How a saved program's runs have gone. It is a line for each, which outlives the pruned tasks.

use super::home::Home;
use super::programs::Programs;
use crate::rules::digest::Digest;
use crate::rules::error::Error;
use crate::rules::outcome::{Outcome, Spend, Stop};
use crate::rules::program::Program;
use crate::rules::text::shorten;
use crate::system::disk;
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::PathBuf;

/// How many of a version's latest runs say whether it is drifting.
const RECENT_RUNS: usize = 20;
const LONGEST_REFUSAL: usize = 300;

/// How a saved program's runs have gone, over all its versions.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[non_exhaustive]
pub struct TrackRecord {
    /// Runs that ended.
    pub runs: u64,
    /// Those that got the job done.
    pub done: u64,
    /// Those that the generalist took.
    pub long_way: u64,
    /// Those that were held.
    pub held: u64,
    /// Runs that were refused before they began. They are not among the `runs`.
    pub refused: u64,
    /// What they all used.
    pub spend: Spend,
}

/// The closer looks among the latest twenty runs of the version in use.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// How many runs those are.
    pub runs: u64,
    /// How many of them needed a closer look.
    pub closer_looks: u64,
    /// When the first of those ended, as RFC 3339.
    pub since: Option<String>,
    /// What those used.
    pub spend: Spend,
}

/// One line of `runs.jsonl`. Those of the first release have only the first three keys.
#[derive(Default, Serialize, Deserialize)]
struct RunLine {
    stop: Stop,
    long_way: bool,
    spend: Spend,
    digest: Option<Digest>,
    ended: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<String>,
}

impl RunLine {
    fn needed_a_closer_look(&self) -> bool {
        self.long_way || matches!(self.stop, Stop::Held | Stop::LongWayOff) || self.had_no_worker()
    }

    fn had_no_worker(&self) -> bool {
        self.stop == Stop::Error && self.refusal.is_none()
    }
}

fn file_of(programs: &Programs, name: &str) -> PathBuf {
    programs.folder(name).join("runs.jsonl")
}

/// The ending is stored elsewhere, and this is only a summary, so a line that cannot be written is
/// left out.
fn add(programs: &Programs, program: &Program, line: RunLine) {
    let line = RunLine { digest: Some(program.digest()), ended: Some(disk::now()), ..line };
    let opened = disk::private().append(true).create(true).open(file_of(programs, program.name()));
    let _ = opened.and_then(|mut file| file.write_all(&disk::encode(&line)));
}

/// `program` is a saved version.
pub fn count_run(programs: &Programs, program: &Program, outcome: &Outcome) {
    let line = RunLine {
        stop: outcome.stop,
        long_way: outcome.fell_back.is_some(),
        spend: outcome.spend,
        ..RunLine::default()
    };
    add(programs, program, line);
}

/// It does nothing for a program that is not saved.
pub fn count_refusal(home: &Home, program: &Program, refusal: &Error) {
    let programs = Programs::of(home);
    if let Ok(Some(_)) = programs.owner_of(program) {
        let refusal = Some(shorten(refusal.message(), LONGEST_REFUSAL).into());
        add(&programs, program, RunLine { refusal, ..RunLine::default() });
    }
}

/// All of one program's lines, oldest first.
pub struct Runs(Vec<RunLine>);

impl Runs {
    /// A line that cannot be read, such as one that a crash cut short, is not counted.
    pub fn read(programs: &Programs, name: &str) -> Self {
        let bytes = std::fs::read(file_of(programs, name)).unwrap_or_default();
        let lines = bytes.split(|byte| *byte == b'\n');
        Self(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    pub fn track_record(&self) -> TrackRecord {
        let mut record = TrackRecord::default();
        for run in &self.0 {
            if run.refusal.is_some() {
                record.refused += 1;
                continue;
            }
            record.runs += 1;
            record.done += u64::from(run.stop == Stop::Done);
            record.long_way += u64::from(run.long_way);
            record.held += u64::from(run.stop == Stop::Held);
            record.spend += run.spend;
        }
        record
    }

    /// Why the latest run was refused, if it was.
    pub fn refusal(&self) -> Option<String> {
        self.0.last()?.refusal.clone()
    }

    /// `None` if this version has needed no closer look of late.
    pub fn drift(&self, version: Digest) -> Option<Drift> {
        let is_its_own = |run: &&RunLine| run.digest == Some(version) && run.refusal.is_none();
        let mut drift = Drift::default();
        for run in self.0.iter().rev().filter(is_its_own).take(RECENT_RUNS) {
            drift.runs += 1;
            if run.needed_a_closer_look() {
                drift.closer_looks += 1;
                drift.since = run.ended.clone();
                drift.spend += run.spend;
            }
        }
        (drift.closer_looks > 0).then_some(drift)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::programs::Standing;

    fn saved(home: &Home, source: &'static str) -> Program {
        let program = Program::from_bytes("job.py", source.as_bytes()).unwrap();
        Programs::of(home).save(&program, "", Standing::Saved).unwrap();
        program
    }

    fn end(home: &Home, program: &Program, stop: Stop) {
        count_run(&Programs::of(home), program, &Outcome { stop, ..Outcome::default() });
    }

    #[test]
    fn a_refusal_is_counted_apart_from_the_runs() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(&folder);
        let program = saved(&home, "one");
        end(&home, &program, Stop::Done);
        end(&home, &program, Stop::Held);
        count_refusal(&home, &program, &Error::invalid("no"));

        let runs = Runs::read(&Programs::of(&home), "job");

        let TrackRecord { runs: ended, done, held, refused, .. } = runs.track_record();
        assert_eq!([ended, done, held, refused], [2, 1, 1, 1]);
        assert_eq!(runs.refusal().unwrap(), "no");
        assert_eq!(runs.drift(program.digest()).unwrap().closer_looks, 1);
    }

    #[test]
    fn a_drift_is_one_versions_and_passes_after_twenty_good_runs() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(&folder);
        let drift = |of: &Program| Runs::read(&Programs::of(&home), "job").drift(of.digest());
        let first = saved(&home, "one");
        let second = saved(&home, "two");
        end(&home, &first, Stop::Held);
        end(&home, &second, Stop::Done);
        assert!(drift(&second).is_none());

        for _ in 1..RECENT_RUNS {
            end(&home, &first, Stop::Done);
        }
        assert_eq!(drift(&first).unwrap().runs, 20);
        end(&home, &first, Stop::Done);
        assert!(drift(&first).is_none());
    }
}
