//! Where the operator's model is, and how it is spoken to.

use crate::rules::error::{Error, Result};
use std::fmt;
use url::Url;

/// How a model server is spoken to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// OpenAI's chat completions, which Ollama, llama.cpp and vLLM serve too.
    OpenAi,
    /// Anthropic's messages.
    Anthropic,
}

/// A model and the server that has it. Neither `Display` nor `Debug` shows its key.
#[derive(Clone)]
pub struct Endpoint {
    pub(crate) protocol: Protocol,
    /// The address that a chat is posted to.
    pub(crate) url: Url,
    pub(crate) name: String,
    pub(crate) key: Option<String>,
}

impl Endpoint {
    /// `base_url` is what the protocol's own SDK takes, such as `http://localhost:11434/v1`.
    pub fn new(protocol: Protocol, base_url: &str, name: &str, key: Option<&str>) -> Result<Self> {
        let not_an_address = || {
            Error::invalid("the model's base URL is not an http or https address")
                .with_help("write it like http://localhost:11434/v1")
        };
        let mut url =
            Url::parse(base_url.trim()).map_err(|why| not_an_address().with_source(why))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(not_an_address());
        }
        let base = url.path().trim_end_matches('/');
        let path = match protocol {
            Protocol::OpenAi if base.is_empty() => "/v1/chat/completions".to_owned(),
            Protocol::OpenAi => format!("{base}/chat/completions"),
            Protocol::Anthropic => format!("{}/v1/messages", base.trim_end_matches("/v1")),
        };
        url.set_path(&path);
        Ok(Self { protocol, url, name: name.trim().to_owned(), key: key.map(str::to_owned) })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.name, self.url.origin().ascii_serialization())
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The rest of the URL can hold a password or a token.
        f.debug_struct("Endpoint")
            .field("protocol", &self.protocol)
            .field("server", &self.url.origin().ascii_serialization())
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
