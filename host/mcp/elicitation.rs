//! Asking the person through the client, with a form.

use crate::cli::layout::{question_about, quoted};
use rmcp::RoleServer;
use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};
use rmcp::service::RequestContext;
use serde_json::{Value, json};
use subharness::{Answer, Approver, PromptHost, Question, async_trait, harmless, harmless_line};
use tokio::sync::{mpsc, oneshot};

/// A form for the client to show, and where the run waits for it to be filled in.
pub struct Form {
    pub request: ElicitRequestParams,
    pub reply: oneshot::Sender<ElicitResult>,
}

#[derive(Clone)]
pub struct Elicitation {
    forms: mpsc::Sender<Form>,
    client_shows_forms: bool,
}

impl Elicitation {
    pub fn new(context: &RequestContext<RoleServer>, forms: mpsc::Sender<Form>) -> Self {
        let capability = context.client_capabilities().and_then(|client| client.elicitation);
        // A client that names neither kind of elicitation means forms.
        let client_shows_forms =
            capability.is_some_and(|kinds| kinds.form.is_some() || kinds.url.is_none());
        Self { forms, client_shows_forms }
    }

    /// Shows a form with one optional field, `answer`, which has this schema.
    async fn show_form(&self, message: &str, field: Value) -> Option<ElicitResult> {
        let schema = json!({ "type": "object", "properties": { "answer": field } });
        let request = ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: harmless(message).into_owned(),
            requested_schema: serde_json::from_value(schema).ok()?,
        };
        let (reply, result) = oneshot::channel();
        self.forms.send(Form { request, reply }).await.ok()?;
        result.await.ok()
    }
}

impl PromptHost for Elicitation {
    fn can_ask(&self) -> bool {
        self.client_shows_forms
    }

    fn approver(&self) -> Box<dyn Approver> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Approver for Elicitation {
    async fn approve(&self, question: Question<'_>) -> Option<Answer> {
        // A card is never put to a client: that is approved at a terminal.
        let Question::Call(call) = question else { return None };
        let title = format!("Also allow all {} in this task", call.consequence()?);
        let checkbox = json!({ "type": "boolean", "title": title, "default": false });
        read_consent(self.show_form(&question_about(call), checkbox).await?)
    }

    async fn answer(&self, program: &str, question: &str, default: Option<&str>) -> Option<String> {
        let default = default.unwrap_or_default();
        let field = json!({ "type": "string", "title": "Answer", "default": default });
        let message = format!(
            "{} asks (your answer grants nothing):\n{}",
            harmless_line(program),
            quoted(question)
        );
        let result = self.show_form(&message, field).await?;
        if result.action != ElicitationAction::Accept {
            return None;
        }
        result.content?["answer"].as_str().map(str::to_owned)
    }
}

/// A form that was closed without a choice is no answer.
fn read_consent(result: ElicitResult) -> Option<Answer> {
    let is_ticked = result.content.is_some_and(|form| form["answer"] == true);
    match result.action {
        ElicitationAction::Accept if is_ticked => Some(Answer::Always),
        ElicitationAction::Accept => Some(Answer::Yes),
        ElicitationAction::Decline => Some(Answer::No),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn consent(action: &str, answer: Value) -> Option<Answer> {
        let result = json!({ "action": action, "content": { "answer": answer } });
        read_consent(serde_json::from_value(result).unwrap())
    }

    #[test]
    fn only_an_accepted_form_with_its_box_ticked_allows_later_calls() {
        assert_eq!(consent("accept", json!(true)), Some(Answer::Always));
        assert_eq!(consent("accept", json!("true")), Some(Answer::Yes));
        assert_eq!(consent("accept", json!(false)), Some(Answer::Yes));
        assert_eq!(consent("decline", json!(true)), Some(Answer::No));
        assert_eq!(consent("cancel", json!(true)), None);
    }
}
