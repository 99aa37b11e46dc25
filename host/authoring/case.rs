//! A program's saved case: an input, files and scripted replies, and the ending to expect.

use crate::capabilities::outside::Replies;
use crate::rules::content::Content;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, Result};
use crate::rules::json::{self, Input};
use crate::rules::outcome::{Outcome, Stop, even_if_null};
use crate::rules::path::WorkPath;
use crate::rules::{keys, text};
use crate::system::disk;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

/// One case. It serialises as the file that [`Case::read`] reads.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub(super) format: Option<u32>,
    pub(super) input: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) args: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stdin: Option<Content>,
    /// A name that ends in a slash is a folder.
    pub(super) files: BTreeMap<String, Content>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) env: BTreeMap<String, String>,
    pub(super) replies: Replies,
    pub(super) expect: Expected,
}

/// What is absent is not checked, but for `stop` and `long_way`, which default to a plain `done`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Expected {
    pub(super) stop: Option<Stop>,
    pub(super) long_way: bool,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "even_if_null")]
    pub(super) output: Option<Value>,
    /// Whether that output came from the long way, and so may be spaced differently.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) model_labelled: bool,
    /// A part of the sentence that it ends with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) verdict: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) denied: Option<Vec<Entry>>,
    /// Null for a file that must not be there.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) files: BTreeMap<WorkPath, Option<Content>>,
}

impl Case {
    /// Reads a case from JSON, or from TOML with the same keys.
    pub fn read(path: &Path) -> Result<Self> {
        let name = &path.display().to_string();
        let bytes = disk::read_up_to(path, Input::LARGEST)?;
        if bytes.len() > Input::LARGEST {
            let message = format!("{name} is larger than the limit of 32MiB for a case");
            return Err(Error::invalid(message).with_help("trim its files"));
        }
        let text = text::decode(name, &bytes)?;
        text::refuse_fence(name, &text)?;
        if text.trim().is_empty() {
            let message = format!("{name} is empty");
            return Err(Error::invalid(message).with_help("give it an `input` and an `expect`"));
        }
        let is_json = text.trim_start().starts_with('{');
        let case: Self =
            if is_json { json::parse(name, &text)? } else { keys::from_toml(name, &text)? };
        if let Some(format) = case.format
            && format > disk::FORMAT
        {
            let message = format!("{name} is in format {format}");
            return Err(Error::invalid(message).with_help("upgrade subharness"));
        }
        Ok(case)
    }

    /// The same case, expecting the program to finish by itself, with the output that the task had
    /// if it had one.
    pub fn expecting_done(self) -> Self {
        let Expected { output, model_labelled, .. } = self.expect;
        let expect =
            Expected { stop: Some(Stop::Done), output, model_labelled, ..Expected::default() };
        Self { expect, ..self }
    }

    /// The same case, expecting the program to finish by itself with this output.
    pub fn expecting_output(self, output: Value) -> Self {
        let expect =
            Expected { stop: Some(Stop::Done), output: Some(output), ..Expected::default() };
        Self { expect, ..self }
    }

    /// Whether it would pass any program that finishes, whatever that gives or writes.
    pub fn checks_no_result(&self) -> bool {
        let Expected { stop, output, files, verdict, .. } = &self.expect;
        let is_done = stop.is_none_or(|stop| stop == Stop::Done);
        is_done && output.is_none() && files.is_empty() && verdict.is_none()
    }
}

/// A verdict as a case names it: `pass`, `fail` or `indeterminate`.
pub(super) fn verdict_kind(outcome: &Outcome) -> Option<String> {
    json!(outcome.verdict)["kind"].as_str().map(str::to_owned)
}

/// Reads no more of a file than a case could hold.
pub(super) fn content_of(file: impl Read) -> io::Result<Content> {
    let mut bytes = Vec::new();
    file.take(Input::LARGEST as u64 + 1).read_to_end(&mut bytes)?;
    Ok(Content::of(bytes))
}
