//! Streams over a file that the gate has opened. Only regular files get here, so none waits.

use crate::gate::fault::Fault;
use crate::gate::files::OpenFile;
use bytes::Bytes;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

const PIECE: usize = 1 << 20;

pub fn read_at(file: &OpenFile, most: usize, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; most.min(PIECE)];
    let length = file.file().read_at(&mut bytes, offset)?;
    bytes.truncate(length);
    Ok(bytes)
}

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

impl InputStream for Reader {
    fn read(&mut self, most: usize) -> StreamResult<Bytes> {
        let bytes = read_at(&self.file, most, self.offset)
            .map_err(|why| StreamError::LastOperationFailed(why.into()))?;
        self.offset += bytes.len() as u64;
        if bytes.is_empty() && most > 0 { Err(StreamError::Closed) } else { Ok(bytes.into()) }
    }
}

impl OutputStream for Writer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.file.write(&bytes, self.offset).map_err(|fault| match fault {
            Fault::Halt(_) => StreamError::trap("the run has ended"),
            Fault::Os(errno) => StreamError::LastOperationFailed(io::Error::from(errno).into()),
            other => StreamError::LastOperationFailed(io::Error::other(other.to_string()).into()),
        })?;
        self.offset = self.offset.map(|offset| offset + bytes.len() as u64);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(PIECE)
    }
}
