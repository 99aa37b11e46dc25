//! The response that a guest gets.

use bytes::Bytes;
use encoding_rs::mem::decode_latin1;
use serde::{Deserialize, Serialize};
use serde_with::base64::Base64;

#[serde_with::serde_as]
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Response {
    pub status: u16,
    /// With U+FFFD for bytes that are not UTF-8.
    pub headers: Vec<(String, String)>,
    /// Each value that is not UTF-8, with a character for each byte, by its header's place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub latin1_values: Vec<(usize, String)>,
    #[serde_as(as = "Base64")]
    pub body: Bytes,
    /// Set if the body was passed on to a command, and is not kept here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_body: bool,
}

impl Response {
    pub fn add_header(&mut self, name: &str, value: &[u8]) {
        if str::from_utf8(value).is_err() {
            self.latin1_values.push((self.headers.len(), decode_latin1(value).into_owned()));
        }
        self.headers.push((name.to_owned(), String::from_utf8_lossy(value).into_owned()));
    }

    /// The same, with one character for each byte of a header, as `fetch` has them.
    pub fn with_headers_as_bytes(mut self) -> Self {
        for (_, value) in &mut self.headers {
            *value = decode_latin1(value.as_bytes()).into_owned();
        }
        for (place, value) in std::mem::take(&mut self.latin1_values) {
            if let Some(header) = self.headers.get_mut(place) {
                header.1 = value;
            }
        }
        self
    }

    pub(super) fn with_body(&self, body: Bytes) -> Self {
        Self { body, ..self.clone() }
    }
}
