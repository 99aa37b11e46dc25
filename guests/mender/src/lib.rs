//! The built-in mender: it has the model rewrite a script, until the host accepts a candidate.
//!
//! It has the generalist's world. Its input describes the cases, and its belt is `try` and `read`.

mod brief;

wit_bindgen::generate!({ path: "../../wit", world: "generalist" });

use exports::subharness::host::long_way::{Guest, Handover};
use serde_json::{Value, json};
use subharness::host::belt;
use subharness::host::model::{self, Message, Reply, Request, ToolResult};
use subharness::host::types::{CallError, Ending};

const MOST_TURNS: usize = 20;
/// The host judges no more.
const MOST_CANDIDATES: usize = 8;
/// After this many turns with nothing new, the model is not going to manage.
const MOST_WASTED: usize = 3;
/// How the host's error for a reply that reached its cap begins.
const CUT_SHORT: &str = "the reply was cut short";

struct Mender;
export!(Mender);

impl Guest for Mender {
    fn take(job: Handover) -> Ending {
        let request = match brief::opening(&job, &belt::describe_program(), belt::list()) {
            Ok(request) => request,
            Err(why) => return Ending::Incomplete(format!("the cases cannot be read: {why}")),
        };
        let mut conversation = Conversation { request, tried: Vec::new(), wasted: 0 };
        for _ in 0..MOST_TURNS {
            if let Err(ending) = conversation.take_turn() {
                return ending;
            }
            if conversation.tried.len() >= MOST_CANDIDATES || conversation.wasted >= MOST_WASTED {
                break;
            }
        }
        Ending::Incomplete("the model had no more to try".into())
    }
}

struct Conversation {
    request: Request,
    tried: Vec<String>,
    wasted: usize,
}

impl Conversation {
    fn take_turn(&mut self) -> Result<(), Ending> {
        let reply = match model::chat(&self.request) {
            Ok(reply) => reply,
            Err(CallError::Failed(why)) if why.starts_with(CUT_SHORT) => return self.was_cut(why),
            Err(CallError::Denied(why) | CallError::Failed(why)) => {
                return Err(Ending::Incomplete(why));
            }
        };
        self.request.messages.push(Message::Assistant(reply.clone()));
        let Reply { text, calls } = reply;
        if calls.is_empty() {
            let answer = self.try_script(script_in(&text))?;
            self.request.messages.push(Message::User(answer));
        }
        for call in calls {
            let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
            let text = match call.name.as_str() {
                "try" => self.try_script(arguments["source"].as_str().map(str::to_owned))?,
                "give_up" => {
                    let reason = arguments["reason"].as_str().unwrap_or("it gave no reason");
                    return Err(Ending::Incomplete(reason.to_owned()));
                }
                name => belt::call(name, &call.arguments).unwrap_or_else(in_words),
            };
            self.request.messages.push(Message::Tool(ToolResult { id: call.id, text }));
        }
        Ok(())
    }

    fn was_cut(&mut self, why: String) -> Result<(), Ending> {
        self.wasted += 1;
        if self.wasted >= MOST_WASTED {
            return Err(Ending::Incomplete(why));
        }
        // Some servers refuse a user's message straight after a result.
        if let Some(Message::User(text) | Message::Tool(ToolResult { text, .. })) =
            self.request.messages.last_mut()
        {
            *text +=
                "\n[Your reply was too long, and was lost. Give only the code, with no comments.]";
        }
        Ok(())
    }

    /// Gives what the model is told of a script that is not accepted.
    fn try_script(&mut self, source: Option<String>) -> Result<String, Ending> {
        let Some(source) = source else {
            self.wasted += 1;
            return Ok(
                "That held no script. Reply with the whole script, in one code block.".into()
            );
        };
        if self.tried.contains(&source) {
            self.wasted += 1;
            return Ok("That is a script which has failed already. Change it.".into());
        }
        let judged = belt::call("try", &json!({ "source": source }).to_string());
        self.tried.push(source);
        match judged {
            Ok(_) => Err(Ending::Done("null".into())),
            Err(refusal) => Ok(format!(
                "{}Look at the data of that case again, and give the whole script.",
                in_words(refusal)
            )),
        }
    }
}

fn in_words(error: CallError) -> String {
    let (CallError::Denied(why) | CallError::Failed(why)) = error;
    brief::fenced(&why)
}

/// The longest code block of a reply. Small models write a script better so than inside JSON.
fn script_in(reply: &str) -> Option<String> {
    let reply = reply.split_once("</think>").map_or(reply, |(_, after)| after);
    let mut longest = String::new();
    let mut open: Option<(usize, String)> = None;
    for line in reply.lines() {
        let ticks = line.len() - line.trim_start_matches('`').len();
        open = match open {
            None if ticks >= 3 => Some((ticks, String::new())),
            None => None,
            Some((fence, block)) if ticks >= fence && line.trim_end().len() == ticks => {
                // A block that begins so is an example of data, or a tool call.
                if block.len() > longest.len() && !block.trim_start().starts_with('{') {
                    longest = block;
                }
                None
            }
            Some((fence, block)) => Some((fence, block + line + "\n")),
        };
    }
    if !longest.trim().is_empty() {
        return Some(longest);
    }
    // A server with no tool support leaves the call as text.
    let mut values = serde_json::Deserializer::from_str(&reply[reply.find('{')?..]).into_iter();
    let call: Value = values.next()?.ok()?;
    call["arguments"]["source"].as_str().map(str::to_owned)
}
