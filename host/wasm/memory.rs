//! Counts a store's memories and tables against the run's memory limit, all together. Wasmtime's
//! own limits are for each alone.

use crate::gate::budget::MemoryClaim;
use wasmtime::{ResourceLimiter, Result};

/// The JavaScript runtime's room for its stack, and its data for locales, which few runs touch. A
/// limit that was enough for a script before the runtime had those must still be.
const UNCOUNTED_FOR_JAVASCRIPT: usize = 9 << 20;

pub struct Memory {
    claim: MemoryClaim,
    /// What may still be taken without a claim.
    uncounted: usize,
    was_refused: bool,
}

impl Memory {
    pub fn new(claim: MemoryClaim, is_javascript: bool) -> Self {
        let uncounted = if is_javascript { UNCOUNTED_FOR_JAVASCRIPT } else { 0 };
        Self { claim, uncounted, was_refused: false }
    }

    pub fn was_refused(&self) -> bool {
        self.was_refused
    }

    /// The sizes count things of `unit` bytes.
    fn grow(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
        unit: usize,
    ) -> bool {
        let bytes = desired.saturating_sub(current).saturating_mul(unit);
        let free = bytes.min(self.uncounted);
        let granted =
            maximum.is_none_or(|maximum| desired <= maximum) && self.claim.grow(bytes - free);
        if granted {
            self.uncounted -= free;
        }
        self.was_refused |= !granted;
        granted
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> Result<bool> {
        Ok(self.grow(current, desired, maximum, 1))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> Result<bool> {
        Ok(self.grow(current, desired, maximum, size_of::<usize>()))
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
