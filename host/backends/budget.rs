//! What a run has used, and the one place where it is told to stop.

use super::lock;
use crate::rules::limits::{Limit, Limits};
use crate::rules::outcome::{Halt, Spend};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use tokio::sync::Notify;

/// Shared by a program and its long way.
pub struct Budget {
    pub limits: Limits,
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
        let watch =
            Mutex::new(Stopwatch { banked: Duration::ZERO, since: Instant::now(), pauses: 0 });
        Arc::new(Self {
            limits,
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
        match self.halted() {
            Some(halt) => Err(halt),
            None if self.time_left().is_zero() => Err(self.spent(Limit::Time)),
            None => Ok(()),
        }
    }

    pub fn charge(&self, limit: Limit, amount: u64) -> Result<(), Halt> {
        let before = self.used[limit as usize].fetch_add(amount.min(1 << 48), Relaxed);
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
        self.limits.get(limit).saturating_sub(self.used[limit as usize].load(Relaxed))
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_millis(self.limits.get(Limit::Time))
            .saturating_sub(lock(&self.watch).elapsed())
    }

    /// Stops the clock until the guard is dropped.
    pub fn pause(&self) -> Pause<'_> {
        let mut watch = lock(&self.watch);
        watch.banked = watch.elapsed();
        watch.pauses += 1;
        Pause(self)
    }

    /// An empty claim on the memory limit.
    pub fn hold(self: &Arc<Self>) -> Held {
        Held { budget: self.clone(), bytes: 0 }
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
            time_ms,
        }
    }
}

pub struct Pause<'a>(&'a Budget);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut watch = lock(&self.0.watch);
        watch.pauses -= 1;
        watch.since = Instant::now();
    }
}

/// Memory that is in use for a guest, and given back when this is dropped.
pub struct Held {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Held {
    /// Claims more, or says that the limit has no room for it.
    pub fn grow(&mut self, bytes: usize) -> bool {
        let (bytes, most) = (bytes as u64, self.budget.limits.get(Limit::Memory));
        let room = |used: u64| used.checked_add(bytes).filter(|total| *total <= most);
        let granted =
            self.budget.used[Limit::Memory as usize].fetch_update(Relaxed, Relaxed, room).is_ok();
        self.bytes += if granted { bytes } else { 0 };
        granted
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.budget.used[Limit::Memory as usize].fetch_sub(self.bytes, Relaxed);
    }
}
