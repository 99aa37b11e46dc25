//! The third enforcement: every call that leaves a guest passes [`Gate::pass`].

pub mod budget;
mod calls;
pub mod fault;
pub mod files;
pub mod journal;
mod others;
pub mod past;
mod run;
mod tests;

pub use others::Callees;
pub use run::{Event, Observer, Run, Services};

use crate::gate::fault::Fault;
use crate::gate::journal::{Actor, Record, Recorded};
use crate::rules::call::Call;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::limits::Limit;
use crate::rules::mode::{Answer, Mode, Question};
use crate::rules::outcome::{Denial, Halt};
use past::Journaled;
use std::sync::Arc;
use tracing::Instrument;

/// One guest's way out. A program and its generalist have the same whitelist and the same run.
#[derive(Clone)]
pub struct Gate {
    pub run: Arc<Run>,
    pub whitelist: Arc<Whitelist>,
    pub actor: Actor,
}

impl Gate {
    /// Scope, approval mode, budget, journal, and only then the effect.
    pub async fn pass<T: Journaled>(
        &self,
        call: Call,
        effect: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        // The span names the kind of call and nothing that a guest supplied.
        let span = tracing::debug_span!("gate", call = call.kind(), by = ?self.actor);
        let passed = async {
            self.run.budget.check()?;
            self.check_scope(&call)?;
            if call.consequence().is_some() && self.run.mode == Mode::Never {
                return Err(self.deny(&call, None, "the approval mode is `never`"));
            }
            // A task that is catching up with its journal has been asked about this call before.
            let earlier = self.recall(&call).await?;
            if earlier.is_none() {
                self.seek_consent(&call).await?;
            }
            self.run.budget.charge(Limit::Calls, 1)?;
            match earlier {
                Some(earlier) => self.relive(&call, earlier, effect).await,
                None => self.journal_and_do(call, effect).await,
            }
        };
        passed.instrument(span).await.map_err(|fault| match fault {
            Fault::Halt(halt) => self.run.budget.halt(halt).into(),
            fault => fault,
        })
    }

    fn check_scope(&self, call: &Call) -> Result<(), Fault> {
        // The card of any program that reaches the long way says that the model is used for it.
        if self.actor == Actor::Generalist && matches!(call, Call::Model { .. }) {
            return Ok(());
        }
        if let Some(changes) = &self.run.changes {
            let moves_things = call.changes_files()
                && !matches!(
                    call,
                    Call::MakeFolder { .. } | Call::Touch { .. } | Call::Symlink { .. }
                );
            let (workspace, paths) = (&changes.workspace, call.paths());
            let replaces_a_parent =
                matches!(call, Call::Symlink { path, .. } if workspace.leads_to_fence(path));
            if replaces_a_parent
                || paths.iter().any(|path| {
                    workspace.is_fenced(path) || (moves_things && workspace.leads_to_fence(path))
                })
            {
                return Err(self.deny(
                    call,
                    None,
                    "the host's own folders are out of every program's reach",
                ));
            }
        }
        self.whitelist.judge(call).map_err(|entry| match &entry {
            Some(missing) => self.deny(
                call,
                entry.clone(),
                &format!("needs \"{}\"", crate::rules::text::shorten(&missing.to_string(), 300)),
            ),
            None => self.deny(call, None, "no whitelist entry allows this"),
        })
    }

    async fn seek_consent(&self, call: &Call) -> Result<(), Fault> {
        let Some(kind) = call.consequence().filter(|_| self.run.mode == Mode::Prompt) else {
            return Ok(());
        };
        let mut granted = self.run.granted.lock().await;
        if !granted.iter().any(|earlier| earlier == kind)
            && self.ask_person(call, Question::Call(call)).await? == Answer::Always
        {
            self.run.record(&Record::Granted(kind.into()))?;
            granted.push(kind.into());
        }
        Ok(())
    }

    /// Gives a yes, or ends the run.
    async fn ask_person(&self, call: &Call, question: Question<'_>) -> Result<Answer, Fault> {
        let _paused = self.run.budget.pause();
        let answer = match &self.run.approver {
            Some(approver) => approver.approve(question).await,
            None => None,
        };
        let (why, halt) = match answer {
            Some(Answer::No) => ("you said no", Halt::Declined(call.brief())),
            None => ("nobody answered", Halt::Unanswered(call.brief())),
            Some(yes) => return Ok(yes),
        };
        self.deny(call, None, why);
        Err(halt.into())
    }

    /// Records a refusal, which the guest gets as a value.
    pub fn deny(&self, call: &Call, entry: Option<Entry>, reason: &str) -> Fault {
        tracing::debug!(call = call.kind(), "denied");
        let denial = Denial { call: call.brief(), entry, reason: reason.to_owned() };
        self.run.note_denial(&denial);
        let journaled = self.run.record(&Record::Denied { by: self.actor, denial: denial.clone() });
        match journaled.and_then(|()| self.run.budget.charge(Limit::Calls, 1)) {
            Ok(()) => Fault::Denied(denial),
            Err(halt) => self.run.budget.halt(halt).into(),
        }
    }

    async fn journal_and_do<T: Journaled>(
        &self,
        call: Call,
        effect: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let (run, by) = (&self.run, self.actor);
        let n = run.next_call();
        if T::IS_REPEATED && !call.changes_files() {
            let answer = effect.await;
            run.record(&Record::Call { n, by, call, result: Some(recorded(&answer)?) })?;
            return answer;
        }
        run.record(&Record::Call { n, by, call: call.clone(), result: None })?;
        // A file change syncs a moment later, together with what it needs for undo.
        if call.consequence().is_some() && !call.changes_files() {
            run.journal.sync()?;
        }
        run.note_effect(&call);
        let answer = effect.await;
        if let Err(Fault::Denied(denial)) = &answer {
            run.note_denial(denial);
        }
        if run.journal.is_kept() {
            run.record(&Record::Result { n, result: recorded(&answer)? })?;
            run.journal.flush()?;
        }
        answer
    }
}

fn recorded<T: Journaled>(answer: &Result<T, Fault>) -> Result<Recorded, Halt> {
    Ok(match answer {
        Ok(value) => Recorded::Ok(value.record()),
        Err(Fault::Denied(denial)) => Recorded::Denied(denial.clone()),
        Err(Fault::Failed(why)) => Recorded::Failed(why.clone()),
        Err(Fault::Os(errno)) => Recorded::Errno(errno.raw_os_error()),
        Err(Fault::Halt(halt)) => return Err(halt.clone()),
    })
}
