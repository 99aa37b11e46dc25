//! A compiled component, linked for its ceiling and ready to be instantiated.

use super::cache::CacheEntry;
use super::engine::Engine;
use super::entry_point::EntryPoint;
use super::guest::Guest;
use super::linker;
use crate::rules::admission::Role;
use crate::rules::program::Program;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tokio::sync::SemaphorePermit;
use wasmtime::Result;
use wasmtime::component::{Component, InstancePre};

pub struct Linked {
    pub pre: InstancePre<Guest>,
    pub entry_point: EntryPoint,
}

impl Linked {
    fn new(component: &Component, program: &Program, role: Role) -> Result<Self> {
        let linker = linker::build(component, &program.ceiling().whitelist, role)?;
        let pre = linker.instantiate_pre(component)?;
        let entry_point = EntryPoint::find(&pre, role, program.manifest().invoke.as_deref())?;
        Ok(Self { pre, entry_point })
    }
}

/// The same component for each of the two engines.
pub struct Code {
    pub on_demand: Linked,
    /// `None` if it does not fit the pool, or the cache does not have it.
    pooled: OnceLock<Option<Linked>>,
    has_run: AtomicBool,
    cache_entry: CacheEntry,
    role: Role,
}

impl Code {
    pub fn new(
        component: &Component,
        cache_entry: CacheEntry,
        program: &Program,
        role: Role,
    ) -> Result<Self> {
        Ok(Self {
            on_demand: Linked::new(component, program, role)?,
            pooled: OnceLock::new(),
            has_run: AtomicBool::new(false),
            cache_entry,
            role,
        })
    }

    /// The code for one run, and its slot in the pool if it has one. The slot must outlive the
    /// run's store.
    pub fn for_run<'a>(
        &'a self,
        engine: &'a Engine,
        program: &Program,
    ) -> (&'a Linked, Option<SemaphorePermit<'a>>) {
        // A command that runs once never pays for the pool.
        if !self.has_run.load(Relaxed) {
            self.has_run.store(true, Relaxed);
            return (&self.on_demand, None);
        }
        if let Some(pooled) = self.pooled.get_or_init(|| self.link_for_pool(engine, program))
            && let Some(slot) = engine.take_pool_slot()
        {
            return (pooled, Some(slot));
        }
        (&self.on_demand, None)
    }

    fn link_for_pool(&self, engine: &Engine, program: &Program) -> Option<Linked> {
        let component = self.cache_entry.load(engine.pooled()?)?;
        Linked::new(&component, program, self.role).ok()
    }
}
