//! A long way's account, for a terminal. Each line of the model's stands behind a bar.

use serde_json::Value;
use subharness::{Account, Turn, harmless_line};

/// How much of one text is shown without `--all`.
const MOST_LINES: usize = 12;
const LONGEST_LINE: usize = 300;

pub fn describe(account: &Account, all: bool) -> String {
    let mut text = "the model's account:\n".to_owned();
    for (index, turn) in account.turns.iter().enumerate() {
        text += &format!("  turn {}, {} tokens\n", index + 1, turn.tokens);
        text += &describe_turn(turn, all);
    }
    if let Some(reason) = &account.reason {
        text += &format!("  why it ended there\n{}", quoted(reason, all));
    }
    text
}

fn describe_turn(turn: &Turn, all: bool) -> String {
    let mut text = String::new();
    if !turn.said.trim().is_empty() {
        text += &format!("    said\n{}", quoted(&turn.said, all));
    }
    for call in &turn.calls {
        text += &format!("    called {}\n", cut(&harmless_line(&call.tool), all));
        let Value::Object(arguments) = &call.arguments else {
            text += &quoted(&call.arguments.to_string(), all);
            continue;
        };
        for (name, value) in arguments {
            let line = match value.as_str() {
                Some(lines) if lines.contains('\n') => format!("{name}:\n{lines}"),
                Some(line) => format!("{name}: {line}"),
                None => format!("{name}: {value}"),
            };
            text += &quoted(&line, all);
        }
    }
    for printed in &turn.printed {
        text += &format!("    the script printed\n{}", quoted(printed, all));
    }
    if let Some(fault) = &turn.fault {
        text += &format!("    was of no use\n{}", quoted(fault, all));
    }
    text
}

fn quoted(text: &str, all: bool) -> String {
    let lines: Vec<&str> = text.trim_end().lines().collect();
    let most = if all { lines.len() } else { MOST_LINES };
    let mut shown = String::new();
    for line in lines.iter().take(most) {
        shown += &format!("      | {}\n", cut(&harmless_line(line), all));
    }
    if lines.len() > most {
        shown += &format!("      … and {} more lines: add --all\n", lines.len() - most);
    }
    shown
}

fn cut(line: &str, all: bool) -> String {
    if all || line.len() <= LONGEST_LINE {
        return line.to_owned();
    }
    format!("{}…", &line[..line.floor_char_boundary(LONGEST_LINE)])
}
