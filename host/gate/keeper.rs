//! The host's side of the gate: setting it up for a run, and closing the books afterwards.

use super::budget::Budget;
use super::catch_up;
use super::clock::ClockLog;
use super::consent::CallConsent;
use super::journal::{History, Journal};
use super::pass::Gate;
use super::past::sent_by_commands;
use super::record::{Actor, Record};
use super::report::Report;
use super::scope::Scope;
use super::state::GateState;
use super::timeline::Timeline;
use crate::rules::ceiling::Whitelist;
use crate::rules::event::{Event, Observer};
use crate::rules::fence::Fence;
use crate::rules::landing::Landing;
use crate::rules::language::Language;
use crate::rules::limits::{Limit, Limits};
use crate::rules::mode::{Approver, Mode};
use crate::rules::outcome::{Halt, Outcome};
use crate::rules::sensitive::Sensitive;
use crate::system::threads::lock;
use std::sync::{Arc, Mutex};

pub struct GateSetup<'a> {
    pub whitelist: Whitelist,
    pub fence: Fence,
    pub sensitive: Sensitive,
    pub mode: Mode,
    pub landing: Landing,
    pub approver: Option<Box<dyn Approver>>,
    pub observer: Option<Observer>,
    pub budget: Arc<Budget>,
    pub journal: Arc<Journal>,
    /// What earlier attaches left in the journal.
    pub history: &'a History,
    pub timeline: Timeline,
    pub seed: String,
}

/// A task holds this, and gives each of its guests a [`Gate`]. No guest's interface sees it.
pub struct Gatekeeper(Arc<GateState>);

/// A run that goes over its journal starts no command again, so the gate will not meet these.
fn list_denials_of_commands(report: &Report, history: &History) {
    for record in &history.records {
        if let Record::Denied { by: Actor::Command, denial } = record {
            report.add_denial_quietly(denial);
        }
    }
}

impl Gatekeeper {
    pub fn new(setup: GateSetup<'_>) -> Self {
        let records = &setup.history.records;
        let report = Report::new(setup.observer);
        list_denials_of_commands(&report, setup.history);
        let mut clocks = ClockLog::new(records);
        if let Timeline::Rehearsing(rehearsal) = &setup.timeline {
            clocks.set_back_to(rehearsal.began);
        }
        Self(Arc::new(GateState {
            scope: Scope {
                whitelist: setup.whitelist,
                fence: setup.fence,
                sensitive: setup.sensitive,
            },
            landing: setup.landing,
            consent: CallConsent::new(setup.mode, setup.approver, records),
            budget: setup.budget,
            journal: setup.journal,
            timeline: Mutex::new(setup.timeline),
            sent_by_commands: Mutex::new(sent_by_commands(setup.history)),
            clocks: Mutex::new(clocks),
            report,
            last_call_number: setup.history.last_call_number().unwrap_or(0).into(),
            seed: setup.seed,
        }))
    }

    /// A gate for what the operator asked for by name, such as `verify`. There is no guest, so
    /// nobody is asked, nothing is recorded, and the few calls are not counted against a limit.
    pub fn operators_gate(whitelist: Whitelist, limits: Limits) -> Gate {
        Self::observed_operators_gate(whitelist, limits, None)
    }

    pub fn observed_operators_gate(
        whitelist: Whitelist,
        limits: Limits,
        observer: Option<Observer>,
    ) -> Gate {
        let keeper = Self::new(GateSetup {
            whitelist,
            fence: Fence::default(),
            sensitive: Sensitive::default(),
            landing: Landing::Direct,
            mode: Mode::Always,
            approver: None,
            observer,
            budget: Budget::new(limits.with(Limit::Calls, u64::MAX)),
            journal: Arc::new(Journal::none()),
            history: &History::default(),
            timeline: Timeline::Live,
            seed: String::new(),
        });
        keeper.gate(Actor::Program)
    }

    pub fn gate(&self, actor: Actor) -> Gate {
        Gate { state: self.0.clone(), actor, command_whitelist: None, script_number: 0 }
    }

    pub fn whitelist(&self) -> &Whitelist {
        &self.0.scope.whitelist
    }

    pub fn budget(&self) -> &Arc<Budget> {
        &self.0.budget
    }

    pub fn record_closer_look(&self, reason: &str, detail: Option<String>) -> Result<(), Halt> {
        self.0.record_if_live(&Record::CloserLook { reason: reason.to_owned(), detail })
    }

    /// Only for a task whose journal has no belt yet.
    pub fn record_belt(&self, scripts: &[Language]) -> Result<(), Halt> {
        self.0.record(&Record::Belt { scripts: scripts.to_vec() })
    }

    pub fn record_long_way(&self, reason: &str) -> Result<(), Halt> {
        self.0.record_if_live(&Record::LongWay)?;
        self.0.report.tell(Event::LongWay(reason));
        Ok(())
    }

    pub fn record_finishing(&self) -> Result<(), Halt> {
        self.0.record_if_live(&Record::Finishing)
    }

    /// What the run has done so far that undo cannot take back.
    pub fn effects(&self) -> Vec<String> {
        self.0.report.effects()
    }

    pub fn add_effect(&self, effect: String) {
        self.0.report.add_effect(effect);
    }

    pub fn is_live(&self) -> bool {
        lock(&self.0.timeline).is_live()
    }

    /// How a guest that has ended fell short of its journal, if it did.
    pub fn divergence_by_ending(&self) -> Option<String> {
        lock(&self.0.timeline).divergence_by_ending()
    }

    /// For a recovered guest that ended without making any new call: brings its files up to date,
    /// unless it stopped short of the journal's end.
    pub fn finish_recovery(&self) -> Result<(), Halt> {
        let finished = match self.divergence_by_ending() {
            Some(divergence) => Err(Halt::Diverged(divergence)),
            None => catch_up::go_live(&self.0),
        };
        finished.map_err(|halt| self.0.budget.halt(halt))
    }

    /// Adds the denials, the effects and what was spent.
    pub fn fill(&self, outcome: &mut Outcome) {
        self.0.report.fill(outcome);
        outcome.spend = self.0.budget.spend();
    }
}

/// The steps of `pass`, with effects that only say whether they ran.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::fault::Fault;
    use crate::gate::journal::tests::history;
    use crate::gate::record::Recorded;
    use crate::gate::timeline::Replay;
    use crate::rules::call::Call;
    use crate::rules::ceiling::tests::whitelist;
    use crate::rules::mode::{Answer, Question};

    /// Gives each of its answers once, from the last to the first.
    struct Person(Mutex<Vec<Answer>>);

    #[async_trait::async_trait]
    impl Approver for Person {
        async fn approve(&self, _: Question<'_>) -> Option<Answer> {
            lock(&self.0).pop()
        }
    }

    fn setup<'a>(entries: &[&str], mode: Mode, history: &'a History) -> GateSetup<'a> {
        GateSetup {
            whitelist: whitelist(entries),
            fence: Fence::default(),
            sensitive: Sensitive::default(),
            landing: Landing::Direct,
            mode,
            approver: None,
            observer: None,
            budget: Budget::new(Limits::default()),
            journal: Arc::new(Journal::none()),
            history,
            timeline: Timeline::Live,
            seed: String::new(),
        }
    }

    fn shell() -> Call {
        Call::Shell { command: "true".into(), stdin: None }
    }

    async fn attempt(gate: &Gate, call: Call) -> String {
        let mut has_run = false;
        let effect = |_| {
            has_run = true;
            async { Ok("made".to_owned()) }
        };
        let answer = gate.pass(call, effect).await;
        assert_eq!(has_run, matches!(answer.as_deref(), Ok("made")), "{answer:?}");
        answer.unwrap_or_else(|fault: Fault| fault.to_string())
    }

    #[tokio::test]
    async fn an_effect_runs_only_in_scope_and_in_a_mode_that_allows_it() {
        let history = History::default();
        let gate = |entries: &[&str], mode| {
            Gatekeeper::new(setup(entries, mode, &history)).gate(Actor::Program)
        };

        let allowed = attempt(&gate(&["bash"], Mode::Always), shell()).await;
        let unlisted = attempt(&gate(&["write"], Mode::Always), shell()).await;
        let forbidden = attempt(&gate(&["bash"], Mode::Never), shell()).await;

        assert_eq!(allowed, "made");
        assert_eq!(unlisted, "run: true: needs \"bash\"");
        assert_eq!(forbidden, "run: true: the approval mode is `never`");
    }

    #[tokio::test]
    async fn only_the_generalist_has_the_model_without_its_entry() {
        let keeper = Gatekeeper::new(setup(&["bash"], Mode::Always, &History::default()));
        let chat = || Call::Model { digest: String::new() };

        assert_eq!(attempt(&keeper.gate(Actor::Generalist), chat()).await, "made");
        assert_ne!(attempt(&keeper.gate(Actor::Program), chat()).await, "made");
    }

    #[tokio::test]
    async fn a_yes_to_one_kind_covers_no_other_and_silence_ends_the_run() {
        let history = History::default();
        let mut setup = setup(&["bash", "memory"], Mode::Prompt, &history);
        setup.approver = Some(Box::new(Person(Mutex::new(vec![Answer::Always]))));
        let gate = Gatekeeper::new(setup).gate(Actor::Program);

        assert_eq!(attempt(&gate, shell()).await, "made");
        assert_eq!(attempt(&gate, shell()).await, "made");
        assert_ne!(attempt(&gate, Call::Note { key: "k".into(), note: None }).await, "made");

        assert!(matches!(gate.budget().halted(), Some(Halt::Unanswered(_))));
        assert_eq!(attempt(&gate, shell()).await, "the run has ended");
    }

    #[tokio::test]
    async fn a_replay_gets_the_recorded_answer_and_makes_no_call() {
        let result = Some(Recorded::Ok("recorded".into()));
        let history =
            history(vec![Record::Call { n: 1, by: Actor::Program, call: shell(), result }]);
        let mut setup = setup(&["bash"], Mode::Always, &history);
        setup.timeline = Timeline::Replaying(Replay::new(&history, None));
        let gate = Gatekeeper::new(setup).gate(Actor::Program);

        assert_eq!(attempt(&gate, shell()).await, "recorded");
        assert_eq!(attempt(&gate, shell()).await, "the run has ended");
    }
}
