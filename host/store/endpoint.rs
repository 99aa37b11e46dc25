//! Where the operator's model is, and how it is spoken to.

use crate::rules::error::{Error, Result};
use std::fmt;
use url::Url;

/// How a model server is spoken to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// The Responses API at OpenAI's own hosts. At any other it is chat completions, which Ollama,
    /// llama.cpp, vLLM, Gemini and DeepSeek serve.
    OpenAi,
    /// Anthropic's messages.
    Anthropic,
    /// The Responses API, whatever the host.
    OpenAiResponses,
    /// Chat completions, whatever the host.
    OpenAiChat,
}

/// What a protocol comes to at one host.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
pub enum Api {
    #[strum(to_string = "chat completions")]
    Chat,
    #[strum(to_string = "the Responses API")]
    Responses,
    #[strum(to_string = "Anthropic's messages")]
    Messages,
}

/// A model and the server that has it. Neither `Display` nor `Debug` shows its key.
#[derive(Clone)]
pub struct Endpoint {
    pub(crate) api: Api,
    /// The address that a chat is posted to.
    pub(crate) url: Url,
    pub(crate) name: String,
    pub(crate) key: Option<String>,
    pub(crate) token: Option<String>,
    pub(crate) reply_tokens: Option<u64>,
    pub(crate) context_tokens: Option<u64>,
    pub(crate) effort: Option<String>,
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
        let api = match protocol {
            Protocol::OpenAi if is_openais(&url) => Api::Responses,
            Protocol::OpenAi | Protocol::OpenAiChat => Api::Chat,
            Protocol::OpenAiResponses => Api::Responses,
            Protocol::Anthropic => Api::Messages,
        };
        let base = match url.path().trim_end_matches('/') {
            "" => "/v1",
            base => base,
        };
        let path = match api {
            Api::Chat => format!("{base}/chat/completions"),
            Api::Responses => format!("{base}/responses"),
            Api::Messages => format!("{}/v1/messages", base.trim_end_matches("/v1")),
        };
        url.set_path(&path);
        Ok(Self {
            api,
            url,
            name: name.trim().to_owned(),
            key: key.map(str::to_owned),
            token: None,
            reply_tokens: None,
            context_tokens: None,
            effort: None,
        })
    }

    /// A token for the `Authorization` header, which gateways for Anthropic's protocol want.
    pub fn bearer_token(self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self }
    }

    /// The cap on one reply, with its reasoning. It is 16,384 by default.
    pub fn reply_tokens(self, tokens: u32) -> Self {
        Self { reply_tokens: Some(tokens.into()), ..self }
    }

    /// The size of the model's context, which the long way keeps inside. It is 64,000 by default.
    pub fn context_tokens(self, tokens: u32) -> Self {
        Self { context_tokens: Some(tokens.into()), ..self }
    }

    /// How hard the model reasons, in its provider's word, such as `low` or `high`.
    pub fn reasoning_effort(self, effort: &str) -> Self {
        Self { effort: Some(effort.trim().to_lowercase()), ..self }
    }

    pub(crate) fn credentials(&self) -> impl Iterator<Item = &str> {
        self.key.iter().chain(&self.token).map(String::as_str)
    }

    /// OpenAI's newer models, also at Azure, refuse `max_tokens`. Some other servers ignore its
    /// new name.
    pub(crate) fn wants_max_completion_tokens(&self) -> bool {
        is_openais(&self.url) || self.url.domain().is_some_and(|host| host.ends_with(".azure.com"))
    }
}

/// The regional hosts, such as `eu.api.openai.com`, count too.
fn is_openais(url: &Url) -> bool {
    url.domain().is_some_and(|host| host == "api.openai.com" || host.ends_with(".api.openai.com"))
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
            .field("api", &self.api)
            .field("server", &self.url.origin().ascii_serialization())
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(protocol: Protocol, base_url: &str) -> String {
        Endpoint::new(protocol, base_url, "m", None).unwrap().url.to_string()
    }

    #[test]
    fn only_openais_own_hosts_get_the_responses_api_unless_one_is_chosen() {
        for host in ["api.openai.com", "eu.api.openai.com", "jp.api.openai.com"] {
            let base = format!("https://{host}/v1");
            assert_eq!(address(Protocol::OpenAi, &base), format!("{base}/responses"));
            assert_eq!(address(Protocol::OpenAiChat, &base), format!("{base}/chat/completions"));
        }
        for host in ["localhost:11434", "api.openai.com.example", "myapi.openai.com"] {
            let base = format!("https://{host}/v1");
            assert_eq!(address(Protocol::OpenAi, &base), format!("{base}/chat/completions"));
            assert_eq!(address(Protocol::OpenAiResponses, &base), format!("{base}/responses"));
        }
    }

    #[test]
    fn a_base_may_leave_out_the_version_or_have_a_path_of_its_own() {
        assert_eq!(address(Protocol::OpenAi, "http://a"), "http://a/v1/chat/completions");
        assert_eq!(address(Protocol::OpenAi, "http://a/b/"), "http://a/b/chat/completions");
        assert_eq!(address(Protocol::Anthropic, "http://a"), "http://a/v1/messages");
        assert_eq!(address(Protocol::Anthropic, "http://a/b/v1/"), "http://a/b/v1/messages");
    }
}
