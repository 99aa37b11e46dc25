//! Streams over a file that the gate has opened. Only regular files get here, so none waits.

use crate::capabilities::files::OpenFile;
use crate::gate::fault::Fault;
use crate::wasm::guest::run_has_ended;
use bytes::Bytes;
use std::io;
use std::sync::Arc;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

/// The most that one read or write moves, whatever a guest asks for.
pub const PIECE: usize = 1 << 20;

pub struct Reader {
    pub file: Arc<OpenFile>,
    pub offset: u64,
}

pub struct Writer {
    pub file: Arc<OpenFile>,
    /// `None` appends.
    pub offset: Option<u64>,
}

#[async_trait::async_trait]
impl Pollable for Reader {
    async fn ready(&mut self) {}
}

#[async_trait::async_trait]
impl Pollable for Writer {
    async fn ready(&mut self) {}
}

fn failed(fault: Fault) -> StreamError {
    let error = match fault {
        Fault::Halt(_) => return StreamError::Trap(run_has_ended()),
        Fault::Os(errno) => errno.into(),
        other => io::Error::other(other.to_string()),
    };
    StreamError::LastOperationFailed(error.into())
}

impl InputStream for Reader {
    fn read(&mut self, most: usize) -> StreamResult<Bytes> {
        let bytes = self.file.read_piece(self.offset, most.min(PIECE)).map_err(failed)?;
        if bytes.is_empty() && most > 0 {
            return Err(StreamError::Closed);
        }
        self.offset += bytes.len() as u64;
        Ok(bytes.into())
    }
}

impl OutputStream for Writer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.file.write(&bytes, self.offset).map_err(failed)?;
        if let Some(offset) = &mut self.offset {
            *offset += bytes.len() as u64;
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(PIECE)
    }
}
