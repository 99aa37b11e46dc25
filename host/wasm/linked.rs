//! A compiled component, linked for its ceiling and ready to be instantiated.

use super::cache::Slot;
use super::door::Door;
use super::engine::Engine;
use super::guest::Guest;
use super::linker;
use super::linker::Role;
use crate::rules::program::Program;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tokio::sync::SemaphorePermit;
use wasmtime::component::{Component, InstancePre};

pub struct Linked {
    pub pre: InstancePre<Guest>,
    pub door: Door,
}

impl Linked {
    fn new(component: &Component, program: &Program, role: Role) -> wasmtime::Result<Self> {
        let pre = linker::build(component, &program.ceiling().whitelist, role)?
            .instantiate_pre(component)?;
        Ok(Self { door: Door::find(&pre, role, program.manifest().invoke.as_deref())?, pre })
    }
}

/// The same component for each of the two engines.
pub struct Code {
    pub on_demand: Linked,
    /// `None` if it does not fit the pool, or the cache does not have it.
    pooled: OnceLock<Option<Linked>>,
    has_run: AtomicBool,
    slot: Slot,
    role: Role,
}

impl Code {
    pub(super) fn new(
        component: &Component,
        slot: Slot,
        program: &Program,
        role: Role,
    ) -> wasmtime::Result<Self> {
        let on_demand = Linked::new(component, program, role)?;
        Ok(Self { on_demand, pooled: OnceLock::new(), has_run: AtomicBool::new(false), slot, role })
    }

    /// A command that runs once never pays for the pool. The seat must outlive the run's store.
    pub fn for_run<'a>(
        &'a self,
        engine: &'a Engine,
        program: &Program,
    ) -> (&'a Linked, Option<SemaphorePermit<'a>>) {
        let link = || Linked::new(&self.slot.load(engine.pooled()?)?, program, self.role).ok();
        let is_again = self.has_run.load(Relaxed) || self.has_run.swap(true, Relaxed);
        let pooled = is_again.then(|| self.pooled.get_or_init(link).as_ref()).flatten();
        let seated = pooled.and_then(|pooled| Some((pooled, Some(engine.take_seat()?))));
        seated.unwrap_or((&self.on_demand, None))
    }
}
