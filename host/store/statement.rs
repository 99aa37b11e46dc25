//! What the host signs of a pass or a repair: an in-toto statement in a DSSE envelope, signed with Ed25519.

use super::keys::{Key, PublicKey};
use crate::rules::ceiling::Ceiling;
use crate::rules::confinement::Confinement;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::evidence::{Counts, Findings, IgnoreRules};
use crate::rules::repair::Repair;
use crate::rules::{json, text};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "urn:subharness:test-pass:v1";
const REPAIR_TYPE: &str = "urn:subharness:repair:v1";
/// The digest is of a listing, and not of any one file, so it is not called `sha256`.
const TREE_DIGEST: &str = "subharnessTreeV1";
/// Each check hashes the whole payload, so an envelope may not ask for many.
const MOST_SIGNATURES_CHECKED: usize = 8;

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
    /// What was added, and what the host did not see.
    #[serde(default, flatten)]
    pub findings: Findings,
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

/// A DSSE envelope. Its payload and signatures are in Base64.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<ByKey>,
}

/// A signature, and the id of the key that claims to have made it.
#[derive(Serialize, Deserialize)]
struct ByKey {
    keyid: String,
    sig: String,
}

impl Envelope {
    fn seal(payload_type: &str, payload: &[u8], key: &Key) -> Self {
        let signature = key.sign_payload(payload_type, payload);
        Self {
            payload_type: payload_type.to_owned(),
            payload: BASE64_STANDARD.encode(payload),
            signatures: vec![ByKey {
                keyid: key.public().id(),
                sig: BASE64_STANDARD.encode(signature),
            }],
        }
    }

    /// The payload, if `key` signed it as an in-toto statement.
    fn payload_signed_by(&self, key: &PublicKey) -> Option<Vec<u8>> {
        if self.payload_type != PAYLOAD_TYPE {
            return None;
        }
        let payload = from_base64(&self.payload)?;
        let key_id = key.id();
        let claimed = self.signatures.iter().filter(|signed| signed.keyid == key_id);
        for signed in claimed.take(MOST_SIGNATURES_CHECKED) {
            let Some(signature) = from_base64(&signed.sig) else { continue };
            if key.has_signed(PAYLOAD_TYPE, &payload, &signature) {
                return Some(payload);
            }
        }
        None
    }
}

/// DSSE asks a verifier to accept both alphabets.
fn from_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text).or_else(|_| BASE64_URL_SAFE.decode(text)).ok()
}

impl Key {
    /// The envelope that [`open`] reads.
    pub fn sign(&self, statement: &Statement) -> Value {
        let digest = json!({ TREE_DIGEST: statement.workspace.hex() });
        self.seal(
            json!({ "name": "workspace", "digest": digest }),
            PREDICATE_TYPE,
            json!(statement),
        )
    }

    /// The envelope that [`open_repair`] reads.
    pub fn sign_repair(&self, repair: &Repair) -> Value {
        let subject = json!({ "name": repair.program, "digest": { "sha256": repair.to.hex() } });
        let mut predicate = json!(repair);
        predicate["meaning"] = Repair::MEANING.into();
        self.seal(subject, REPAIR_TYPE, predicate)
    }

    fn seal(&self, subject: Value, predicate_type: &str, predicate: Value) -> Value {
        let payload = json!({
            "_type": STATEMENT_TYPE,
            "subject": [subject],
            "predicateType": predicate_type,
            "predicate": predicate,
        });
        json!(Envelope::seal(PAYLOAD_TYPE, payload.to_string().as_bytes(), self))
    }
}

/// Reads the statement of a pass, if `key` signed it.
pub fn open(name: &str, envelope: &[u8], key: &PublicKey) -> Result<Statement> {
    let payload = signed_payload(name, envelope, key)?;
    if payload["predicateType"] == REPAIR_TYPE {
        let message = format!("{name} is the statement of a repair, and no pass");
        return Err(Error::new(ErrorKind::Conflict, message)
            .with_help("`subharness verify --statement FILE` writes that of a pass"));
    }
    predicate(name, &payload, PREDICATE_TYPE)
}

/// `None` if `key` signed it as a statement of another kind.
pub fn open_repair(name: &str, envelope: &[u8], key: &PublicKey) -> Result<Option<Repair>> {
    let payload = signed_payload(name, envelope, key)?;
    if payload["predicateType"] != REPAIR_TYPE {
        return Ok(None);
    }
    predicate(name, &payload, REPAIR_TYPE).map(Some)
}

/// No key inside the envelope is ever used.
fn signed_payload(name: &str, envelope: &[u8], key: &PublicKey) -> Result<Value> {
    let envelope = text::decode(name, envelope)?;
    text::refuse_fence(name, &envelope)?;
    let envelope: Envelope = json::parse(name, &envelope)?;
    let Some(payload) = envelope.payload_signed_by(key) else {
        let message = format!("{name} was changed after signing, or another key signed it");
        let help = "if it comes from another machine, give that machine's public key with --key";
        return Err(Error::new(ErrorKind::Conflict, message).with_help(help));
    };
    json::parse(name, &String::from_utf8_lossy(&payload))
}

fn predicate<T: DeserializeOwned>(name: &str, payload: &Value, kind: &str) -> Result<T> {
    let unknown_kind = || {
        Error::invalid(format!("{name} is not a {kind} statement")).with_help("upgrade subharness")
    };
    if payload["_type"] != STATEMENT_TYPE || payload["predicateType"] != kind {
        return Err(unknown_kind());
    }
    T::deserialize(&payload["predicate"]).map_err(|why| unknown_kind().with_source(why))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::home::Home;

    fn new_key() -> Key {
        let home = tempfile::tempdir().unwrap();
        Key::of(&Home::at(&home)).unwrap()
    }

    fn statement_about(workspace: &str) -> Statement {
        Statement {
            workspace: Digest::of(workspace),
            ignore_rules: IgnoreRules::new(),
            program: None,
            plan: vec!["cargo".into()],
            counts: Counts::default(),
            base: None,
            changed_tests: Vec::new(),
            findings: Findings::default(),
            confinement: Confinement::Full,
            network: false,
            evidence_ref: "evidence".into(),
            issued: "2026-01-01T00:00:00Z".into(),
        }
    }

    fn open_with(key: &Key, envelope: &Value) -> Result<Statement> {
        open("f", envelope.to_string().as_bytes(), &key.public())
    }

    #[test]
    fn a_statement_opens_only_with_the_key_that_signed_it() {
        let key = new_key();
        let other = new_key();
        let mut envelope = key.sign(&statement_about("a"));
        assert_eq!(json!(open_with(&key, &envelope).unwrap()), json!(statement_about("a")));

        envelope["signatures"][0]["keyid"] = other.public().id().into();
        assert_eq!(open_with(&other, &envelope).unwrap_err().kind(), ErrorKind::Conflict);
    }

    #[test]
    fn a_signature_does_not_hold_for_another_payload() {
        let key = new_key();
        let mut envelope = key.sign(&statement_about("a"));

        envelope["payload"] = key.sign(&statement_about("b"))["payload"].take();

        assert_eq!(
            open_with(&key, &envelope).unwrap_err().message(),
            "f was changed after signing, or another key signed it"
        );
    }

    #[test]
    fn what_the_same_key_signed_as_something_else_is_refused() {
        let key = new_key();
        let sealed = |payload_type: &str, predicate_type: &str| {
            let payload = json!({
                "_type": STATEMENT_TYPE,
                "predicateType": predicate_type,
                "predicate": statement_about("a"),
            });
            let envelope = Envelope::seal(payload_type, payload.to_string().as_bytes(), &key);
            open_with(&key, &json!(envelope))
        };

        assert!(sealed(PAYLOAD_TYPE, PREDICATE_TYPE).is_ok());
        assert_eq!(sealed("other", PREDICATE_TYPE).unwrap_err().kind(), ErrorKind::Conflict);
        assert_eq!(sealed(PAYLOAD_TYPE, "other").unwrap_err().kind(), ErrorKind::Invalid);
    }
}
