//! The wasmtime engines, and the one thread that lets their guests be interrupted.

use crate::rules::error::{Error, ErrorKind, Result};
use crate::system::threads::lock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::Duration;
use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::{Config, Enabled, EngineWeak, PoolingAllocationConfig, WasmFeatures};

/// How long a guest may run before it must let others, and its deadline, have a turn.
const TICK: Duration = Duration::from_millis(5);
/// A guest's call stack. Interpreters need more than wasmtime's default.
pub const STACK: usize = 2 << 20;
/// How many runs the pool holds at once. Any more are allocated on demand.
const SEATS: u32 = 32;

pub struct Engine {
    pub(super) wasm: wasmtime::Engine,
    /// Reuses its memories and stacks. It is made once a program has run twice, if there is room.
    pooled: OnceLock<Option<wasmtime::Engine>>,
    seats: Semaphore,
    clock: Arc<Clock>,
    ticker: OnceLock<Thread>,
}

#[derive(Default)]
struct Clock {
    engines: Mutex<Vec<EngineWeak>>,
    running: AtomicUsize,
    is_parked: AtomicBool,
}

fn has_address_space() -> bool {
    rustix::process::getrlimit(rustix::process::Resource::As).current.is_none()
}

fn config() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(STACK).async_stack_size(2 * STACK);
    // Shared memories pass by the limiter, and no supported toolchain needs the rest.
    let unused = WasmFeatures::THREADS
        | WasmFeatures::MEMORY64
        | WasmFeatures::GC
        | WasmFeatures::EXCEPTIONS
        | WasmFeatures::CM_ASYNC;
    config.wasm_features(unused, false).native_unwind_info(false);
    // Guard pages in place of bounds checks take 4GiB of address space for each memory.
    if !has_address_space() {
        config
            .memory_reservation(0)
            .memory_guard_size(64 << 10)
            .memory_reservation_for_growth(16 << 20);
    }
    config
}

/// Each total is a whole number of seats, so a run that has a seat always finds room.
fn pool() -> PoolingAllocationConfig {
    let (memories, tables, instances) = (1, 8, 128);
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SEATS).total_stacks(SEATS).max_unused_warm_slots(SEATS);
    pool.max_memories_per_component(memories).total_memories(SEATS * memories);
    pool.max_tables_per_component(tables).total_tables(SEATS * tables).table_elements(1 << 20);
    pool.max_core_instances_per_component(instances).total_core_instances(SEATS * instances);
    pool.max_core_instance_size(16 << 20).max_component_instance_size(64 << 20);
    // Rewriting the pages that a run touched is cheaper than unmapping them and faulting them in.
    pool.pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(4 << 20)
        .table_keep_resident(64 << 10);
    pool
}

impl Engine {
    pub fn new() -> Result<Self> {
        let wasm = wasmtime::Engine::new(&config()).map_err(|why| {
            Error::new(ErrorKind::Io, format!("WebAssembly cannot run on this machine: {why:#}"))
        })?;
        let clock = Arc::new(Clock { engines: vec![wasm.weak()].into(), ..Clock::default() });
        Ok(Self {
            wasm,
            pooled: OnceLock::new(),
            seats: Semaphore::new(SEATS as usize),
            clock,
            ticker: OnceLock::new(),
        })
    }

    pub(super) fn pooled(&self) -> Option<&wasmtime::Engine> {
        let make = || {
            let pooled = has_address_space()
                .then(|| wasmtime::Engine::new(config().allocation_strategy(pool())))?
                .ok()?;
            lock(&self.clock.engines).push(pooled.weak());
            Some(pooled)
        };
        self.pooled.get_or_init(make).as_ref()
    }

    pub(super) fn take_seat(&self) -> Option<SemaphorePermit<'_>> {
        self.seats.try_acquire().ok()
    }

    /// Keeps the epoch ticking until the guard is dropped. An idle host makes no wake-ups.
    pub(super) fn tick(&self) -> Ticking<'_> {
        self.clock.running.fetch_add(1, SeqCst);
        let ticker = self.ticker.get_or_init(|| {
            let clock = Arc::downgrade(&self.clock);
            thread::spawn(move || while tick_once(&clock).is_some() {}).thread().clone()
        });
        if self.clock.is_parked.load(SeqCst) {
            ticker.unpark();
        }
        Ticking(&self.clock.running)
    }
}

/// `None` once the engine is gone.
fn tick_once(clock: &Weak<Clock>) -> Option<()> {
    thread::sleep(TICK);
    let now = clock.upgrade()?;
    lock(&now.engines)
        .iter()
        .filter_map(EngineWeak::upgrade)
        .for_each(|engine| engine.increment_epoch());
    // Said before looking, so that a run which starts in between sees it and wakes this thread.
    now.is_parked.store(true, SeqCst);
    if now.running.load(SeqCst) == 0 {
        drop(now);
        thread::park();
    }
    clock.upgrade().map(|clock| clock.is_parked.store(false, SeqCst))
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.clock = Arc::default();
        self.ticker.get().inspect(|ticker| ticker.unpark());
    }
}

pub struct Ticking<'a>(&'a AtomicUsize);

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
