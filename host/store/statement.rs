//! What leaves a run that passed: an in-toto statement in a DSSE envelope, signed with Ed25519.

use super::home::Home;
use super::origins::Signed;
use crate::rules::card::Confinement;
use crate::rules::ceiling::Ceiling;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::evidence::Counts;
use crate::rules::evidence::IgnoreRules;
use crate::rules::{json, text};
use crate::system::disk;
use crate::system::disk::Durability;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::PathBuf;

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
/// A publisher's signature has a type of its own, so that it can never pass for a statement's.
const PROGRAM_TYPE: &str = "application/vnd.subharness.program-digest.v1";
const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "urn:subharness:test-pass:v1";
/// The digest is of a listing, and not of any one file, so it is not called `sha256`.
const TREE_DIGEST: &str = "subharnessTreeV1";

/// What a signed statement says: these tests passed on these bytes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statement {
    /// The digest of the workspace that was tested.
    pub workspace: Digest,
    /// The ignore files that the digest obeyed, by path.
    pub ignore_rules: IgnoreRules,
    /// The program, unless the tests were run with no guest.
    pub program: Option<Attribution>,
    /// The suites that ran.
    pub plan: Vec<String>,
    /// How their tests ended.
    pub counts: Counts,
    /// The commit that the tests were held to, if any.
    pub base: Option<String>,
    /// The tests and configuration that changed, with the operator's leave.
    pub changed_tests: Vec<String>,
    /// How the tests were confined.
    pub confinement: Confinement,
    /// Whether the operator opened the network to them.
    pub network: bool,
    /// The verdict's evidence reference.
    pub evidence_ref: String,
    /// When it was signed, as RFC 3339.
    pub issued: String,
}

/// The run that a [`Statement`] came out of.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attribution {
    /// The program's name.
    pub name: String,
    /// The program's digest.
    pub digest: Digest,
    /// The ceiling that it ran under.
    pub ceiling: Ceiling,
    /// The digest of its input.
    pub input: Digest,
    /// Whether the generalist finished the job.
    pub long_way: bool,
}

/// The key that a statement is checked against.
#[derive(Debug, Clone)]
pub struct PublicKey(VerifyingKey);

impl PublicKey {
    /// Reads a PEM public key. `name` is what an error calls it.
    pub fn parse(name: &str, pem: &[u8]) -> Result<Self> {
        let lines: Vec<String> = text::decode(name, pem)?
            .lines()
            .map(|line| line.trim().to_owned())
            .filter(|line| !line.is_empty())
            .collect();
        VerifyingKey::from_public_key_pem(&lines.join("\n")).map(Self).map_err(|why| {
            Error::invalid(format!("{name} is not an Ed25519 public key in PEM: {why}"))
                .with_help("`subharness receipt key` prints one")
        })
    }

    /// Reads a PEM file.
    pub fn read(path: &std::path::Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &disk::read_up_to(path, 64 << 10)?)
    }

    /// The key as PEM.
    pub fn pem(&self) -> String {
        self.0.to_public_key_pem(LineEnding::LF).expect("an Ed25519 key can be encoded")
    }

    /// The `keyid` that envelopes carry.
    pub fn id(&self) -> String {
        Digest::of(self.0.as_bytes()).hex()
    }
}

/// This home's signing key, made on first use.
pub struct Key(SigningKey);

fn key_file(home: &Home) -> PathBuf {
    home.data.join("keys").join("signing.pem")
}

/// DSSE's pre-authentication encoding: what is really signed.
fn signed_bytes(kind: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {kind} {} ", kind.len(), payload.len()).as_bytes(), payload].concat()
}

impl Signed {
    /// The key, if it really signed this program.
    pub fn signer_of(&self, program: Digest) -> Option<PublicKey> {
        let key =
            VerifyingKey::from_bytes(&BASE64_STANDARD.decode(&self.key).ok()?.try_into().ok()?)
                .ok()?;
        let signature =
            Signature::from_slice(&BASE64_STANDARD.decode(&self.signature).ok()?).ok()?;
        let message = signed_bytes(PROGRAM_TYPE, program.to_string().as_bytes());
        key.verify_strict(&message, &signature).ok().map(|()| PublicKey(key))
    }
}

impl Key {
    pub fn of(home: &Home) -> Result<Self> {
        let path = key_file(home);
        let _held = disk::lock_folder(&home.data.join("keys"))?;
        if !path.exists() {
            // Without the public half, this is the form that OpenSSL reads.
            let pem = KeypairBytes {
                secret_key: crate::system::random::random_bytes(),
                public_key: None,
            }
            .to_pkcs8_pem(LineEnding::LF);
            disk::replace(
                &path,
                pem.expect("an Ed25519 key can be encoded").as_bytes(),
                Durability::Synced,
            )?;
        }
        let pem = String::from_utf8_lossy(&disk::read_up_to(&path, 4096)?).into_owned();
        SigningKey::from_pkcs8_pem(&pem).map(Self).map_err(|why| disk::damaged(&path, why))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub fn sign_program(&self, program: Digest) -> Signed {
        let signature = self.0.sign(&signed_bytes(PROGRAM_TYPE, program.to_string().as_bytes()));
        Signed {
            key: BASE64_STANDARD.encode(self.0.verifying_key()),
            signature: BASE64_STANDARD.encode(signature.to_bytes()),
        }
    }

    pub fn sign(&self, statement: &Statement) -> Value {
        let subject =
            json!([{ "name": "workspace", "digest": { TREE_DIGEST: statement.workspace.hex() } }]);
        let payload = json!({ "_type": STATEMENT_TYPE, "subject": subject, "predicateType": PREDICATE_TYPE, "predicate": statement }).to_string();
        let signature = BASE64_STANDARD
            .encode(self.0.sign(&signed_bytes(PAYLOAD_TYPE, payload.as_bytes())).to_bytes());
        let signatures = json!([{ "keyid": self.public().id(), "sig": signature }]);
        json!({ "payloadType": PAYLOAD_TYPE, "payload": BASE64_STANDARD.encode(payload), "signatures": signatures })
    }
}

/// Reads a statement if `key` signed it. No key inside the envelope is ever used.
pub fn open(name: &str, envelope: &[u8], key: &PublicKey) -> Result<Statement> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Envelope {
        payload_type: String,
        payload: String,
        signatures: Vec<ByKey>,
    }
    #[derive(Deserialize)]
    struct ByKey {
        keyid: String,
        sig: String,
    }
    let envelope: Envelope = json::parse(name, &text::decode(name, envelope)?)?;
    let decode =
        |text: &str| BASE64_STANDARD.decode(text).or_else(|_| BASE64_URL_SAFE.decode(text)).ok();
    let payload = decode(&envelope.payload).filter(|payload| {
        let ours = envelope.signatures.iter().filter(|signed| signed.keyid == key.id()).take(8);
        let mut signatures =
            ours.filter_map(|signed| Signature::from_slice(&decode(&signed.sig)?).ok());
        envelope.payload_type == PAYLOAD_TYPE
            && signatures.any(|signature| {
                key.0.verify_strict(&signed_bytes(PAYLOAD_TYPE, payload), &signature).is_ok()
            })
    });
    let payload = payload.ok_or_else(|| {
        Error::new(
            ErrorKind::Conflict,
            format!("{name} was changed after signing, or another key signed it"),
        )
        .with_help("if it comes from another machine, give that machine's public key with --key")
    })?;
    let mut payload: Value = json::parse(name, &String::from_utf8_lossy(&payload))?;
    let known = payload["_type"] == STATEMENT_TYPE && payload["predicateType"] == PREDICATE_TYPE;
    let statement = payload
        .get_mut("predicate")
        .filter(|_| known)
        .and_then(|predicate| serde_json::from_value(predicate.take()).ok());
    statement.ok_or_else(|| {
        Error::invalid(format!("{name} is not a {PREDICATE_TYPE} statement"))
            .with_help("upgrade subharness")
    })
}
