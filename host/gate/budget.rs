//! What a run has used, and the one place where it is told to stop.

use crate::rules::limits::{Limit, Limits};
use crate::rules::outcome::{Halt, Spend};
use crate::system::threads::lock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use tokio::sync::Notify;

/// Shared by a program and its long way.
pub struct Budget {
    pub limits: Limits,
    /// The caller's or the flow's, which pays for all that this one does.
    parent: Option<Arc<Budget>>,
    used: [AtomicU64; Limit::ALL.len()],
    watch: Mutex<Stopwatch>,
    halt: OnceLock<Halt>,
    changed: Notify,
}

struct Stopwatch {
    banked: Duration,
    since: Instant,
    pauses: usize,
}

impl Stopwatch {
    fn elapsed(&self) -> Duration {
        self.banked + if self.pauses == 0 { self.since.elapsed() } else { Duration::ZERO }
    }
}

impl Budget {
    pub fn new(limits: Limits) -> Arc<Self> {
        Self::under(None, limits)
    }

    pub fn under(parent: Option<Arc<Self>>, limits: Limits) -> Arc<Self> {
        let watch =
            Mutex::new(Stopwatch { banked: Duration::ZERO, since: Instant::now(), pauses: 0 });
        Arc::new(Self {
            limits,
            parent,
            used: Default::default(),
            watch,
            halt: OnceLock::new(),
            changed: Notify::new(),
        })
    }

    /// Ends the run. The first reason stands, and is returned.
    pub fn halt(&self, halt: Halt) -> Halt {
        let first = self.halt.get_or_init(|| halt).clone();
        self.changed.notify_waiters();
        first
    }

    pub fn spent(&self, limit: Limit) -> Halt {
        self.halt(Halt::Limit(limit, self.limits.get(limit)))
    }

    pub fn halted(&self) -> Option<Halt> {
        self.halt.get().cloned()
    }

    /// Fails once the run has been halted or its time is up.
    pub fn check(&self) -> Result<(), Halt> {
        if let Some(halt) = self.halted() {
            return Err(halt);
        }
        self.upward(Self::check)?;
        if self.own_time_left().is_zero() { Err(self.spent(Limit::Time)) } else { Ok(()) }
    }

    /// Does the same to the parent. What ends the parent ends this run too.
    fn upward(&self, act: impl FnOnce(&Self) -> Result<(), Halt>) -> Result<(), Halt> {
        self.parent.as_deref().map_or(Ok(()), act).map_err(|halt| self.halt(halt))
    }

    /// Charges for work that ended before a crash.
    pub fn absorb(&self, spend: Spend) -> Result<(), Halt> {
        for budget in self.and_above() {
            lock(&budget.watch).banked += Duration::from_millis(spend.time_ms);
        }
        self.charge(Limit::Tokens, spend.tokens)
            .and(self.charge(Limit::Calls, spend.calls))
            .and(self.charge(Limit::Written, spend.written))
            .and(self.charge(Limit::Files, spend.files))
    }

    fn and_above(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |budget| budget.parent.as_deref())
    }

    pub fn charge(&self, limit: Limit, amount: u64) -> Result<(), Halt> {
        let before = self.used[limit as usize].fetch_add(amount.min(1 << 48), Relaxed);
        self.upward(|parent| parent.charge(limit, amount))?;
        if before.saturating_add(amount) > self.limits.get(limit) {
            Err(self.spent(limit))
        } else {
            Ok(())
        }
    }

    /// Refuses one thing of this size, for limits that bound each thing and not their sum.
    pub fn fit(&self, limit: Limit, size: usize) -> Result<(), Halt> {
        if size > self.limits.size(limit) { Err(self.spent(limit)) } else { Ok(()) }
    }

    pub fn left(&self, limit: Limit) -> u64 {
        let own = |budget: &Self| {
            budget.limits.get(limit).saturating_sub(budget.used[limit as usize].load(Relaxed))
        };
        self.and_above().map(own).min().unwrap_or(0)
    }

    pub fn time_left(&self) -> Duration {
        self.and_above().map(Self::own_time_left).min().unwrap_or_default()
    }

    fn own_time_left(&self) -> Duration {
        Duration::from_millis(self.limits.get(Limit::Time))
            .saturating_sub(lock(&self.watch).elapsed())
    }

    /// Stops the clock until the guard is dropped.
    pub fn pause(&self) -> Pause<'_> {
        for budget in self.and_above() {
            let mut watch = lock(&budget.watch);
            watch.banked = watch.elapsed();
            watch.pauses += 1;
        }
        Pause(self)
    }

    /// An empty claim on the memory limit.
    pub fn hold(self: &Arc<Self>) -> Held {
        Held {
            budget: self.clone(),
            bytes: 0,
            above: self.parent.as_ref().map(|parent| Box::new(parent.hold())),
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
            let changed = self.changed.notified();
            if let Err(halt) = self.check() {
                return halt;
            }
            let _ = tokio::time::timeout(self.time_left(), changed).await;
        }
    }

    pub fn spend(&self) -> Spend {
        let used = |limit: Limit| self.used[limit as usize].load(Relaxed);
        let time_ms = u64::try_from(lock(&self.watch).elapsed().as_millis()).unwrap_or(u64::MAX);
        Spend {
            calls: used(Limit::Calls).min(self.limits.get(Limit::Calls)),
            tokens: used(Limit::Tokens),
            written: used(Limit::Written).min(self.limits.get(Limit::Written)),
            files: used(Limit::Files).min(self.limits.get(Limit::Files)),
            time_ms,
        }
    }
}

pub struct Pause<'a>(&'a Budget);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        for budget in self.0.and_above() {
            let mut watch = lock(&budget.watch);
            watch.pauses -= 1;
            watch.since = Instant::now();
        }
    }
}

/// Memory that is in use for a guest, and given back when this is dropped.
pub struct Held {
    budget: Arc<Budget>,
    bytes: u64,
    above: Option<Box<Held>>,
}

impl Held {
    /// Claims more, or says that the limit has no room for it.
    pub fn grow(&mut self, bytes: usize) -> bool {
        let (more, most) = (bytes as u64, self.budget.limits.get(Limit::Memory));
        let (used, room) = (&self.budget.used[Limit::Memory as usize], |used: u64| {
            used.checked_add(more).filter(|total| *total <= most)
        });
        if used.fetch_update(Relaxed, Relaxed, room).is_err() {
            return false;
        }
        if self.above.as_mut().is_some_and(|above| !above.grow(bytes)) {
            used.fetch_sub(more, Relaxed);
            return false;
        }
        self.bytes += more;
        true
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.budget.used[Limit::Memory as usize].fetch_sub(self.bytes, Relaxed);
    }
}
