//! Keeping the generalist's conversation inside the model's context.
//!
//! The job and the model's own turns always stay. Results give way, oldest first, each to a notice,
//! so that the model asks again and does not guess. They go in large steps, at points that later
//! turns do not move, so the start of the conversation stays in the server's cache between steps.

use super::chat::{Chat, Message};
use crate::rules::text::shorten_middle;
use serde_json::json;

const NOTICE: &str = "[This result was left out to make room. Call the tool again if you need it.]";
/// A result this short is worth more than the room that it takes.
const ALWAYS_KEPT_BYTES: usize = 500;

/// Nothing here counts as a server does. This errs high for words, and many models have a token
/// for each digit.
fn tokens_in(text: &str) -> u64 {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    (digits + (text.len() - digits).div_ceil(3)) as u64
}

fn tokens_in_message(message: &Message) -> u64 {
    match message {
        Message::User(text) | Message::Tool { text, .. } => tokens_in(text),
        Message::Assistant(reply) => {
            let in_calls: u64 = reply.calls.iter().map(|call| tokens_in(&call.arguments)).sum();
            tokens_in(&reply.text) + in_calls
        }
    }
}

fn tokens_before_messages(chat: &Chat) -> u64 {
    tokens_in(&json!([chat.system, chat.tools]).to_string())
}

pub fn estimate(chat: &Chat) -> u64 {
    tokens_before_messages(chat) + chat.messages.iter().map(tokens_in_message).sum::<u64>()
}

/// The text of a result that can give way. That of a call written as text is a user's message.
fn long_result(message: &mut Message) -> Option<&mut String> {
    match message {
        Message::User(text) | Message::Tool { text, .. } if text.len() > ALWAYS_KEPT_BYTES => {
            Some(text)
        }
        _ => None,
    }
}

/// Brings a chat within `room` tokens, as far as its results can.
pub fn fit(chat: &mut Chat, room: u64) {
    let mut total = tokens_before_messages(chat);
    let messages = &mut chat.messages;
    let Some(first_reply) = messages.iter().position(|one| matches!(one, Message::Assistant(_)))
    else {
        return;
    };
    total += messages[..first_reply].iter().map(tokens_in_message).sum::<u64>();
    let mut oldest = first_reply;
    let mut latest_reply = first_reply;
    for position in first_reply..messages.len() {
        if matches!(messages[position], Message::Assistant(_)) {
            latest_reply = position;
        }
        total += tokens_in_message(&messages[position]);
        if total <= room {
            continue;
        }
        // What the model has not seen yet gives way only as far as it must.
        while oldest < latest_reply && total > room / 2 {
            if let Some(text) = long_result(&mut messages[oldest]) {
                total -= tokens_in(text) - tokens_in(NOTICE);
                *text = NOTICE.into();
            }
            oldest += 1;
        }
        if total > room
            && let Some(text) = long_result(&mut messages[position])
        {
            total -= tokens_in(text);
            let bytes = text.len() as u64 * room.saturating_sub(total) / tokens_in(text);
            *text = shorten_middle(text, ALWAYS_KEPT_BYTES.max(bytes as usize)).into();
            total += tokens_in(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::model::chat::Reply;

    /// A job of 1000 tokens, and results of so many each, as they are sent into a room of 6000.
    fn sent(results: &[usize]) -> Vec<String> {
        let mut chat =
            Chat { messages: vec![Message::User("job".repeat(1000))], ..Chat::default() };
        for &tokens in results {
            chat.messages.push(Message::Assistant(Reply::default()));
            chat.messages.push(Message::Tool { id: "1".into(), text: "abc".repeat(tokens) });
        }
        fit(&mut chat, 6000);
        assert!(estimate(&chat) < 6050);
        let text_of = |message| match message {
            Message::User(text) | Message::Tool { text, .. } => Some(text),
            Message::Assistant(_) => None,
        };
        chat.messages.into_iter().filter_map(text_of).collect()
    }

    #[test]
    fn old_results_give_way_in_steps_between_which_the_start_stays_the_same() {
        let left_out = |turns| sent(&vec![900; turns]).iter().filter(|one| *one == NOTICE).count();

        assert_eq!([5, 6, 7, 8, 9, 10].map(left_out), [0, 4, 4, 4, 4, 9]);
        assert_eq!(sent(&[900; 9])[..7], sent(&[900; 6]));
        assert_eq!(sent(&[900; 10])[0], "job".repeat(1000));
    }

    #[test]
    fn a_new_result_that_cannot_fit_keeps_its_ends_and_says_so_and_a_short_one_stays() {
        let texts = sent(&[10, 9000]);

        assert_eq!(texts[1], "abc".repeat(10));
        assert!(texts[2].starts_with("abc") && texts[2].contains("bytes left out"));
    }
}
