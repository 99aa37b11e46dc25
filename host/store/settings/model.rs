//! Finding the operator's model, from the environment and the config file.

use super::config_file::ConfigFile;
use crate::rules::entry::{MODEL_KEYS, MODEL_TOKEN};
use crate::rules::error::{Error, Result};
use crate::store::endpoint::{Endpoint, Protocol};

/// What the operator has set for one protocol.
struct Provider<'a> {
    protocol: Protocol,
    given_url: Option<&'a str>,
    /// Where a key goes if no address is given.
    default_url: &'static str,
    key: Option<&'a str>,
    token: Option<&'a str>,
}

impl Provider<'_> {
    fn is_set_up(&self) -> bool {
        self.given_url.or(self.key).or(self.token).is_some()
    }
}

/// A model needs a name, and an address or a key: no address is assumed from a name alone.
pub fn find<'a>(
    file: &'a ConfigFile,
    variable: impl Fn(&str) -> Option<&'a str>,
) -> Result<Option<Endpoint>> {
    let Some(name) = variable("SUBHARNESS_MODEL").or(file.model.as_deref()) else {
        return Ok(None);
    };
    let [openai_key, anthropic_key] = MODEL_KEYS;
    let openai_api = variable("SUBHARNESS_OPENAI_API").or(file.openai_api.as_deref());
    let openai = Provider {
        protocol: openai_protocol(openai_api)?,
        given_url: variable("OPENAI_BASE_URL").or(file.openai_base_url.as_deref()),
        default_url: "https://api.openai.com/v1",
        key: variable(openai_key),
        token: None,
    };
    let anthropic = Provider {
        protocol: Protocol::Anthropic,
        given_url: variable("ANTHROPIC_BASE_URL").or(file.anthropic_base_url.as_deref()),
        default_url: "https://api.anthropic.com",
        key: variable(anthropic_key),
        token: variable(MODEL_TOKEN),
    };
    let (name, provider) = match name.split_once(':') {
        Some(("openai", name)) => (name, openai),
        Some(("anthropic", name)) => (name, anthropic),
        _ if goes_to_anthropic(name, &openai, &anthropic) => (name, anthropic),
        _ => (name, openai),
    };
    if !provider.is_set_up() {
        return Ok(None);
    }
    let url = provider.given_url.unwrap_or(provider.default_url);
    let mut endpoint = Endpoint::new(provider.protocol, url, name, provider.key)?;
    if let Some(token) = provider.token {
        endpoint = endpoint.bearer_token(token);
    }
    if let Some(tokens) = tokens("SUBHARNESS_REPLY_TOKENS", &variable, file.reply_tokens)? {
        endpoint = endpoint.reply_tokens(tokens);
    }
    if let Some(tokens) = tokens("SUBHARNESS_CONTEXT_TOKENS", &variable, file.context_tokens)? {
        endpoint = endpoint.context_tokens(tokens);
    }
    let effort = variable("SUBHARNESS_REASONING_EFFORT").or(file.reasoning_effort.as_deref());
    if let Some(effort) = effort {
        endpoint = endpoint.reasoning_effort(effort);
    }
    Ok(Some(endpoint))
}

fn goes_to_anthropic(name: &str, openai: &Provider<'_>, anthropic: &Provider<'_>) -> bool {
    if !anthropic.is_set_up() {
        return false;
    }
    if !openai.is_set_up() || name.to_lowercase().starts_with("claude") {
        return true;
    }
    // An address that the operator gave wins over a key that was left in the environment.
    anthropic.given_url.is_some() && openai.given_url.is_none()
}

fn openai_protocol(api: Option<&str>) -> Result<Protocol> {
    let Some(api) = api else { return Ok(Protocol::OpenAi) };
    match api.trim().to_lowercase().as_str() {
        "responses" => Ok(Protocol::OpenAiResponses),
        "chat" => Ok(Protocol::OpenAiChat),
        other => Err(Error::invalid(format!("`{other}` is not one of OpenAI's APIs"))
            .with_help("set openai_api to responses or chat, or leave it out")),
    }
}

/// A number of tokens, from a variable or else the file.
fn tokens<'a>(
    name: &str,
    variable: impl Fn(&str) -> Option<&'a str>,
    in_file: Option<u32>,
) -> Result<Option<u32>> {
    let mut tokens = in_file;
    if let Some(text) = variable(name) {
        tokens = Some(text.replace('_', "").parse().unwrap_or(0));
    }
    if tokens == Some(0) {
        let key = name.trim_start_matches("SUBHARNESS_").to_lowercase();
        let message = format!("{name}, or {key} in the settings, is not a number of tokens");
        return Err(Error::invalid(message).with_help("give a whole number, such as 32000"));
    }
    Ok(tokens)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    const BOTH_KEYS: [(&str, &str); 2] = [("OPENAI_API_KEY", "o"), ("ANTHROPIC_API_KEY", "a")];

    fn found(model: &str, variables: &[(&str, &str)]) -> Option<Endpoint> {
        let file = ConfigFile { model: Some(model.into()), ..ConfigFile::default() };
        let variables: BTreeMap<&str, &str> = variables.iter().copied().collect();
        find(&file, |name| variables.get(name).copied()).unwrap()
    }

    #[test]
    fn a_name_alone_is_no_model() {
        assert!(found("small", &[]).is_none());
        assert!(found("anthropic:small", &[("OPENAI_API_KEY", "o")]).is_none());
        assert!(found("small", &[("OPENAI_API_KEY", "o")]).is_some());
    }

    #[test]
    fn the_name_chooses_between_two_keys() {
        let shown = |model: &str| found(model, &BOTH_KEYS).unwrap().to_string();

        assert_eq!(shown("small:7b"), "small:7b at https://api.openai.com");
        assert_eq!(shown("claude-x"), "claude-x at https://api.anthropic.com");
        assert_eq!(shown("openai:claude-x"), "claude-x at https://api.openai.com");
        assert_eq!(shown("anthropic:small"), "small at https://api.anthropic.com");
    }

    #[test]
    fn claude_goes_to_anthropic_if_that_is_set_up_and_no_key_goes_to_the_other_provider() {
        let address = ("OPENAI_BASE_URL", "http://localhost:1");
        let both = [address, ("ANTHROPIC_API_KEY", "a")];
        let shown = |model: &str, variables| found(model, variables).unwrap().to_string();

        assert_eq!(shown("claude-x", &both), "claude-x at https://api.anthropic.com");
        assert_eq!(shown("claude-x", &both[..1]), "claude-x at http://localhost:1");
        assert_eq!(shown("small", &both), "small at http://localhost:1");
        assert_eq!(found("small", &both).unwrap().key, None);
    }

    #[test]
    fn for_another_name_a_given_address_wins_over_a_key() {
        let variables = [("ANTHROPIC_BASE_URL", "http://localhost:1"), ("OPENAI_API_KEY", "o")];

        assert_eq!(found("small", &variables).unwrap().to_string(), "small at http://localhost:1");
    }

    #[test]
    fn a_token_alone_sets_anthropic_up() {
        let endpoint = found("claude-x", &[("ANTHROPIC_AUTH_TOKEN", "t")]).unwrap();

        assert_eq!(endpoint.to_string(), "claude-x at https://api.anthropic.com");
        assert_eq!(endpoint.token.as_deref(), Some("t"));
    }

    #[test]
    fn a_number_of_tokens_is_whole_and_above_zero() {
        let read = |text: &'static str| tokens("SUBHARNESS_A", |_| Some(text), Some(1)).ok();

        assert_eq!(read("32_000"), Some(Some(32_000)));
        assert_eq!([read("0"), read("32k"), read("-1")], [None; 3]);
    }
}
