//! What is read of a shell script before it runs: its shell, and the files that it sources.

use super::bundle::{Sibling, SourceFolder};
use super::error::{Error, Result};
use super::path::joined;
use super::script::Script;
use super::text::shorten;
use regex::Regex;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

const SHELLS: [&str; 5] = ["bash", "sh", "dash", "zsh", "ksh"];
const EXTENSIONS: [&str; 2] = ["sh", "bash"];
/// A path may be from the script's folder, or from one of those above it.
const STARTS: [&str; 3] = ["", "../", "../../"];
const MOST_SOURCED: usize = 1000;
const LONGEST_WORD: usize = 1000;

static SOURCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|[;&|{(]|\b(?:then|else|do|if)\s)\s*(?:source|\.)[ \t]+"));
static HERE_DOCUMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:^|[^<])(<<)-?\s*["'\\]?([\w.-]+)"#));
/// Up to the end of a word's last expansion.
static EXPANDED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^.*(?:[)}`]|\$\w+)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The shell that its first line names, with any options. With no such line it is bash.
pub fn shell_of<'a>(script: &Script<'a>) -> Result<Vec<&'a str>> {
    let first_line = script.source.lines().next().unwrap_or_default();
    let Some(command) = first_line.strip_prefix("#!") else { return Ok(vec!["bash"]) };
    let name_of = |word: &'a str| word.rsplit('/').next().unwrap_or(word);
    let mut words =
        command.split_whitespace().skip_while(|word| matches!(name_of(word), "env" | "-S"));
    let shell = name_of(words.next().unwrap_or("bash"));
    if !SHELLS.contains(&shell) {
        let message =
            format!("{} is for {}, which is not a shell", script.file, shorten(shell, 100));
        return Err(Error::invalid(message)
            .at(script.file, script.source, 0..first_line.len())
            .with_help(
                "a .sh file is for bash, sh, dash, zsh or ksh; give it its own language's ending",
            ));
    }
    Ok([shell].into_iter().chain(words).collect())
}

/// Where the argument of each `source` or `.` command is.
pub fn sourced_words(source: &str) -> Vec<Range<usize>> {
    let all_lines: HashSet<&str> = source.lines().map(str::trim).collect();
    let mut words: Vec<Range<usize>> = Vec::new();
    let mut nesting = Nesting::default();
    let mut here_document_end = None;
    let mut next_line = 0;
    for line in source.split_inclusive('\n') {
        let start = next_line;
        next_line += line.len();
        if here_document_end.is_some() {
            here_document_end = here_document_end.filter(|end| *end != line.trim());
            continue;
        }
        let is_code = nesting.follow(line);
        for command in SOURCE.find_iter(line).take(MOST_SOURCED - words.len()) {
            let at = start + command.end();
            if is_code[command.end() - 1]
                && words.last().is_none_or(|last| at >= last.end)
                && let Some(length) = word_length(&line[command.end()..])
            {
                words.push(at..at + length);
            }
        }
        // In arithmetic the same sign is a shift, and then no line ends it.
        for found in HERE_DOCUMENT.captures_iter(line) {
            let Some((sign, end)) = found.get(1).zip(found.get(2)) else { continue };
            if is_code[sign.start()] && all_lines.contains(end.as_str()) {
                here_document_end = Some(end.as_str());
            }
        }
    }
    words
}

/// What a script can be inside of.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    SingleQuotes,
    /// `$'…'`, in which a backslash escapes.
    DollarQuotes,
    DoubleQuotes,
    Backticks,
    Parentheses,
    Braces,
}

/// Follows quotes and brackets, a character at a time.
#[derive(Default)]
struct Nesting {
    open: Vec<Open>,
    is_escaped: bool,
    follows_dollar: bool,
}

impl Nesting {
    fn is_code(&self) -> bool {
        matches!(self.open.last(), None | Some(Open::Parentheses | Open::Backticks))
    }

    /// Says of each byte of a line whether it is code, and not in quotes or a comment.
    fn follow(&mut self, line: &str) -> Vec<bool> {
        let mut is_code = vec![false; line.len()];
        let mut begins_a_word = true;
        for (at, character) in line.char_indices() {
            if character == '#' && begins_a_word && self.is_code() {
                break;
            }
            is_code[at] = self.is_code();
            begins_a_word = !self.is_escaped && (character.is_whitespace() || character == ';');
            self.add(character);
        }
        is_code
    }

    fn add(&mut self, character: char) {
        use Open::*;
        if std::mem::take(&mut self.is_escaped) {
            return;
        }
        let follows_dollar = std::mem::replace(&mut self.follows_dollar, character == '$');
        match (self.open.last(), character) {
            (Some(SingleQuotes | DollarQuotes), '\'')
            | (Some(DoubleQuotes), '"')
            | (Some(Backticks), '`')
            | (Some(Parentheses), ')')
            | (Some(Braces), '}') => _ = self.open.pop(),
            (Some(SingleQuotes), _) => {}
            (_, '\\') => self.is_escaped = true,
            (Some(DollarQuotes), _) | (Some(DoubleQuotes), '\'') => {}
            (inside, '(') if follows_dollar || inside == Some(&Parentheses) => {
                self.open.push(Parentheses);
            }
            (_, '{') if follows_dollar => self.open.push(Braces),
            (_, '"') => self.open.push(DoubleQuotes),
            (_, '`') => self.open.push(Backticks),
            (_, '\'') => self.open.push(if follows_dollar { DollarQuotes } else { SingleQuotes }),
            _ => {}
        }
    }
}

/// `None` if the text begins with no whole word.
fn word_length(text: &str) -> Option<usize> {
    let mut nesting = Nesting::default();
    for (at, character) in text.char_indices().chain([(text.len(), '\n')]).take(LONGEST_WORD) {
        let is_a_separator = character.is_whitespace() || ";&|()<>".contains(character);
        let is_open = !nesting.open.is_empty() || nesting.is_escaped || nesting.follows_dollar;
        if is_a_separator && !is_open {
            return Some(at).filter(|length| *length > 0);
        }
        nesting.add(character);
    }
    None
}

/// The files that a word may name, from the script's folder. Whatever it expands is taken for a
/// folder near the script. A wrong guess does no harm, since the real path decides at run time.
pub fn candidates(sourcing_file: &str, word: &str) -> Vec<String> {
    let plain = word.replace(['"', '\''], "");
    let rest = match EXPANDED.find(&plain) {
        Some(expanded) => plain[expanded.end()..].strip_prefix('/'),
        None => Some(plain.as_str()).filter(|path| !path.starts_with(['/', '~'])),
    };
    let Some(rest) = rest else { return Vec::new() };
    let folder = sourcing_file.rsplit_once('/').map_or("", |(folder, _)| folder);
    let mut files = vec![joined(folder, rest)];
    files.extend(STARTS.map(|start| joined(start, rest)));
    files
}

/// `shortest` gives the one spelling of a path that leaves the script's folder and comes back.
pub fn find_siblings(
    script: &Script,
    folder: &impl SourceFolder,
    shortest: impl Fn(&str) -> String,
) -> Result<Vec<Sibling>> {
    let mut sources = BTreeMap::new();
    let mut size = 0;
    let mut unread = vec![(script.file.to_owned(), script.source.to_owned())];
    while let Some((sourcing_file, source)) = unread.pop() {
        for word in sourced_words(&source) {
            for file in candidates(&sourcing_file, &source[word]) {
                let file = shortest(&file);
                if file == script.file || sources.contains_key(&file) {
                    break;
                }
                let Some(source) = folder.read(&file, &EXTENSIONS)? else { continue };
                size += source.len();
                Sibling::check_totals(script.file, sources.len() + 1, size)?;
                sources.insert(file.clone(), source.clone());
                unread.push((file, source));
                break;
            }
        }
    }
    let sibling = |(file, source): (String, String)| Sibling { module: file.clone(), file, source };
    Ok(sources.into_iter().map(sibling).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::language::Language;

    fn words(source: &str) -> Vec<&str> {
        sourced_words(source).into_iter().map(|word| &source[word]).collect()
    }

    #[test]
    fn the_first_line_names_the_shell_and_its_options() {
        let shell =
            |source| shell_of(&Script { language: Language::Shell, file: "a.sh", source }).ok();

        assert_eq!(shell("echo"), Some(vec!["bash"]));
        assert_eq!(shell("#! /bin/sh -e\n"), Some(vec!["sh", "-e"]));
        assert_eq!(shell("#!/usr/bin/env -S bash -eu\n"), Some(vec!["bash", "-eu"]));
        assert_eq!(shell("#!/usr/bin/python3\n"), None);
    }

    #[test]
    fn a_sourced_word_is_found_whole() {
        let word = r#""$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/a b.sh""#;

        assert_eq!(words(&format!("[ -f a ] && source {word} || exit")), [word]);
        assert_eq!(
            words(". ./a.sh; if x; then . $(dirname $0)/b.sh; fi"),
            ["./a.sh", "$(dirname $0)/b.sh"]
        );
        assert_eq!(candidates("job.sh", word)[0], "a b.sh");
        assert_eq!(candidates("lib/x.sh", "$HERE/../y.sh")[0], "y.sh");
        assert!(candidates("job.sh", "\"$1\"").is_empty());
    }

    #[test]
    fn text_that_only_looks_like_a_command_is_left_alone() {
        let source =
            "# . a.sh\necho 'x; . b.sh '\ncat <<-'END'\n. c.sh\n\tEND\nfind . -name d.sh\n. e.sh";

        assert_eq!(words(source), ["e.sh"]);
        assert_eq!(
            words("jq '\n. as $x\n' # it's\necho $'\\'' \"it's\n. a.sh\n\"\n. b.sh"),
            ["b.sh"]
        );
    }

    #[test]
    fn a_here_document_hides_only_its_own_lines() {
        assert_eq!(words("echo $((1 << n))\n. a.sh"), ["a.sh"]);
        assert_eq!(words("cat <<END-OF-IT\nit's\nEND-OF-IT\n. a.sh"), ["a.sh"]);
        assert_eq!(words("echo ${#a} $# \"${b#'x'}\"\n. a.sh"), ["a.sh"]);
    }
}
