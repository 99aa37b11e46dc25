//! `wasi:clocks`: real time, recorded so that a recovered or replayed guest reads it again.

use crate::gate::Run;
use crate::system::threads::lock;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, UNIX_EPOCH};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock};

pub struct Wall(pub Arc<Run>);

pub struct Steady(pub Arc<Run>);

impl HostWallClock for Wall {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(
            lock(&self.0.tape)
                .read(false, UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64),
        )
    }
}

impl HostMonotonicClock for Steady {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        // Some language runtimes take a reading of zero for a broken clock.
        lock(&self.0.tape).read(true, ORIGIN.elapsed().as_nanos() as u64 + 1)
    }
}
