//! What a guest prints: a command's output, and its log.

use crate::gate::Gate;
use crate::rules::event::Event;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::text::keep_end;
use crate::system::threads::lock;
use std::sync::Mutex;

/// How much of the log's end goes in the journal beside a trap.
const KEPT_OF_LOG: usize = 2000;

pub struct Printed {
    gate: Gate,
    /// Whether the observer is told of the output as it comes.
    is_streamed: bool,
    output: Mutex<Vec<u8>>,
    log: Mutex<Log>,
}

struct Log {
    /// A write may end in the middle of a character.
    decoder: encoding_rs::Decoder,
    end: String,
}

impl Printed {
    pub fn new(gate: Gate, is_streamed: bool) -> Self {
        let decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        Self {
            gate,
            is_streamed,
            output: Mutex::default(),
            log: Mutex::new(Log { decoder, end: String::new() }),
        }
    }

    pub fn add_output(&self, bytes: &[u8]) -> Result<(), Halt> {
        let mut output = lock(&self.output);
        self.gate.budget().fit(Limit::Output, output.len() + bytes.len())?;
        output.extend_from_slice(bytes);
        if self.is_streamed {
            self.gate.tell(Event::Output(bytes));
        }
        Ok(())
    }

    pub fn add_log(&self, bytes: &[u8]) {
        // A request can end the run while the guest goes on to its next check.
        if self.gate.budget().halted().is_some() {
            return;
        }
        let bytes = self.gate.fit_in_log(bytes);
        if bytes.is_empty() {
            return;
        }
        let mut log = lock(&self.log);
        // The decoder fills only the room that it is given, and a bad byte becomes three.
        let mut text = String::with_capacity(bytes.len() * 3 + 16);
        let _ = log.decoder.decode_to_string(bytes, &mut text, false);
        self.gate.tell(Event::Log(&text));
        keep_end(&mut log.end, &text, KEPT_OF_LOG);
    }

    pub fn take_output(&self) -> Vec<u8> {
        std::mem::take(&mut lock(&self.output))
    }

    pub fn take_end_of_log(&self) -> String {
        std::mem::take(&mut lock(&self.log).end)
    }
}
