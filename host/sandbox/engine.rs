//! The wasmtime engine, and the one thread that lets its guests be interrupted.

use crate::rules::error::{Error, ErrorKind, Result};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;
use wasmtime::{Config, WasmFeatures};

/// How long a guest may run before it must let others, and its deadline, have a turn.
const TICK: Duration = Duration::from_millis(5);
/// A guest's call stack. Interpreters need more than wasmtime's default.
pub const STACK: usize = 2 << 20;

pub struct Engine {
    pub(super) wasm: wasmtime::Engine,
    running: Arc<AtomicUsize>,
    ticker: OnceLock<Thread>,
}

impl Engine {
    pub fn new() -> Result<Self> {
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
        if rustix::process::getrlimit(rustix::process::Resource::As).current.is_some() {
            config
                .memory_reservation(0)
                .memory_guard_size(64 << 10)
                .memory_reservation_for_growth(16 << 20);
        }
        let wasm = wasmtime::Engine::new(&config);
        let wasm = wasm.map_err(|why| {
            Error::new(ErrorKind::Io, format!("WebAssembly cannot run on this machine: {why:#}"))
        })?;
        Ok(Self { wasm, running: Arc::default(), ticker: OnceLock::new() })
    }

    /// Keeps the epoch ticking until the guard is dropped. An idle host makes no wake-ups.
    pub(super) fn tick(&self) -> Ticking<'_> {
        let was_idle = self.running.fetch_add(1, SeqCst) == 0;
        let ticker = self.ticker.get_or_init(|| {
            let (engine, running) = (self.wasm.weak(), Arc::downgrade(&self.running));
            let tick = move || {
                while let Some(is_idle) = running.upgrade().map(|running| running.load(SeqCst) == 0)
                {
                    if is_idle {
                        thread::park()
                    } else {
                        thread::sleep(TICK)
                    }
                    engine.upgrade().inspect(wasmtime::Engine::increment_epoch);
                }
            };
            thread::spawn(tick).thread().clone()
        });
        if was_idle {
            ticker.unpark();
        }
        Ticking(&self.running)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.running = Arc::default();
        self.ticker.get().inspect(|ticker| ticker.unpark());
    }
}

pub struct Ticking<'a>(&'a AtomicUsize);

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
