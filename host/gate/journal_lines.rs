//! Reading a journal's lines, with or without the answers in them. One can hold a whole download.

use super::record::{Actor, Record};
use crate::rules::call::Call;
use std::collections::HashSet;
use std::io::{self, BufRead, Read};

const PIECE: u64 = 64 << 10;
/// An answer's line is these two with its call's number between them, and then the answer.
const BEFORE_NUMBER: &[u8] = br#"{"result":{"n":"#;
const AFTER_NUMBER: &[u8] = br#","result":{"ok":"#;

/// Which answers are read. Null stands for any other.
pub(super) enum Answers {
    All,
    OfTheseCalls(HashSet<u64>),
}

impl Answers {
    pub fn note(&mut self, record: &Record) {
        if let Self::OfTheseCalls(wanted) = self
            && let Record::Call { n, by: Actor::Generalist, call: Call::Model { .. }, .. } = record
        {
            wanted.insert(*n);
        }
    }

    /// Gives the line's length in the file. One that was cut short has no line break.
    pub fn read_line(&self, file: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<u64> {
        line.clear();
        let mut length = file.take(PIECE).read_until(b'\n', line)?;
        let Some(start_of_answer) = self.unwanted_answer_in(line) else {
            if !line.ends_with(b"\n") {
                length += file.read_until(b'\n', line)?;
            }
            return Ok(length as u64);
        };

        let mut piece = line.split_off(start_of_answer);
        while !piece.ends_with(b"\n") {
            piece.clear();
            match file.take(PIECE).read_until(b'\n', &mut piece)? {
                0 => return Ok(length as u64),
                read => length += read,
            }
        }
        line.extend_from_slice(b"null}}}\n");
        Ok(length as u64)
    }

    fn unwanted_answer_in(&self, line: &[u8]) -> Option<usize> {
        let Self::OfTheseCalls(wanted) = self else { return None };
        let rest = line.strip_prefix(BEFORE_NUMBER)?;
        let (number, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
        let answer = rest.strip_prefix(AFTER_NUMBER)?;
        let number = str::from_utf8(number).ok()?.parse().ok()?;
        (!wanted.contains(&number)).then_some(line.len() - answer.len())
    }
}
