//! Parsing with a real [`Error`]. The `FromStr` of these types gives a bare string, which `?`
//! cannot turn into an error of the caller's.

use super::digest::Digest;
use super::entry::Entry;
use super::error::Error;
use super::language::Language;
use super::limits::Limit;
use super::mode::Mode;
use super::path::WorkPath;
use super::requirement::Requirement;
use super::site::Site;

macro_rules! try_from_text {
    ($($name:ty),+) => {$(
        /// Reads it as `FromStr` does, with an [`Error`] of the kind `Invalid`.
        impl TryFrom<&str> for $name {
            type Error = Error;

            fn try_from(text: &str) -> Result<Self, Error> {
                text.parse().map_err(Error::invalid)
            }
        }
    )+};
}

try_from_text!(Digest, Entry, Language, Limit, Mode, Requirement, Site, WorkPath);
