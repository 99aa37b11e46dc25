//! Reading a client's messages, one to a line. A request that cannot be read still has an id, and
//! a client waits for ever unless it gets an answer under that.

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, RequestId};
use serde::Deserializer as _;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use std::fmt;
use std::io::{self, BufRead, Read};

/// How far into a line that is too long its id is looked for. Some clients put that last.
const FARTHEST_ID: u64 = 256 << 20;

pub enum Line {
    Message(Box<ClientJsonRpcMessage>),
    /// The client is to be sent this error.
    BadRequest(Option<RequestId>, ErrorData),
    /// A blank line, or a notification that cannot be read.
    Nothing,
}

/// `None` at the end of the stream. `longest` is a whole number of MiB.
pub fn read(from: &mut impl BufRead, longest: usize) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    from.take(longest as u64 + 1).read_until(b'\n', &mut line)?;
    if line.is_empty() {
        return Ok(None);
    }
    let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
    if line.len() > longest && !line.ends_with(b"\n") {
        let mut rest = RestOfLine { from, has_ended: false };
        let envelope = Envelope::of(io::BufReader::new(text.chain(&mut rest).take(FARTHEST_ID)));
        io::copy(&mut rest, &mut io::sink())?;
        let why = format!("it is longer than the limit of {}MiB", longest >> 20);
        return Ok(Some(envelope.refuse(&why)));
    }
    if text.trim_ascii().is_empty() {
        return Ok(Some(Line::Nothing));
    }
    Ok(Some(match serde_json::from_slice(text) {
        Ok(message) => Line::Message(message),
        Err(why) => Envelope::of(text).refuse(&explain(&why)),
    }))
}

fn explain(error: &serde_json::Error) -> String {
    let why = format!("{:.300}", error.to_string());
    if why.contains("surrogate") || why.contains("hex escape") {
        return format!(
            "{why}; a string holds half of a character, as when an emoji is cut in two"
        );
    }
    if why.contains("recursion limit") {
        return "its JSON is nested too deep; an input may be 100 deep".into();
    }
    why
}

/// What can be told of a message without reading its content.
#[derive(Default)]
struct Envelope {
    id: Option<RequestId>,
    has_id: bool,
    has_method: bool,
    is_answer: bool,
}

impl Envelope {
    /// It has whatever comes before the first fault in the JSON's own shape.
    fn of(json: impl Read) -> Self {
        let mut envelope = Self::default();
        let _ = serde_json::Deserializer::from_reader(json).deserialize_map(&mut envelope);
        envelope
    }

    fn refuse(self, why: &str) -> Line {
        let message = format!("the message cannot be read: {why}");
        if self.is_answer {
            // It answers a question of the server's, which must not wait for another.
            let error = ErrorData::parse_error(message, None);
            return Line::Message(Box::new(ClientJsonRpcMessage::error(error, self.id)));
        }
        if self.has_id {
            return Line::BadRequest(self.id, ErrorData::invalid_request(message, None));
        }
        if self.has_method {
            return Line::Nothing;
        }
        Line::BadRequest(None, ErrorData::parse_error(message, None))
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a message")
    }

    fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> Result<(), Map::Error> {
        while let Some(key) = map.next_key::<String>()? {
            self.has_id |= key == "id";
            self.has_method |= key == "method";
            self.is_answer |= key == "result" || key == "error";
            if key == "id" {
                self.id = Some(map.next_value()?);
            } else {
                // Skipping checks neither the depth of a value nor the characters in its strings.
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

struct RestOfLine<'a, R> {
    from: &'a mut R,
    has_ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended {
            return Ok(0);
        }
        let mut piece = Vec::new();
        self.from.take(buffer.len() as u64).read_until(b'\n', &mut piece)?;
        self.has_ended = piece.ends_with(b"\n");
        buffer[..piece.len()].copy_from_slice(&piece);
        Ok(piece.len())
    }
}
