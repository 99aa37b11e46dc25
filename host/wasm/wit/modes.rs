//! `subharness:host/modes`.

use super::files::{Answer, resolve, to_guest};
use crate::capabilities::files::workspace::umask;
use crate::gate::paths::LastLink;
use crate::wasm::bindings::modes;
use crate::wasm::guest::Guest;
use rustix::io::Errno;
use std::sync::Weak;
use wasmtime::Result;

impl modes::Host for Guest {
    async fn last_seen(&mut self) -> Result<u32> {
        Ok(self.last_seen.as_ref().map_or(0, |seen| seen.mode))
    }

    async fn set_last_seen(&mut self, mode: u32) -> Answer<()> {
        let Some(seen) = &self.last_seen else { return to_guest(self, Err(Errno::NOENT.into())) };
        let (files, gate) = self.files();
        let answer = match seen.file.as_ref().and_then(Weak::upgrade) {
            Some(file) => files.set_mode_of(gate, &file, mode).await,
            None => files.set_mode(gate, &seen.path, mode).await,
        };
        to_guest(self, answer)
    }

    async fn set(&mut self, path: String, mode: u32) -> Answer<()> {
        let (files, gate) = self.files();
        let set = async {
            let path = resolve(files, gate, &path, LastLink::Follow)?;
            files.set_mode(gate, &path, mode).await
        };
        let answer = set.await;
        to_guest(self, answer)
    }

    async fn umask(&mut self) -> Result<u32> {
        Ok(umask())
    }

    async fn give_new(&mut self, file: u32, folder: u32) -> Result<()> {
        self.own_files_mut().give_new(file, folder);
        Ok(())
    }
}
