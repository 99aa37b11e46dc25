//! The limits of what comes before a run's own begin: checking its input, and compiling it.
//!
//! Each is a base, which the operator's flags lower, and a share for each MiB of the input or the
//! program. Ordinary ones need a small part of their share. So a short `--timeout` stops a small
//! program that is costly, and not a large one that only has yet to be cached.

use super::limits::{Limit, Limits};
use std::time::Duration;

const MIB: u64 = 1 << 20;

struct Rule {
    limit: Limit,
    lowest_base: u64,
    base: u64,
    for_each_mib: u64,
    most: u64,
}

/// In milliseconds.
const TIME: Rule = Rule {
    limit: Limit::Time,
    lowest_base: 2_000,
    base: 30_000,
    for_each_mib: 10_000,
    most: 900_000,
};

const MEMORY: Rule = Rule {
    limit: Limit::Memory,
    lowest_base: 128 * MIB,
    base: 512 * MIB,
    for_each_mib: 128 * MIB,
    most: 8192 * MIB,
};

const INPUT_TIME: Rule = Rule {
    limit: Limit::Time,
    lowest_base: 1_000,
    base: 10_000,
    for_each_mib: 1_000,
    most: 60_000,
};

/// In milliseconds.
pub fn input_check_time(size: usize, caps: &Limits) -> u64 {
    INPUT_TIME.allow(size, caps, 1000)
}

impl Rule {
    /// The share is rounded down to a whole `step`, so that a message can state it.
    fn allow(&self, size: usize, caps: &Limits, step: u64) -> u64 {
        let cap = caps.stated(self.limit).unwrap_or(self.base);
        let share = self.for_each_mib * size as u64 / MIB / step * step;
        (cap.clamp(self.lowest_base, self.base) + share).min(self.most)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CompileLimits {
    pub time: Duration,
    pub memory: u64,
}

impl CompileLimits {
    /// For a runtime or a generalist, which the operator chose.
    pub const HIGHEST: Self = Self { time: Duration::from_millis(TIME.most), memory: MEMORY.most };

    /// `caps` are the operator's, and never a manifest's.
    pub fn for_size(size: usize, caps: &Limits) -> Self {
        let time = Duration::from_millis(TIME.allow(size, caps, 1000));
        Self { time, memory: MEMORY.allow(size, caps, MIB) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(size: u64, time: u64, memory: u64) -> (u64, u64) {
        let caps = Limits::default().with(Limit::Time, time).with(Limit::Memory, memory * MIB);
        let limits = CompileLimits::for_size(size as usize, &caps);
        (limits.time.as_secs(), limits.memory / MIB)
    }

    #[test]
    fn flags_lower_the_base_to_a_floor_and_never_raise_it() {
        assert_eq!(allowed(1000, 5_000, 200), (5, 200));
        assert_eq!(allowed(1000, 1, 1), (2, 128));
        assert_eq!(allowed(1000, 86_400_000, 16_000), (30, 512));
    }

    #[test]
    fn a_larger_program_gets_more_up_to_the_highest_limits() {
        assert_eq!(allowed(3 * MIB, 1, 1), (32, 512));
        assert_eq!(CompileLimits::for_size(128 << 20, &Limits::default()), CompileLimits::HIGHEST);
    }
}
