//! A run that is under way: its gate and its capabilities. Live and replayed runs both have one,
//! and differ in the parts that they make it from.

use super::assignment::Assignment;
use super::cancel::cancelled_elsewhere;
use super::native;
use crate::capabilities::files::changes::Changes;
use crate::capabilities::files::drafts::Draft;
use crate::capabilities::files::workspace::with_link_targets;
use crate::capabilities::outside::Outside;
use crate::capabilities::test_runs::Tester;
use crate::capabilities::{Capabilities, Resources};
use crate::gate::budget::Budget;
use crate::gate::journal::{History, Journal, Offer};
use crate::gate::record::Actor;
use crate::gate::timeline::Timeline;
use crate::gate::{GateSetup, Gatekeeper};
use crate::rules::ceiling::Whitelist;
use crate::rules::confinement::Confinement;
use crate::rules::entry::Entry;
use crate::rules::fence::Fence;
use crate::rules::mode::Approver;
use crate::rules::outcome::{Halt, Outcome};
use crate::store::tasks::Task;
use crate::wasm::admission::Admitted;
use crate::wasm::execute::execute;
use crate::wasm::{Brief, GuestEnd, Leavings};
use std::path::PathBuf;
use std::sync::Arc;

pub struct OpenRun<'a> {
    pub assignment: &'a Assignment<'a>,
    pub keeper: Gatekeeper,
    pub capabilities: Arc<Capabilities>,
    pub changes: Option<Arc<Changes>>,
    /// What its generalist was offered, if the task has been this far before.
    pub earlier_belt: Option<Offer>,
}

pub struct RunParts<'a> {
    pub whitelist: Whitelist,
    pub journal: Arc<Journal>,
    pub history: &'a History,
    pub timeline: Timeline,
    pub changes: Option<Arc<Changes>>,
    pub draft: Option<Arc<Draft>>,
    pub outside: Outside,
    pub approver: Option<Box<dyn Approver>>,
    pub confinement: Option<Confinement>,
    pub tester: Option<Arc<Tester>>,
    pub notes_folder: Option<PathBuf>,
}

impl<'a> OpenRun<'a> {
    /// The run's time counts from here.
    pub fn new(assignment: &'a Assignment<'a>, parts: RunParts<'_>) -> Self {
        let meta = assignment.meta;
        let capabilities = Capabilities::new(Resources {
            settings: assignment.services.settings.clone(),
            outside: parts.outside,
            program: assignment.program().name().to_owned(),
            changes: parts.changes.clone(),
            draft: parts.draft,
            confinement: parts.confinement,
            has_proxy: parts.whitelist.covers(&Entry::ShellWeb),
            tester: parts.tester,
            notes_folder: parts.notes_folder,
            pass_for: meta.relations.pass_for.clone(),
        });
        let fence = match &parts.changes {
            Some(changes) => changes.workspace().fence.clone(),
            None => Fence::default(),
        };
        let parents_budget = assignment.parent.map(|parent| parent.budget.clone());
        let sensitive = assignment.services.settings.sensitive();
        let keeper = Gatekeeper::new(GateSetup {
            whitelist: parts.whitelist,
            fence,
            sensitive: with_link_targets(sensitive, meta.workspace.as_deref()),
            mode: meta.mode,
            landing: meta.landing,
            approver: parts.approver,
            observer: assignment.executor.observer.clone(),
            budget: Budget::under(parents_budget, meta.limits),
            journal: parts.journal,
            history: parts.history,
            timeline: parts.timeline,
            seed: meta.seed.clone(),
        });
        Self {
            assignment,
            keeper,
            capabilities: Arc::new(capabilities),
            changes: parts.changes,
            earlier_belt: parts.history.belt(),
        }
    }

    /// Runs one guest, the program or its generalist, behind this run's gate.
    pub async fn execute(
        &self,
        guest: &Admitted,
        actor: Actor,
        brief: &Brief<'_>,
        leavings: &mut Leavings,
    ) -> Result<GuestEnd, Halt> {
        let gate = self.keeper.gate(actor);
        if actor == Actor::Program && guest.program().is_native() {
            // Its future is five times the size of the other, and would be copied with every run's.
            let native = native::execute(guest, &gate, &self.capabilities, brief, leavings);
            return Box::pin(native).await;
        }
        let engine = self.assignment.services.admissions.engine().map_err(Halt::Broken)?;
        execute(engine, guest, gate, self.capabilities.clone(), brief, leavings).await
    }

    /// Drives work to its end. If the executor is cancelled meanwhile, or another process cancels
    /// `task`, the run is halted, and the work ends by itself.
    pub async fn until_cancelled<T>(
        &self,
        task: Option<&Task>,
        work: impl Future<Output = T>,
    ) -> T {
        let watch = async {
            self.assignment.executor.cancel.run_until_cancelled(cancelled_elsewhere(task)).await;
            self.keeper.budget().halt(Halt::Cancelled);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = watch => never,
            done = work => done,
        }
    }

    /// Adds what the run did and used to how it ended.
    pub fn fill(&self, outcome: &mut Outcome) {
        self.keeper.fill(outcome);
        outcome.task = self.assignment.task_id().map(str::to_owned);
        if let Some(changes) = &self.changes {
            outcome.files = changes.changed_files();
        }
        for callee in self.capabilities.programs.take_changes() {
            outcome.files.extend(callee.files);
        }
        outcome.files.sort();
        outcome.files.dedup();
        outcome.call_out(self.keeper.gate(Actor::Program).sensitive());
    }
}
