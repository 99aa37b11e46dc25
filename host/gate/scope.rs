//! The first step of the gate: whether a call is inside the ceiling.

use super::record::Actor;
use crate::rules::call::Call;
use crate::rules::ceiling::{OutOfScope, Whitelist};
use crate::rules::entry::Entry;
use crate::rules::fence::Fence;
use crate::rules::outcome::Denial;
use crate::rules::path::WorkPath;
use crate::rules::sensitive::Sensitive;
use crate::rules::text::shorten;

pub(super) struct Scope {
    pub whitelist: Whitelist,
    pub fence: Fence,
    pub sensitive: Sensitive,
}

/// A denial that no entry would lift.
pub(super) fn denial(call: &Call, reason: &str) -> Denial {
    Denial { call: call.brief(), entry: None, reason: reason.to_owned() }
}

pub(super) fn denial_for_want_of(call: &Call, entry: Entry) -> Denial {
    let reason = format!("needs \"{}\"", shorten(&entry.to_string(), 300));
    Denial { call: call.brief(), entry: Some(entry), reason }
}

impl Scope {
    pub fn judge(&self, actor: Actor, whitelist: &Whitelist, call: &Call) -> Result<(), Denial> {
        // The card of any program that reaches the long way says that the model is used for it.
        if actor == Actor::Generalist && matches!(call, Call::Model { .. }) {
            return Ok(());
        }
        if self.fence.blocks(call) {
            return Err(denial(call, "the host's own folders are out of every program's reach"));
        }
        if self.fence.guards_executable_from(call) {
            return Err(denial(call, "no program may replace the host's own executable"));
        }
        match whitelist.judge(call) {
            Ok(()) => self.judge_protected(call),
            Err(OutOfScope::Needs(entry)) => Err(denial_for_want_of(call, entry)),
            Err(OutOfScope::NoEntryWould) => Err(denial(call, "no whitelist entry allows this")),
        }
    }

    fn judge_protected(&self, call: &Call) -> Result<(), Denial> {
        if !self.sensitive.is_protected {
            return Ok(());
        }
        for path in self.sensitive.changed_by(call) {
            if self.sensitive.is_kept_from(&self.whitelist, path) {
                let mut denial = denial_for_want_of(call, Entry::Write(path.clone()));
                denial.reason += ", since the setting `protect` keeps it from wider entries";
                return Err(denial);
            }
        }
        Ok(())
    }

    /// Whether a guest may know that this path exists.
    pub fn shows(&self, path: &WorkPath) -> bool {
        self.whitelist.shows(path) && !self.fence.contains(path)
    }
}
