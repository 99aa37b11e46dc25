//! OCI registries, in the CNCF layout for Wasm artifacts: one layer, which is the program's file.

use super::origins::Signed;
use super::settings::Settings;
use crate::rules::digest::Digest;
use crate::rules::error::with_causes;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::program::Program;
use crate::rules::text::shorten;
use crate::system::threads::off_thread;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures_util::StreamExt;
use oci_client::client::{
    Certificate, CertificateEncoding, ClientConfig, ClientProtocol, Config, ImageLayer,
};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const TITLE: &str = "org.opencontainers.image.title";
const DESCRIPTION: &str = "org.opencontainers.image.description";
const KEY: &str = "subharness.signer";
const SIGNATURE: &str = "subharness.signature";
const PATIENCE: Duration = Duration::from_secs(60);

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

fn is_loopback(registry: &str) -> bool {
    let url = url::Url::parse(&format!("http://{registry}")).ok();
    match url.as_ref().and_then(url::Url::host) {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// From Docker's config file, or the helper that it names.
fn credentials(registry: &str) -> Result<RegistryAuth> {
    use CredentialRetrievalError::*;
    let unusable = |why: &str| {
        Err(Error::invalid(format!("Docker's credentials for {registry} cannot be used: {why}"))
            .with_help(format!(
                "sign in with a password or an access token: docker login {registry}"
            )))
    };
    let folder = std::env::var_os("DOCKER_CONFIG")
        .map(PathBuf::from)
        .or(std::env::home_dir().map(|home| home.join(".docker")));
    let Some(config) =
        folder.and_then(|folder| std::fs::File::open(folder.join("config.json")).ok())
    else {
        return Ok(RegistryAuth::Anonymous);
    };
    match docker_credential::get_credential_from_reader(config, registry) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(RegistryAuth::Basic(user, password))
        }
        Ok(DockerCredential::IdentityToken(_)) => unusable("they are an identity token"),
        // A helper fails in the same way when it has nothing for this registry.
        Err(NoCredentialConfigured | HelperFailure { .. }) => Ok(RegistryAuth::Anonymous),
        Err(why) => unusable(&why.to_string()),
    }
}

impl Registry {
    pub async fn at(reference: &str, settings: &Settings) -> Result<Self> {
        let text = reference.trim().trim_start_matches("oci://");
        // With no registry in it, a reference would go to one that the person never named.
        let names_one = text
            .split_once('/')
            .is_some_and(|(first, _)| first.contains(['.', ':']) || first == "localhost");
        let reference: Reference = text.parse().ok().filter(|_| names_one).ok_or_else(|| {
            Error::invalid(format!("`{}` is not a reference", shorten(text, 200)))
                .with_help("write it in lower case, like registry.example.com/team/job:1.0")
        })?;
        let registry = reference.resolve_registry().to_owned();
        let mut config = ClientConfig {
            connect_timeout: Some(Duration::from_secs(10)),
            read_timeout: Some(PATIENCE),
            use_monolithic_push: true,
            ..ClientConfig::default()
        };
        if is_loopback(&registry) {
            // Naming any proxy sets the environment's aside, which would see a password in the clear.
            (config.http_proxy, config.no_proxy) =
                (Some(format!("http://{registry}")), Some("*".into()));
            config.protocol = ClientProtocol::Http;
        }
        if let Some(file) = &settings.ca_file {
            let data = crate::system::disk::read_up_to(file, 1 << 20)?;
            config
                .extra_root_certificates
                .push(Certificate { encoding: CertificateEncoding::Pem, data });
        }
        crate::system::tls::choose_tls_provider();
        let client =
            Client::try_from(config).map_err(|why| Error::new(ErrorKind::Io, with_causes(&why)))?;
        Ok(Self { client, reference, auth: off_thread(move || credentials(&registry)).await? })
    }

    /// The registry and repository, with no tag or digest.
    pub fn repository(&self) -> String {
        format!("{}/{}", self.reference.registry(), self.reference.repository())
    }

    fn failed(&self, why: OciDistributionError) -> Error {
        use OciDistributionError::*;
        let said = with_causes(&why);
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
        Error::new(ErrorKind::Io, format!("{}: {}", self.reference, shorten(&said, 500)))
            .with_help(help)
    }

    fn refused(&self, why: &str) -> Error {
        Error::invalid(format!("{} {why}", self.reference))
            .with_help("nothing was saved; try again, or tell its publisher")
    }

    /// Gives the pinned reference. The same program and signature always give the same one.
    pub async fn push(&self, program: &Program, signed: Option<&Signed>) -> Result<String> {
        let (outline, manifest) = (program.outline(), program.manifest());
        let mut config = json!({
            "created": "1970-01-01T00:00:00Z",
            "architecture": "wasm",
            "os": if outline.is_module { "wasip1" } else { "wasip2" },
            "layerDigests": [program.digest()],
        });
        if !outline.is_module {
            config["component"] = json!({ "imports": outline.imports, "exports": outline.exports });
        }
        let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);
        let title = [(TITLE.into(), "program.wasm".into())].into();
        let layers = [ImageLayer::new(program.bytes().to_vec(), LAYER_TYPE.into(), Some(title))];
        let mut notes = BTreeMap::from([(DESCRIPTION.to_owned(), manifest.purpose.clone())]);
        if let Some(Signed { key, signature }) = signed {
            notes.extend([(KEY.into(), key.clone()), (SIGNATURE.into(), signature.clone())]);
        }
        let mut image = OciImageManifest::build(&layers, &config, Some(notes));
        image.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
        let push = || async {
            self.client
                .push(&self.reference, &layers, config.clone(), &self.auth, Some(image.clone()))
                .await?;
            self.client.fetch_manifest_digest(&self.reference, &self.auth).await
        };
        let mut pushed = push().await;
        // A registry can lose sight of a blob while another client is uploading the same one.
        for _ in 0..3 {
            if matches!(
                pushed,
                Err(OciDistributionError::ServerError { code: 400 | 404 | 500.., .. }
                    | OciDistributionError::RegistryError { .. })
            ) {
                tokio::time::sleep(Duration::from_millis(
                    100 + u64::from(crate::system::random::random_bytes::<1>()[0]) * 4,
                ))
                .await;
                pushed = push().await;
            }
        }
        Ok(format!("{}@{}", self.repository(), pushed.map_err(|why| self.failed(why))?))
    }

    pub async fn pull(&self) -> Result<Pulled> {
        let asked =
            self.client.pull_manifest_raw(&self.reference, &self.auth, &[OCI_IMAGE_MEDIA_TYPE]);
        let answer = tokio::time::timeout(PATIENCE, asked)
            .await
            .map_err(|_| self.refused("took over a minute to describe"))?;
        let (text, _) = answer.map_err(|why| self.failed(why))?;
        let digest = Digest::of(&text).to_string();
        if self.reference.digest().is_some_and(|wanted| wanted != digest) {
            return Err(self.refused("does not match its digest"));
        }
        let image = serde_json::from_slice::<OciImageManifest>(&text).ok();
        let Some((layer, mut notes)) = image.and_then(|mut image| {
            image.layers.retain(|layer| layer.media_type == LAYER_TYPE);
            Some((
                image.layers.pop().filter(|_| image.layers.is_empty())?,
                image.annotations.unwrap_or_default(),
            ))
        }) else {
            return Err(self.refused("is not a Wasm artifact with one layer"));
        };
        let size = usize::try_from(layer.size).ok().filter(|size| *size <= Program::LARGEST);
        let size =
            size.ok_or_else(|| self.refused("is larger than the limit of 128MiB for a program"))?;
        let bytes = self
            .blob(layer.digest.parse().map_err(|_| self.refused("has no SHA-256 digest"))?, size)
            .await?;
        if bytes.len() != size {
            return Err(self.refused("does not have the size that its manifest gives"));
        }
        let signed = notes
            .remove(KEY)
            .zip(notes.remove(SIGNATURE))
            .map(|(key, signature)| Signed { key, signature });
        Ok(Pulled { bytes, pinned: format!("{}@{digest}", self.repository()), signed })
    }

    /// A program's bytes by their digest, from this repository and never a layer's other addresses.
    pub async fn blob(&self, digest: Digest, most: usize) -> Result<Vec<u8>> {
        let opened = async {
            self.client.auth(&self.reference, &self.auth, RegistryOperation::Pull).await?;
            self.client.pull_blob_stream(&self.reference, digest.to_string().as_str()).await
        };
        let (mut stream, mut bytes) =
            (opened.await.map_err(|why| self.failed(why))?.stream, Vec::new());
        while let Some(piece) = stream.next().await {
            let piece = piece.map_err(|why| {
                self.refused(&format!("was cut short or tampered with: {}", with_causes(&why)))
            })?;
            if bytes.len() + piece.len() > most {
                return Err(
                    self.refused(&format!("is larger than the {most} bytes that were expected"))
                );
            }
            bytes.extend_from_slice(&piece);
        }
        if Digest::of(&bytes) == digest {
            Ok(bytes)
        } else {
            Err(self.refused("does not match its digest"))
        }
    }
}
