//! Bytes in JSON, as a saved case has its files and an outcome has what was printed.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use std::io;

/// Text, or bytes that are not text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected text, or {\"base64\": \"…\"}")]
pub enum Content {
    Text(String),
    Bytes { base64: String },
}

impl Content {
    pub fn of(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self::Text(text),
            Err(not_text) => Self::Bytes { base64: BASE64_STANDARD.encode(not_text.as_bytes()) },
        }
    }

    pub fn bytes(&self) -> io::Result<Vec<u8>> {
        match self {
            Self::Text(text) => Ok(text.clone().into()),
            Self::Bytes { base64 } => BASE64_STANDARD.decode(base64).map_err(io::Error::other),
        }
    }
}
