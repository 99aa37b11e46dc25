//! The generalist's `script`. It is no call of its own: each call that the script makes passes the
//! program's gate, as the program's would.

use super::belt_tool::{Argument, Arguments, BeltTool, LONGEST_ANSWER, ToolSpec, describe};
use super::bounds::at_most;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::language::Language;
use crate::rules::outcome::Halt;
use crate::rules::script::Script;
use crate::rules::text::{shorten, shorten_middle};
use crate::system::threads::lock;
use async_trait::async_trait;
use serde_json::{Value, json};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const LONGEST_SOURCE: usize = 256 << 10;
/// It leaves room for the end of the log, and the notices.
const LONGEST_PRINTED: usize = LONGEST_ANSWER - 8000;
const KEPT_IN_JOURNAL: usize = 2000;

const SCRIPT: ToolSpec = ToolSpec {
    name: "script",
    does: "Run new code that you write in `source`, in the workspace, and get what it prints. \
        It has its standard library, and the program's input on stdin. Only files last from one \
        script to the next.",
    opened_by: |_| true,
    arguments: &[Argument::text("language"), Argument::text("source")],
};

/// Runs a script in a fresh instance. That takes the engine, so it is implemented in `tasks/`.
#[async_trait]
pub trait ScriptRunner: Send + Sync {
    async fn run(&self, gate: Gate, script: Script<'_>) -> Result<ScriptEnd, Halt>;

    /// The program's packages, if a script in this language has them.
    fn packages(&self, language: Language) -> Vec<String>;
}

pub struct ScriptEnd {
    pub printed: Vec<u8>,
    pub end_of_log: String,
    /// Why it did not end well, if it did not.
    pub fault: Option<String>,
}

pub struct ScriptTool {
    runner: Box<dyn ScriptRunner>,
    languages: Vec<Language>,
    count: AtomicU64,
    last_printed: Mutex<Option<String>>,
}

fn name_of(language: Language) -> String {
    language.title().to_lowercase()
}

impl ScriptTool {
    pub fn new(runner: impl ScriptRunner + 'static, languages: Vec<Language>) -> Self {
        let runner = Box::new(runner);
        Self { runner, languages, count: AtomicU64::new(0), last_printed: Mutex::default() }
    }

    pub fn last_printed(&self) -> Option<String> {
        lock(&self.last_printed).clone()
    }

    fn names(&self) -> Vec<String> {
        self.languages.iter().copied().map(name_of).collect()
    }

    fn script_of<'a>(&self, arguments: &'a Arguments) -> Result<Script<'a>, Fault> {
        let named = arguments.text("language").trim().to_lowercase();
        let Some(language) = named.parse().ok().filter(|one| self.languages.contains(one)) else {
            let named = shorten(&named, 40);
            let offered = self.names().join(" or ");
            return Err(Fault::Failed(format!("`{named}` cannot be run here; use {offered}")));
        };
        let file = match named.as_str() {
            _ if language == Language::Python => "long-way.py",
            "ts" | "typescript" => "long-way.ts",
            _ => "long-way.js",
        };
        let source = arguments.text("source");
        at_most("the script", source, LONGEST_SOURCE)?;
        // Small models name the program's file here.
        if !source.trim().contains(char::is_whitespace) && Language::of_script(source).is_some() {
            return Err(Fault::failed("`source` is the code itself, and not a file's name"));
        }
        Ok(Script { language, file, source })
    }
}

#[async_trait]
impl BeltTool for ScriptTool {
    fn spec(&self) -> &'static ToolSpec {
        &SCRIPT
    }

    fn description(&self, whitelist: &Whitelist) -> String {
        let mut does = SCRIPT.does.to_owned();
        for &language in &self.languages {
            let packages = self.runner.packages(language).join(", ");
            if !packages.is_empty() {
                does += &format!(" {} also has: {}.", language.title(), shorten(&packages, 1000));
            }
        }
        if !whitelist.has(|entry| matches!(entry, Entry::Read(_) | Entry::Write(_))) {
            does += " It can open none of the workspace's files.";
        }
        describe(&does, whitelist, |entry| {
            use Entry::{Env, Read, Secret, Web, Write};
            entry.is_shell() || matches!(entry, Read(_) | Write(_) | Web(_) | Secret(..) | Env(_))
        })
    }

    fn parameters(&self) -> Value {
        let mut parameters = SCRIPT.parameters();
        parameters["properties"]["language"]["enum"] = json!(self.names());
        parameters
    }

    /// Even an attempt that never runs outdates what the one before printed.
    fn read_arguments(&self, text: &str) -> Result<Arguments, Fault> {
        *lock(&self.last_printed) = None;
        SCRIPT.read_arguments(text)
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let script = self.script_of(arguments)?;
        let number = self.count.fetch_add(1, Relaxed) + 1;
        let end = self.runner.run(gate.for_a_script(number), script).await?;
        let answer = in_words(&end);
        gate.report_script(&shorten_middle(&answer, KEPT_IN_JOURNAL))?;
        if end.fault.is_some() {
            return Err(Fault::Failed(answer));
        }
        *lock(&self.last_printed) = String::from_utf8(end.printed).ok();
        Ok(answer)
    }
}

fn in_words(end: &ScriptEnd) -> String {
    let mut text = match str::from_utf8(&end.printed) {
        Ok("") if end.fault.is_none() => "[it printed nothing]".to_owned(),
        Ok(printed) => shorten_middle(printed, LONGEST_PRINTED).into(),
        Err(_) => format!("[it printed {} bytes that are not text]", end.printed.len()),
    };
    let mut add = |part: String| {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += &part;
    };
    if !end.end_of_log.trim().is_empty() {
        add(format!("[the end of its stderr]\n{}", end.end_of_log));
    }
    if let Some(fault) = &end.fault {
        add(format!("[the script failed, and the changes that it had finished stay: {fault}]"));
    }
    text
}
