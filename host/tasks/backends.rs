//! The two kinds of host: a live one, and one that runs a saved case.

use super::callees::Caller;
use super::services::{Backends, RunInfo};
use crate::capabilities::outside::{Outside, Replies};
use crate::capabilities::programs::Callees;
use crate::rules::entry::Entry;
use crate::store::settings::Settings;

pub struct LiveBackends;

impl Backends for LiveBackends {
    fn has_model(&self, settings: &Settings) -> bool {
        settings.model.is_some()
    }

    fn connect(&self, run: RunInfo<'_>) -> Outside {
        let mut callees: Option<Box<dyn Callees>> = None;
        if run.whitelist.has(|entry| matches!(entry, Entry::Call(_))) {
            callees = Some(Box::new(Caller::new(&run)));
        }
        Outside::live(&run.services.connections, callees)
    }
}

pub struct ScriptedBackends(pub Replies);

impl Backends for ScriptedBackends {
    fn has_model(&self, _: &Settings) -> bool {
        true
    }

    fn connect(&self, _: RunInfo<'_>) -> Outside {
        Outside::scripted(self.0.clone())
    }
}
