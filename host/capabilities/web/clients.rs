//! Making HTTP clients, with the certificate authorities that the operator trusts.

use crate::gate::Permit;
use crate::gate::fault::Fault;
use crate::system::tls::provider;
use hyper_util::client::proxy::matcher::Intercept;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};
use rustls_platform_verifier::Verifier;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use url::Url;

/// Shared by every run of a host.
pub struct Clients {
    ca_file: Option<PathBuf>,
    /// Loading the system's certificates is slow, so it waits for an https URL.
    trusting: OnceLock<Result<ClientConfig, String>>,
}

impl Clients {
    pub fn new(ca_file: Option<PathBuf>) -> Self {
        Self { ca_file, trusting: OnceLock::new() }
    }

    pub fn builder_for(&self, _: &Permit, url: &Url) -> Result<reqwest::ClientBuilder, Fault> {
        let tls = if url.scheme() == "https" {
            self.trusting.get_or_init(|| self.trusting_the_system()).clone()
        } else {
            trusting_nobody()
        };
        Ok(reqwest::Client::builder().tls_backend_preconfigured(tls.map_err(Fault::Failed)?))
    }

    pub fn through(
        client: reqwest::ClientBuilder,
        proxy: &Intercept,
    ) -> Result<reqwest::ClientBuilder, Fault> {
        let mut route = reqwest::Proxy::all(proxy.uri().to_string()).map_err(Fault::failed)?;
        if let Some(header) = proxy.basic_auth() {
            route = route.custom_http_auth(header.clone());
        }
        if let Some((user, password)) = proxy.raw_auth() {
            route = route.basic_auth(user, password);
        }
        Ok(client.proxy(route))
    }

    fn trusting_the_system(&self) -> Result<ClientConfig, String> {
        let mut extra = Vec::new();
        if let Some(file) = &self.ca_file {
            let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
            extra =
                read.map_err(|why| format!("cannot read the ca_file {}: {why}", file.display()))?;
        }
        let verifier = Verifier::new_with_extra_roots(extra, Arc::new(provider()))
            .map_err(|why| why.to_string())?;
        // rustls calls any verifier but its own dangerous. This one is the operating system's.
        let config = new_config()?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(config.with_no_client_auth())
    }
}

fn trusting_nobody() -> Result<ClientConfig, String> {
    Ok(new_config()?.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
}

fn new_config() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, String> {
    let config = ClientConfig::builder_with_provider(Arc::new(provider()));
    config.with_safe_default_protocol_versions().map_err(|why| why.to_string())
}
