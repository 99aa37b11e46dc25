//! Putting a manifest block into a script that has none.

use super::ceiling::Whitelist;
use super::error::Result;
use super::json::harmless_json;
use super::language::Language;
use super::limits::Limits;
use super::manifest::LONGEST_NAME;
use super::requirement::Requirement;
use super::script::MANIFEST_LABEL;
use super::text;
use serde::Serialize;

const BOM: &str = "\u{feff}";

pub struct NewBlock<'a> {
    pub language: Language,
    pub name: &'a str,
    pub whitelist: &'a Whitelist,
    pub packages: &'a [Requirement],
    pub is_main: bool,
    pub is_native: bool,
    pub limits: &'a Limits,
}

/// JSON is TOML too, and keeps whatever a guest put in a path on one line of the comment.
fn quoted(value: impl Serialize) -> String {
    harmless_json(&serde_json::json!(value).to_string())
}

fn list(items: &[impl Serialize]) -> String {
    format!("[{}]", items.iter().map(quoted).collect::<Vec<_>>().join(", "))
}

/// A name that a program can be saved under.
fn plain_name(name: &str) -> String {
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let name: String =
        words.join("-").trim_start_matches(['_', '-']).chars().take(LONGEST_NAME).collect();
    if name.is_empty() { "script".into() } else { name }
}

impl NewBlock<'_> {
    pub fn text(&self) -> String {
        let mut lines = vec![format!("/// {MANIFEST_LABEL}")];
        lines.push(format!("name = {}", quoted(plain_name(self.name))));
        lines.push(format!("whitelist = {}", list(self.whitelist.entries())));
        if !self.packages.is_empty() {
            lines.push(format!("packages = {}", list(self.packages)));
        }
        if self.is_main {
            lines.push("main = true".into());
        }
        if self.is_native {
            lines.push("native = true".into());
        }
        for (limit, amount) in self.limits.each_stated() {
            lines.push(format!("limits.{limit} = {}", quoted(limit.show(amount))));
        }
        lines.push("///".into());
        let prefix = self.language.comment_prefix();
        lines.iter().map(|line| format!("{prefix} {line}\n")).collect()
    }
}

/// The first line with its ending, which may be a lone CR.
fn first_line(text: &str) -> &str {
    match text.find(['\r', '\n']) {
        Some(at) if text[at..].starts_with("\r\n") => &text[..at + 2],
        Some(at) => &text[..at + 1],
        None => text,
    }
}

/// After any `#!` or encoding, which mean something only on the first two lines.
fn place_for_a_block(source: &str) -> usize {
    let mut place = 0;
    let mut end = 0;
    for _ in 0..2 {
        let line = first_line(&source[end..]);
        end += line.len();
        if line.trim().is_empty() {
            continue;
        }
        let Some(comment) = line.strip_prefix('#') else { break };
        // The next line would be inside another block, which must stay whole.
        if comment.trim_start().starts_with("///") {
            break;
        }
        if comment.starts_with('!') || comment.contains("coding") {
            place = end;
        }
    }
    place
}

/// The script's file with the block in it. Its byte order mark and line endings stay.
pub fn insert(name: &str, file: &[u8], block: &str) -> Result<String> {
    let source = text::decode(name, file)?;
    let (head, rest) = source.split_at(place_for_a_block(&source));
    // The blank line keeps other tools from reading this block and the next as one.
    let mut block = format!("{block}\n");
    if !head.is_empty() && !head.ends_with('\n') {
        block.insert(0, '\n');
    }
    if source.contains("\r\n") {
        block = block.replace('\n', "\r\n");
    }
    let mark = if file.starts_with(BOM.as_bytes()) { BOM } else { "" };
    Ok(format!("{mark}{head}{block}{rest}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::entry::Entry;
    use crate::rules::program::Program;

    #[test]
    fn a_block_goes_after_the_lines_that_must_lead_and_is_saved_as_the_file_was() {
        let file = "\u{feff}#!/bin/x\r\n# -*- coding: utf-8 -*-\r\nprint(1)\r\n";

        assert_eq!(
            insert("a.py", file.as_bytes(), "# a\n").unwrap(),
            "\u{feff}#!/bin/x\r\n# -*- coding: utf-8 -*-\r\n# a\r\n\r\nprint(1)\r\n"
        );
    }

    #[test]
    fn a_path_cannot_leave_its_comment() {
        let entry: Entry = "read:a\"]\n# ///\rprint(1)\u{2028}\u{7f}b".parse().unwrap();
        let block = NewBlock {
            language: Language::Python,
            name: "My job (2)",
            whitelist: &vec![entry.clone()].into(),
            packages: &[],
            is_native: false,
            is_main: false,
            limits: &Limits::default(),
        };

        let program = Program::from_bytes("a.py", block.text().into_bytes()).unwrap();

        assert_eq!(block.text().lines().count(), 4);
        assert_eq!(program.name(), "My-job-2");
        assert_eq!(program.ceiling().whitelist.entries(), [entry]);
    }

    #[test]
    fn a_block_never_goes_inside_another() {
        let packages = "# /// script\n# dependencies = ['encoding']\n# ///\n";
        let after_a_lone_return = format!("#!/bin/x\r{packages}");

        let first = insert("a.py", packages.as_bytes(), "# a\n").unwrap();
        let second = insert("a.py", after_a_lone_return.as_bytes(), "# a\n").unwrap();

        assert_eq!(first, format!("# a\n\n{packages}"));
        assert_eq!(second, format!("#!/bin/x\r\n# a\n\n{packages}"));
    }
}
