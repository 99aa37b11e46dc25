//! The wasmtime engines, and the one thread that lets their guests be interrupted.
//!
//! Compiled code compares its engine's epoch, a counter, with its store's deadline at the top of
//! every loop and function. A store's deadline is always the next epoch, and the ticker thread
//! moves the epoch on every few milliseconds. So however a guest spins, it soon calls back into the
//! host, which checks the budget and either stops it or lets other tasks have a turn. Epochs do not
//! interrupt a host call, so the budget also wraps the whole call into the guest. While no guest is
//! running the ticker parks, and an idle host makes no wake-ups.

use crate::gate::budget::check_interval;
use crate::rules::admission::refused_features;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::system::threads::lock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, Thread};
use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::{Config, Enabled, EngineWeak, PoolingAllocationConfig};

/// A guest's call stack. Interpreters need more than wasmtime's default.
pub const STACK: usize = 16 << 20;
/// For the host calls that a guest makes at its deepest.
const HOST_STACK: usize = 8 << 20;
/// How many runs the pool holds at once. Any more are allocated on demand.
const POOL_SLOTS: u32 = 32;
const MEMORIES_PER_SLOT: u32 = 1;
const TABLES_PER_SLOT: u32 = 8;
const INSTANCES_PER_SLOT: u32 = 128;

pub struct Engine {
    on_demand: wasmtime::Engine,
    /// Reuses its memories and stacks. It is made once a program has run twice, if there is room.
    pooled: OnceLock<Option<wasmtime::Engine>>,
    pool_slots: Semaphore,
    ticker: Arc<Ticker>,
    /// It is started for the first guest.
    ticker_thread: OnceLock<Thread>,
}

#[derive(Default)]
struct Ticker {
    engines: Mutex<Vec<EngineWeak>>,
    running_guests: AtomicUsize,
    may_be_parked: AtomicBool,
    is_stopped: AtomicBool,
}

fn has_unlimited_address_space() -> bool {
    rustix::process::getrlimit(rustix::process::Resource::As).current.is_none()
}

pub(super) fn config() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(STACK).async_stack_size(STACK + HOST_STACK);
    config.wasm_features(refused_features(), false).native_unwind_info(false);
    // The thread that serves Mach ports aborts the process if a signal interrupts it, as the end of
    // a child does.
    config.macos_use_mach_ports(false);
    // Guard pages in place of bounds checks take 4GiB of address space for each memory.
    if !has_unlimited_address_space() {
        config.memory_reservation(0);
        config.memory_guard_size(64 << 10);
        config.memory_reservation_for_growth(16 << 20);
    }
    config
}

/// Each total is a whole number of slots, so a run that has a slot always finds room.
fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(POOL_SLOTS).total_stacks(POOL_SLOTS);
    pool.max_unused_warm_slots(POOL_SLOTS);
    pool.max_memories_per_component(MEMORIES_PER_SLOT);
    pool.total_memories(POOL_SLOTS * MEMORIES_PER_SLOT);
    pool.max_tables_per_component(TABLES_PER_SLOT).table_elements(1 << 20);
    pool.total_tables(POOL_SLOTS * TABLES_PER_SLOT);
    pool.max_core_instances_per_component(INSTANCES_PER_SLOT);
    pool.total_core_instances(POOL_SLOTS * INSTANCES_PER_SLOT);
    pool.max_core_instance_size(16 << 20).max_component_instance_size(64 << 20);
    // Rewriting the pages that a run touched is cheaper than unmapping them and faulting them in.
    pool.pagemap_scan(Enabled::Auto);
    pool.linear_memory_keep_resident(4 << 20).table_keep_resident(64 << 10);
    pool
}

impl Engine {
    pub fn new() -> Result<Self> {
        let on_demand = wasmtime::Engine::new(&config()).map_err(|why| {
            let message = format!("WebAssembly cannot run on this machine: {why:#}");
            Error::new(ErrorKind::Io, message).with_source(why)
        })?;
        let ticker = Arc::new(Ticker::default());
        lock(&ticker.engines).push(on_demand.weak());
        Ok(Self {
            on_demand,
            pooled: OnceLock::new(),
            pool_slots: Semaphore::new(POOL_SLOTS as usize),
            ticker,
            ticker_thread: OnceLock::new(),
        })
    }

    pub(super) fn on_demand(&self) -> &wasmtime::Engine {
        &self.on_demand
    }

    pub(super) fn pooled(&self) -> Option<&wasmtime::Engine> {
        self.pooled.get_or_init(|| self.make_pooled()).as_ref()
    }

    fn make_pooled(&self) -> Option<wasmtime::Engine> {
        if !has_unlimited_address_space() {
            return None;
        }
        let pooled = wasmtime::Engine::new(config().allocation_strategy(pool())).ok()?;
        lock(&self.ticker.engines).push(pooled.weak());
        Some(pooled)
    }

    pub(super) fn take_pool_slot(&self) -> Option<SemaphorePermit<'_>> {
        self.pool_slots.try_acquire().ok()
    }

    /// Keeps the epoch moving until the guard is dropped.
    pub(super) fn keep_ticking(&self) -> Ticking<'_> {
        self.ticker.running_guests.fetch_add(1, SeqCst);
        let thread = self.ticker_thread.get_or_init(|| {
            let ticker = self.ticker.clone();
            thread::spawn(move || ticker.run()).thread().clone()
        });
        if self.ticker.may_be_parked.load(SeqCst) {
            thread.unpark();
        }
        Ticking(&self.ticker)
    }
}

impl Ticker {
    fn run(&self) {
        while !self.is_stopped.load(SeqCst) {
            thread::sleep(check_interval());
            for engine in lock(&self.engines).iter().filter_map(EngineWeak::upgrade) {
                engine.increment_epoch();
            }
            // The flag goes up before the count is read, and a guest adds to the count before it
            // reads the flag. So a guest that starts in between is either counted, or wakes us.
            self.may_be_parked.store(true, SeqCst);
            if self.running_guests.load(SeqCst) == 0 {
                thread::park();
            }
            self.may_be_parked.store(false, SeqCst);
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.ticker.is_stopped.store(true, SeqCst);
        if let Some(thread) = self.ticker_thread.get() {
            thread.unpark();
        }
    }
}

pub struct Ticking<'a>(&'a Ticker);

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.running_guests.fetch_sub(1, SeqCst);
    }
}
