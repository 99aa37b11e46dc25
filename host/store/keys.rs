//! Ed25519 keys: this home's own, the public ones of others, and a publisher's signature.

use super::home::Home;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, Result};
use crate::rules::text;
use crate::system::disk::{self, Durability};
use crate::system::random::random_bytes;
use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// A publisher's signature has a type of its own, so that it can never pass for a statement's.
const PROGRAM_TYPE: &str = "application/vnd.subharness.program-digest.v1";
const FOLDER: &str = "keys";
const FILE: &str = "signing.pem";
const LARGEST_PUBLIC_KEY_FILE: usize = 64 << 10;
const LARGEST_SIGNING_KEY_FILE: usize = 4096;

/// The key that a statement is checked against.
#[derive(Debug, Clone)]
pub struct PublicKey(VerifyingKey);

impl PublicKey {
    /// Reads a PEM public key. `name` is what an error calls it.
    pub fn parse(name: &str, pem: &[u8]) -> Result<Self> {
        let pem = text::decode(name, pem)?;
        text::refuse_fence(name, &pem)?;
        // A key that was pasted is often indented, which PEM does not allow.
        let lines: Vec<&str> = pem.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let key = VerifyingKey::from_public_key_pem(&lines.join("\n")).map_err(|why| {
            Error::invalid(format!("{name} is not an Ed25519 public key in PEM: {why}"))
                .with_help("`subharness receipt key` prints one")
                .with_source(why)
        })?;
        Ok(Self(key))
    }

    /// Reads a PEM file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &disk::read_up_to(path, LARGEST_PUBLIC_KEY_FILE)?)
    }

    /// The key as PEM.
    pub fn pem(&self) -> String {
        self.0.to_public_key_pem(LineEnding::LF).expect("an Ed25519 key can be encoded")
    }

    /// The `keyid` that envelopes carry.
    pub fn id(&self) -> String {
        Digest::of(self.0.as_bytes()).hex()
    }

    pub(super) fn has_signed(&self, payload_type: &str, payload: &[u8], signature: &[u8]) -> bool {
        let Ok(signature) = Signature::from_slice(signature) else { return false };
        self.0.verify_strict(&signed_bytes(payload_type, payload), &signature).is_ok()
    }
}

/// This home's signing key, made on first use.
pub struct Key(SigningKey);

impl Key {
    pub fn of(home: &Home) -> Result<Self> {
        let _lock = disk::lock_folder(&home.data.join(FOLDER))?;
        let path = home.data.join(FOLDER).join(FILE);
        if !path.exists() {
            write_new_key(&path)?;
        }
        Self::read(&path)
    }

    pub fn find(home: &Home) -> Result<Option<Self>> {
        let path = home.data.join(FOLDER).join(FILE);
        if !path.exists() {
            return Ok(None);
        }
        Self::read(&path).map(Some)
    }

    fn read(path: &Path) -> Result<Self> {
        let pem = disk::read_up_to(path, LARGEST_SIGNING_KEY_FILE)?;
        let key = SigningKey::from_pkcs8_pem(&String::from_utf8_lossy(&pem))
            .map_err(|why| disk::damaged(path, why).with_source(why))?;
        Ok(Self(key))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub fn sign_program(&self, program: Digest) -> Signed {
        let signature = self.sign_payload(PROGRAM_TYPE, program.to_string().as_bytes());
        Signed {
            key: BASE64_STANDARD.encode(self.0.verifying_key()),
            signature: BASE64_STANDARD.encode(signature),
        }
    }

    pub(super) fn sign_payload(&self, payload_type: &str, payload: &[u8]) -> Vec<u8> {
        self.0.sign(&signed_bytes(payload_type, payload)).to_bytes().to_vec()
    }
}

fn write_new_key(path: &Path) -> Result<()> {
    // Without the public half, this is the form that OpenSSL reads.
    let key = KeypairBytes { secret_key: random_bytes(), public_key: None };
    let pem = key.to_pkcs8_pem(LineEnding::LF).expect("an Ed25519 key can be encoded");
    disk::replace(path, pem.as_bytes(), Durability::Synced)
}

/// A publisher's public key and its signature of a program's digest, both in Base64.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Signed {
    pub key: String,
    pub signature: String,
}

impl Signed {
    /// The key, if it really signed this program.
    pub fn signer_of(&self, program: Digest) -> Option<PublicKey> {
        let key_bytes = BASE64_STANDARD.decode(&self.key).ok()?.try_into().ok()?;
        let key = PublicKey(VerifyingKey::from_bytes(&key_bytes).ok()?);
        let signature = BASE64_STANDARD.decode(&self.signature).ok()?;
        if !key.has_signed(PROGRAM_TYPE, program.to_string().as_bytes(), &signature) {
            return None;
        }
        Some(key)
    }
}

/// What is really signed: DSSE's pre-authentication encoding, which binds a payload to its type.
fn signed_bytes(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    let header = format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len());
    [header.as_bytes(), payload].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_signed_is_as_dsse_encodes_it() {
        assert_eq!(
            signed_bytes("http://example.com/HelloWorld", b"hello world"),
            b"DSSEv1 29 http://example.com/HelloWorld 11 hello world"
        );
    }

    #[test]
    fn a_home_keeps_its_key_and_a_damaged_one_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(&folder);
        let id = Key::of(&home).unwrap().public().id();
        assert_eq!(Key::of(&home).unwrap().public().id(), id);

        std::fs::write(home.data.join("keys/signing.pem"), "damaged").unwrap();

        assert!(Key::of(&home).err().unwrap().message().contains("signing.pem is damaged"));
    }

    #[test]
    fn a_public_key_reads_back_even_if_it_was_indented() {
        let folder = tempfile::tempdir().unwrap();
        let key = Key::of(&Home::at(&folder)).unwrap().public();
        let pasted = format!("\n  {}", key.pem().replace('\n', "\r\n  "));

        assert_eq!(PublicKey::parse("f", pasted.as_bytes()).unwrap().id(), key.id());
        assert!(PublicKey::parse("f", b"not a key").is_err());
    }

    #[test]
    fn a_publishers_signature_holds_for_one_program_and_as_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let key = Key::of(&Home::at(&folder)).unwrap();
        let program = Digest::of("a");
        let mut signed = key.sign_program(program);

        assert_eq!(signed.signer_of(program).unwrap().id(), key.public().id());
        assert!(signed.signer_of(Digest::of("b")).is_none());

        let of_another_type = key.sign_payload("other", program.to_string().as_bytes());
        signed.signature = BASE64_STANDARD.encode(of_another_type);
        assert!(signed.signer_of(program).is_none());
    }
}
