//! What a run has used, and the one place where it is told to stop.

use crate::rules::limits::{Limit, Limits};
use crate::rules::outcome::{Halt, Spend};
use crate::system::threads::lock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use tokio::sync::Notify;

/// It is above every limit, and keeps a hostile amount from wrapping a counter round.
const LARGEST_CHARGE: u64 = 1 << 48;

/// How long guest code may run before it must come back to [`Budget::check`].
pub fn check_interval() -> Duration {
    Duration::from_millis(5)
}

/// Shared by a program and its long way.
pub struct Budget {
    limits: Limits,
    /// The caller's or the flow's, which pays for all that this one does.
    parent: Option<Arc<Budget>>,
    used: [AtomicU64; Limit::ALL.len()],
    stopwatch: Mutex<Stopwatch>,
    halt: OnceLock<Halt>,
    was_halted: Notify,
}

struct Stopwatch {
    /// The time before the last pause.
    banked: Duration,
    running_since: Instant,
    pauses: usize,
}

impl Stopwatch {
    fn elapsed(&self) -> Duration {
        if self.pauses > 0 {
            return self.banked;
        }
        self.banked + self.running_since.elapsed()
    }
}

impl Budget {
    pub fn new(limits: Limits) -> Arc<Self> {
        Self::under(None, limits)
    }

    pub fn under(parent: Option<Arc<Self>>, limits: Limits) -> Arc<Self> {
        let stopwatch =
            Stopwatch { banked: Duration::ZERO, running_since: Instant::now(), pauses: 0 };
        Arc::new(Self {
            limits,
            parent,
            used: Default::default(),
            stopwatch: Mutex::new(stopwatch),
            halt: OnceLock::new(),
            was_halted: Notify::new(),
        })
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Ends the run. The first reason stands, and is returned.
    pub fn halt(&self, halt: Halt) -> Halt {
        let first = self.halt.get_or_init(|| halt).clone();
        self.was_halted.notify_waiters();
        first
    }

    /// Ends the run for having reached this limit.
    pub fn halt_at(&self, limit: Limit) -> Halt {
        self.halt(Halt::Limit(limit, self.limits.get(limit)))
    }

    pub fn halted(&self) -> Option<Halt> {
        self.halt.get().cloned()
    }

    /// Fails once the run has been halted or its time is up. What ends the parent ends this run
    /// too.
    pub fn check(&self) -> Result<(), Halt> {
        if let Some(halt) = self.halted() {
            return Err(halt);
        }
        if let Some(parent) = &self.parent {
            parent.check().map_err(|halt| self.halt(halt))?;
        }
        if self.own_time_left().is_zero() {
            return Err(self.halt_at(Limit::Time));
        }
        Ok(())
    }

    /// Adds to a limit that bounds a sum.
    pub fn charge(&self, limit: Limit, amount: u64) -> Result<(), Halt> {
        let before = self.counter(limit).fetch_add(amount.min(LARGEST_CHARGE), Relaxed);
        if let Some(parent) = &self.parent {
            parent.charge(limit, amount).map_err(|halt| self.halt(halt))?;
        }
        if before.saturating_add(amount) > self.limits.get(limit) {
            return Err(self.halt_at(limit));
        }
        Ok(())
    }

    /// Refuses one thing of this size, for limits that bound each thing and not their sum.
    pub fn fit(&self, limit: Limit, size: usize) -> Result<(), Halt> {
        if size > self.limits.size(limit) {
            return Err(self.halt_at(limit));
        }
        Ok(())
    }

    /// Charges for bytes that go to a file, which is then `growth` longer than when it was opened.
    /// A hole costs no disk, but may not make the file longer than bytes could.
    pub fn charge_write(&self, bytes: u64, growth: u64) -> Result<(), Halt> {
        self.check()?;
        self.fit(Limit::Written, growth.try_into().unwrap_or(usize::MAX))?;
        self.charge(Limit::Written, bytes)
    }

    /// Charges for a model's reply, also for one that comes from the journal.
    pub fn charge_reply(&self, tokens: u64) -> Result<(), Halt> {
        self.charge(Limit::Tokens, tokens)
    }

    /// Charges for a child that ended before a crash, and so is not run again.
    pub fn charge_earlier(&self, spend: Spend) -> Result<(), Halt> {
        for budget in self.with_ancestors() {
            lock(&budget.stopwatch).banked += Duration::from_millis(spend.time_ms);
        }
        // All of it counts, even where the first charge already ends the run.
        let charges = [
            self.charge(Limit::Tokens, spend.tokens),
            self.charge(Limit::Calls, spend.calls),
            self.charge(Limit::Written, spend.written),
            self.charge(Limit::Files, spend.files),
        ];
        charges.into_iter().collect()
    }

    pub fn left(&self, limit: Limit) -> u64 {
        let own = |budget: &Self| budget.limits.get(limit).saturating_sub(budget.used(limit));
        self.with_ancestors().map(own).min().unwrap_or(0)
    }

    pub fn time_left(&self) -> Duration {
        self.with_ancestors().map(Self::own_time_left).min().unwrap_or_default()
    }

    /// Stops the clock until the guard is dropped.
    pub fn pause(&self) -> Pause<'_> {
        for budget in self.with_ancestors() {
            let mut stopwatch = lock(&budget.stopwatch);
            stopwatch.banked = stopwatch.elapsed();
            stopwatch.pauses += 1;
        }
        Pause(self)
    }

    /// An empty claim on the memory limit.
    pub fn claim_memory(self: &Arc<Self>) -> MemoryClaim {
        MemoryClaim {
            budget: self.clone(),
            bytes: 0,
            parent: self.parent.as_ref().map(|parent| Box::new(parent.claim_memory())),
        }
    }

    /// Drives work until it ends or the run does.
    pub async fn within<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            halt = self.ended() => Err(halt),
        }
    }

    async fn ended(&self) -> Halt {
        loop {
            // Listening starts before the check, so that no halt falls between the two.
            let was_halted = self.was_halted.notified();
            if let Err(halt) = self.check() {
                return halt;
            }
            let _ = tokio::time::timeout(self.time_left(), was_halted).await;
        }
    }

    pub fn spend(&self) -> Spend {
        // What went past one of these limits was refused, and so was not spent.
        let up_to_limit = |limit: Limit| self.used(limit).min(self.limits.get(limit));
        let elapsed = lock(&self.stopwatch).elapsed();
        Spend {
            calls: up_to_limit(Limit::Calls),
            tokens: self.used(Limit::Tokens),
            written: up_to_limit(Limit::Written),
            files: up_to_limit(Limit::Files),
            time_ms: elapsed.as_millis().try_into().unwrap_or(u64::MAX),
        }
    }

    fn counter(&self, limit: Limit) -> &AtomicU64 {
        &self.used[limit as usize]
    }

    fn used(&self, limit: Limit) -> u64 {
        self.counter(limit).load(Relaxed)
    }

    fn with_ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |budget| budget.parent.as_deref())
    }

    fn own_time_left(&self) -> Duration {
        let allowed = Duration::from_millis(self.limits.get(Limit::Time));
        allowed.saturating_sub(lock(&self.stopwatch).elapsed())
    }
}

pub struct Pause<'a>(&'a Budget);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        for budget in self.0.with_ancestors() {
            let mut stopwatch = lock(&budget.stopwatch);
            stopwatch.pauses -= 1;
            stopwatch.running_since = Instant::now();
        }
    }
}

/// Memory that is in use for a guest, and given back when this is dropped.
pub struct MemoryClaim {
    budget: Arc<Budget>,
    bytes: u64,
    parent: Option<Box<MemoryClaim>>,
}

impl MemoryClaim {
    pub fn has_room(&self, bytes: usize) -> bool {
        bytes as u64 <= self.budget.left(Limit::Memory)
    }

    /// Claims more, or says that the limit has no room for it.
    pub fn grow(&mut self, bytes: usize) -> bool {
        let more = bytes as u64;
        let most = self.budget.limits.get(Limit::Memory);
        let counter = self.budget.counter(Limit::Memory);
        let total_if_it_fits = |used: u64| used.checked_add(more).filter(|total| *total <= most);
        if counter.fetch_update(Relaxed, Relaxed, total_if_it_fits).is_err() {
            return false;
        }
        if let Some(parent) = &mut self.parent
            && !parent.grow(bytes)
        {
            counter.fetch_sub(more, Relaxed);
            return false;
        }
        self.bytes += more;
        true
    }
}

impl Drop for MemoryClaim {
    fn drop(&mut self) {
        self.budget.counter(Limit::Memory).fetch_sub(self.bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(limit: Limit, amount: u64) -> Limits {
        Limits::default().with(limit, amount)
    }

    #[test]
    fn the_whole_of_a_limit_can_be_used_and_no_more() {
        let budget = Budget::new(limit(Limit::Calls, 2));

        assert!(budget.charge(Limit::Calls, 2).is_ok());
        assert!(matches!(budget.charge(Limit::Calls, 1), Err(Halt::Limit(Limit::Calls, 2))));
        assert!(budget.check().is_err());
        assert_eq!(budget.spend().calls, 2);
    }

    #[test]
    fn a_huge_charge_does_not_wrap_the_counter_round() {
        let budget = Budget::new(limit(Limit::Tokens, 10));
        budget.charge_reply(5).unwrap();

        assert!(budget.charge_reply(u64::MAX).is_err());
        assert_eq!(budget.left(Limit::Tokens), 0);
    }

    #[test]
    fn a_child_spends_from_its_parent_and_ends_with_it() {
        let parent = Budget::new(limit(Limit::Calls, 3));
        let child = Budget::under(Some(parent.clone()), Limits::default());

        child.charge(Limit::Calls, 2).unwrap();
        assert_eq!(child.left(Limit::Calls), 1);
        parent.halt(Halt::Cancelled);

        assert!(matches!(child.check(), Err(Halt::Cancelled)));
    }

    #[test]
    fn the_first_reason_to_stop_stands() {
        let budget = Budget::new(Limits::default());
        budget.halt(Halt::Cancelled);

        assert!(matches!(budget.halt_at(Limit::Time), Halt::Cancelled));
    }

    #[test]
    fn a_hole_costs_nothing_but_must_fit_the_limit() {
        let budget = Budget::new(limit(Limit::Written, 100));

        budget.charge_write(1, 100).unwrap();
        assert_eq!(budget.spend().written, 1);
        assert!(budget.charge_write(1, 101).is_err());
    }

    #[test]
    fn memory_that_the_parent_refuses_or_that_is_dropped_is_given_back() {
        let parent = Budget::new(limit(Limit::Memory, 10));
        let child = Budget::under(Some(parent.clone()), limit(Limit::Memory, 10));
        let mut parents = parent.claim_memory();
        let mut childs = child.claim_memory();

        assert!(parents.grow(6));
        assert!(!childs.grow(6));
        drop(parents);
        assert!(childs.grow(10));
    }

    #[test]
    fn a_pause_stops_the_clock_of_the_parent_too() {
        let parent = Budget::new(Limits::default());
        let child = Budget::under(Some(parent.clone()), Limits::default());

        let pause = child.pause();
        let left = parent.time_left();
        std::thread::sleep(Duration::from_millis(1));
        assert_eq!(parent.time_left(), left);

        drop(pause);
        std::thread::sleep(Duration::from_millis(1));
        assert!(parent.time_left() < left);
    }
}
