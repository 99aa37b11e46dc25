//! Values that stay in the host, and the one way to take them out of what leaves it.

use super::ceiling::Whitelist;
use super::site::Site;
use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use serde_json::Value;
use std::borrow::Cow;

const MARK: &str = "[secret]";
/// A shorter value is taken for a placeholder, such as `none`, that would match ordinary words.
const SHORTEST: usize = 8;

/// How a value is spelled within Base64, as Basic authentication sends it. That depends on how many
/// bytes stand before it, and the characters at each end also depend on its neighbours.
fn inside_base64(value: &str) -> Vec<String> {
    let mut spellings = Vec::new();
    for bytes_before in 0..3_usize {
        let encoded = BASE64_STANDARD.encode(" ".repeat(bytes_before) + value);
        let start = (bytes_before * 4).div_ceil(3);
        let end = (bytes_before + value.len()) * 4 / 3;
        if end >= start + SHORTEST {
            spellings.push(encoded[start..end].to_owned());
        }
    }
    spellings
}

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// The values that are long enough to be real. This is for text that may or may not hold one.
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        Self::of_any_length(values.into_iter().filter(|value| value.len() >= SHORTEST))
    }

    /// This is for the reply of a server that was sent the value, and so may well quote it.
    pub fn of_any_length<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        Self(values.into_iter().filter(|value| !value.is_empty()).map(str::to_owned).collect())
    }

    /// Every secret that a whitelist lets go to this site. Those that one request does not carry
    /// count too, since a host can give back what an earlier request brought it.
    pub fn known_to<'a>(
        site: &Site,
        whitelist: &Whitelist,
        value_of: impl Fn(&str) -> Option<&'a str>,
    ) -> Self {
        let mut values = Vec::new();
        for (name, host) in whitelist.secrets() {
            if host.covers(site) {
                values.extend(value_of(name));
            }
        }
        Self::of_any_length(values).also_in_base64()
    }

    pub fn also_in_base64(mut self) -> Self {
        for value in self.0.clone() {
            self.0.extend(inside_base64(&value));
        }
        self
    }

    /// Adds one more value, such as a header as it was sent.
    pub fn add(&mut self, value: String) {
        // It may hold one of the others, so it comes first.
        self.0.insert(0, value);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn scrub_text(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, MARK);
            }
        }
    }

    /// Bytes that hold no secret are not copied.
    pub fn scrub_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut scrubbed = Cow::Borrowed(bytes);
        for secret in &self.0 {
            if scrubbed.contains_str(secret) {
                scrubbed = Cow::Owned(scrubbed.replace(secret, MARK));
            }
        }
        scrubbed
    }

    /// For a body that comes in pieces: takes what can be passed on out of `pending`, scrubbed. How
    /// much stays behind must not depend on how like a secret it is, or a guest could guess one a
    /// byte at a time.
    pub fn scrub_start(&self, pending: &mut Vec<u8>) -> Vec<u8> {
        let mut scrubbed = self.scrub_bytes(pending).into_owned();
        let longest = self.0.iter().map(String::len).max().unwrap_or(1);
        let mut end = scrubbed.len().saturating_sub(longest - 1);
        // A stream of events is not kept waiting for the end of a line that has ended.
        if !self.0.iter().any(|secret| secret.contains('\n'))
            && let Some(line_end) = scrubbed.rfind_byte(b'\n')
        {
            end = end.max(line_end + 1);
        }
        *pending = scrubbed.split_off(end);
        scrubbed
    }

    /// Scrubs each string, number and key by itself, so that what is left is still JSON.
    pub fn scrub_json(&self, value: &mut Value) {
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::String(text) => self.scrub_text(text),
            Value::Number(number) => {
                if self.appear_in(&number.to_string()) {
                    *value = MARK.into();
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.scrub_json(item);
                }
            }
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.scrub_text(&mut key);
                    self.scrub_json(&mut field);
                    fields.insert(key, field);
                }
            }
        }
    }

    /// The same secrets, as they are spelled inside a JSON string.
    pub fn escaped_for_json(&self) -> Self {
        let mut escaped = Vec::new();
        for secret in &self.0 {
            let quoted = Value::from(secret.as_str()).to_string();
            escaped.push(quoted[1..quoted.len() - 1].to_owned());
        }
        Self(escaped)
    }

    pub fn appear_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::ceiling::tests::whitelist;
    use serde_json::json;

    #[test]
    fn json_is_still_json_with_a_secret_in_a_string_a_key_or_a_number() {
        let secrets = Secrets::new(["with \"quotes\"", "12345678"]);
        let mut value = json!({ "12345678": ["a with \"quotes\" b", 9123456789u64, 1234] });
        assert!(secrets.escaped_for_json().appear_in(&value.to_string()));

        secrets.scrub_json(&mut value);

        assert_eq!(value, json!({ "[secret]": ["a [secret] b", "[secret]", 1234] }));
        assert!(!secrets.escaped_for_json().appear_in(&value.to_string()));
    }

    #[test]
    fn a_short_value_is_scrubbed_only_from_the_reply_of_a_server_that_has_it() {
        let reply = b"none \xff";

        assert_eq!(*Secrets::new(["none"]).scrub_bytes(reply), *reply);
        assert_eq!(*Secrets::of_any_length(["none", ""]).scrub_bytes(reply), *b"[secret] \xff");
    }

    #[test]
    fn a_secret_is_scrubbed_wherever_the_pieces_of_a_body_end() {
        let secrets = Secrets::new(["abcdefgh"]);
        for size in 1..20 {
            let mut pending = Vec::new();
            let mut passed = Vec::new();
            for piece in b"1 abcdefgh\nabcabcdefgh abcd".chunks(size) {
                pending.extend_from_slice(piece);
                passed.extend(secrets.scrub_start(&mut pending));
            }
            passed.extend(pending);

            assert_eq!(passed, b"1 [secret]\nabc[secret] abcd", "{size}");
        }
    }

    #[test]
    fn what_is_held_back_shows_nothing_of_the_secret() {
        let passed = |text: &str| Secrets::new(["abcdefgh"]).scrub_start(&mut text.into());

        assert_eq!(passed("0123456789 abc"), passed("0123456789 xyz"));
        assert_eq!(passed("data: a\n\n"), b"data: a\n\n");
    }

    #[test]
    fn a_site_knows_its_own_secrets_and_no_others() {
        let whitelist = whitelist(&["secret:A@a.example", "secret:B@b.example"]);
        let value_of = |name: &str| Some(if name == "A" { "first" } else { "second" });
        let secrets = Secrets::known_to(&"a.example:443".parse().unwrap(), &whitelist, value_of);

        let mut text = "first second".to_owned();
        secrets.scrub_text(&mut text);

        assert_eq!(text, "[secret] second");
    }
}
