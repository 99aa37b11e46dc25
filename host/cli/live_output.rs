//! Passing on what a script prints, as it prints it.

use super::console::{print, print_bytes};
use super::lock::lock;
use std::io::{self, IsTerminal};
use std::sync::Mutex;
use subharness::harmless;

static STREAM: Mutex<Option<Stream>> = Mutex::new(None);

/// It is made at the first output.
struct Stream {
    /// For a terminal. A write may end in the middle of a character.
    decoder: Option<encoding_rs::Decoder>,
    is_in_a_line: bool,
}

pub fn write(bytes: &[u8]) {
    let mut stream = lock(&STREAM);
    let stream = stream.get_or_insert_with(|| {
        let decoder = io::stdout().is_terminal().then(|| encoding_rs::UTF_8.new_decoder());
        Stream { decoder, is_in_a_line: false }
    });
    let Some(decoder) = &mut stream.decoder else { return print_bytes(bytes) };
    // The decoder fills only the room that it is given, and a bad byte becomes three.
    let mut text = String::with_capacity(bytes.len() * 3 + 16);
    let _ = decoder.decode_to_string(bytes, &mut text, false);
    print(&harmless(&text.replace("\r\n", "\n")));
    stream.is_in_a_line = !text.ends_with('\n');
}

/// Ends a terminal's last line, so that the script's text cannot run into the host's.
pub fn end_line() {
    if let Some(stream) = &mut *lock(&STREAM)
        && std::mem::take(&mut stream.is_in_a_line)
    {
        print("\n");
    }
}

pub fn has_begun() -> bool {
    lock(&STREAM).is_some()
}
