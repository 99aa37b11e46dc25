//! The identity of some bytes.

use serde_with::{DeserializeFromStr, SerializeDisplay};
use sha2::{Digest as _, Sha256};
use std::fmt;
use std::str::FromStr;

/// A SHA-256 digest, written `sha256:` and 64 hex digits.
#[derive(
    Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr,
)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The hex digits alone.
    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut bytes = [0; 32];
        let digits = text.strip_prefix("sha256:").ok_or("a digest begins with `sha256:`")?;
        hex::decode_to_slice(digits, &mut bytes).map_err(|_| "a digest has 64 hex digits")?;
        Ok(Self(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OF_ABC: &str = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    #[test]
    fn a_digest_is_sha_256_and_reads_back() {
        assert_eq!(Digest::of("abc").to_string(), OF_ABC);
        assert_eq!(OF_ABC.parse(), Ok(Digest::of("abc")));
    }

    #[test]
    fn a_digest_needs_its_prefix_and_all_its_digits() {
        let without_prefix = Digest::of("abc").hex();
        let too_short = &OF_ABC[..OF_ABC.len() - 2];

        assert_eq!(without_prefix.parse::<Digest>(), Err("a digest begins with `sha256:`"));
        assert_eq!(too_short.parse::<Digest>(), Err("a digest has 64 hex digits"));
    }
}
