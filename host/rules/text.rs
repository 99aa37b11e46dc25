//! Text as people save it, and text as it is safe to show.

use super::error::{Error, Result};
use std::borrow::Cow;
use std::fmt::Write;

/// Reads UTF-8 or UTF-16, with or without a byte order mark.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let (encoding, mark) = encoding_rs::Encoding::for_bom(bytes).unwrap_or(match bytes {
        [1..=255, 0, ..] => (encoding_rs::UTF_16LE, 0),
        [0, 1..=255, 0, ..] => (encoding_rs::UTF_16BE, 0),
        _ => (encoding_rs::UTF_8, 0),
    });
    let (text, damaged) = encoding.decode_without_bom_handling(&bytes[mark..]);
    if text.trim_start().starts_with("```") {
        let at = text.len() - text.trim_start().len();
        return Err(Error::invalid("this is inside a Markdown code fence")
            .at(name, &text, at..at + 3)
            .with_help("remove the fence's first and last lines"));
    } else if !damaged {
        return Ok(text.into_owned());
    }
    let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
    Err(Error::invalid(format!("this is not {} text", encoding.name()))
        .at(name, &text, at..at + 3)
        .with_help("save the file as UTF-8"))
}

/// Whether a character can move the cursor, reorder text or hide in it.
pub(crate) fn is_deceptive(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}' | '\u{200e}' | '\u{200f}'
            | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}'
            | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}')
}

/// Spells out escape sequences, direction marks and other control characters, keeping line breaks
/// and tabs.
pub fn harmless(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| c != '\n' && c != '\t' && is_deceptive(c))
}

/// As [`harmless`], and on one line, so that the text cannot pose as a line of the host's own.
pub fn harmless_line(text: &str) -> Cow<'_, str> {
    spell_out(text, is_deceptive)
}

fn spell_out(text: &str, wanted: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&wanted) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if wanted(c) {
            let _ = write!(shown, "{}", c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// At most about `most` bytes of a text, with a mark where the rest was.
pub(crate) fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(most)]).into()
}

/// As [`shorten`], keeping both ends: a tool's last lines usually hold its result.
pub(crate) fn shorten_middle(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len() - most / 2));
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..]).into()
}

/// The first few items of a list, and how many more there are.
pub(crate) fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let first: Vec<String> =
        items.by_ref().take(5).map(|item| shorten(&item.to_string(), 200).into()).collect();
    match items.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// Ends a message about an unknown word with the nearest known one, or with all of them.
pub(crate) fn suggest(word: &str, known: &[&str]) -> String {
    let nearest =
        known.iter().map(|k| (strsim::jaro_winkler(word, k), k)).max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        Some((likeness, k)) if likeness > 0.75 => format!("did you mean `{k}`?"),
        _ => format!("expected one of: {}", known.join(", ")),
    }
}
