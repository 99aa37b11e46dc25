//! Text as people save it, and text as it is safe to show.

use super::error::{Error, Result};
use std::borrow::Cow;
use std::fmt::Display;

const FENCE: &str = "```";
/// How many items [`some_of`] names.
const ITEMS_NAMED: usize = 5;
/// How alike two words must be, from 0 to 1, for one to be taken as a misspelling of the other.
const LIKELY_MISSPELLING: f64 = 0.75;

/// Reads UTF-8, or the encoding that a byte order mark names. `name` is what an error calls it.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if is_damaged {
        let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        return Err(Error::invalid(format!("this is not {} text", encoding.name()))
            .at(name, &text, at..at + char::REPLACEMENT_CHARACTER.len_utf8())
            .with_help("save the file as UTF-8"));
    }
    Ok(text.into_owned())
}

/// Refuses text that was copied along with its Markdown code fence, which a parser would report
/// in a way that hides the cause.
pub fn refuse_fence(name: &str, text: &str) -> Result<()> {
    let trimmed = text.trim_start();
    if trimmed.starts_with(FENCE) {
        let at = text.len() - trimmed.len();
        return Err(Error::invalid("this is inside a Markdown code fence")
            .at(name, text, at..at + FENCE.len())
            .with_help("remove the fence's first and last lines"));
    }
    Ok(())
}

/// Ends every line with LF, whether it ended with LF, CRLF or a lone CR.
pub(crate) fn normalise_line_endings(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Whether a character can move the cursor, reorder text or hide in it.
pub(crate) fn is_deceptive(c: char) -> bool {
    match c {
        // Marks that set the direction of text, and the line and paragraph separators.
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' => true,
        // The soft hyphen, spaces with no width, invisible operators and direction isolates.
        '\u{ad}' | '\u{180e}' | '\u{200b}' | '\u{2060}'..='\u{206f}' | '\u{feff}' => true,
        // Hangul fillers, which are letters that look blank.
        '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' => true,
        // Annotation marks and tags, which carry text that is not shown.
        '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}' => true,
        _ => c.is_control(),
    }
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

fn spell_out(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_escape(c) {
            shown.extend(c.escape_default());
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
    let head = &text[..text.floor_char_boundary(most / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - most / 2)..];
    let left_out = text.len() - head.len() - tail.len();
    format!("{head}\n[… {left_out} bytes left out …]\n{tail}").into()
}

/// The first few items of a list, and how many more there are.
pub(crate) fn some_of<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let mut named = Vec::new();
    for item in items.by_ref().take(ITEMS_NAMED) {
        named.push(shorten(&item.to_string(), 200).into_owned());
    }
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// Ends a message about an unknown word with the nearest known one, or with all of them.
pub(crate) fn suggest(word: &str, known: &[&str]) -> String {
    let likeness = |other: &str| strsim::jaro_winkler(word, other);
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        Some(nearest) if likeness(nearest) > LIKELY_MISSPELLING => {
            format!("did you mean `{nearest}`?")
        }
        _ => format!("expected one of: {}", known.join(", ")),
    }
}

/// A guest's reason, trimmed and of bounded length.
pub(crate) fn shorten_reason(reason: &str) -> String {
    shorten(reason.trim(), 2000).into()
}

const END_OF_A_START: &str = " bytes in all)";

/// The first bytes of something that is sent, and how long it is if that is not all.
pub(crate) fn start_of(bytes: &[u8], most: usize) -> String {
    if bytes.len() <= most {
        return String::from_utf8_lossy(bytes).into_owned();
    }
    format!("{}… ({}{END_OF_A_START}", String::from_utf8_lossy(&bytes[..most]), bytes.len())
}

/// Whether [`start_of`] may have left some of it out.
pub(crate) fn is_only_a_start(text: &str) -> bool {
    text.ends_with(END_OF_A_START)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(to_bytes).collect()
    }

    #[test]
    fn a_byte_order_mark_names_the_encoding_and_is_left_out() {
        assert_eq!(decode("f", "é".as_bytes()).unwrap(), "é");
        assert_eq!(decode("f", "\u{feff}é".as_bytes()).unwrap(), "é");
        assert_eq!(decode("f", &utf16("\u{feff}é", u16::to_le_bytes)).unwrap(), "é");
        assert_eq!(decode("f", &utf16("\u{feff}é", u16::to_be_bytes)).unwrap(), "é");
    }

    #[test]
    fn without_a_byte_order_mark_nothing_is_guessed() {
        assert_eq!(decode("f", &utf16("ab", u16::to_le_bytes)).unwrap(), "a\0b\0");
    }

    #[test]
    fn damaged_text_is_refused_at_the_damage() {
        let utf8 = decode("f", b"one\ntw\xff").unwrap_err();
        let utf16 = decode("f", b"\xff\xfea\0b").unwrap_err();

        assert_eq!(utf8.to_string(), "f:2:3: this is not UTF-8 text");
        assert_eq!(utf16.to_string(), "f:1:2: this is not UTF-16LE text");
    }

    #[test]
    fn a_fence_is_refused_only_at_the_start() {
        let error = refuse_fence("f", "\n  ```json\n{}\n```").unwrap_err();

        assert_eq!(error.to_string(), "f:2:3: this is inside a Markdown code fence");
        assert!(refuse_fence("f", "help = '''\n```\n'''").is_ok());
    }

    #[test]
    fn every_line_ending_becomes_one_line_feed() {
        assert_eq!(normalise_line_endings("a\r\nb\rc\nd\r\r\n"), "a\nb\nc\nd\n\n");
    }

    #[test]
    fn deceptive_characters_are_spelled_out_and_others_are_kept() {
        let text = "é\u{1b}[2J\u{202e}\u{3164}\u{e0041}\t\n";

        assert_eq!(harmless(text), "é\\u{1b}[2J\\u{202e}\\u{3164}\\u{e0041}\t\n");
        assert_eq!(harmless_line("a\tb\n"), "a\\tb\\n");
        // Emoji and Persian need the joiners.
        assert_eq!(harmless("a\u{200c}\u{200d}b"), "a\u{200c}\u{200d}b");
    }

    #[test]
    fn shortening_never_splits_a_character() {
        assert_eq!(shorten("éé", 4), "éé");
        assert_eq!(shorten("éé", 3), "é…");
        assert_eq!(shorten_middle("ééé", 6), "ééé");
        assert_eq!(shorten_middle("éééééé", 6), "é\n[… 8 bytes left out …]\né");
    }

    #[test]
    fn a_long_list_is_counted_after_its_fifth_item() {
        assert_eq!(some_of(1..=5), "1, 2, 3, 4, 5");
        assert_eq!(some_of(1..=7), "1, 2, 3, 4, 5 and 2 more");
    }

    #[test]
    fn only_a_near_word_is_suggested() {
        assert_eq!(suggest("nmae", &["name", "limits"]), "did you mean `name`?");
        assert_eq!(suggest("zzz", &["name", "limits"]), "expected one of: name, limits");
    }
}
