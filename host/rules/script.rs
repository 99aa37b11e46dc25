//! Scripts: source text, with the manifest in a comment block.

use super::error::{Error, Result};
use super::language::Language;
use super::manifest::Manifest;
use super::text;
use std::ops::Range;

pub(super) const MANIFEST_LABEL: &str = "subharness";

/// The source of a script's own file.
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
        let language = parts.next()?.parse().ok()?;
        let file = parts.next()?;
        let source = parts.next()?;
        if language == Language::Rust || source.len() > Self::LARGEST {
            return None;
        }
        Some(Self { language, file, source })
    }

    pub(crate) fn encode(&self) -> String {
        format!("{}\n{}\n{}", self.language, self.file.replace('\n', " "), self.source)
    }

    /// The file name and the text of a Python script that holds this manifest, and no code.
    pub(super) fn holding_only(file: &str, manifest: &[u8]) -> Result<(String, String)> {
        let Manifest { name, purpose, .. } = Manifest::parse(file, manifest)?;
        if purpose.is_empty() {
            let message = format!("{file} is a manifest with no code and no `purpose`");
            return Err(Error::invalid(message)
                .with_help("say in `purpose` what the job is, or name the program itself"));
        }
        let mut source = format!("# /// {MANIFEST_LABEL}\n");
        for line in text::normalise_line_endings(&text::decode(file, manifest)?).trim().lines() {
            source += &format!("# {line}\n");
        }
        Ok((format!("{name}.py"), source + "# ///\n"))
    }

    pub(super) fn has_no_code(&self) -> bool {
        let prefix = self.language.comment_prefix();
        self.source.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with(prefix))
    }

    /// The manifest in the script's comment block, if it has one. `name` is what an error calls it.
    pub(crate) fn manifest(&self, name: &str) -> Result<Option<String>> {
        let Some(block) = self.block(name, MANIFEST_LABEL)? else { return Ok(None) };
        if let Err(error) = Manifest::parse(name, &block.text) {
            // The aligned text fails in the same way, at a line and column of the script.
            return Err(Manifest::parse(name, &block.aligned).err().unwrap_or(error));
        }
        Ok(Some(block.text))
    }

    /// Finds the comment lines between `/// LABEL` and `///`.
    pub(super) fn block(&self, name: &str, label: &str) -> Result<Option<Block>> {
        let prefix = self.language.comment_prefix();
        let kind = if label == MANIFEST_LABEL { "manifest" } else { label };
        let mut block = Block::default();
        let mut position = Position::Before;
        let mut line_start = 0;
        for whole_line in self.source.split_inclusive('\n') {
            let line = whole_line.trim_end_matches(['\r', '\n']);
            let comment = line.trim_start().strip_prefix(prefix);
            let delimiter = Delimiter::of(line, comment, label);
            match position {
                Position::Before if delimiter == Some(Delimiter::Opening) => {
                    position = Position::Inside { opened_at: line_start };
                }
                Position::After if delimiter == Some(Delimiter::Opening) => {
                    return Err(Error::invalid(format!("this is a second {kind} block"))
                        .at(name, self.source, line_start..line_start + 1)
                        .with_help("keep one"));
                }
                Position::Before | Position::After => {}
                Position::Inside { .. } if line.trim().is_empty() => {}
                Position::Inside { opened_at } if delimiter == Some(Delimiter::Closing) => {
                    position = Position::After;
                    block.lines = opened_at..line_start + whole_line.len();
                }
                Position::Inside { opened_at } => match comment {
                    Some(comment) => block.add(line, comment),
                    None => return Err(self.unclosed_block(name, kind, opened_at)),
                },
            }
            if position != Position::After {
                block.aligned.push('\n');
            }
            line_start += whole_line.len();
        }
        match position {
            Position::Before => Ok(None),
            Position::Inside { opened_at } => Err(self.unclosed_block(name, kind, opened_at)),
            Position::After => Ok(Some(block)),
        }
    }

    fn unclosed_block(&self, name: &str, kind: &str, opened_at: usize) -> Error {
        let prefix = self.language.comment_prefix();
        let help =
            format!("begin each of its lines with `{prefix}`, and end it with `{prefix} ///`");
        Error::invalid(format!("the {kind} block is not closed"))
            .at(name, self.source, opened_at..opened_at + 1)
            .with_help(help)
    }
}

/// What a block holds, without its comment prefixes.
#[derive(Default)]
pub(super) struct Block {
    text: String,
    /// The same text, with each line and column where the script has it.
    pub aligned: String,
    /// Where it is in the script, with the lines that open and close it.
    pub lines: Range<usize>,
}

impl Block {
    fn add(&mut self, line: &str, comment: &str) {
        let content = comment.strip_prefix(' ').unwrap_or(comment);
        self.text.push_str(content);
        self.text.push('\n');
        self.aligned.push_str(&" ".repeat(line.len() - content.len()));
        self.aligned.push_str(content);
    }
}

/// Where a line is in relation to the block.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Before,
    Inside { opened_at: usize },
    After,
}

#[derive(PartialEq)]
enum Delimiter {
    Opening,
    Closing,
}

impl Delimiter {
    /// The slashes may begin the line's comment, or the line itself, since in JavaScript they are
    /// a comment already.
    fn of(line: &str, comment: Option<&str>, opening: &str) -> Option<Self> {
        let label = comment.and_then(after_slashes).or(after_slashes(line))?;
        if label.eq_ignore_ascii_case(opening) {
            Some(Self::Opening)
        } else if label.is_empty() {
            Some(Self::Closing)
        } else {
            None
        }
    }
}

fn after_slashes(text: &str) -> Option<&str> {
    Some(text.trim_start().strip_prefix("///")?.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manifest_of(language: Language, source: &str) -> Result<Option<String>, String> {
        Script { language, file: "a", source }.manifest("a").map_err(|error| error.to_string())
    }

    #[test]
    fn a_line_break_in_a_file_name_cannot_become_source() {
        let section = Script { language: Language::Python, file: "a\nb", source: "c\nd" }.encode();

        let script = Script::decode(section.as_bytes()).unwrap();

        assert_eq!(script.file, "a b");
        assert_eq!(script.source, "c\nd");
        assert!(Script::decode(b"rust\na\nc").is_none());
    }

    #[test]
    fn the_block_is_read_without_its_comment_prefixes() {
        let python = "# A job.\n# /// SubHarness\n\n#name = 'a'\n# ///\n# The rest.\n";
        let javascript = "/// subharness\n  // name = 'a'\n// ///\n";

        assert_eq!(manifest_of(Language::Python, python).unwrap().unwrap(), "name = 'a'\n");
        assert_eq!(manifest_of(Language::JavaScript, javascript).unwrap().unwrap(), "name = 'a'\n");
    }

    #[test]
    fn a_block_of_another_tool_is_not_a_manifest() {
        assert_eq!(manifest_of(Language::Python, "# /// script\n# a = 1\n# ///\n"), Ok(None));
    }

    #[test]
    fn a_fault_in_the_block_points_into_the_script() {
        let source = "import os\n# /// subharness\n# name = 'a'\n  # nmae = 1\n# ///\n";

        assert_eq!(
            manifest_of(Language::Python, source).unwrap_err(),
            "a:4:5: unknown key `nmae`; did you mean `name`?"
        );
    }

    #[test]
    fn a_block_must_be_closed_and_the_only_one() {
        let refusal = |rest: &str| {
            let source = format!("\n# /// subharness\n# name = 'a'\n{rest}");
            manifest_of(Language::Python, &source).unwrap_err()
        };

        assert_eq!(refusal(""), "a:2:1: the manifest block is not closed");
        assert_eq!(refusal("pass\n# ///\n"), "a:2:1: the manifest block is not closed");
        assert_eq!(refusal("# ///\n# /// subharness\n"), "a:5:1: this is a second manifest block");
    }
}
