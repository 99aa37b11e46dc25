//! Counts a store's memories and tables against the run's memory limit, all together. Wasmtime's
//! own limits are for each alone.

use crate::capabilities::printed::Printed;
use crate::gate::budget::MemoryClaim;
use std::sync::Arc;
use wasmtime::{ResourceLimiter, Result};

/// The JavaScript runtime's room for its stack, and its data for locales, which few runs touch. A
/// limit that was enough for a script before the runtime had those must still be.
const UNCOUNTED_FOR_JAVASCRIPT: usize = 9 << 20;

pub struct Memory {
    claim: MemoryClaim,
    /// What may still be taken without a claim.
    uncounted: usize,
    printed: Arc<Printed>,
    refusal: Refusal,
}

/// Whether the limit has refused a guest anything.
#[derive(Clone, Copy)]
enum Refusal {
    Never,
    /// With how much the guest had printed by then.
    OfLatestGrowth(usize),
    Earlier,
}

impl Memory {
    pub fn new(claim: MemoryClaim, printed: Arc<Printed>, is_javascript: bool) -> Self {
        let uncounted = if is_javascript { UNCOUNTED_FOR_JAVASCRIPT } else { 0 };
        Self { claim, uncounted, printed, refusal: Refusal::Never }
    }

    pub fn was_refused(&self) -> bool {
        !matches!(self.refusal, Refusal::Never)
    }

    /// Whether the guest has neither grown nor printed since it was refused.
    pub fn was_just_refused(&self) -> bool {
        matches!(self.refusal, Refusal::OfLatestGrowth(printed) if printed == self.printed.size())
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
        let is_past_own_maximum = maximum.is_some_and(|maximum| desired > maximum);
        if is_past_own_maximum && self.claim.has_room(bytes - free) {
            return false;
        }
        if is_past_own_maximum || !self.claim.grow(bytes - free) {
            self.refusal = Refusal::OfLatestGrowth(self.printed.size());
            return false;
        }
        self.uncounted -= free;
        if bytes > 0 && self.was_refused() {
            self.refusal = Refusal::Earlier;
        }
        true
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
