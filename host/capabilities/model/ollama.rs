//! Ollama's context is small by default, no request over this protocol can widen it, and a
//! conversation that does not fit is cut with no error.

use super::chat::{Chat, Reply, items_of};
use super::context::estimate;
use super::server::ModelServer;
use crate::gate::budget::Budget;
use crate::gate::{Gate, Permit};
use crate::store::endpoint::Endpoint;
use serde_json::Value;
use std::sync::Arc;

const USUAL_PORT: u16 = 11434;
/// A long way has room to work in this.
const ENOUGH_CONTEXT: u64 = 16_000;
const WAY_ON: &str = "start it with OLLAMA_CONTEXT_LENGTH=64000";

/// For where the server has not said how large its context is.
pub fn general_warning(endpoint: &Endpoint) -> Option<String> {
    let is_in_doubt = endpoint.url.port() == Some(USUAL_PORT) && endpoint.context_tokens.is_none();
    is_in_doubt.then(warning_of_the_default)
}

fn warning_of_the_default() -> String {
    format!(
        "Ollama's context is 4096 tokens by default, and it cuts a longer conversation in silence; \
         {WAY_ON}, and set context_tokens to the same"
    )
}

/// `context` is what the server said, if it did.
pub(super) fn warning(endpoint: &Endpoint, context: Option<u64>) -> Option<String> {
    match context {
        Some(tokens) if tokens >= ENOUGH_CONTEXT => None,
        Some(tokens) => Some(format!(
            "Ollama gives {} a context of only {tokens} tokens, and cuts a longer conversation in \
             silence; {WAY_ON}",
            endpoint.name
        )),
        None => endpoint.context_tokens.is_none().then(warning_of_the_default),
    }
}

/// The estimate errs high, so a reply is refused only where that is far past the context.
pub(super) fn check_it_fitted(gate: &Gate, sent: &Chat, context: u64, reply: &mut Reply) {
    let tokens = estimate(sent);
    let why = format!(
        "a request of about {tokens} tokens is too long for Ollama's context of {context}; \
         raise its OLLAMA_CONTEXT_LENGTH"
    );
    if tokens / 2 > context {
        reply.unusable = Some(why);
    } else if tokens > context {
        gate.tell_in_log(&format!("warning: {why}\n"));
    }
}

pub(super) fn has_answered(endpoint: &Endpoint, answer: &Value) -> bool {
    answer["system_fingerprint"] == "fp_ollama" || endpoint.url.port() == Some(USUAL_PORT)
}

/// The context that the model is loaded with. It is loaded only once it has been asked something.
pub(super) async fn context_of(
    server: &ModelServer,
    permit: &Permit,
    budget: &Arc<Budget>,
) -> Option<u64> {
    let loaded = server.get(permit, "/api/ps", budget).await?;
    let name = &server.endpoint.name;
    let tagged = format!("{name}:latest");
    let is_ours = |model: &&Value| model["name"] == *name || model["name"] == tagged;
    items_of(&loaded["models"]).iter().find(is_ours)?["context_length"].as_u64()
}
