//! The round trip: catches SQL that runs cleanly and answers a different question.

use super::model::Chat;
use crate::rules::text::shorten;
use crate::rules::verdict::Judgement;
use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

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

/// The two model calls of a round trip, each in a fresh context. An `Err` says why there is no answer.
#[async_trait]
pub trait Restater: Send + Sync {
    /// Says what a statement computes. The question is not a parameter, so it cannot colour the answer.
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
    let nothing = |reason: String| RoundTrip { reason, ..RoundTrip::default() };
    let restatement = match cancel
        .run_until_cancelled(async { restater.restate(statement, shape).await })
        .await
    {
        None => return nothing("it was cancelled".into()),
        Some(Err(why)) => return nothing(format!("there is no restatement: {why}")),
        Some(Ok(text)) if text.trim().is_empty() => {
            return nothing("there is no restatement: the model said nothing".into());
        }
        Some(Ok(text)) => text.trim().to_owned(),
    };
    match cancel.run_until_cancelled(async { restater.judge(question, &restatement).await }).await {
        None => nothing("it was cancelled".into()),
        Some(Err(why)) => RoundTrip {
            restatement: Some(restatement),
            ..nothing(format!("there is no judgement: {why}"))
        },
        Some(Ok(Agreement { agrees, reason })) => RoundTrip {
            restatement: Some(restatement),
            agrees: Some(agrees),
            reason,
            diverged: !agrees,
        },
    }
}

/// A restater over any function that asks a model.
pub struct ByModel<F>(pub F);

#[async_trait]
impl<F, Asked> Restater for ByModel<F>
where
    F: Fn(Chat) -> Asked + Send + Sync,
    Asked: Future<Output = Result<String, String>> + Send,
{
    async fn restate(&self, statement: &str, shape: &Shape) -> Result<String, String> {
        let system = "You explain SQL to people who cannot read it. Say in one plain sentence what the query returns. \
            Mention every filter with its exact value, and any count, sum, average, grouping, ordering or limit. Write no SQL.";
        let text = format!(
            "Query:\n{statement}\n\nIts result has {} rows and these columns: {}",
            shape.rows,
            shape.columns.join(", ")
        );
        self.0(Chat::question(system, text, 1024)).await
    }

    async fn judge(&self, question: &str, restatement: &str) -> Result<Agreement, String> {
        let system = "You check whether a database query answers a question. It does only if it returns exactly what was asked: \
            the same things, filters, values, calculation and order. Reply in JSON with `reason` (one sentence) and `agrees` (true or false).";
        let text = format!("The question: {question}\n\nWhat the query returns: {restatement}");
        let (agrees, reason) =
            yes_or_no(&self.0(yes_or_no_chat(system, text, "agrees")).await?, "agrees")?;
        Ok(Agreement { agrees, reason })
    }
}

/// Asks for a reason and then a boolean under `key`.
pub fn yes_or_no_chat(system: &str, text: String, key: &str) -> Chat {
    let properties = json!({ "reason": { "type": "string" }, key: { "type": "boolean" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["reason", key], "additionalProperties": false });
    Chat { reply_schema: Some(schema), ..Chat::question(system, text, 1024) }
}

/// Reads the answer to [`yes_or_no_chat`]. Anything but a boolean is no answer.
pub fn yes_or_no(reply: &str, key: &str) -> Result<(bool, String), String> {
    // Models wrap JSON in prose and code fences.
    let object = reply.find('{').zip(reply.rfind('}')).and_then(|(from, to)| reply.get(from..=to));
    let answer: Value = object
        .and_then(|object| crate::rules::json::parse("the reply", object).ok())
        .unwrap_or_default();
    let yes = answer[key].as_bool().ok_or_else(|| {
        format!("the model said neither yes nor no: {}", shorten(reply.trim(), 200))
    })?;
    Ok((
        yes,
        shorten(answer["reason"].as_str().unwrap_or("no reason was given").trim(), 1000).into(),
    ))
}
