//! What a guest prints: a command's output, and its log.

use crate::gate::Gate;
use crate::rules::event::Event;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::system::threads::lock;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How much of the log's end a task keeps.
const KEPT_OF_LOG: usize = 64 << 10;
/// How much of that goes to the generalist, and in the journal beside a trap.
const TOLD_OF_LOG: usize = 4000;

pub fn end_of_log(log: &str) -> &str {
    &log[log.ceil_char_boundary(log.len().saturating_sub(TOLD_OF_LOG))..]
}

/// What the observer is told as it comes.
#[derive(Clone, Copy, PartialEq)]
pub enum Told {
    /// For a script of the generalist's, which prints for the model.
    Nothing,
    Log,
    LogAndOutput,
}

pub struct Printed {
    gate: Gate,
    told: Told,
    output: Mutex<Vec<u8>>,
    log: Mutex<Log>,
    size: AtomicUsize,
}

struct Log {
    /// A write may end in the middle of a character.
    decoder: encoding_rs::Decoder,
    /// It goes on past the log's limit, since a traceback comes last.
    end: VecDeque<u8>,
}

impl Printed {
    pub fn new(gate: Gate, told: Told) -> Self {
        let decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        Self {
            gate,
            told,
            output: Mutex::default(),
            log: Mutex::new(Log { decoder, end: VecDeque::new() }),
            size: AtomicUsize::new(0),
        }
    }

    pub fn add_output(&self, bytes: &[u8]) -> Result<(), Halt> {
        let mut output = lock(&self.output);
        // What a script prints for the model is a tool's response, and not the run's output.
        let limit = if self.told == Told::Nothing { Limit::Response } else { Limit::Output };
        self.gate.budget().fit(limit, output.len() + bytes.len())?;
        output.extend_from_slice(bytes);
        self.size.fetch_add(bytes.len(), Relaxed);
        if self.told == Told::LogAndOutput {
            self.gate.tell(Event::Output(bytes));
        }
        Ok(())
    }

    pub fn add_log(&self, bytes: &[u8]) {
        // A request can end the run while the guest goes on to its next check.
        if self.gate.budget().halted().is_some() {
            return;
        }
        self.size.fetch_add(bytes.len(), Relaxed);
        let mut log = lock(&self.log);
        log.end.extend(&bytes[bytes.len().saturating_sub(KEPT_OF_LOG)..]);
        let excess = log.end.len().saturating_sub(KEPT_OF_LOG);
        log.end.drain(..excess);
        if self.told == Told::Nothing {
            return;
        }
        let bytes = self.gate.fit_in_log(bytes);
        if bytes.is_empty() {
            return;
        }
        // The decoder fills only the room that it is given, and a bad byte becomes three.
        let mut text = String::with_capacity(bytes.len() * 3 + 16);
        let _ = log.decoder.decode_to_string(bytes, &mut text, false);
        self.gate.tell(Event::Log(&text));
    }

    /// All the bytes so far, of both kinds.
    pub fn size(&self) -> usize {
        self.size.load(Relaxed)
    }

    pub fn take_output(&self) -> Vec<u8> {
        std::mem::take(&mut lock(&self.output))
    }

    pub fn take_log(&self) -> String {
        let end = Vec::from(std::mem::take(&mut lock(&self.log).end));
        String::from_utf8_lossy(&end).into_owned()
    }
}
