//! The clock readings of a task, kept so that a recovered or replayed guest sees the same times.
//! The order in which its requests came back is a matter of time too.

use super::record::Record;
use std::collections::VecDeque;

/// Readings past this many are not recorded, so a guest that polls a clock cannot fill the journal.
const MOST_READINGS: usize = 10_000;
const MOST_ARRIVALS: usize = 1_000_000;

#[derive(Clone, Copy)]
pub enum Clock {
    Wall,
    Steady,
}

#[derive(Default)]
struct Readings {
    /// Those from the journal that the guest has yet to take.
    recorded: VecDeque<u64>,
    /// Those that it has taken, and that are not in the journal yet.
    unrecorded: Vec<u64>,
}

#[derive(Default)]
pub(super) struct ClockLog {
    wall: Readings,
    steady: Readings,
    taken: usize,
    arrivals: Readings,
    arrivals_kept: usize,
    /// Added to the steady clock, so that it goes on from its last recorded reading.
    steady_offset: u64,
    /// For a rehearsal: what the wall clock is to say next, and then how far behind that leaves it.
    wall_resumes_at: Option<u64>,
    wall_lag: u64,
}

impl ClockLog {
    pub fn new(records: &[Record]) -> Self {
        let mut log = Self::default();
        for record in records {
            if let Record::Clock { wall, steady, arrivals } = record {
                log.arrivals.recorded.extend(arrivals);
                log.wall.recorded.extend(wall);
                log.steady.recorded.extend(steady);
            }
        }
        log
    }

    /// Has the wall clock go on from this time, once the recorded readings are used up.
    pub fn set_back_to(&mut self, time: u64) {
        self.wall_resumes_at = Some(time);
    }

    /// What the guest reads, when the machine's clock says `live`.
    pub fn read(&mut self, clock: Clock, live: u64) -> u64 {
        self.taken += 1;
        if matches!(clock, Clock::Wall)
            && let Some(time) = self.wall_resumes_at.take()
        {
            self.wall_lag = live.saturating_sub(time);
        }
        let (readings, now) = match clock {
            Clock::Wall => (&mut self.wall, live.saturating_sub(self.wall_lag)),
            Clock::Steady => (&mut self.steady, live + self.steady_offset),
        };
        if let Some(recorded) = readings.recorded.pop_front() {
            if matches!(clock, Clock::Steady) {
                self.steady_offset = self.steady_offset.max(recorded.saturating_sub(live));
            }
            return recorded;
        }
        if self.taken <= MOST_READINGS {
            readings.unrecorded.push(now);
        }
        now
    }

    pub fn take_earlier_arrival(&mut self) -> Option<u32> {
        self.arrivals.recorded.pop_front()?.try_into().ok()
    }

    pub fn keep_arrival(&mut self, number: u32) {
        if self.arrivals_kept < MOST_ARRIVALS {
            self.arrivals_kept += 1;
            self.arrivals.unrecorded.push(number.into());
        }
    }

    pub fn take_unrecorded(&mut self) -> Option<Record> {
        let all = [&self.wall, &self.steady, &self.arrivals];
        if all.iter().all(|readings| readings.unrecorded.is_empty()) {
            return None;
        }
        Some(Record::Clock {
            wall: std::mem::take(&mut self.wall.unrecorded),
            steady: std::mem::take(&mut self.steady.unrecorded),
            arrivals: std::mem::take(&mut self.arrivals.unrecorded),
        })
    }

    /// From now on the guest reads the machine's clocks.
    pub fn forget_recorded(&mut self) {
        self.wall.recorded.clear();
        self.steady.recorded.clear();
        self.arrivals.recorded.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn recorded_readings_come_first_and_the_steady_clock_never_goes_back() {
        let mut log = ClockLog::new(&[Record::Clock {
            wall: vec![100],
            steady: vec![900],
            arrivals: Vec::new(),
        }]);

        assert_eq!(log.read(Clock::Wall, 5000), 100);
        assert_eq!(log.read(Clock::Steady, 10), 900);
        assert!(log.take_unrecorded().is_none());

        assert_eq!(log.read(Clock::Wall, 5001), 5001);
        assert_eq!(log.read(Clock::Steady, 15), 905);
        let expected = json!({ "clock": { "wall": [5001], "steady": [905] } });
        assert_eq!(json!(log.take_unrecorded()), expected);
    }

    #[test]
    fn a_guest_that_polls_a_clock_adds_a_bounded_number_of_readings() {
        let mut log = ClockLog::default();

        for now in 0..2 * MOST_READINGS as u64 {
            assert_eq!(log.read(Clock::Wall, now), now);
        }

        assert_eq!(log.wall.unrecorded.len(), MOST_READINGS);
    }
}
