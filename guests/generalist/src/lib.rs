//! The built-in generalist: a model-driven loop over the tools that a program's ceiling reaches.
//!
//! Its words may change freely. The calls that it makes for a given reply may not, since a stored
//! task is replayed by giving it the recorded replies.

mod brief;
mod finish;
mod text_calls;

wit_bindgen::generate!({ path: "../../wit", world: "generalist" });

use exports::subharness::host::long_way::{Guest, Handover};
use subharness::host::belt;
use subharness::host::model::{self, Message, Reply, Request, ToolResult};
use subharness::host::types::{CallError, Ending};

const MOST_TURNS: usize = 60;
/// After this many turns in a row without one call that worked, the model is not going to manage.
const MOST_WASTED: usize = 6;
/// Each costs as many tokens as a reply can.
const MOST_CUT_REPLIES: usize = 2;
/// How the host's error for such a reply begins.
const CUT_SHORT: &str = "the reply was cut short";

struct Generalist;
export!(Generalist);

impl Guest for Generalist {
    fn take(job: Handover) -> Ending {
        let mut conversation = Conversation::new(&job);
        let mut wasted = 0;
        for _ in 0..MOST_TURNS {
            match conversation.take_turn() {
                Turn::Ended(ending) => return ending,
                Turn::Worked => wasted = 0,
                Turn::Wasted(fault) if wasted + 1 == MOST_WASTED => {
                    let why = format!("the model made no usable call in {MOST_WASTED} turns");
                    return Ending::Incomplete(format!("{why} (the last: {fault})"));
                }
                Turn::Wasted(_) => wasted += 1,
            }
        }
        Ending::Incomplete(format!("the model had no answer after {MOST_TURNS} turns"))
    }
}

/// What came of a turn, or of one call in it.
enum Turn {
    Worked,
    Wasted(String),
    Ended(Ending),
}

impl Turn {
    /// A turn has worked if any of its calls has. Otherwise its fault is the last call's.
    fn or(self, next_call: Self) -> Self {
        if matches!(self, Self::Worked) { self } else { next_call }
    }
}

struct Conversation {
    request: Request,
    has_schema: bool,
    is_main: bool,
    is_first_edition: bool,
    was_just_nudged: bool,
    cut_replies: usize,
}

impl Conversation {
    fn new(job: &Handover) -> Self {
        let program = belt::describe_program();
        Self {
            request: brief::opening(job, &program, belt::list()),
            has_schema: job.output_schema.is_some(),
            is_main: program.is_main,
            is_first_edition: program.is_first_edition,
            was_just_nudged: false,
            cut_replies: 0,
        }
    }

    fn take_turn(&mut self) -> Turn {
        let reply = match model::chat(&self.request) {
            Ok(reply) => reply,
            Err(CallError::Failed(why)) if why.starts_with(CUT_SHORT) => return self.was_cut(why),
            Err(CallError::Denied(why) | CallError::Failed(why)) => {
                return Turn::Ended(Ending::Incomplete(why));
            }
        };
        // It goes back unchanged, so that the host knows it again and adds what it came with.
        self.request.messages.push(Message::Assistant(reply.clone()));
        if reply.calls.is_empty() {
            self.answer_text(&reply.text)
        } else {
            self.answer_calls(reply)
        }
    }

    fn say(&mut self, text: String) {
        self.request.messages.push(Message::User(text));
    }

    fn was_cut(&mut self, why: String) -> Turn {
        self.cut_replies += 1;
        if self.cut_replies == MOST_CUT_REPLIES {
            return Turn::Ended(Ending::Incomplete(why));
        }
        // Some servers refuse a user's message straight after a result.
        if let Some(Message::User(text) | Message::Tool(ToolResult { text, .. })) =
            self.request.messages.last_mut()
        {
            *text += "\n[Your reply to this was too long, and was lost. Take a smaller step.]";
        }
        Turn::Wasted(why)
    }

    fn answer_text(&mut self, text: &str) -> Turn {
        let found =
            text_calls::find(text, &self.request.tools, self.has_schema, self.is_first_edition);
        let Some(calls) = found else {
            self.say(brief::nudge(&self.request.tools, self.was_just_nudged));
            self.was_just_nudged = true;
            return Turn::Wasted("it called no tool".into());
        };
        let mut turn = Turn::Wasted(String::new());
        let mut text = String::new();
        for call in &calls.to_make {
            let (outcome, answer) = self.call(&call.name, &call.arguments, calls.is_alone);
            if matches!(outcome, Turn::Ended(_)) {
                return outcome;
            }
            turn = turn.or(outcome);
            text += &format!("`{}` gave this data:\n{}", call.name, brief::fenced(&answer));
        }
        if !calls.is_alone {
            text += "No other call was made. Go on from this data, with one call, as valid JSON.";
        }
        self.say(text);
        turn
    }

    fn answer_calls(&mut self, reply: Reply) -> Turn {
        let is_alone = reply.calls.len() == 1;
        let mut turn = Turn::Wasted(String::new());
        for call in reply.calls {
            let (outcome, text) = self.call(&call.name, &call.arguments, is_alone);
            if matches!(outcome, Turn::Ended(_)) {
                return outcome;
            }
            turn = turn.or(outcome);
            self.request.messages.push(Message::Tool(ToolResult { id: call.id, text }));
        }
        turn
    }

    /// Makes one call, and gives the text that the model gets for it.
    fn call(&mut self, name: &str, arguments: &str, is_alone: bool) -> (Turn, String) {
        // The list may give way to later results, so the next nudge has it again.
        self.was_just_nudged = false;
        let ended = |ending| (Turn::Ended(ending), String::new());
        let fault = match name {
            // An output beside other calls was written before their results were known.
            "finish" if !is_alone => "call `finish` alone, once you have the results".into(),
            "finish" => match finish::output_of(arguments, self.is_main && !self.has_schema) {
                Ok(output) => return ended(Ending::Done(output)),
                Err(misfit) => misfit,
            },
            "give_up" => return ended(Ending::Incomplete(finish::reason_of(arguments))),
            _ => match belt::call(name, arguments) {
                Ok(answer) => return (Turn::Worked, answer),
                Err(CallError::Denied(why)) => format!("denied: {why}"),
                Err(CallError::Failed(why)) => why,
            },
        };
        let text = format!("error: {fault}");
        (Turn::Wasted(fault), text)
    }
}
