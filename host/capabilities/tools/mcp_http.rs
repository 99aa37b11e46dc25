//! Reaching an MCP server over streamable HTTP.

use crate::capabilities::web::Clients;
use crate::gate::Permit;
use crate::rules::error::with_causes;
use crate::rules::site::Site;
use crate::store::settings::Settings;
use crate::store::tool_servers::McpServer;
use crate::store::web_proxies::WebProxies;
use crate::system::tls::USER_AGENT;
use http::{HeaderName, HeaderValue};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use std::time::Duration;
use url::Url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Http<'a> {
    pub url: &'a Url,
    pub server: &'a McpServer,
    pub settings: &'a Settings,
}

impl Http<'_> {
    pub fn transport(
        &self,
        permit: &Permit,
        clients: &Clients,
        longest_message: usize,
    ) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .max_sse_event_size(longest_message)
            .max_json_response_size(longest_message);
        if let Some(variable) = &self.server.token_env {
            config = config.auth_header(self.credential(variable)?);
        }
        for (header, variable) in &self.server.header_env {
            let unusable = || format!("{variable} cannot go in the header `{header}`");
            let name = HeaderName::try_from(header).map_err(|_| unusable())?;
            let mut value =
                HeaderValue::try_from(self.credential(variable)?).map_err(|_| unusable())?;
            value.set_sensitive(true);
            config.custom_headers.insert(name, value);
        }

        let mut client = clients.builder_for(permit, self.url).map_err(|why| why.to_string())?;
        client = client.user_agent(USER_AGENT).connect_timeout(CONNECT_TIMEOUT);
        // A credential goes to the address in the settings, and to no other.
        client = client.no_proxy().redirect(self.redirects());
        if !self.is_private()
            && let Some(proxy) = WebProxies::of(self.settings).for_url(self.url)
        {
            client = Clients::through(client, &proxy).map_err(|why| why.to_string())?;
        }
        let client = client.build().map_err(|why| with_causes(&why))?;
        Ok(StreamableHttpClientTransport::with_client(client, config))
    }

    /// Many servers redirect `/mcp` to `/mcp/`.
    fn redirects(&self) -> reqwest::redirect::Policy {
        const MOST: usize = 5;
        let origin = self.url.origin();
        reqwest::redirect::Policy::custom(move |attempt| {
            if attempt.url().origin() == origin && attempt.previous().len() <= MOST {
                return attempt.follow();
            }
            attempt.error("it redirects to another host, or in a circle")
        })
    }

    fn is_private(&self) -> bool {
        Site::of(self.url).is_some_and(|site| site.is_private())
    }

    fn credential(&self, variable: &str) -> Result<&str, String> {
        if self.url.scheme() != "https" && !self.is_private() {
            return Err(format!("{variable} is sent only over https"));
        }
        let value = self.settings.variable(variable);
        value.ok_or_else(|| format!("{variable} is not set in the host's environment"))
    }
}
