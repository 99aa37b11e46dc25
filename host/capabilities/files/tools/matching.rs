//! The lines of one file that match a search's pattern.

use super::text;
use crate::rules::pattern_size::{self, Dialect};
use crate::rules::text::shorten;
use crate::system::subprocess::{Subprocess, Work};
use crate::system::threads::off_thread;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub const MOST_LINES_SHOWN: usize = 60;
pub const LONGEST_LINE: usize = 240;
const LARGEST_AUTOMATON: usize = 1 << 20;
/// The worst pattern takes under a second for this many steps, and most take a millisecond.
const MOST_STEPS_ON_A_THREAD: usize = 1 << 26;
const MEMORY: u64 = 1 << 30;

pub struct Pattern {
    regex: Regex,
    size: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Matches {
    pub count: usize,
    /// Each after its number.
    pub first: Vec<String>,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let built = RegexBuilder::new(pattern).size_limit(LARGEST_AUTOMATON).build();
        let regex = built.map_err(|why| why.to_string())?;
        Ok(Self { regex, size: pattern_size::size_of(pattern, Dialect::Rust) })
    }

    pub async fn find_in(
        &self,
        bytes: Vec<u8>,
        subprocess: &Subprocess,
    ) -> Result<Matches, String> {
        if self.size.saturating_mul(bytes.len()) <= MOST_STEPS_ON_A_THREAD {
            let regex = self.regex.clone();
            return off_thread(move || find(&regex, &bytes, &CancellationToken::new())).await;
        }
        let answer = subprocess.run(FindLines(self.regex.as_str().to_owned()), bytes, MEMORY).await;
        let answer = answer.map_err(|failure| failure.to_string())?;
        serde_json::from_slice(&answer).map_err(|why| why.to_string())
    }
}

#[derive(Serialize, Deserialize)]
pub struct FindLines(String);

impl Work for FindLines {
    const NAME: &str = "search";

    fn perform(self, bytes: &[u8], stop: &CancellationToken) -> Result<Vec<u8>, String> {
        let matches = find(&Pattern::new(&self.0)?.regex, bytes, stop)?;
        serde_json::to_vec(&matches).map_err(|why| why.to_string())
    }
}

fn find(regex: &Regex, bytes: &[u8], stop: &CancellationToken) -> Result<Matches, String> {
    let text = text::decode(text::encoding_of(bytes), bytes).ok_or("binary")?;
    let mut matches = Matches { count: 0, first: Vec::new() };
    for (index, line) in text.lines().enumerate() {
        if stop.is_cancelled() {
            return Err("the search was stopped".into());
        }
        let Some(found) = regex.find(line) else { continue };
        matches.count += 1;
        if matches.first.len() < MOST_LINES_SHOWN {
            matches.first.push(format!("{}: {}", index + 1, around(line, found.start())));
        }
    }
    Ok(matches)
}

/// A long line is shown from a little before its match.
fn around(line: &str, match_start: usize) -> String {
    let start = line.floor_char_boundary(match_start.saturating_sub(LONGEST_LINE / 4));
    if line.len() <= LONGEST_LINE || start == 0 {
        return shorten(line, LONGEST_LINE).into();
    }
    format!("…{}", shorten(&line[start..], LONGEST_LINE))
}
