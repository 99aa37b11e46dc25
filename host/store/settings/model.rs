//! Finding the operator's model, from the environment and the config file.

use super::config_file::ConfigFile;
use crate::rules::entry::MODEL_KEYS;
use crate::rules::error::Result;
use crate::store::endpoint::{Endpoint, Protocol};

/// What the operator has set for one protocol.
struct Provider<'a> {
    protocol: Protocol,
    given_url: Option<&'a str>,
    /// Where a key goes if no address is given.
    default_url: &'static str,
    key: Option<&'a str>,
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
    let openai = Provider {
        protocol: Protocol::OpenAi,
        given_url: variable("OPENAI_BASE_URL").or(file.openai_base_url.as_deref()),
        default_url: "https://api.openai.com/v1",
        key: variable(openai_key),
    };
    let anthropic = Provider {
        protocol: Protocol::Anthropic,
        given_url: variable("ANTHROPIC_BASE_URL").or(file.anthropic_base_url.as_deref()),
        default_url: "https://api.anthropic.com",
        key: variable(anthropic_key),
    };
    match name.split_once(':') {
        Some(("openai", name)) => choose(name, &[openai]),
        Some(("anthropic", name)) => choose(name, &[anthropic]),
        _ if name.starts_with("claude") => choose(name, &[anthropic, openai]),
        _ => choose(name, &[openai, anthropic]),
    }
}

/// Takes the first provider that has an address, or else the first that has a key. An address that
/// the operator gave wins over one that follows from a key left in the environment.
fn choose(name: &str, providers: &[Provider<'_>]) -> Result<Option<Endpoint>> {
    let with_address = providers.iter().find(|provider| provider.given_url.is_some());
    let with_key = providers.iter().find(|provider| provider.key.is_some());
    let Some(provider) = with_address.or(with_key) else { return Ok(None) };
    let url = provider.given_url.unwrap_or(provider.default_url);
    Ok(Some(Endpoint::new(provider.protocol, url, name, provider.key)?))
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
    fn a_given_address_wins_over_a_key_and_does_not_get_the_other_providers_key() {
        let variables = [("OPENAI_BASE_URL", "http://localhost:1"), ("ANTHROPIC_API_KEY", "a")];

        let endpoint = found("claude-x", &variables).unwrap();

        assert_eq!(endpoint.to_string(), "claude-x at http://localhost:1");
        assert_eq!(endpoint.key, None);
    }
}
