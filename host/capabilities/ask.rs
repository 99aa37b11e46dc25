//! `ask`: a program's own questions to the person. An answer grants nothing.

use super::belt_tool::{Argument, Arguments, BeltTool, ToolSpec};
use super::bounds::at_most;
use crate::gate::fault::Fault;
use crate::gate::{Gate, Permit};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::outcome::Halt;
use crate::rules::text::shorten;
use crate::system::threads::lock;
use async_trait::async_trait;
use std::collections::VecDeque;
use std::sync::Mutex;

const LONGEST_QUESTION: usize = 4000;

const TOOL: ToolSpec = ToolSpec {
    name: "ask",
    does: "Ask the person a question.",
    opened_by: |entry| *entry == Entry::Ask,
    arguments: &[Argument::text("question")],
};

pub struct Ask {
    person: Box<dyn Person>,
    /// Who the person is told is asking.
    program: String,
}

impl Ask {
    pub fn new(person: Box<dyn Person>, program: String) -> Self {
        Self { person, program }
    }

    /// With no answer and no default, the run ends.
    pub async fn ask(
        &self,
        gate: &Gate,
        question: &str,
        default: Option<&str>,
    ) -> Result<String, Fault> {
        at_most("the question", question, LONGEST_QUESTION)?;
        at_most("the default", default.unwrap_or_default(), LONGEST_QUESTION)?;
        let effect = |permit| async move {
            let answer = self.person.answer(&permit, gate, &self.program, question, default).await;
            match answer.as_deref().or(default) {
                Some(answer) => Ok(answer.to_owned()),
                None => Err(Halt::Unanswered(shorten(question, 300).into()).into()),
            }
        };
        gate.pass(Call::Ask { question: question.to_owned() }, effect).await
    }
}

#[async_trait]
impl BeltTool for Ask {
    fn spec(&self) -> &'static ToolSpec {
        &TOOL
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        self.ask(gate, arguments.text("question"), None).await
    }
}

#[async_trait]
pub trait Person: Send + Sync {
    async fn answer(
        &self,
        permit: &Permit,
        gate: &Gate,
        program: &str,
        question: &str,
        default: Option<&str>,
    ) -> Option<String>;
}

/// Whoever answers the gate's own questions.
pub struct LivePerson;

#[async_trait]
impl Person for LivePerson {
    async fn answer(
        &self,
        permit: &Permit,
        gate: &Gate,
        program: &str,
        question: &str,
        default: Option<&str>,
    ) -> Option<String> {
        gate.ask_person(permit, program, question, default).await
    }
}

pub struct ScriptedPerson(pub Mutex<VecDeque<String>>);

#[async_trait]
impl Person for ScriptedPerson {
    async fn answer(
        &self,
        _: &Permit,
        _: &Gate,
        _: &str,
        _: &str,
        _: Option<&str>,
    ) -> Option<String> {
        lock(&self.0).pop_front()
    }
}
