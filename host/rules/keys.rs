//! Serde pieces for files that people write: errors are raised inside the parser, which knows the line.

use super::text::{shorten, suggest};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};
use std::fmt::{self};
use std::marker::PhantomData;

/// The keys of one table, read in any letter case and with `-` for `_`.
pub struct Keys {
    known: &'static [&'static str],
    seen: Vec<&'static str>,
}

impl Keys {
    pub fn new(known: &'static [&'static str]) -> Self {
        Self { known, seen: Vec::new() }
    }

    pub fn next<'de, M: MapAccess<'de>>(
        &mut self,
        map: &mut M,
    ) -> Result<Option<&'static str>, M::Error> {
        map.next_key_seed(self)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Keys {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_str(self)
    }
}

impl Visitor<'_> for &mut Keys {
    type Value = &'static str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<Self::Value, E> {
        let key = shorten(key.trim(), 80);
        let plain = key.to_lowercase().replace('-', "_");
        let Some(known) = self.known.iter().find(|known| **known == plain) else {
            return Err(E::custom(format!("unknown key `{key}`; {}", suggest(&plain, self.known))));
        };
        if self.seen.contains(known) {
            return Err(E::custom(format!("`{known}` is given twice")));
        }
        self.seen.push(known);
        Ok(known)
    }
}

/// A type that is written as one table.
pub trait Table: Sized {
    const WHAT: &'static str;

    fn read<'de, M: MapAccess<'de>>(map: M) -> Result<Self, M::Error>;
}

pub fn table<'de, T: Table, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    struct TableOf<T>(PhantomData<T>);

    impl<'de, T: Table> Visitor<'de> for TableOf<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(T::WHAT)
        }

        fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<T, M::Error> {
            T::read(map)
        }
    }

    from.deserialize_map(TableOf(PhantomData))
}

/// Parses TOML, with the place of any fault.
pub fn from_toml<T: de::DeserializeOwned>(name: &str, text: &str) -> super::error::Result<T> {
    // Editors of the classic Mac ended lines with a lone CR, which TOML does not know.
    let text = &if text.contains('\n') { text.to_owned() } else { text.replace('\r', "\n") };
    toml::from_str(text).map_err(|error| {
        super::error::Error::invalid(error.message().trim())
            .at(name, text, error.span().unwrap_or(0..0))
            .with_help("correct that line and try again")
    })
}
