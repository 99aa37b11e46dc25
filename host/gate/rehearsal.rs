//! Running other code on what one run was given. Unlike a replay, it may make its calls in any
//! order, and leave reads out. Its file changes go to a draft, and no other effect is ever made: a
//! call gets the answer that the run got, or the rehearsal stops there.

#![deny(clippy::wildcard_enum_match_arm)]

use super::record::Recorded;
use crate::rules::call::Call;
use crate::rules::found_files::FoundFiles;
use crate::rules::likeness::is_like_text;
use crate::rules::text::is_only_a_start;
use crate::rules::text::shorten;
use serde::{Deserialize, Serialize};

/// A call that reached beyond the workspace, and what came of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exchange {
    pub call: Call,
    pub result: Recorded,
    /// Whether it was a part of the job, which other code must do too.
    pub is_owed: bool,
    /// Whether it answers only the very same call. A model's call answers any that means the same.
    pub is_exact: bool,
}

pub struct Rehearsal {
    files: FoundFiles,
    /// Each, with whether it has been given.
    exchanges: Vec<(Exchange, bool)>,
    /// Where the wall clock goes on from, in nanoseconds since 1970.
    pub(super) began: u64,
}

pub(super) enum Cue {
    Make,
    Give(Recorded),
    /// Nobody knows what the call would have been given.
    Unknown(String),
}

/// How a rehearsal deals with a call.
#[derive(PartialEq)]
pub enum Staging {
    /// It reads the files that were kept.
    Reads,
    /// It is made: a change to the draft, or a look at a variable.
    IsMade,
    IsRecalled,
}

impl Staging {
    pub fn of(call: &Call) -> Self {
        use Call::*;
        match call {
            Look { .. } | List { .. } | Read { .. } | Sql { .. } => Self::Reads,
            Write { .. } | Touch { .. } | SetMode { .. } | MakeFolder { .. } => Self::IsMade,
            Remove { .. } | Rename { .. } | Link { .. } | Symlink { .. } => Self::IsMade,
            Env { .. } => Self::IsMade,
            Web { .. } | Model { .. } | Shell { .. } | Script { .. } => Self::IsRecalled,
            Tests { .. } | Verdict { .. } | Ask { .. } | Recall { .. } => Self::IsRecalled,
            Note { .. } | Program { .. } | Describe { .. } | Tool { .. } => Self::IsRecalled,
            Outside { .. } => Self::IsRecalled,
        }
    }
}

/// Whether making a call twice, or not at all, could change what the job does. A callee may do
/// anything.
pub fn has_consequence(call: &Call) -> bool {
    call.is_irreversible() || matches!(call, Call::Program { .. })
}

/// Two clients that mean the same request send different headers, and space their JSON differently.
pub fn means_the_same(recorded: &Call, call: &Call) -> bool {
    if let Call::Web { method, url, secrets, body, .. } = recorded
        && let Call::Web { method: now, url: to, secrets: with, body: sent, .. } = call
    {
        return (method, url, secrets) == (now, to, with) && is_all_the_same(body, sent);
    }
    if let Call::Tool { server, tool, arguments, .. } = recorded
        && let Call::Tool { server: now, tool: named, arguments: sent, .. } = call
    {
        return (server, tool) == (now, named) && is_all_the_same(arguments, sent);
    }
    false
}

/// A call has only the start of a long body, and a mark for each byte that is not text.
fn is_all_the_same(one: &str, other: &str) -> bool {
    let is_whole = !is_only_a_start(one) && !one.contains(char::REPLACEMENT_CHARACTER);
    is_whole && is_like_text(one, other)
}

impl Rehearsal {
    pub fn new(files: FoundFiles, exchanges: &[Exchange], began: u64) -> Self {
        let exchanges = exchanges.iter().map(|exchange| (exchange.clone(), false)).collect();
        Self { files, exchanges, began }
    }

    pub(super) fn cue(&mut self, call: &Call) -> Cue {
        match Staging::of(call) {
            Staging::IsMade => Cue::Make,
            Staging::Reads if self.files.can_answer(call) => Cue::Make,
            Staging::Reads => {
                Cue::Unknown(format!("{}, which the case did not keep", call.brief()))
            }
            Staging::IsRecalled => match self.recall(call) {
                Some(result) => Cue::Give(result),
                None => Cue::Unknown(self.why_unknown(call)),
            },
        }
    }

    fn why_unknown(&self, call: &Call) -> String {
        let what = shorten(&call.to_string(), 300).into_owned();
        if self.exchanges.iter().any(|(exchange, _)| exchange.call == *call) {
            return format!("{what}, more often than the run did");
        }
        match self.exchanges.iter().find(|(exchange, _)| exchange.call.brief() == call.brief()) {
            Some((exchange, _)) => {
                let then = shorten(&exchange.call.to_string(), 300).into_owned();
                format!("{what}; the run's has other content or headers: {then}")
            }
            None => what,
        }
    }

    fn recall(&mut self, call: &Call) -> Option<Recorded> {
        let mut answers = Vec::new();
        for (position, (exchange, _)) in self.exchanges.iter().enumerate() {
            if exchange.call == *call {
                answers.push(position);
            }
        }
        if answers.iter().all(|position| self.exchanges[*position].1) {
            for (position, (exchange, _)) in self.exchanges.iter().enumerate() {
                if !exchange.is_exact && means_the_same(&exchange.call, call) {
                    answers.push(position);
                }
            }
        }
        let unused = answers.iter().find(|position| !self.exchanges[**position].1);
        let again = if has_consequence(call) { None } else { answers.last() };
        let (exchange, is_given) = &mut self.exchanges[*unused.or(again)?];
        *is_given = true;
        Some(exchange.result.clone())
    }

    /// The first thing that the run did to the outside, and that this has not.
    pub(super) fn left_out(&self) -> Option<String> {
        let owed = self.exchanges.iter().find(|(exchange, is_given)| exchange.is_owed && !is_given);
        owed.map(|(exchange, _)| exchange.call.brief())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn web(method: &str, body: &str, digest: &str) -> Call {
        Call::Web {
            method: method.into(),
            url: "https://example.com/".parse().unwrap(),
            secrets: Vec::new(),
            body: body.into(),
            digest: digest.into(),
        }
    }

    fn rehearsal_of(call: Call) -> Rehearsal {
        let is_owed = has_consequence(&call);
        let exchange = Exchange { call, result: Recorded::Ok(1.into()), is_owed, is_exact: false };
        Rehearsal::new(FoundFiles::default(), &[exchange], 0)
    }

    #[test]
    fn a_fetch_may_be_left_out_or_made_twice_and_a_post_may_not() {
        let mut fetching = rehearsal_of(web("GET", "", "a"));
        let mut posting = rehearsal_of(web("POST", "{\"n\":1}", "a"));
        assert_eq!(fetching.left_out(), None);
        assert_eq!(posting.left_out().unwrap(), "POST https://example.com/");

        for _ in 0..2 {
            assert!(fetching.recall(&web("GET", "", "other headers")).is_some());
        }
        assert!(posting.recall(&web("POST", "{\"n\": 2}", "b")).is_none());
        assert!(posting.recall(&web("POST", "{\"n\": 1}", "b")).is_some());
        assert!(posting.recall(&web("POST", "{\"n\": 1}", "b")).is_none());
        assert_eq!(posting.left_out(), None);
    }

    #[test]
    fn a_body_that_is_known_only_by_its_start_must_have_the_same_digest() {
        let start = "abc… (2000 bytes in all)";

        assert!(rehearsal_of(web("PUT", start, "a")).recall(&web("PUT", start, "a")).is_some());
        assert!(rehearsal_of(web("PUT", start, "a")).recall(&web("PUT", start, "b")).is_none());
    }
}
