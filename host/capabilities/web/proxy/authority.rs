//! The certificate authority of one run. Its key is only ever in the host's memory.

use crate::system::threads::lock;
use crate::system::tls::provider;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use url::Host;

const MOST_KEPT: usize = 64;
/// Each way from now. No run lasts so long, even with its waits for a person.
const VALIDITY: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    servers: Mutex<HashMap<Host, Arc<ServerConfig>>>,
}

fn parameters(common_name: &str, hosts: Vec<String>) -> io::Result<CertificateParams> {
    let mut parameters = CertificateParams::new(hosts).map_err(io::Error::other)?;
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters.not_before = (SystemTime::now() - VALIDITY).into();
    parameters.not_after = (SystemTime::now() + VALIDITY).into();
    Ok(parameters)
}

impl Authority {
    pub fn new() -> io::Result<Self> {
        let mut parameters = parameters("subharness, for one run", Vec::new())?;
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = KeyPair::generate().map_err(io::Error::other)?;
        let issuer = CertifiedIssuer::self_signed(parameters, key).map_err(io::Error::other)?;
        Ok(Self { issuer, servers: Mutex::default() })
    }

    /// Its certificate, as PEM.
    pub fn certificate(&self) -> String {
        self.issuer.pem()
    }

    /// What it takes to answer as this host.
    pub fn server_for(&self, host: &Host) -> io::Result<Arc<ServerConfig>> {
        let mut servers = lock(&self.servers);
        if let Some(server) = servers.get(host) {
            return Ok(server.clone());
        }
        if servers.len() >= MOST_KEPT {
            servers.clear();
        }
        let server = Arc::new(self.new_server(host)?);
        servers.insert(host.clone(), server.clone());
        Ok(server)
    }

    fn new_server(&self, host: &Host) -> io::Result<ServerConfig> {
        let name = host.to_string().trim_matches(['[', ']', '.']).to_owned();
        let mut parameters = parameters("subharness proxy", vec![name])?;
        // From 3.13, Python accepts no certificate without it.
        parameters.use_authority_key_identifier_extension = true;
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate().map_err(io::Error::other)?;
        let certificate = parameters.signed_by(&key, &self.issuer).map_err(io::Error::other)?;

        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let mut server = ServerConfig::builder_with_provider(Arc::new(provider()))
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key)
            .map_err(io::Error::other)?;
        server.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        Ok(server)
    }
}
