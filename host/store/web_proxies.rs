//! The operator's proxy for the web, from the usual variables.

use super::settings::Settings;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use url::Url;

/// It has no `Debug`, since a proxy's address can hold a password.
pub struct WebProxies(Matcher);

impl WebProxies {
    pub fn of(settings: &Settings) -> Self {
        let value = |name: &str| {
            let found = settings.variable(name).or(settings.variable(&name.to_lowercase()));
            found.unwrap_or_default()
        };
        let builder = Matcher::builder().all(value("ALL_PROXY")).no(value("NO_PROXY"));
        Self(builder.http(value("HTTP_PROXY")).https(value("HTTPS_PROXY")).build())
    }

    pub fn for_url(&self, url: &Url) -> Option<Intercept> {
        self.0.intercept(&url.origin().ascii_serialization().parse().ok()?)
    }

    /// The address of one that is in use, for a person to read.
    pub fn any(&self) -> Option<String> {
        let for_scheme = |scheme| self.for_url(&Url::parse(&format!("{scheme}://a.invalid")).ok()?);
        Some(address_of(&for_scheme("https").or_else(|| for_scheme("http"))?))
    }
}

/// With no password.
pub fn address_of(proxy: &Intercept) -> String {
    proxy.uri().to_string().trim_end_matches('/').to_owned()
}
