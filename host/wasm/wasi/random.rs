//! `wasi:random`: a stream that follows from the task's own seed, so that it can be drawn again.

use crate::wasm::guest::Guest;
use wasmtime::Result;
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};

const MOST_AT_ONCE: u64 = 16 << 20;

impl random::Host for Guest {
    fn get_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        wasmtime::ensure!(
            length <= MOST_AT_ONCE,
            "more than the limit of 16MiB of random bytes were asked for at once"
        );
        let mut bytes = vec![0; length as usize];
        self.random.fill(&mut bytes);
        Ok(bytes)
    }

    fn get_random_u64(&mut self) -> Result<u64> {
        let mut bytes = [0; 8];
        self.random.fill(&mut bytes);
        Ok(u64::from_le_bytes(bytes))
    }
}

impl insecure::Host for Guest {
    fn get_insecure_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        random::Host::get_random_bytes(self, length)
    }

    fn get_insecure_random_u64(&mut self) -> Result<u64> {
        random::Host::get_random_u64(self)
    }
}

impl insecure_seed::Host for Guest {
    fn insecure_seed(&mut self) -> Result<(u64, u64)> {
        let first = random::Host::get_random_u64(self)?;
        let second = random::Host::get_random_u64(self)?;
        Ok((first, second))
    }
}
