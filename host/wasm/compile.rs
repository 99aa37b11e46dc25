//! Compiling, within limits of time and memory. A few kilobytes can ask for hours and gigabytes.

use super::cache::CacheEntry;
use super::{engine, preview1};
use crate::rules::early_limits::CompileLimits;
use crate::system::subprocess::{Failure, Subprocess, Work};
use crate::system::threads::{lock, off_thread};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use tokio::sync::{Mutex as AsyncMutex, Semaphore};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use wasmtime::Engine;
use wasmtime::component::Component;

/// Each has a memory limit of its own, so this bounds their sum.
static TURNS: Semaphore = Semaphore::const_new(8);
/// By cache file, so that runs which start together compile their program once.
static UNDER_WAY: Mutex<BTreeMap<PathBuf, Weak<AsyncMutex<()>>>> = Mutex::new(BTreeMap::new());

#[derive(Serialize, Deserialize)]
pub struct Compile {
    pub is_module: bool,
}

impl Work for Compile {
    const NAME: &str = "compile";
    const KEEPS_PROCESS: bool = false;

    fn perform(self, bytes: &[u8], _: &CancellationToken) -> Result<Vec<u8>, String> {
        let compile = || {
            let engine = Engine::new(&engine::config())?;
            if self.is_module {
                return engine.precompile_component(&preview1::adapt(bytes)?);
            }
            engine.precompile_component(bytes)
        };
        compile().map_err(|why| format!("{why:#}"))
    }
}

pub enum NotCompiled {
    OutOfTime,
    Failed(Failure),
}

pub struct Compiler<'a> {
    pub engine: &'a Engine,
    pub subprocess: &'a Subprocess,
    pub entry: &'a CacheEntry,
    pub limits: CompileLimits,
}

impl Compiler<'_> {
    /// Compiles, and stores the result in the cache.
    pub async fn compile(&self, work: Compile, bytes: Vec<u8>) -> Result<Component, NotCompiled> {
        let mut deadline = Instant::now() + self.limits.time;
        let same_file = self.lock_of_file();
        let Ok(_alone) = timeout_at(deadline, same_file.lock()).await else {
            return Err(NotCompiled::OutOfTime);
        };
        if let Some(component) = self.entry.load(self.engine) {
            return Ok(component);
        }

        // Waiting for other programs is not this one's fault.
        let queued = Instant::now();
        let _turn = TURNS.acquire().await;
        deadline += queued.elapsed();

        let compiling = self.subprocess.run(work, bytes, self.limits.memory);
        let Ok(compiled) = timeout_at(deadline, compiling).await else {
            return Err(NotCompiled::OutOfTime);
        };
        let artifact = compiled.map_err(NotCompiled::Failed)?;
        let engine = self.engine.clone();
        let entry = self.entry.clone();
        let stored = off_thread(move || entry.store(&engine, artifact)).await;
        stored.map_err(|why| NotCompiled::Failed(Failure::Broken(format!("{why:#}"))))
    }

    fn lock_of_file(&self) -> Arc<AsyncMutex<()>> {
        let mut under_way = lock(&UNDER_WAY);
        under_way.retain(|_, other| other.strong_count() > 0);
        let slot = under_way.entry(self.entry.path().to_owned()).or_default();
        let shared = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&shared);
        shared
    }
}
