//! Pushing and pulling one reference.

use super::connection::{Connection, REPLY_TIMEOUT, Trouble, read, too_large};
use super::credentials;
use super::image::{self, Image, Layer, MANIFEST_TYPE};
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result, with_causes};
use crate::rules::program::Program;
use crate::rules::text::shorten;
use crate::store::keys::Signed;
use crate::store::settings::Settings;
use crate::system::random::random_bytes;
use crate::system::threads::off_thread;
use backon::Retryable;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use oci_spec::distribution::Reference;
use std::time::Duration;
use url::Url;

/// What the distribution specification expects a registry to take.
const LARGEST_MANIFEST: usize = 4 << 20;
const PUSH_RETRIES: usize = 3;

/// One reference, and the registry that has it.
pub struct Registry {
    connection: Connection,
    reference: Reference,
}

pub struct Pulled {
    pub bytes: Vec<u8>,
    /// The reference, with its manifest's digest in place of a tag.
    pub pinned: String,
    pub signed: Option<Signed>,
}

impl Registry {
    pub async fn to_pull(reference: &str, settings: &Settings) -> Result<Self> {
        Self::at(reference, "pull", settings).await
    }

    pub async fn to_push(reference: &str, settings: &Settings) -> Result<Self> {
        Self::at(reference, "pull,push", settings).await
    }

    async fn at(text: &str, actions: &str, settings: &Settings) -> Result<Self> {
        let reference = parse_reference(text)?;
        let registry = reference.resolve_registry().to_owned();
        let repository = reference.repository();
        let address = Url::parse(&format!("http://{registry}/v2/{repository}/"));
        let address = address.map_err(|why| not_a_reference(text).with_source(why))?;
        let login = off_thread(move || credentials::find(&registry)).await?;
        let scope = format!("repository:{repository}:{actions}");
        Ok(Self { connection: Connection::new(address, login, scope, settings)?, reference })
    }

    /// The registry and repository, with no tag or digest.
    pub fn repository(&self) -> String {
        format!("{}/{}", self.reference.registry(), self.reference.repository())
    }

    fn manifest_url(&self) -> Url {
        let version = self.reference.digest().or(self.reference.tag()).unwrap_or("latest");
        self.connection.url(&format!("manifests/{version}"))
    }

    /// Gives the pinned reference. The same program and signature always give the same one.
    pub async fn push(&self, program: &Program, signed: Option<&Signed>) -> Result<String> {
        let layer = Bytes::copy_from_slice(program.bytes());
        let config = Bytes::from(image::config_of(program));
        let manifest = Bytes::from(image::manifest_of(program, &config, signed));
        let push = || async {
            self.upload(&layer).await?;
            self.upload(&config).await?;
            self.put(&self.manifest_url(), MANIFEST_TYPE, &manifest).await
        };
        let pushed = push.retry(retry_delays()).when(may_be_a_race).await;
        pushed.map_err(|why| self.failed(why))?;
        Ok(format!("{}@{}", self.repository(), Digest::of(&manifest)))
    }

    async fn upload(&self, blob: &Bytes) -> Result<(), Trouble> {
        let start = |url| self.connection.client().post(url).header(CONTENT_LENGTH, 0);
        let started = self.connection.send(&self.connection.url("blobs/uploads/"), start).await?;
        let location = started.headers().get(LOCATION).and_then(|value| value.to_str().ok());
        let Some(Ok(mut url)) = location.map(|location| started.url().join(location)) else {
            return Err(Trouble::Refused("was given no place to be uploaded to".into()));
        };
        url.query_pairs_mut().append_pair("digest", &Digest::of(blob).to_string());
        self.put(&url, "application/octet-stream", blob).await
    }

    async fn put(&self, url: &Url, media_type: &str, body: &Bytes) -> Result<(), Trouble> {
        let client = self.connection.client();
        let put = |url| client.put(url).header(CONTENT_TYPE, media_type).body(body.clone());
        self.connection.send(url, put).await?;
        Ok(())
    }

    pub async fn pull(&self) -> Result<Pulled> {
        let manifest = self.pull_manifest().await.map_err(|why| self.failed(why))?;
        let digest = Digest::of(&manifest).to_string();
        if self.reference.digest().is_some_and(|wanted| wanted != digest) {
            return Err(self.refused("does not match its digest"));
        }
        let not_an_artifact = || self.refused("is not a Wasm artifact with one layer");
        let image: Image =
            serde_json::from_slice(&manifest).map_err(|why| not_an_artifact().with_source(why))?;
        let layer = image.only_wasm_layer().ok_or_else(not_an_artifact)?;
        Ok(Pulled {
            bytes: self.pull_layer(layer).await?,
            pinned: format!("{}@{digest}", self.repository()),
            signed: image.signature(),
        })
    }

    /// The image's manifest as it was sent, which is what its digest is of.
    async fn pull_manifest(&self) -> Result<Vec<u8>, Trouble> {
        let client = self.connection.client();
        let get = |url| client.get(url).header(ACCEPT, MANIFEST_TYPE).timeout(REPLY_TIMEOUT);
        let response = self.connection.send(&self.manifest_url(), get).await?;
        let manifest = read(response, LARGEST_MANIFEST).await?;
        manifest.ok_or_else(|| too_large("a manifest", LARGEST_MANIFEST))
    }

    async fn pull_layer(&self, layer: &Layer) -> Result<Vec<u8>> {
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
        let url = self.connection.url(&format!("blobs/{digest}"));
        let fetch = async {
            let get = |url| self.connection.client().get(url);
            read(self.connection.send(&url, get).await?, most).await
        };
        let Some(bytes) = fetch.await.map_err(|why| self.failed(why))? else {
            return Err(
                self.refused(&format!("is larger than the {most} bytes that were expected"))
            );
        };
        if Digest::of(&bytes) != digest {
            return Err(self.refused("does not match its digest, and may have been tampered with"));
        }
        Ok(bytes)
    }

    fn failed(&self, trouble: Trouble) -> Error {
        let error = |cause: &str| {
            Error::new(ErrorKind::Io, format!("{}: {}", self.reference, shorten(cause, 600)))
        };
        match trouble {
            Trouble::Refused(problem) => self.refused(&problem),
            Trouble::CutShort(why) => {
                self.refused(&format!("was cut short: {}", with_causes(&why))).with_source(why)
            }
            Trouble::Unreachable(why) => error(&with_causes(&why))
                .with_help("check the address and try again; only loopback is reached without TLS")
                .with_source(why),
            Trouble::Status(status, said) => {
                let mut help = "check the reference".to_owned();
                if matches!(status.as_u16(), 401 | 403) {
                    let registry = self.reference.registry();
                    help = format!("check the name, and sign in: docker login {registry}");
                }
                error(format!("the registry answered {status} {said}").trim_end()).with_help(help)
            }
        }
    }

    /// The error for an answer that the host does not accept.
    fn refused(&self, problem: &str) -> Error {
        Error::invalid(format!("{} {problem}", self.reference))
            .with_help("nothing was saved; try again, or tell its publisher")
    }
}

fn not_a_reference(text: &str) -> Error {
    Error::invalid(format!("`{}` is not a reference", shorten(text, 200)))
        .with_help("write it in lower case, like registry.example.com/team/job:1.0")
}

fn parse_reference(text: &str) -> Result<Reference> {
    let text = text.trim().trim_start_matches("oci://");
    // With no registry in it, a reference would go to one that the person never named.
    let names_a_registry = text
        .split_once('/')
        .is_some_and(|(first, _)| first.contains(['.', ':']) || first == "localhost");
    if !names_a_registry {
        return Err(not_a_reference(text));
    }
    text.parse::<Reference>().map_err(|why| not_a_reference(text).with_source(why))
}

/// A registry can lose sight of a blob while another client is uploading the same one.
fn may_be_a_race(trouble: &Trouble) -> bool {
    matches!(trouble, Trouble::Status(status, _) if matches!(status.as_u16(), 400 | 404 | 500..))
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
}
