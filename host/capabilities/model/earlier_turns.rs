//! The replies of one run as their server wrote them. A guest gets only the text and the calls, so
//! the rest is put back here when it sends one of them again.

use super::chat::{Message, Reply, WholeTurn};
use serde_json::json;
use std::collections::VecDeque;

/// Past either of these, the oldest are forgotten.
const MOST_TURNS: usize = 1000;
const MOST_BYTES: usize = 16 << 20;

struct Turn {
    /// Where it stands in its conversation.
    position: usize,
    as_given: blake3::Hash,
    whole: WholeTurn,
    bytes: usize,
}

#[derive(Default)]
pub struct EarlierTurns {
    turns: VecDeque<Turn>,
    bytes: usize,
}

fn as_given(reply: &Reply) -> blake3::Hash {
    blake3::hash(json!([reply.text, reply.calls]).to_string().as_bytes())
}

impl EarlierTurns {
    pub fn keep(&mut self, position: usize, reply: &mut Reply) {
        let Some(whole) = reply.whole.take() else { return };
        let bytes = json!(whole).to_string().len();
        self.turns.push_back(Turn { position, as_given: as_given(reply), whole, bytes });
        self.bytes += bytes;
        while (self.turns.len() > MOST_TURNS || self.bytes > MOST_BYTES)
            && let Some(oldest) = self.turns.pop_front()
        {
            self.bytes -= oldest.bytes;
        }
    }

    pub fn make_whole(&self, messages: &mut [Message]) {
        // Each is used once, so a guest cannot grow a request by repeating a short reply.
        let mut unused: Vec<&Turn> = self.turns.iter().collect();
        let replies = messages.iter_mut().enumerate().filter_map(|(at, message)| match message {
            Message::Assistant(reply) => Some((at, reply)),
            _ => None,
        });
        for (position, reply) in replies.rev().take(MOST_TURNS) {
            let given = as_given(reply);
            let is_alike = |turn: &&Turn| turn.as_given == given;
            // Two replies can be alike, and a guest can have dropped some before them.
            let in_place = unused.iter().rposition(|one| is_alike(one) && one.position == position);
            if let Some(index) = in_place.or_else(|| unused.iter().rposition(is_alike)) {
                reply.whole = Some(unused.remove(index).whole.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(text: &str, signature: Option<u32>) -> Reply {
        let whole = signature.map(|signature| WholeTurn::Message(signature.into()));
        Reply { text: text.into(), whole, ..Reply::default() }
    }

    #[test]
    fn each_reply_gets_its_own_signature_back_once_and_a_changed_one_gets_none() {
        let mut earlier = EarlierTurns::default();
        earlier.keep(1, &mut reply("same", Some(1)));
        earlier.keep(2, &mut reply("same", Some(2)));
        let mut messages =
            ["same", "same", "same", "changed"].map(|text| Message::Assistant(reply(text, None)));

        earlier.make_whole(&mut messages);

        let signatures = messages.map(|one| json!(one)["Assistant"]["whole"]["message"].take());
        assert_eq!(json!(signatures), json!([null, 1, 2, null]));
    }
}
