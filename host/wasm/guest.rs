//! What one store holds. Each run of a component gets a fresh one.

use super::bindings::types::CallError;
use super::interfaces::clocks::{Steady, Wall};
use super::interfaces::stdio::Stdio;
use crate::gate::Gate;
use crate::gate::budget::Held;
use crate::gate::fault::Fault;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::schema::Schema;
use wasmtime::component::ResourceTable;
use wasmtime::{ResourceLimiter, Result};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

pub struct Guest {
    pub gate: Gate,
    pub table: ResourceTable,
    pub memory: Memory,
    pub stdio: Stdio,
    pub arguments: Vec<String>,
    pub random: blake3::OutputReader,
    /// What a generalist's output must fit.
    pub output_schema: Option<Schema>,
    pub is_script: bool,
    wasi: WasiCtx,
    http: WasiHttpCtx,
}

impl Guest {
    pub fn new(
        gate: Gate,
        stdio: Stdio,
        arguments: Vec<String>,
        output_schema: Option<Schema>,
    ) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(gate.run.budget.limits.size(Limit::Handles));
        // This context has no files, variables or streams: the host's own interfaces supply those.
        let mut wasi = WasiCtx::builder();
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        wasi.wall_clock(Wall(gate.run.clone())).monotonic_clock(Steady(gate.run.clone()));
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(super::interfaces::web::LARGEST_HEADERS);
        let random = blake3::Hasher::new()
            .update(gate.run.seed.as_bytes())
            .update(&[gate.actor as u8])
            .finalize_xof();
        let memory = Memory { held: gate.run.budget.hold(), was_refused: false };
        Self {
            gate,
            table,
            memory,
            stdio,
            arguments,
            random,
            is_script: false,
            output_schema,
            wasi: wasi.build(),
            http,
        }
    }
}

impl Gate {
    /// Stops the guest where it stands. The reason is in the budget.
    pub(super) fn trap(&self, halt: Halt) -> wasmtime::Error {
        self.run.budget.halt(halt);
        wasmtime::format_err!("the run has ended")
    }

    /// Gives a guest a fault as a value, unless it ends the run.
    pub(super) fn answer<T>(&self, answer: Result<T, Fault>) -> Result<Result<T, CallError>> {
        match answer {
            Ok(value) => Ok(Ok(value)),
            Err(Fault::Halt(halt)) => Err(self.trap(halt)),
            Err(Fault::Denied(denial)) => Ok(Err(CallError::Denied(denial.to_string()))),
            Err(fault) => Ok(Err(CallError::Failed(fault.to_string()))),
        }
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.gate, table: &mut self.table, ctx: &mut self.http }
    }
}

/// Sums every memory and table of the store, where wasmtime's own limits are for each alone.
pub struct Memory {
    held: Held,
    pub was_refused: bool,
}

impl Memory {
    fn grow(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
        unit: usize,
    ) -> Result<bool> {
        let granted = maximum.is_none_or(|maximum| desired <= maximum)
            && self.held.grow(desired.saturating_sub(current).saturating_mul(unit));
        self.was_refused |= !granted;
        Ok(granted)
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> Result<bool> {
        self.grow(current, desired, maximum, 1)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> Result<bool> {
        self.grow(current, desired, maximum, size_of::<usize>())
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> Result<()> {
        self.was_refused = true;
        Ok(())
    }

    fn instances(&self) -> usize {
        256
    }

    fn tables(&self) -> usize {
        64
    }

    fn memories(&self) -> usize {
        16
    }
}
