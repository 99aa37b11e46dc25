//! The model call, for programs, guards and the generalist alike.

use super::chat::{Chat, ChatModel, Reply};
use super::earlier_turns::EarlierTurns;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::call::Call;
use crate::system::threads::lock;
use serde_json::json;
use std::sync::{Arc, Mutex};

pub struct Model {
    /// `None` if the operator has set none up.
    model: Option<Arc<dyn ChatModel>>,
    earlier: Mutex<EarlierTurns>,
}

impl Model {
    pub fn new(model: Option<Arc<dyn ChatModel>>) -> Self {
        Self { model, earlier: Mutex::default() }
    }

    pub async fn chat(&self, gate: &Gate, mut chat: Chat) -> Result<Reply, Fault> {
        let digest = gate.digest(&[json!(chat).to_string().as_bytes()]);
        let position = chat.messages.len();
        let effect = |permit| async move {
            let Some(model) = &self.model else {
                return Err(Fault::failed("no model is set up; `subharness doctor` says how"));
            };
            lock(&self.earlier).make_whole(&mut chat.messages);
            model.reply(permit, gate, chat).await
        };
        let mut reply = gate.pass(Call::Model { digest }, effect).await?;
        gate.budget().charge_reply(reply.tokens)?;
        if let Some(why) = reply.unusable {
            return Err(Fault::Failed(why));
        }
        // This is outside the effect, so that a recovered run has the turns from its journal.
        lock(&self.earlier).keep(position, &mut reply);
        Ok(reply)
    }
}
