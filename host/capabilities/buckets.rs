//! Buckets of keys and bytes, kept as a program's notes.

use super::notes::Notes;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::limits::Limit;
use base64::prelude::{BASE64_STANDARD, Engine};

/// It stands between a bucket's name and a key, and before a value that is kept as Base64.
const MARK: char = '\u{1f}';
const LONGEST_NAME: usize = 64;

/// A key, and its value if it has one.
pub type Found = (String, Option<Vec<u8>>);

#[derive(Clone)]
pub struct Bucket {
    /// What each of its notes' keys starts with. The default bucket's are the plain notes.
    prefix: String,
}

impl Bucket {
    pub fn open(name: &str) -> Result<Self, Fault> {
        if name.len() > LONGEST_NAME || name.contains(MARK) {
            return Err(Fault::failed("a bucket's name is plain text, of up to 64 bytes"));
        }
        let is_default = name.is_empty() || name == "default";
        Ok(Self { prefix: if is_default { String::new() } else { format!("{name}{MARK}") } })
    }

    fn note_key(&self, key: &str) -> Result<String, Fault> {
        if key.contains(MARK) {
            return Err(Fault::failed("a key may not hold the character U+001F"));
        }
        Ok(format!("{}{key}", self.prefix))
    }

    pub async fn get(
        &self,
        notes: &Notes,
        gate: &Gate,
        key: &str,
    ) -> Result<Option<Vec<u8>>, Fault> {
        Ok(notes.get(gate, &self.note_key(key)?).await?.map(to_bytes))
    }

    pub async fn get_many(
        &self,
        notes: &Notes,
        gate: &Gate,
        keys: Vec<String>,
    ) -> Result<Vec<Found>, Fault> {
        let mut found = Vec::new();
        let mut size = 0;
        for key in keys {
            let value = self.get(notes, gate, &key).await?;
            // One large note can be asked for many times.
            size += value.as_ref().map_or(0, Vec::len);
            gate.budget().fit(Limit::Response, size)?;
            found.push((key, value));
        }
        Ok(found)
    }

    /// `None` deletes the key.
    pub async fn set(
        &self,
        notes: &Notes,
        gate: &Gate,
        key: &str,
        value: Option<&[u8]>,
    ) -> Result<(), Fault> {
        notes.set(gate, &self.note_key(key)?, value.map(to_note).as_deref()).await
    }

    pub async fn keys(&self, notes: &Notes, gate: &Gate) -> Result<Vec<String>, Fault> {
        let mut keys = Vec::new();
        for key in notes.keys(gate).await? {
            if let Some(own) = key.strip_prefix(&self.prefix)
                && !own.contains(MARK)
            {
                keys.push(own.to_owned());
            }
        }
        Ok(keys)
    }

    /// Adds to a number that is kept as decimal text. No other run's addition is lost.
    pub async fn add<Number>(
        &self,
        notes: &Notes,
        gate: &Gate,
        key: &str,
        amount: i128,
    ) -> Result<Number, Fault>
    where
        Number: TryFrom<i128>,
    {
        let key = self.note_key(key)?;
        // Each turn is two calls, so the run's limits end this.
        loop {
            let found = notes.get(gate, &key).await?;
            let number = found.as_deref().unwrap_or("0").parse::<i128>();
            let number = number.map_err(|_| Fault::failed("the value is not a whole number"))?;
            let sum = number.saturating_add(amount);
            let result = sum.try_into().map_err(|_| Fault::failed("the sum is out of range"))?;
            if notes.replace(gate, &key, found.as_deref(), &sum.to_string()).await? {
                return Ok(result);
            }
        }
    }
}

fn to_note(value: &[u8]) -> String {
    match str::from_utf8(value) {
        Ok(text) if !text.starts_with(MARK) => text.to_owned(),
        _ => format!("{MARK}{}", BASE64_STANDARD.encode(value)),
    }
}

fn to_bytes(note: String) -> Vec<u8> {
    let decoded = note.strip_prefix(MARK).and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    decoded.unwrap_or(note.into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_kept_as_it_is_and_any_bytes_come_back() {
        assert_eq!(to_note("é".as_bytes()), "é");
        for value in [&b""[..], b"text", b"\xff\0", b"\x1fAAAA"] {
            assert_eq!(to_bytes(to_note(value)), value);
        }
    }
}
