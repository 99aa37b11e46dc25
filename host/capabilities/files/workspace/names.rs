//! File names that are not UTF-8, as text.
//!
//! Guests, journals and cards all take text. So a byte that is not part of a character stands as
//! one of 128 characters for private use, and such a name is listed, judged and opened like any
//! other. Each name has one spelling, or a second one could get past the gate.

use rustix::io::Errno;
use std::borrow::Cow;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// The byte 0xNN stands as U+10FENN.
const STAND_INS: u32 = 0x10_FE00;

fn byte_behind(character: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(character).checked_sub(STAND_INS)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}

fn has_stand_ins(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(|character| byte_behind(character).is_some())
}

fn push_stand_ins(text: &mut String, bytes: &[u8]) {
    text.extend(bytes.iter().filter_map(|byte| char::from_u32(STAND_INS + u32::from(*byte))));
}

pub fn to_text(name: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(name)
        && !has_stand_ins(text)
    {
        return text.into();
    }
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            match byte_behind(character) {
                Some(_) => push_stand_ins(&mut text, character.to_string().as_bytes()),
                None => text.push(character),
            }
        }
        push_stand_ins(&mut text, chunk.invalid());
    }
    text.into()
}

fn spelled_out(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for character in text.chars() {
        match byte_behind(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

pub(super) fn to_bytes(text: &str) -> Result<Cow<'_, [u8]>, Errno> {
    if !has_stand_ins(text) {
        return Ok(text.as_bytes().into());
    }
    let bytes = spelled_out(text);
    if to_text(&bytes) != text {
        return Err(Errno::ILSEQ);
    }
    Ok(bytes.into())
}

/// A path as the system spells it. One that no listing could give is left as it is.
pub(super) fn os_path(text: &str) -> PathBuf {
    OsString::from_vec(to_bytes(text).unwrap_or(text.as_bytes().into()).into_owned()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_comes_back_as_it_was() {
        for name in [&b"plain"[..], b"caf\xe9.pem", "é\u{10FEE9}".as_bytes(), b"\xf0\x9f"] {
            assert_eq!(to_bytes(&to_text(name)).unwrap(), name);
        }
        assert_eq!(to_text(b"caf\xe9.pem"), "caf\u{10FEE9}.pem");
    }

    #[test]
    fn a_character_cannot_be_spelled_by_its_bytes() {
        assert_eq!(to_bytes("h\u{10FEC3}\u{10FEB4}me"), Err(Errno::ILSEQ));
    }
}
