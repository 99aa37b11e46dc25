//! What a model's server takes, as far as the settings say or one run has found out.

use super::chat::{Chat, ChatKind, Message, RequestOptions};
use super::complaint::Complaint;
use super::context;
use crate::store::endpoint::Endpoint;

/// It leaves a model room to reason, and is short enough to wait for without streaming.
const USUAL_REPLY_TOKENS: u64 = 16_384;
/// Where a server refuses the usual cap, that is halved down to this.
const MODEST_REPLY_TOKENS: u64 = 4096;
const USUAL_CONTEXT_TOKENS: u64 = 64_000;

pub struct Terms {
    pub reply_tokens: u64,
    /// How long the generalist's conversation may be, by [`context::estimate`].
    room: u64,
    pub takes_caching: bool,
    /// The replies before this position go back without their reasoning.
    reasoning_from: usize,
    pub has_asked_ollama: bool,
    pub ollamas_context: Option<u64>,
}

/// A part of the context is kept for the reply.
fn room_in(context_tokens: u64, reply_tokens: u64) -> u64 {
    context_tokens - reply_tokens.min(context_tokens / 4)
}

impl Terms {
    pub fn new(endpoint: &Endpoint) -> Self {
        let reply_tokens = endpoint.reply_tokens.unwrap_or(USUAL_REPLY_TOKENS);
        let context_tokens = endpoint.context_tokens.unwrap_or(USUAL_CONTEXT_TOKENS);
        Self {
            reply_tokens,
            room: room_in(context_tokens, reply_tokens),
            takes_caching: true,
            reasoning_from: 0,
            has_asked_ollama: false,
            ollamas_context: None,
        }
    }

    pub fn keep_inside(&mut self, context_tokens: u64) {
        self.room = self.room.min(room_in(context_tokens, self.reply_tokens));
    }

    /// Call this before a chat's first request.
    pub fn begin(&mut self, chat: &Chat) {
        // A shorter chat is another conversation.
        if chat.messages.len() < self.reasoning_from {
            self.reasoning_from = 0;
        }
    }

    pub fn apply_to(&self, chat: &Chat) -> Chat {
        let mut sent = chat.clone();
        if chat.kind == ChatKind::LongWay {
            context::fit(&mut sent, self.room);
        }
        for message in sent.messages.iter_mut().take(self.reasoning_from) {
            if let Message::Assistant(reply) = message {
                reply.whole = None;
            }
        }
        sent
    }

    /// Changes the terms to meet a server's complaint, if that gives another request.
    pub fn meet(
        &mut self,
        complaint: &Complaint,
        endpoint: &Endpoint,
        chat: &Chat,
        options: &RequestOptions,
    ) -> bool {
        let is_our_cap = endpoint.reply_tokens.or(chat.guests_cap()).is_none();
        if complaint.is_of_spent_quota() {
            return false;
        }
        if complaint.is_of_the_cap() && is_our_cap && options.reply_tokens > MODEST_REPLY_TOKENS {
            self.reply_tokens = MODEST_REPLY_TOKENS.max(options.reply_tokens / 2);
            return true;
        }
        if complaint.is_of_the_context() && chat.kind == ChatKind::LongWay {
            let refused = context::estimate(&self.apply_to(chat));
            self.room = self.room.min(refused * 2 / 3);
            return context::estimate(&self.apply_to(chat)) < refused;
        }
        if complaint.is_of_old_thinking() && self.reasoning_from < chat.messages.len() {
            self.reasoning_from = chat.messages.len();
            return true;
        }
        if complaint.is_of_caching() && options.is_cached {
            self.takes_caching = false;
            return true;
        }
        false
    }
}
