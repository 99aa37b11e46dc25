//! One-file scripts: source text, with the manifest in a comment block.

use super::error::{Error, Result};
use super::manifest::Manifest;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::fmt;
use std::str::FromStr;

/// A language that has an SDK.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
#[non_exhaustive]
pub enum Language {
    /// Rust, in projects.
    Rust,
    /// Python, in scripts and projects.
    Python,
    /// JavaScript, in scripts and projects.
    JavaScript,
}

impl Language {
    /// The language of a script with this file name.
    pub(crate) fn of_script(file: &str) -> Option<Self> {
        match &*file.rsplit_once('.')?.1.to_lowercase() {
            "py" => Some(Self::Python),
            "js" | "mjs" => Some(Self::JavaScript),
            _ => None,
        }
    }

    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::Rust => "Rust",
            Self::Python => "Python",
            Self::JavaScript => "JavaScript",
        }
    }

    fn comment(self) -> &'static str {
        if self == Self::Python { "#" } else { "//" }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::JavaScript => "js",
        })
    }
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.trim().to_lowercase() {
            "rust" | "rs" => Ok(Self::Rust),
            "python" | "python3" | "py" => Ok(Self::Python),
            "js" | "javascript" => Ok(Self::JavaScript),
            _ => Err("the languages are rust, python and js"),
        }
    }
}

/// The source of a one-file script.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Script<'a> {
    /// Which runtime evaluates it.
    pub language: Language,
    /// Its name in a traceback.
    pub file: &'a str,
    /// Its text.
    pub source: &'a str,
}

impl<'a> Script<'a> {
    /// The largest script, in bytes.
    pub const LARGEST: usize = 4 << 20;

    /// Reads what [`Script::encode`] wrote.
    pub(crate) fn decode(section: &'a [u8]) -> Option<Self> {
        let mut parts = str::from_utf8(section).ok()?.splitn(3, '\n');
        let language = parts.next()?.parse().ok().filter(|found| *found != Language::Rust)?;
        let script = Self { language, file: parts.next()?, source: parts.next()? };
        (script.source.len() <= Self::LARGEST).then_some(script)
    }

    pub(crate) fn encode(&self) -> String {
        format!("{}\n{}\n{}", self.language, self.file.replace('\n', " "), self.source)
    }

    /// The manifest in the script's comment block, if it has one. `name` is what an error calls it.
    pub(crate) fn manifest(&self, name: &str) -> Result<Option<String>> {
        let (source, comment) = (self.source, self.language.comment());
        let fault = |message: String, help: String, at: usize| {
            Err(Error::invalid(message).at(name, source, at..at + 1).with_help(help))
        };
        let unclosed = |at: usize| {
            fault(
                "the manifest block is not closed".into(),
                format!(
                    "begin each of its lines with `{comment}`, and end it with `{comment} ///`"
                ),
                at,
            )
        };
        // `placed` is the same text with each line and column where the script has it.
        let (mut text, mut placed) = (String::new(), String::new());
        let (mut opened_at, mut is_closed, mut at) = (None, false, 0);
        for whole in source.split_inclusive('\n') {
            let line = whole.trim_end_matches(['\r', '\n']);
            let remark = line.trim_start().strip_prefix(comment);
            let fence = remark.and_then(|remark| remark.trim_start().strip_prefix("///"));
            let fence = fence.or(line.trim_start().strip_prefix("///")).map(str::trim);
            let opens = fence.is_some_and(|kind| kind.eq_ignore_ascii_case("subharness"));
            match (opened_at, remark) {
                (Some(_), _) if opens && is_closed => {
                    return fault("this is a second manifest block".into(), "keep one".into(), at);
                }
                (None, _) if opens => opened_at = Some(at),
                (None, _) => {}
                _ if is_closed || line.trim().is_empty() => {}
                _ if fence == Some("") => is_closed = true,
                (Some(_), Some(remark)) => {
                    let content = remark.strip_prefix(' ').unwrap_or(remark);
                    text.extend([content, "\n"]);
                    placed.extend([&*" ".repeat(line.len() - content.len()), content]);
                }
                (Some(start), None) => return unclosed(start),
            }
            placed.extend((!is_closed).then_some('\n'));
            at += whole.len();
        }
        match (opened_at, Manifest::parse(name, &text)) {
            (None, _) => Ok(None),
            (Some(start), _) if !is_closed => unclosed(start),
            (_, Ok(_)) => Ok(Some(text)),
            (_, Err(fault)) => Err(Manifest::parse(name, placed).err().unwrap_or(fault)),
        }
    }
}
