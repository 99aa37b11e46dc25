//! What the command prints. Nothing reaches a terminal without being made harmless.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;
use serde_json::Value;
use std::io::{IsTerminal, Write};
use subharness::{Error, Outcome, Stop, harmless, harmless_json, harmless_line};

/// The exit statuses of the contract.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    Error = 1,
    Incomplete = 2,
    Limit = 3,
    Question = 4,
    NoPass = 5,
    Cancelled = 130,
}

impl From<Stop> for Exit {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Done => Self::Done,
            Stop::Error => Self::Error,
            Stop::Limit => Self::Limit,
            Stop::Question => Self::Question,
            Stop::Cancelled => Self::Cancelled,
            _ => Self::Incomplete,
        }
    }
}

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
        note(&render(error));
        if self.json {
            let mut object = serde_json::json!(Outcome::from(error));
            object["help"] = error.help().into();
            for (key, value) in more.as_object().into_iter().flatten() {
                object[key] = value.clone();
            }
            print_json(&object);
        }
        Exit::Error
    }
}

fn render(error: &Error) -> String {
    let help = error.help().map(|help| format!("\nhelp: {}", harmless(help))).unwrap_or_default();
    let Some(place) = error.place() else {
        return format!("{}: {}{help}", tinted("error", RED), harmless(error.message()));
    };
    let part = |range: std::ops::Range<usize>| harmless_line(&place.excerpt[range]).into_owned();
    let (before, at) = (part(0..place.span.start), part(place.span.clone()));
    let line = format!("{before}{at}{}", part(place.span.end..place.excerpt.len()));
    let fault = AnnotationKind::Primary.span(before.len()..before.len() + at.len());
    // The excerpt may not start at the line's start, so the place goes in the title.
    let snippet = Snippet::source(&line).line_start(place.line).annotation(fault);
    let title = harmless_line(&error.to_string()).into_owned();
    let renderer = if has_colour() { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[Level::ERROR.primary_title(title).element(snippet)]) + &help
}

/// A reader that has gone away is no fault of the run's. Any other lost output is.
pub fn print(text: &str) {
    let mut out = std::io::stdout().lock();
    if let Err(why) = out.write_all(text.as_bytes()).and_then(|()| out.flush())
        && why.kind() != std::io::ErrorKind::BrokenPipe
    {
        note(&format!(
            "error: cannot write the output: {why}\nhelp: `subharness show last` has it"
        ));
        std::process::exit(Exit::Error as i32);
    }
}

pub fn print_json(value: &impl Serialize) {
    let text = match std::io::stdout().is_terminal() {
        true => serde_json::to_string_pretty(value),
        false => serde_json::to_string(value),
    };
    print(&(harmless_json(&text.expect("reports are maps with string keys")) + "\n"));
}

/// A string is printed as it is, so that commands can be piped. Anything else is JSON.
pub fn print_output(output: &Value) {
    match output {
        Value::String(text) if !std::io::stdout().is_terminal() => print(text),
        Value::String(text) if text.is_empty() => {}
        Value::String(text) => print(&format!("{}\n", harmless(text.trim_end_matches('\n')))),
        other => print(&format!("{}\n", harmless_json(&format!("{other:#}")))),
    }
}

/// Writes a line to stderr. The caller has made it harmless.
pub fn note(line: &str) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Writes text that may be a guest's to stderr, on one line after the host's own label.
pub fn say(label: &str, text: &str) {
    note(&format!("{}: {}", tinted(label, BOLD), harmless_line(text)));
}

const BOLD: &str = "1";
const RED: &str = "1;31";

fn has_colour() -> bool {
    std::io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn tinted(text: &str, style: &str) -> String {
    if has_colour() { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
}

/// A guest's lines, each marked so that none can pose as the host's.
pub fn marked(text: &str) -> String {
    text.lines().map(|line| format!("  | {}\n", harmless(line))).collect()
}

/// Rows in aligned columns, each cell on one line.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let plain = |row: Vec<String>| row.iter().map(|cell| harmless_line(cell).into()).collect();
    let rows: Vec<Vec<String>> = rows.into_iter().map(plain).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// The items with commas between them, or `nothing`.
pub fn listed<T: ToString>(items: &[T]) -> String {
    match items {
        [] => "nothing".into(),
        _ => items.iter().map(T::to_string).collect::<Vec<_>>().join(", "),
    }
}

/// A count and its noun.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
