//! A limit on this process's memory, for a system whose kernel holds it to none.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(5);

/// The watch ends when this is dropped.
pub struct MemoryWatch {
    _alive: Sender<()>,
}

impl MemoryWatch {
    pub fn start(most: u64, when_past: impl FnOnce() + Send + 'static) -> Self {
        let (alive, ended) = channel();
        std::thread::spawn(move || {
            while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let used = memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem);
                if used as u64 > most {
                    return when_past();
                }
            }
        });
        Self { _alive: alive }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_watch_whose_limit_is_passed_says_so() {
        let (tell, told) = channel();
        let watch = |most| {
            let tell = tell.clone();
            MemoryWatch::start(most, move || tell.send(most).unwrap())
        };
        let watches = [watch(u64::MAX), watch(1 << 20)];

        assert_eq!(told.recv(), Ok(1 << 20));
        drop((watches, tell));
        assert!(told.recv().is_err());
    }
}
