//! A guest's standard streams. A command's input and output are here; everything else is its log.

use crate::gate::{Event, Gate};
use crate::rules::json::Input;
use crate::rules::limits::Limit;
use crate::system::threads::lock;
use crate::wasm::guest::Guest;
use bytes::Bytes;
use std::sync::{Arc, Mutex};
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::cli::{stderr, stdin, stdout};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, OutputStream, Pollable, StreamError, StreamResult,
};

/// How much of the log's end goes in the journal beside a trap.
const LAST_WORDS: usize = 2000;

pub struct Stdio {
    input: MemoryInputPipe,
    is_command: bool,
    printed: Arc<Printed>,
}

struct Printed {
    gate: Gate,
    output: Mutex<Vec<u8>>,
    /// A write may end in the middle of a character.
    log: Mutex<(encoding_rs::Decoder, String)>,
}

impl Stdio {
    /// Only a command has an input here.
    pub fn new(gate: &Gate, input: Option<Input>) -> Self {
        let log =
            Mutex::new((encoding_rs::UTF_8.new_decoder_without_bom_handling(), String::new()));
        let printed = Arc::new(Printed { gate: gate.clone(), output: Mutex::default(), log });
        Self {
            is_command: input.is_some(),
            input: MemoryInputPipe::new(
                input.map_or(String::new(), |input| input.text().to_owned()),
            ),
            printed,
        }
    }

    /// A command's output, and the end of the log.
    pub fn finish(&self) -> (Vec<u8>, String) {
        (
            std::mem::take(&mut lock(&self.printed.output)),
            std::mem::take(&mut lock(&self.printed.log).1),
        )
    }
}

impl Printed {
    fn log(&self, bytes: &[u8]) {
        let run = &self.gate.run;
        // A request can end the run while the guest goes on to its next check.
        if run.budget.halted().is_some() {
            return;
        }
        let mut tally = lock(&run.tally);
        let kept = &bytes[..bytes.len().min(run.budget.limits.size(Limit::Log) - tally.logged)];
        tally.logged += kept.len();
        tally.log_cut |= kept.len() < bytes.len();
        drop(tally);
        if !kept.is_empty() {
            let ((decoder, end), mut text) =
                (&mut *lock(&self.log), String::with_capacity(kept.len() * 3 + 16));
            let _ = decoder.decode_to_string(kept, &mut text, false);
            run.tell(Event::Log(&text));
            end.push_str(&text);
            end.drain(..end.ceil_char_boundary(end.len().saturating_sub(LAST_WORDS)));
        }
    }
}

struct Stream {
    printed: Arc<Printed>,
    is_output: bool,
}

#[async_trait::async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {}
}

impl OutputStream for Stream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let Printed { gate, output, .. } = &*self.printed;
        if self.is_output {
            let mut output = lock(output);
            gate.run
                .budget
                .fit(Limit::Output, output.len() + bytes.len())
                .map_err(|halt| StreamError::Trap(gate.trap(halt)))?;
            output.extend_from_slice(&bytes);
        } else {
            self.printed.log(&bytes);
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(1 << 20)
    }
}

impl stdin::Host for Guest {
    fn get_stdin(&mut self) -> Result<Resource<DynInputStream>> {
        Ok(self.table.push::<DynInputStream>(Box::new(self.stdio.input.clone()))?)
    }
}

impl stdout::Host for Guest {
    fn get_stdout(&mut self) -> Result<Resource<DynOutputStream>> {
        Ok(self.table.push::<DynOutputStream>(Box::new(Stream {
            printed: self.stdio.printed.clone(),
            is_output: self.stdio.is_command,
        }))?)
    }
}

impl stderr::Host for Guest {
    fn get_stderr(&mut self) -> Result<Resource<DynOutputStream>> {
        Ok(self.table.push::<DynOutputStream>(Box::new(Stream {
            printed: self.stdio.printed.clone(),
            is_output: false,
        }))?)
    }
}
