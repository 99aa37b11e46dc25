//! [`Gate::pass`], which every call that leaves a guest goes through.

use super::budget::Budget;
use super::catch_up;
use super::clock::Clock;
use super::consent::Allowed;
use super::fault::Fault;
use super::journaled::{Journaled, short_digest, to_recorded};
use super::record::{Actor, Record, Recorded};
use super::scope::denial;
use super::state::GateState;
use crate::rules::call::Call;
use crate::rules::ceiling::Whitelist;
use crate::rules::event::Event;
use crate::rules::landing::Landing;
use crate::rules::limits::Limit;
use crate::rules::outcome::{Denial, Halt, Outcome};
use crate::rules::path::WorkPath;
use crate::rules::sensitive::Sensitive;
use crate::system::threads::lock;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use tracing::Instrument;

/// Shows that the gate has allowed a call. Every effect asks for one, and only this file can make
/// one, so code that skips the gate does not compile.
pub struct Permit(());

/// One guest's way out. A program and its generalist share all but the actor.
#[derive(Clone)]
pub struct Gate {
    pub(super) state: Arc<GateState>,
    pub(super) actor: Actor,
    /// Only where it stands for a command, whose paths differ from its guest's.
    pub(super) command_whitelist: Option<Arc<Whitelist>>,
    /// Which of the generalist's scripts it stands for, from 1. It is 0 for any other guest.
    pub(super) script_number: u64,
}

impl Gate {
    /// Scope, approval mode, budget, journal, and only then the effect.
    pub async fn pass<T, Effect>(
        &self,
        call: Call,
        effect: impl FnOnce(Permit) -> Effect,
    ) -> Result<T, Fault>
    where
        T: Journaled,
        Effect: Future<Output = Result<T, Fault>>,
    {
        // The span names the kind of call and nothing that a guest supplied.
        let span = tracing::debug_span!("gate", call = call.capability(), by = ?self.actor);
        let state = &self.state;
        let steps = async {
            state.budget.check()?;
            self.check_scope(&call)?;
            self.check_mode(&call)?;
            if state.landing == Landing::Preview && state.landing.is_lasting(&call) {
                return Err(self.deny(&call, "a preview does nothing that cannot be taken back"));
            }
            // A call that the journal already has was put to the person when it was first made.
            let earlier = catch_up::find_earlier(state, self.actor, &call).await?;
            if earlier.is_none() {
                self.seek_consent(&call).await?;
            }
            state.budget.charge(Limit::Calls, 1)?;

            let effect = || effect(Permit(()));
            let Some(earlier) = earlier else { return self.journal_and_do(call, effect).await };
            if !matches!(earlier.result, Recorded::Denied(_)) {
                self.list_if_irreversible(&call);
            }
            catch_up::list_requests_of(state, earlier.number);
            if catch_up::is_made_again::<T>(&call, &earlier) {
                return catch_up::check_same(state, &call, earlier, effect().await);
            }
            catch_up::recall(state, &call, earlier)
        };
        match steps.instrument(span).await {
            Err(Fault::Halt(halt)) => Err(state.budget.halt(halt).into()),
            answer => answer,
        }
    }

    /// A shell with no paths of its own may change the whole workspace, though its guest may not.
    pub fn for_a_command(&self) -> Self {
        let whitelist = Arc::new(self.whitelist().with_shell_files());
        Self { command_whitelist: Some(whitelist), ..self.clone() }
    }

    /// For the requests that a command sends through the proxy.
    pub fn for_the_proxy(&self) -> Self {
        Self { actor: Actor::Command, ..self.clone() }
    }

    /// For a script of the generalist's, which has only what the program has.
    pub fn for_a_script(&self, script_number: u64) -> Self {
        Self { actor: Actor::Script, script_number, ..self.clone() }
    }

    /// Under the mode `never`, the gate of a native script, which then gets no path to change.
    pub fn read_only(&self) -> Option<Self> {
        if !self.state.consent.forbids_changes() {
            return None;
        }
        let whitelist = Arc::new(self.whitelist().read_only());
        Some(Self { command_whitelist: Some(whitelist), ..self.clone() })
    }

    /// Lists a denial for a call that is out of scope.
    pub fn check_scope(&self, call: &Call) -> Result<(), Fault> {
        let judged = self.state.scope.judge(self.actor, self.whitelist(), call);
        judged.map_err(|denial| self.refuse(call, denial))
    }

    pub(super) fn check_mode(&self, call: &Call) -> Result<(), Fault> {
        if self.state.consent.forbids(call) {
            return Err(self.deny(call, "the approval mode is `never`"));
        }
        Ok(())
    }

    async fn seek_consent(&self, call: &Call) -> Result<(), Halt> {
        let is_sensitive = !self.sensitive().changed_by(call).is_empty();
        match self.state.consent.seek(call, is_sensitive, &self.state.budget).await {
            Ok(Allowed::ThisCall) => Ok(()),
            Ok(Allowed::FromNowOn(kind)) => self.state.record_if_live(&Record::Granted(kind)),
            Err(no) => {
                self.deny(call, no.reason);
                Err(no.halt)
            }
        }
    }

    async fn journal_and_do<T, Effect>(
        &self,
        call: Call,
        effect: impl FnOnce() -> Effect,
    ) -> Result<T, Fault>
    where
        T: Journaled,
        Effect: Future<Output = Result<T, Fault>>,
    {
        let state = &self.state;
        let by = self.actor;
        let n = state.last_call_number.fetch_add(1, Relaxed) + 1;
        // A read changes nothing, so one record after it will do.
        if T::IS_REPEATED && !call.changes_files() {
            let answer = effect().await;
            state.record(&Record::Call { n, by, call, result: Some(to_recorded(&answer)?) })?;
            return answer;
        }

        state.record(&Record::Call { n, by, call: call.clone(), result: None })?;
        // A file change is written out a moment later, together with what it needs for undo.
        if state.landing.is_lasting(&call) {
            state.journal.sync().map_err(Fault::broken)?;
        }
        self.list_if_irreversible(&call);
        let answer = effect().await;
        if let Err(Fault::Denied(refusal)) = &answer {
            state.report.add_denial(refusal.denial());
            // Some things, such as a name's address, can be judged only inside the call.
            if state.landing.is_lasting(&call) {
                state.report.withdraw_effect(&call.brief());
            }
        }
        if state.journal.is_kept() {
            state.record(&Record::Result { n, result: to_recorded(&answer)? })?;
            state.journal.flush().map_err(Fault::broken)?;
        }
        answer
    }

    fn list_if_irreversible(&self, call: &Call) {
        if self.state.landing.is_lasting(call) {
            self.state.report.add_effect(call.brief());
        }
    }

    /// Refuses a call for a reason that no entry would lift.
    pub(super) fn deny(&self, call: &Call, reason: &str) -> Fault {
        self.refuse(call, denial(call, reason))
    }

    pub(super) fn refuse(&self, call: &Call, denial: Denial) -> Fault {
        tracing::debug!(call = call.capability(), "denied");
        self.state.deny(self.actor, denial)
    }
}

/// What a capability or an interface may know of the run, or add to it. None of it is an effect.
impl Gate {
    pub fn whitelist(&self) -> &Whitelist {
        self.command_whitelist.as_deref().unwrap_or(&self.state.scope.whitelist)
    }

    pub fn sensitive(&self) -> &Sensitive {
        &self.state.scope.sensitive
    }

    /// Calls out a sensitive path that was changed other than through the gate.
    pub fn report_sensitive(&self, path: WorkPath) {
        self.state.report.add_sensitive(path);
    }

    pub fn budget(&self) -> &Arc<Budget> {
        &self.state.budget
    }

    /// Whether a guest may know that this path exists.
    pub fn shows(&self, path: &WorkPath) -> bool {
        self.state.scope.shows(path)
    }

    /// Whether the digest of a read will be kept or compared. If not, it need not be worked out.
    pub fn needs_digests(&self) -> bool {
        self.state.journal.is_kept() || !self.is_live()
    }

    /// False while the run goes over a journal.
    pub fn is_live(&self) -> bool {
        lock(&self.state.timeline).is_live()
    }

    /// Stands for some bytes in a call. It is keyed by the task's seed, so that journals do not
    /// show when two tasks saw the same value.
    pub fn digest(&self, parts: &[&[u8]]) -> String {
        let mut hasher = blake3::Hasher::new();
        for part in [self.state.seed.as_bytes()].iter().chain(parts) {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        short_digest(&hasher)
    }

    /// This guest's random bytes. They follow from the task's seed, so they can be drawn again.
    pub fn random_stream(&self) -> blake3::OutputReader {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.state.seed.as_bytes()).update(&[self.actor as u8]);
        if self.actor == Actor::Script {
            hasher.update(&self.script_number.to_le_bytes());
        }
        hasher.finalize_xof()
    }

    /// What the guest reads from a clock, when the machine's says `live`.
    pub fn read_clock(&self, clock: Clock, live: u64) -> u64 {
        lock(&self.state.clocks).read(clock, live)
    }

    /// The request that came back next, when the task first ran this far.
    pub fn take_earlier_arrival(&self) -> Option<u32> {
        lock(&self.state.clocks).take_earlier_arrival()
    }

    pub fn keep_arrival(&self, number: u32) {
        lock(&self.state.clocks).keep_arrival(number);
    }

    /// The start of these bytes that the `log` limit has room for. They are counted as logged.
    pub fn fit_in_log<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        let most = self.budget().limits().size(Limit::Log);
        &bytes[..self.state.report.take_log_room(bytes.len(), most)]
    }

    pub fn tell(&self, event: Event<'_>) {
        self.state.report.tell(event);
    }

    /// Adds a line of the host's to the log, as far as there is room.
    pub fn tell_in_log(&self, line: &str) {
        let fitted = String::from_utf8_lossy(self.fit_in_log(line.as_bytes()));
        if !fitted.is_empty() {
            self.tell(Event::Log(&fitted));
        }
    }

    /// Keeps what came of a script of the generalist's, for a person to read.
    pub fn report_script(&self, answer: &str) -> Result<(), Halt> {
        self.state.record_if_live(&Record::ScriptEnded(answer.to_owned()))
    }

    /// Lists what a callee was denied, and what it did for good, with the caller's own.
    pub fn report_callee(&self, outcome: &Outcome) {
        // The observer heard of each while the callee ran.
        for denial in &outcome.denied {
            self.state.report.add_denial_quietly(denial);
        }
        for effect in &outcome.effects {
            self.state.report.add_effect(effect.clone());
        }
        for path in outcome.sensitive.iter().filter(|path| !outcome.files.contains(path)) {
            self.report_sensitive(path.clone());
        }
    }
}

/// Effects that need the gate's own state.
impl Gate {
    /// Puts a program's question to the person, in turn with the gate's own questions.
    pub async fn ask_person(
        &self,
        _: &Permit,
        program: &str,
        question: &str,
        default: Option<&str>,
    ) -> Option<String> {
        self.state.consent.relay(program, question, default, self.budget()).await
    }

    /// Writes the journal out before a callee starts, so that a recovered caller gets as far as
    /// this call again. For a callee that can change something, that must survive a power cut too.
    pub fn save_before_callee(&self, _: &Permit, callee: &Whitelist) -> Result<(), Fault> {
        let journal = &self.state.journal;
        let saved = if callee.is_consequential() { journal.sync() } else { journal.flush() };
        saved.map_err(Fault::broken)
    }
}
