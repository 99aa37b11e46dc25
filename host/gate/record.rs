//! The records of a journal. Their serialised shapes are a stored format.

use crate::rules::call::{Call, Consequence};
use crate::rules::edit::{Edit, FolderTime};
use crate::rules::language::Language;
use crate::rules::outcome::Denial;
use crate::rules::path::WorkPath;
use crate::rules::path_state::{InPlaceState, PathState};
use crate::rules::secrets::Secrets;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Who made a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Actor {
    /// The host, checking the manifest's guards.
    Guard,
    /// The program.
    Program,
    /// The generalist, on the long way.
    Generalist,
    /// A command that one of them started, through the proxy.
    Command,
    /// A script that the generalist wrote.
    Script,
}

/// What a call came to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recorded {
    /// The answer itself, or for a read its digest.
    Ok(Value),
    Failed(String),
    Errno(i32),
    Denied(Denial),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// The first line.
    Format(u32),
    /// A process took the task up, at this time.
    Attached(String),
    /// A call, by its number. With no result here it has one in a later `Result`, or was in flight.
    Call {
        n: u64,
        by: Actor,
        call: Call,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<Recorded>,
    },
    Result {
        n: u64,
        result: Recorded,
    },
    /// An earlier call that was in flight, and is being made again.
    Void(u64),
    Denied {
        by: Actor,
        denial: Denial,
    },
    /// The person said yes to this kind of call for the whole task.
    Granted(Consequence),
    /// Clock readings in nanoseconds, in the order that guests took them.
    Clock {
        wall: Vec<u64>,
        steady: Vec<u64>,
        /// The order in which requests that overlapped came back.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        arrivals: Vec<u64>,
    },
    /// An edit is about to be made. Edits are numbered from 0, in the order of these records.
    Editing {
        time: i64,
        edit: Box<Edit>,
        /// The name of the file that keeps what it displaces.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        kept: Option<String>,
        /// Its place in the draft that is being applied.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        position: Option<usize>,
    },
    Edited {
        number: usize,
        left: PathState,
        folders: Vec<FolderTime>,
    },
    NotEdited(usize),
    /// Its own run took it back, for a closer look.
    PutBack(usize),
    Undone(usize),
    /// The edits from here on are those of a draft.
    Applying,
    Applied,
    /// Only read, from stored tasks: a path is about to change in place. The first such record for
    /// a path says what was there.
    Changing {
        path: WorkPath,
        before: Option<InPlaceState>,
    },
    Changed {
        path: WorkPath,
        after: InPlaceState,
    },
    CloserLook {
        reason: String,
        detail: Option<String>,
    },
    /// The generalist may run scripts in these languages. Tasks of the first belt have no such record.
    Belt {
        scripts: Vec<Language>,
    },
    LongWay,
    /// The ends of what the generalist was told of a script that it ran.
    ScriptEnded(String),
    /// The guests are done, and the host is wrapping up.
    Finishing,
}

impl Record {
    /// Takes secrets out of each value that came from a guest or a server. The record's own keys,
    /// numbers and tags stay, so that it can be read again.
    pub(super) fn scrub(&mut self, secrets: &Secrets) {
        match self {
            // The edit has its path in any case, and a recovery must know the call again.
            Self::Call { call, result: None, .. } if call.changes_files() => {}
            Self::Call { call, result, .. } => {
                scrub_call(call, secrets);
                if let Some(result) = result {
                    scrub_result(result, secrets);
                }
            }
            Self::Result { result, .. } => scrub_result(result, secrets),
            Self::Denied { denial, .. } => scrub_denial(denial, secrets),
            Self::CloserLook { reason, detail } => {
                secrets.scrub_text(reason);
                if let Some(detail) = detail {
                    secrets.scrub_text(detail);
                }
            }
            Self::ScriptEnded(answer) => secrets.scrub_text(answer),
            // Undo needs the real name, which anyone who can list the workspace sees anyway.
            Self::Editing { .. } | Self::Edited { .. } => {}
            Self::Changing { .. } | Self::Changed { .. } => {}
            Self::NotEdited(_) | Self::PutBack(_) | Self::Undone(_) => {}
            Self::Applying | Self::Applied => {}
            Self::Format(_) | Self::Attached(_) | Self::Void(_) | Self::Granted(_) => {}
            Self::Clock { .. } | Self::Belt { .. } | Self::LongWay | Self::Finishing => {}
        }
    }
}

fn scrub_call(call: &mut Call, secrets: &Secrets) {
    let Value::Object(mut fields) = json!(call) else { return };
    for (key, field) in &mut fields {
        if key != "kind" {
            secrets.scrub_json(field);
        }
    }
    if let Ok(scrubbed) = serde_json::from_value(Value::Object(fields)) {
        *call = scrubbed;
        return;
    }
    // A URL whose host was the secret is no URL any more, so only the words can be kept.
    let mut what = call.to_string();
    secrets.scrub_text(&mut what);
    *call = Call::Outside { what };
}

fn scrub_result(result: &mut Recorded, secrets: &Secrets) {
    match result {
        Recorded::Ok(answer) => secrets.scrub_json(answer),
        Recorded::Failed(why) => secrets.scrub_text(why),
        Recorded::Errno(_) => {}
        Recorded::Denied(denial) => scrub_denial(denial, secrets),
    }
}

fn scrub_denial(denial: &mut Denial, secrets: &Secrets) {
    secrets.scrub_text(&mut denial.call);
    secrets.scrub_text(&mut denial.reason);
    if let Some(entry) = &denial.entry {
        let mut text = entry.to_string();
        secrets.scrub_text(&mut text);
        denial.entry = text.parse().ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubbed(secret: &str, record: Value) -> Value {
        let mut record: Record = serde_json::from_value(record).unwrap();
        record.scrub(&Secrets::new([secret]));
        let written = json!(record);
        serde_json::from_value::<Record>(written.clone()).expect("it can be read again");
        written
    }

    #[test]
    fn a_secret_that_is_also_a_word_of_the_format_is_scrubbed_only_from_values() {
        let record = |command: &str| {
            let call = json!({ "kind": "shell", "command": command, "stdin": null });
            json!({ "call": { "n": 1, "by": "generalist", "call": call } })
        };

        assert_eq!(scrubbed("generalist", record("echo generalist")), record("echo [secret]"));
    }

    #[test]
    fn a_clock_reading_and_a_changed_path_are_left_whole() {
        let clock = json!({ "clock": { "wall": [1234567890], "steady": [] } });
        let change = json!({ "changing": { "path": "out/12345678.txt", "before": "absent" } });

        assert_eq!(scrubbed("12345678", clock.clone()), clock);
        assert_eq!(scrubbed("12345678", change.clone()), change);
    }

    #[test]
    fn a_secret_in_the_host_of_a_url_or_an_entry_leaves_a_record_that_can_be_read() {
        let call = json!({
            "kind": "web", "method": "GET", "url": "https://topsecret.example/",
            "secrets": [], "body": "", "digest": "",
        });
        let denial = json!({ "call": "GET", "entry": "web:topsecret.example", "reason": "" });

        for record in [
            json!({ "call": { "n": 1, "by": "program", "call": call } }),
            json!({ "denied": { "by": "program", "denial": denial } }),
        ] {
            assert!(!scrubbed("topsecret", record).to_string().contains("topsecret"));
        }
    }
}
