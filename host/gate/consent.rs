//! The second step of the gate: the approval mode, and the person behind `prompt`.

use super::budget::Budget;
use super::record::Record;
use crate::rules::call::{Call, Consequence};
use crate::rules::mode::{Answer, Approver, Mode, Question};
use crate::rules::outcome::Halt;
use tokio::sync::Mutex;

pub(super) struct CallConsent {
    mode: Mode,
    approver: Option<Box<dyn Approver>>,
    /// The kinds of call that the person allowed for the whole task. The lock is held while a
    /// question is open, so that overlapping calls ask one at a time and see each other's answers.
    granted: Mutex<Vec<Consequence>>,
}

/// A yes.
pub(super) enum Allowed {
    ThisCall,
    /// The person has just allowed every call of this kind, which the journal must keep.
    FromNowOn(Consequence),
}

/// Anything but a yes. The call is denied, and the run ends.
pub(super) struct NotAllowed {
    pub reason: &'static str,
    pub halt: Halt,
}

impl CallConsent {
    /// What the person granted before a crash is in `records`, and still holds.
    pub fn new(mode: Mode, approver: Option<Box<dyn Approver>>, records: &[Record]) -> Self {
        let mut granted = Vec::new();
        for record in records {
            if let Record::Granted(kind) = record {
                granted.push(*kind);
            }
        }
        Self { mode, approver, granted: Mutex::new(granted) }
    }

    pub fn forbids_changes(&self) -> bool {
        self.mode == Mode::Never
    }

    pub fn forbids(&self, call: &Call) -> bool {
        self.forbids_changes() && call.consequence_kind().is_some()
    }

    /// Asks the person about a call, where the mode says to. No earlier yes covers a sensitive one.
    pub async fn seek(
        &self,
        call: &Call,
        is_sensitive: bool,
        budget: &Budget,
    ) -> Result<Allowed, NotAllowed> {
        let Some(kind) = call.consequence_kind() else { return Ok(Allowed::ThisCall) };
        if self.mode != Mode::Prompt {
            return Ok(Allowed::ThisCall);
        }
        let mut granted = self.granted.lock().await;
        if granted.contains(&kind) && !is_sensitive {
            return Ok(Allowed::ThisCall);
        }
        let answer = self.ask(call, Question::Call(call), budget).await?;
        if answer == Answer::Always {
            granted.push(kind);
            return Ok(Allowed::FromNowOn(kind));
        }
        Ok(Allowed::ThisCall)
    }

    /// Asks, in any mode, whether to make again a call that a crash caught under way.
    pub async fn seek_to_repeat(&self, call: &Call, budget: &Budget) -> Result<(), NotAllowed> {
        let _turn = self.granted.lock().await;
        self.ask(call, Question::Repeat(call), budget).await?;
        Ok(())
    }

    /// Passes on a program's own question, whose answer grants nothing.
    pub async fn relay(
        &self,
        program: &str,
        question: &str,
        default: Option<&str>,
        budget: &Budget,
    ) -> Option<String> {
        let _turn = self.granted.lock().await;
        let _paused = budget.pause();
        self.approver.as_ref()?.answer(program, question, default).await
    }

    async fn ask(
        &self,
        call: &Call,
        question: Question<'_>,
        budget: &Budget,
    ) -> Result<Answer, NotAllowed> {
        let _paused = budget.pause();
        let answer = match &self.approver {
            Some(approver) => approver.approve(question).await,
            None => None,
        };
        match answer {
            Some(Answer::No) => {
                Err(NotAllowed { reason: "you said no", halt: Halt::Declined(call.brief()) })
            }
            None => {
                Err(NotAllowed { reason: "nobody answered", halt: Halt::Unanswered(call.brief()) })
            }
            Some(yes) => Ok(yes),
        }
    }
}
