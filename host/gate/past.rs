//! The calls of a journal that a guest which is run again has yet to make.

use super::journal::{History, PastCall};
use super::record::{Actor, Record, Recorded};
use crate::rules::call::Call;
use std::collections::{HashMap, HashSet, VecDeque};

pub(super) struct Past(VecDeque<PastCall>);

fn is_web(call: &Call) -> bool {
    matches!(call, Call::Web { .. })
}

/// The generalist's words change with the release and the settings, so its turns are known by their
/// place alone. What it showed the model came from other calls, which are compared.
fn is_the_same(past: &PastCall, call: &Call) -> bool {
    let is_turn = |call: &Call| matches!(call, Call::Model { .. });
    past.call == *call || (past.by == Actor::Generalist && is_turn(&past.call) && is_turn(call))
}

/// The requests by which commands may have changed something, which no draft holds. They go by the
/// number of the call that started their command.
pub(super) fn sent_by_commands(history: &History) -> HashMap<u64, Vec<String>> {
    let mut sent: HashMap<u64, Vec<String>> = HashMap::new();
    let mut command = 0;
    // What a command had sent when it was cut short goes with the one that took its place.
    let mut left_over = Vec::new();
    let mut denied = HashSet::new();
    for record in &history.records {
        if let Record::Result { n, result: Recorded::Denied(_) } = record {
            denied.insert(n);
        }
    }
    for record in &history.records {
        match record {
            Record::Call { n, by: Actor::Command, call, .. }
                if call.is_irreversible() && !denied.contains(n) =>
            {
                sent.entry(command).or_default().push(call.brief());
            }
            Record::Call { n, call, .. } if !is_web(call) => {
                command = *n;
                if !left_over.is_empty() {
                    sent.insert(command, std::mem::take(&mut left_over));
                }
            }
            Record::Void(n) => left_over.extend(sent.remove(n).unwrap_or_default()),
            _ => {}
        }
    }
    sent
}

impl Past {
    pub fn new(history: &History) -> Self {
        let mut calls = VecDeque::from(history.calls());
        // A read or a file change that was cut short is simply made again: the first has no effect,
        // and going live takes the second back.
        calls.retain(|past| past.result.is_some() || past.call.is_irreversible());
        // A command is not run again: its recorded ending stands for its requests too.
        calls.retain(|past| past.by != Actor::Command);
        Self(calls)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the next call if it is this one. Web requests overlap with other calls, so they may
    /// pass any call, and be passed by any.
    pub fn take(&mut self, call: &Call) -> Option<PastCall> {
        for (position, past) in self.0.iter().enumerate() {
            if is_the_same(past, call) {
                return self.0.remove(position);
            }
            if !is_web(call) && !is_web(&past.call) {
                return None;
            }
        }
        None
    }

    /// Says how a guest that makes this call parts from the journal. `None` at the journal's end.
    pub fn divergence_by(&self, call: &Call) -> Option<String> {
        let next = self.0.front()?;
        let number = next.number;
        let recorded = next.call.brief();
        let now = call.brief();
        if recorded == now {
            return Some(format!("at call {number} it would {now} again, but with other content"));
        }
        Some(format!("at call {number} the journal has `{recorded}`, and now it would {now}"))
    }

    /// The same for a guest that ends.
    pub fn divergence_by_ending(&self) -> Option<String> {
        let next = self.0.front()?;
        let recorded = next.call.brief();
        Some(format!("at call {} the journal has `{recorded}`, and now it ends", next.number))
    }
}
