//! Writing to stdout and stderr. Nothing reaches a terminal without being made harmless.

use super::exit::Exit;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;
use serde_json::{Value, json};
use std::io::{self, IsTerminal, Write};
use subharness::{Error, Outcome, Place, harmless, harmless_json, harmless_line};

const BOLD: &str = "1";
const BOLD_RED: &str = "1;31";
const RED: &str = "31";
const GREEN: &str = "32";
const CYAN: &str = "36";

/// Prints a command's result in the form that was asked for.
#[derive(Clone, Copy)]
pub struct Console {
    pub json: bool,
}

impl Console {
    /// Prints the value under `--json`, and otherwise the text.
    pub fn report(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Exit {
        if self.json {
            print_json(value);
        } else {
            print(&format!("{}\n", harmless(text().trim_end())));
        }
        Exit::Done
    }

    pub fn fail(self, error: &Error) -> Exit {
        self.fail_with(error, Value::Null)
    }

    /// Under `--json`, the keys of `more` stand beside `error`.
    pub fn fail_with(self, error: &Error, more: Value) -> Exit {
        eprint_line(&render_error(error, Colour::of_stderr()));
        if self.json {
            let mut object = json!(Outcome::from(error));
            object["help"] = error.help().into();
            print_json(&with_keys(object, more));
        }
        Exit::Error
    }
}

/// An object, with the keys of `more` if that is one.
pub fn with_keys(mut object: Value, more: Value) -> Value {
    if let Value::Object(more) = more {
        for (key, value) in more {
            object[key] = value;
        }
    }
    object
}

/// Writes to stdout as it is. A reader that has gone away is no fault of the run's, but any other
/// loss of output ends the process with an error.
pub fn print(text: &str) {
    print_bytes(text.as_bytes());
}

pub fn print_bytes(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
    if let Err(why) = written
        && why.kind() != io::ErrorKind::BrokenPipe
    {
        eprint_line(&format!(
            "error: cannot write the output: {why}\nhelp: `subharness show last` has it"
        ));
        Exit::Error.end_process();
    }
}

pub fn print_json(value: &impl Serialize) {
    let text = if io::stdout().is_terminal() {
        serde_json::to_string_pretty(value)
    } else {
        serde_json::to_string(value)
    };
    let text = text.expect("reports are maps with string keys");
    print(&(harmless_json(&text) + "\n"));
}

/// Prints a program's output. A string goes into a pipe byte for byte, so that commands can be
/// chained. Anything else is JSON.
pub fn print_output(output: &Value) {
    let Value::String(text) = output else {
        print(&format!("{}\n", harmless_json(&format!("{output:#}"))));
        return;
    };
    if !io::stdout().is_terminal() {
        print(text);
    } else if !text.is_empty() {
        print(&format!("{}\n", harmless(text.trim_end_matches('\n'))));
    }
}

/// Writes a line to stderr. The caller has made it harmless.
pub fn eprint_line(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Writes text that may be a guest's to stderr, on one line after the host's own label.
pub fn eprint_labelled(label: &str, text: &str) {
    let label = Colour::of_stderr().paint(label, BOLD);
    eprint_line(&format!("{label}: {}", harmless_line(text)));
}

pub fn print_diff(diff: &str) {
    print(&render_diff(diff, Colour::of(io::stdout())));
}

pub fn eprint_diff(diff: &str) {
    let _ = io::stderr().write_all(render_diff(diff, Colour::of_stderr()).as_bytes());
}

fn render_diff(diff: &str, colour: Colour) -> String {
    let mut text = String::new();
    for line in diff.split_terminator('\n') {
        let style = match line.chars().next() {
            _ if line.starts_with("--- ") || line.starts_with("+++ ") => Some(BOLD),
            Some('-') => Some(RED),
            Some('+') => Some(GREEN),
            Some('@') => Some(CYAN),
            Some('!') => Some(BOLD_RED),
            Some(' ' | '\\') | None => None,
            Some(_) => Some(BOLD),
        };
        let line = harmless(line);
        text += &style.map_or_else(|| line.to_string(), |style| colour.paint(&line, style));
        text.push('\n');
    }
    text
}

#[derive(Clone, Copy)]
enum Colour {
    On,
    Off,
}

impl Colour {
    /// No variable forces colour on, so a pipe never gets an escape sequence.
    fn of(stream: impl IsTerminal) -> Self {
        let is_wanted = stream.is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        if is_wanted { Self::On } else { Self::Off }
    }

    fn of_stderr() -> Self {
        Self::of(io::stderr())
    }

    fn paint(self, text: &str, style: &str) -> String {
        match self {
            Self::On => format!("\x1b[{style}m{text}\x1b[0m"),
            Self::Off => text.to_owned(),
        }
    }
}

fn render_error(error: &Error, colour: Colour) -> String {
    let mut text = match error.place() {
        Some(place) => render_excerpt(error, place, colour),
        None => format!("{}: {}", colour.paint("error", BOLD_RED), harmless(error.message())),
    };
    if let Some(help) = error.help() {
        text += &format!("\nhelp: {}", harmless(help));
    }
    text
}

/// The error above its line of the text, with the fault underlined.
fn render_excerpt(error: &Error, place: &Place, colour: Colour) -> String {
    // Making text harmless changes its length, so the three parts are measured afterwards.
    let before = harmless_line(&place.excerpt[..place.span.start]);
    let fault = harmless_line(&place.excerpt[place.span.clone()]);
    let after = harmless_line(&place.excerpt[place.span.end..]);
    let line = format!("{before}{fault}{after}");
    let underline = AnnotationKind::Primary.span(before.len()..before.len() + fault.len());
    let snippet = Snippet::source(&line).line_start(place.line).annotation(underline);
    // The excerpt may not start at the line's start, so the place goes in the title.
    let title = harmless_line(&error.to_string()).into_owned();
    let renderer = match colour {
        Colour::On => Renderer::styled(),
        Colour::Off => Renderer::plain(),
    };
    renderer.render(&[Level::ERROR.primary_title(title).element(snippet)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use subharness::{ErrorKind, Input};

    #[test]
    fn the_only_escape_sequences_in_an_error_are_the_hosts_own() {
        let error = Error::new(ErrorKind::Invalid, "a\x1b[2J").with_help("b\r");

        assert_eq!(render_error(&error, Colour::Off), "error: a\\u{1b}[2J\nhelp: b\\r");
        assert_eq!(
            render_error(&error, Colour::On),
            "\x1b[1;31merror\x1b[0m: a\\u{1b}[2J\nhelp: b\\r"
        );
    }

    #[test]
    fn the_underline_stays_under_the_fault_when_text_before_it_is_spelled_out() {
        let error = Input::parse("input", "[\"\u{202e}\", ?]").unwrap_err();

        let text = render_error(&error, Colour::Off);

        let column_of = |mark: char| text.lines().find_map(|line| line.find(mark)).unwrap();
        assert!(text.contains("\\u{202e}"), "{text}");
        assert_eq!(column_of('^'), column_of('?'), "{text}");
    }
}
