//! The model call, for programs, guards and the generalist alike.

use super::chat::{Chat, ChatModel, Reply};
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::call::Call;
use serde_json::json;
use std::sync::Arc;

pub struct Model {
    /// `None` if the operator has set none up.
    model: Option<Arc<dyn ChatModel>>,
}

impl Model {
    pub fn new(model: Option<Arc<dyn ChatModel>>) -> Self {
        Self { model }
    }

    pub async fn chat(&self, gate: &Gate, chat: Chat) -> Result<Reply, Fault> {
        let digest = gate.digest(&[json!(chat).to_string().as_bytes()]);
        let effect = |permit| async move {
            let Some(model) = &self.model else {
                return Err(Fault::failed("no model is set up; `subharness doctor` says how"));
            };
            model.reply(permit, &chat, gate.budget()).await
        };
        let reply = gate.pass(Call::Model { digest }, effect).await?;
        gate.budget().charge_reply(reply.tokens)?;
        Ok(reply)
    }
}
