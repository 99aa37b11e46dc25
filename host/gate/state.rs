//! What the guests of one run share behind the gate. Nothing outside this folder can name it.

use super::budget::Budget;
use super::clock::ClockLog;
use super::consent::CallConsent;
use super::fault::{Fault, Refusal};
use super::journal::Journal;
use super::record::{Actor, Record};
use super::report::Report;
use super::scope::Scope;
use super::timeline::Timeline;
use crate::rules::landing::Landing;
use crate::rules::limits::Limit;
use crate::rules::outcome::{Denial, Halt};
use crate::system::threads::lock;
use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

pub(super) struct GateState {
    pub scope: Scope,
    pub consent: CallConsent,
    pub landing: Landing,
    pub budget: Arc<Budget>,
    pub journal: Arc<Journal>,
    pub timeline: Mutex<Timeline>,
    /// See [`super::past::sent_by_commands`].
    pub sent_by_commands: Mutex<HashMap<u64, Vec<String>>>,
    pub clocks: Mutex<ClockLog>,
    pub report: Report,
    pub last_call_number: AtomicU64,
    /// The task's random seed.
    pub seed: String,
}

impl GateState {
    /// Adds to the journal, after the clock readings that led up to it.
    pub fn record(&self, record: &Record) -> Result<(), Halt> {
        if !self.journal.is_kept() {
            return Ok(());
        }
        let readings = lock(&self.clocks).take_unrecorded();
        for record in readings.iter().chain([record]) {
            let size = self.journal.add(record).map_err(Halt::Broken)?;
            self.budget.charge(Limit::Journal, size)?;
        }
        Ok(())
    }

    /// For what a run says again while it catches up, and so is in the journal already.
    pub fn record_if_live(&self, record: &Record) -> Result<(), Halt> {
        let is_live = lock(&self.timeline).is_live();
        if is_live { self.record(record) } else { Ok(()) }
    }

    /// Reports and records a denial, which the guest gets as a value. It costs a call, so that a
    /// guest cannot be denied without end.
    pub fn deny(&self, by: Actor, denial: Denial) -> Fault {
        self.report.add_denial(&denial);
        let record_and_charge = || {
            self.record_if_live(&Record::Denied { by, denial: denial.clone() })?;
            self.budget.charge(Limit::Calls, 1)
        };
        match record_and_charge() {
            Ok(()) => Fault::Denied(Refusal(denial)),
            Err(halt) => Fault::Halt(self.budget.halt(halt)),
        }
    }
}
