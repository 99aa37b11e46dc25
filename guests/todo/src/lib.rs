//! Lists the lines that hold TODO or FIXME, as `grep -rnIE 'TODO|FIXME'` finds them.

use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use subharness::{Result, incomplete};

/// Other people's code, and build output.
const SKIPPED: [&str; 6] =
    [".git", "target", "node_modules", ".venv", "__pycache__", ".subharness"];
/// Notes past this many are counted and not listed.
const MOST_LISTED: usize = 10_000;
const LONGEST_TEXT: usize = 160;
/// Only the start of a longer line is searched, so that no file can exhaust memory.
const LONGEST_LINE: u64 = 16 << 20;

#[derive(Deserialize)]
struct Input {
    path: Option<String>,
}

#[derive(Default, Serialize)]
struct Report {
    /// Each as `file:line: text`.
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unreadable: Vec<String>,
    total: usize,
    todo: usize,
    fixme: usize,
    /// How many files have a note.
    files: usize,
}

subharness::program!(run, without_schemas);

fn run(input: Input) -> Result<Report> {
    let (mut report, path) = (Report::default(), input.path.unwrap_or(".".into()));
    let searched =
        fs::metadata(&path).and_then(|found| report.search(path.as_ref(), found.is_dir()));
    searched.map_or_else(|why| incomplete(format!("{path} cannot be read: {why}")), |()| Ok(report))
}

impl Report {
    fn search(&mut self, path: &Path, is_folder: bool) -> io::Result<()> {
        if !is_folder {
            return self.search_file(path);
        }
        for entry in fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()? {
            let (kind, path) = (entry.file_type()?, entry.path());
            let path = path.strip_prefix(".").unwrap_or(&path);
            let is_wanted = kind.is_dir() && !SKIPPED.iter().any(|name| entry.file_name() == *name);
            if (is_wanted || kind.is_file()) && self.search(path, kind.is_dir()).is_err() {
                self.unreadable.push(path.display().to_string());
            }
        }
        Ok(())
    }

    fn search_file(&mut self, path: &Path) -> io::Result<()> {
        let mut file = BufReader::with_capacity(64 << 10, File::open(path)?);
        if file.fill_buf()?.contains(&0) {
            return Ok(());
        }
        let (before, mut line, mut number) = (self.total, Vec::new(), 0);
        while file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            if !line.ends_with(b"\n") {
                file.skip_until(b'\n')?;
            }
            number += 1;
            // Most lines have neither word's rarest letter.
            if line.iter().any(|byte| matches!(byte, b'D' | b'X')) {
                self.note(path, number, &String::from_utf8_lossy(&line));
            }
            line.clear();
        }
        self.files += usize::from(self.total > before);
        Ok(())
    }

    fn note(&mut self, path: &Path, number: usize, line: &str) {
        let (todo, fixme) = (line.find("TODO"), line.find("FIXME"));
        let Some(start) = todo.into_iter().chain(fixme).min() else { return };
        self.total += 1;
        *(if todo == Some(start) { &mut self.todo } else { &mut self.fixme }) += 1;
        if self.notes.len() < MOST_LISTED {
            let text: String = line[start..].trim_end().chars().take(LONGEST_TEXT).collect();
            self.notes.push(format!("{}:{number}: {text}", path.display()));
        }
    }
}
