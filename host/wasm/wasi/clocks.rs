//! `wasi:clocks`: real time, recorded so that a recovered or replayed guest reads it again.

use crate::gate::{Clock, Gate};
use std::sync::LazyLock;
use std::time::{Duration, Instant, UNIX_EPOCH};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock};

pub struct WallClock(pub Gate);

pub struct SteadyClock(pub Gate);

impl HostWallClock for WallClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        let live = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        Duration::from_nanos(self.0.read_clock(Clock::Wall, live))
    }
}

impl HostMonotonicClock for SteadyClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        // Some language runtimes take a reading of zero for a broken clock.
        let live = ORIGIN.elapsed().as_nanos() as u64 + 1;
        self.0.read_clock(Clock::Steady, live)
    }
}
