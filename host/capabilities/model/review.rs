//! The round trip: catches SQL that runs cleanly and answers a different question.

use super::calls::Model;
use super::chat::Chat;
use super::yes_or_no;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::outcome::Halt;
use crate::rules::verdict::Judgement;
use async_trait::async_trait;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

const RESTATE: &str = "You explain SQL to people who cannot read it. \
    Say in one plain sentence what the query returns. Mention every filter with its exact value, \
    and any count, sum, average, grouping, ordering or limit. Write no SQL.";
const JUDGE: &str = "You check whether a database query answers a question. \
    It does only if it returns exactly what was asked: \
    the same things, filters, values, calculation and order. \
    Reply in JSON with `reason` (one sentence) and `agrees` (true or false).";

/// All that a restater learns of a result. It holds no values.
#[derive(Debug, Clone, Serialize)]
pub struct Shape {
    /// How many rows the result has.
    pub rows: u64,
    /// Its column names.
    pub columns: Vec<String>,
}

/// A judge's answer.
#[derive(Debug, Clone)]
pub struct Agreement {
    /// Whether the restatement answers the question.
    pub agrees: bool,
    /// One sentence on why, either way.
    pub reason: String,
}

/// The two model calls of a round trip, each in a fresh context. An `Err` says why none came.
#[async_trait]
pub trait Restater: Send + Sync {
    /// Says what a statement computes. It is not given the question, which could colour that.
    async fn restate(&self, statement: &str, shape: &Shape) -> Result<String, String>;

    /// Judges whether a restatement answers the question.
    async fn judge(&self, question: &str, restatement: &str) -> Result<Agreement, String>;
}

/// What came of a round trip.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct RoundTrip {
    /// What the statement computes, from a model that never saw the question.
    pub restatement: Option<String>,
    /// Whether that answers the question. `None` if the judge gave no answer.
    pub agrees: Option<bool>,
    /// The judge's reason, or why there is no judgement.
    pub reason: String,
    /// True only on an explicit disagreement.
    pub diverged: bool,
}

impl RoundTrip {
    /// The round trip as a checkpoint's judge: it may veto, and never passes.
    pub fn judgement(&self) -> Judgement {
        match self.agrees {
            Some(true) => Judgement::Yes,
            Some(false) => Judgement::No(self.reason.clone()),
            None => Judgement::Unavailable(self.reason.clone()),
        }
    }
}

/// Restates a statement, then judges the restatement against the question. A cancel before either
/// call yields neither answer.
pub async fn round_trip(
    restater: &dyn Restater,
    question: &str,
    statement: &str,
    shape: &Shape,
    cancel: &CancellationToken,
) -> RoundTrip {
    let nothing = |reason: &str| RoundTrip { reason: reason.to_owned(), ..RoundTrip::default() };
    // The async blocks keep a restater from being called at all after a cancel.
    let restating = async { restater.restate(statement, shape).await };
    let restatement = match cancel.run_until_cancelled(restating).await {
        None => return nothing("it was cancelled"),
        Some(Err(why)) => return nothing(&format!("there is no restatement: {why}")),
        Some(Ok(text)) => text.trim().to_owned(),
    };
    if restatement.is_empty() {
        return nothing("there is no restatement: the model said nothing");
    }
    let judging = async { restater.judge(question, &restatement).await };
    let mut trip = match cancel.run_until_cancelled(judging).await {
        None => return nothing("it was cancelled"),
        Some(Err(why)) => nothing(&format!("there is no judgement: {why}")),
        Some(Ok(Agreement { agrees, reason })) => {
            RoundTrip { restatement: None, agrees: Some(agrees), reason, diverged: !agrees }
        }
    };
    trip.restatement = Some(restatement);
    trip
}

/// A restater that asks a run's model, through its gate.
pub struct ModelRestater<'a> {
    pub model: &'a Model,
    pub gate: &'a Gate,
}

impl ModelRestater<'_> {
    /// A guest's round trip. One that the run's end cut short is no answer.
    pub async fn review(
        &self,
        question: &str,
        statement: &str,
        shape: &Shape,
    ) -> Result<RoundTrip, Halt> {
        // A cancel halts the budget, which the gate checks before each call.
        let trip = round_trip(self, question, statement, shape, &CancellationToken::new()).await;
        self.gate.budget().check()?;
        Ok(trip)
    }

    async fn ask(&self, chat: Chat) -> Result<String, String> {
        let asked = self.gate.budget().within(self.model.chat(self.gate, chat)).await;
        match asked {
            Ok(Ok(reply)) => Ok(reply.text),
            Ok(Err(fault)) => Err(fault.explain()),
            Err(halt) => Err(Fault::Halt(halt).explain()),
        }
    }
}

#[async_trait]
impl Restater for ModelRestater<'_> {
    async fn restate(&self, statement: &str, shape: &Shape) -> Result<String, String> {
        let text = format!(
            "Query:\n{statement}\n\nIts result has {} rows and these columns: {}",
            shape.rows,
            shape.columns.join(", ")
        );
        self.ask(Chat::question(RESTATE, text)).await
    }

    async fn judge(&self, question: &str, restatement: &str) -> Result<Agreement, String> {
        let text = format!("The question: {question}\n\nWhat the query returns: {restatement}");
        let reply = self.ask(yes_or_no::chat(JUDGE, text, "agrees")).await?;
        let answer = yes_or_no::read(&reply, "agrees")?;
        Ok(Agreement { agrees: answer.is_yes, reason: answer.reason })
    }
}
