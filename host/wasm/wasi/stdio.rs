//! A guest's standard streams.

use crate::capabilities::printed::Printed;
use crate::wasm::guest::{Guest, run_has_ended};
use bytes::Bytes;
use std::sync::Arc;
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::cli::{stderr, stdin, stdout};
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, OutputStream, Pollable, StreamError, StreamResult,
};

const LARGEST_WRITE: usize = 1 << 20;

enum Stream {
    Output(Arc<Printed>),
    Log(Arc<Printed>),
}

#[async_trait::async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {}
}

impl OutputStream for Stream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        match self {
            Self::Output(printed) => {
                printed.add_output(&bytes).map_err(|_| StreamError::Trap(run_has_ended()))?;
            }
            Self::Log(printed) => printed.add_log(&bytes),
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(LARGEST_WRITE)
    }
}

impl stdin::Host for Guest {
    fn get_stdin(&mut self) -> Result<Resource<DynInputStream>> {
        Ok(self.table.push::<DynInputStream>(Box::new(self.stdin.clone()))?)
    }
}

impl stdout::Host for Guest {
    fn get_stdout(&mut self) -> Result<Resource<DynOutputStream>> {
        let printed = self.printed.clone();
        let stream = if self.is_command { Stream::Output(printed) } else { Stream::Log(printed) };
        Ok(self.table.push::<DynOutputStream>(Box::new(stream))?)
    }
}

impl stderr::Host for Guest {
    fn get_stderr(&mut self) -> Result<Resource<DynOutputStream>> {
        let stream = Stream::Log(self.printed.clone());
        Ok(self.table.push::<DynOutputStream>(Box::new(stream))?)
    }
}
