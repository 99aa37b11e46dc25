//! OCI registries, in the CNCF layout for Wasm artifacts: one layer, which is the program's file.

use super::keys::Signed;
use super::settings::Settings;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result, with_causes};
use crate::rules::program::Program;
use crate::rules::text::shorten;
use crate::system::random::random_bytes;
use crate::system::threads::off_thread;
use crate::system::{disk, tls};
use backon::Retryable;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures_util::StreamExt;
use oci_client::client::{
    Certificate, CertificateEncoding, ClientConfig, ClientProtocol, Config, ImageLayer,
};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde_json::json;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const TITLE: &str = "org.opencontainers.image.title";
const DESCRIPTION: &str = "org.opencontainers.image.description";
const SIGNER: &str = "subharness.signer";
const SIGNATURE: &str = "subharness.signature";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const PUSH_RETRIES: usize = 3;
const LARGEST_CA_FILE: usize = 1 << 20;

/// One reference, and the registry that has it.
pub struct Registry {
    client: Client,
    reference: Reference,
    auth: RegistryAuth,
}

pub struct Pulled {
    pub bytes: Vec<u8>,
    /// The reference, with its manifest's digest in place of a tag.
    pub pinned: String,
    pub signed: Option<Signed>,
}

impl Registry {
    pub async fn at(reference: &str, settings: &Settings) -> Result<Self> {
        let reference = parse_reference(reference)?;
        let registry = reference.resolve_registry().to_owned();
        let client = client_for(&registry, settings)?;
        let auth = off_thread(move || credentials(&registry)).await?;
        Ok(Self { client, reference, auth })
    }

    /// The registry and repository, with no tag or digest.
    pub fn repository(&self) -> String {
        format!("{}/{}", self.reference.registry(), self.reference.repository())
    }

    /// Gives the pinned reference. The same program and signature always give the same one.
    pub async fn push(&self, program: &Program, signed: Option<&Signed>) -> Result<String> {
        let config = image_config(program);
        let title = BTreeMap::from([(TITLE.into(), "program.wasm".into())]);
        let layers = [ImageLayer::new(program.bytes().to_vec(), LAYER_TYPE.into(), Some(title))];
        let mut image =
            OciImageManifest::build(&layers, &config, Some(annotations(program, signed)));
        image.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());

        let push = || async {
            self.client
                .push(&self.reference, &layers, config.clone(), &self.auth, Some(image.clone()))
                .await?;
            self.client.fetch_manifest_digest(&self.reference, &self.auth).await
        };
        let pushed = push.retry(retry_delays()).when(may_be_a_race).await;
        let digest = pushed.map_err(|why| self.failed(why))?;
        Ok(format!("{}@{digest}", self.repository()))
    }

    pub async fn pull(&self) -> Result<Pulled> {
        let manifest = self.pull_manifest().await?;
        let digest = Digest::of(&manifest).to_string();
        if self.reference.digest().is_some_and(|wanted| wanted != digest) {
            return Err(self.refused("does not match its digest"));
        }
        let not_an_artifact = || self.refused("is not a Wasm artifact with one layer");
        let image: OciImageManifest =
            serde_json::from_slice(&manifest).map_err(|why| not_an_artifact().with_source(why))?;
        let layer = only_wasm_layer(&image).ok_or_else(not_an_artifact)?;
        Ok(Pulled {
            bytes: self.pull_layer(layer).await?,
            pinned: format!("{}@{digest}", self.repository()),
            signed: signature_in(&image),
        })
    }

    /// The image's manifest as it was sent, which is what its digest is of.
    async fn pull_manifest(&self) -> Result<Vec<u8>> {
        let request =
            self.client.pull_manifest_raw(&self.reference, &self.auth, &[OCI_IMAGE_MEDIA_TYPE]);
        let Ok(answer) = tokio::time::timeout(READ_TIMEOUT, request).await else {
            return Err(self.refused("took over a minute to describe"));
        };
        let (manifest, _claimed_digest) = answer.map_err(|why| self.failed(why))?;
        Ok(manifest.into())
    }

    async fn pull_layer(&self, layer: &OciDescriptor) -> Result<Vec<u8>> {
        let size = match usize::try_from(layer.size) {
            Ok(size) if size <= Program::LARGEST => size,
            _ => return Err(self.refused("is larger than the limit of 128MiB for a program")),
        };
        let Ok(digest) = layer.digest.parse() else {
            return Err(self.refused("has no SHA-256 digest"));
        };
        let bytes = self.blob(digest, size).await?;
        if bytes.len() != size {
            return Err(self.refused("does not have the size that its manifest gives"));
        }
        Ok(bytes)
    }

    /// A program's bytes by their digest, from this repository and never a layer's other addresses.
    pub async fn blob(&self, digest: Digest, most: usize) -> Result<Vec<u8>> {
        self.client
            .auth(&self.reference, &self.auth, RegistryOperation::Pull)
            .await
            .map_err(|why| self.failed(why))?;
        let mut response = self
            .client
            .pull_blob_stream(&self.reference, digest.to_string().as_str())
            .await
            .map_err(|why| self.failed(why))?;
        let mut bytes = Vec::new();
        while let Some(piece) = response.stream.next().await {
            let piece = piece.map_err(|why| {
                let problem = format!("was cut short or tampered with: {}", with_causes(&why));
                self.refused(&problem).with_source(why)
            })?;
            if bytes.len() + piece.len() > most {
                let problem = format!("is larger than the {most} bytes that were expected");
                return Err(self.refused(&problem));
            }
            bytes.extend_from_slice(&piece);
        }
        if Digest::of(&bytes) != digest {
            return Err(self.refused("does not match its digest"));
        }
        Ok(bytes)
    }

    /// The error for a request that did not succeed.
    fn failed(&self, why: OciDistributionError) -> Error {
        use OciDistributionError::*;
        let help = match why {
            UnauthorizedError { .. }
            | AuthenticationFailure(_)
            | ServerError { code: 401 | 403, .. } => {
                format!("check the name, and sign in: docker login {}", self.reference.registry())
            }
            RequestError(_) => {
                "check the address and try again; only loopback is reached without TLS".into()
            }
            _ => "check the reference".into(),
        };
        let message = format!("{}: {}", self.reference, shorten(&with_causes(&why), 500));
        Error::new(ErrorKind::Io, message).with_help(help).with_source(why)
    }

    /// The error for an answer that the host does not accept.
    fn refused(&self, problem: &str) -> Error {
        Error::invalid(format!("{} {problem}", self.reference))
            .with_help("nothing was saved; try again, or tell its publisher")
    }
}

fn parse_reference(text: &str) -> Result<Reference> {
    let text = text.trim().trim_start_matches("oci://");
    let not_a_reference = || {
        Error::invalid(format!("`{}` is not a reference", shorten(text, 200)))
            .with_help("write it in lower case, like registry.example.com/team/job:1.0")
    };
    // With no registry in it, a reference would go to one that the person never named.
    let names_a_registry = text
        .split_once('/')
        .is_some_and(|(first, _)| first.contains(['.', ':']) || first == "localhost");
    if !names_a_registry {
        return Err(not_a_reference());
    }
    text.parse::<Reference>().map_err(|why| not_a_reference().with_source(why))
}

fn client_for(registry: &str, settings: &Settings) -> Result<Client> {
    let mut config = ClientConfig {
        connect_timeout: Some(CONNECT_TIMEOUT),
        read_timeout: Some(READ_TIMEOUT),
        use_monolithic_push: true,
        ..ClientConfig::default()
    };
    if is_loopback(registry) {
        config.protocol = ClientProtocol::Http;
        // The environment's proxy would see a password in the clear. Naming any other proxy sets
        // it aside, and `*` then keeps that one from being used.
        config.http_proxy = Some(format!("http://{registry}"));
        config.no_proxy = Some("*".into());
    }
    if let Some(file) = &settings.ca_file {
        let data = disk::read_up_to(file, LARGEST_CA_FILE)?;
        let certificate = Certificate { encoding: CertificateEncoding::Pem, data };
        config.extra_root_certificates.push(certificate);
    }
    tls::choose_tls_provider();
    Client::try_from(config)
        .map_err(|why| Error::new(ErrorKind::Io, with_causes(&why)).with_source(why))
}

fn is_loopback(registry: &str) -> bool {
    let Ok(url) = url::Url::parse(&format!("http://{registry}")) else { return false };
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Reads them from Docker's config file, or from the helper program that it names.
fn credentials(registry: &str) -> Result<RegistryAuth> {
    use CredentialRetrievalError::{HelperFailure, NoCredentialConfigured};
    let Some(config) = open_docker_config() else { return Ok(RegistryAuth::Anonymous) };
    match docker_credential::get_credential_from_reader(config, registry) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(RegistryAuth::Basic(user, password))
        }
        Ok(DockerCredential::IdentityToken(_)) => {
            Err(unusable_credentials(registry, "they are an identity token"))
        }
        // A helper fails in the same way when it has nothing for this registry.
        Err(NoCredentialConfigured | HelperFailure { .. }) => Ok(RegistryAuth::Anonymous),
        Err(why) => Err(unusable_credentials(registry, &why.to_string()).with_source(why)),
    }
}

fn open_docker_config() -> Option<File> {
    let folder = match std::env::var_os("DOCKER_CONFIG") {
        Some(folder) => PathBuf::from(folder),
        None => std::env::home_dir()?.join(".docker"),
    };
    File::open(folder.join("config.json")).ok()
}

fn unusable_credentials(registry: &str, why: &str) -> Error {
    Error::invalid(format!("Docker's credentials for {registry} cannot be used: {why}"))
        .with_help(format!("sign in with a password or an access token: docker login {registry}"))
}

/// Its date is fixed, so that the image's digest follows from the program alone.
fn image_config(program: &Program) -> Config {
    let outline = program.outline();
    let mut config = json!({
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": if outline.is_module { "wasip1" } else { "wasip2" },
        "layerDigests": [program.digest()],
    });
    if !outline.is_module {
        config["component"] = json!({ "imports": outline.imports, "exports": outline.exports });
    }
    Config::new(config.to_string(), CONFIG_TYPE.into(), None)
}

fn annotations(program: &Program, signed: Option<&Signed>) -> BTreeMap<String, String> {
    let mut annotations = BTreeMap::new();
    annotations.insert(DESCRIPTION.into(), program.manifest().purpose.clone());
    if let Some(signed) = signed {
        annotations.insert(SIGNER.into(), signed.key.clone());
        annotations.insert(SIGNATURE.into(), signed.signature.clone());
    }
    annotations
}

fn signature_in(image: &OciImageManifest) -> Option<Signed> {
    let annotations = image.annotations.as_ref()?;
    let key = annotations.get(SIGNER)?.clone();
    let signature = annotations.get(SIGNATURE)?.clone();
    Some(Signed { key, signature })
}

fn only_wasm_layer(image: &OciImageManifest) -> Option<&OciDescriptor> {
    let mut layers = image.layers.iter().filter(|layer| layer.media_type == LAYER_TYPE);
    let first = layers.next()?;
    if layers.next().is_none() { Some(first) } else { None }
}

/// A registry can lose sight of a blob while another client is uploading the same one.
fn may_be_a_race(error: &OciDistributionError) -> bool {
    use OciDistributionError::{RegistryError, ServerError};
    matches!(error, ServerError { code: 400 | 404 | 500.., .. } | RegistryError { .. })
}

/// Each is random, from 0.1 to about 1.1 seconds, so that two clients do not race again.
fn retry_delays() -> impl Iterator<Item = Duration> {
    let random = random_bytes::<PUSH_RETRIES>();
    random.into_iter().map(|byte| Duration::from_millis(100 + u64::from(byte) * 4))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_must_name_its_registry() {
        assert_eq!(parse_reference(" oci://a.example/job:1 ").unwrap().registry(), "a.example");
        assert_eq!(parse_reference("localhost/job").unwrap().registry(), "localhost");
        for text in ["job:1", "team/job", "a.example/Job"] {
            let error = parse_reference(text).unwrap_err();
            assert_eq!(error.message(), format!("`{text}` is not a reference"));
        }
    }

    #[test]
    fn only_this_machine_counts_as_loopback() {
        for registry in ["localhost", "localhost:5000", "127.0.0.1:5000", "[::1]:5000"] {
            assert!(is_loopback(registry), "{registry}");
        }
        for registry in ["localhost.example", "127.0.0.1.example", "192.0.2.1:5000"] {
            assert!(!is_loopback(registry), "{registry}");
        }
    }

    #[test]
    fn an_image_needs_exactly_one_wasm_layer() {
        let has_one = |types: &[&str]| {
            let mut image = OciImageManifest::default();
            for &kind in types {
                image.layers.push(OciDescriptor { media_type: kind.into(), ..Default::default() });
            }
            only_wasm_layer(&image).is_some()
        };

        assert!(has_one(&["text/plain", LAYER_TYPE]));
        assert!(!has_one(&["text/plain"]));
        assert!(!has_one(&[LAYER_TYPE, LAYER_TYPE]));
    }
}
