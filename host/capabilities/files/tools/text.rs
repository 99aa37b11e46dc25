//! Whether a file's bytes are text that a model can read.

use encoding_rs::{Encoding, UTF_8};

/// More than one character in this many that cannot be read makes a file binary.
const MOST_DAMAGE: usize = 10;

/// UTF-8, unless a byte order mark says otherwise.
pub fn encoding_of(start_of_file: &[u8]) -> &'static Encoding {
    Encoding::for_bom(start_of_file).map_or(UTF_8, |(encoding, _)| encoding)
}

/// Each byte that cannot be read becomes U+FFFD. `None` if the bytes are not text.
pub fn decode(encoding: &'static Encoding, bytes: &[u8]) -> Option<String> {
    let (text, _) = encoding.decode_with_bom_removal(bytes);
    let damaged = text.matches(char::REPLACEMENT_CHARACTER).count();
    // A few do not count, since a piece can begin and end inside a character.
    let is_binary = text.contains('\0') || damaged > 6 + text.chars().count() / MOST_DAMAGE;
    (!is_binary).then(|| text.into_owned())
}
