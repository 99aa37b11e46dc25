//! Tables that people write, whose keys are read in any letter case and with `-` for `_`.
//!
//! A table's keys are the fields of a struct that derives `Deserialize`, and [`table`] folds each
//! key before that struct sees it. Every error is raised while the parser is still at the key or
//! the table, because only the parser knows the line.

use super::error::{Error, Result};
use super::text::{shorten, suggest};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::fmt;

/// Parses TOML, with the place of any fault.
pub fn from_toml<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    // TOML does not know lines that end in a lone CR. A CRLF stays, since a string may hold one.
    let text = if text.contains('\n') { text.to_owned() } else { text.replace('\r', "\n") };
    toml::from_str(&text).map_err(|why| {
        Error::invalid(why.message().trim())
            .at(name, &text, why.span().unwrap_or(0..0))
            .with_help("correct that line and try again")
            .with_source(why)
    })
}

/// The one spelling of a key that the code knows.
pub fn fold(key: &str) -> String {
    key.trim().to_lowercase().replace('-', "_")
}

/// Reads a table into the struct `Fields`, which `finish` checks and turns into a `T`.
/// `expecting` describes the table, for an error about a value of another type.
pub fn table<'de, D: Deserializer<'de>, Fields: Deserialize<'de>, T>(
    from: D,
    expecting: &'static str,
    finish: fn(Fields) -> Result<T, String>,
) -> Result<T, D::Error> {
    from.deserialize_map(TableVisitor { expecting, finish })
}

struct TableVisitor<Fields, T> {
    expecting: &'static str,
    finish: fn(Fields) -> Result<T, String>,
}

impl<'de, Fields: Deserialize<'de>, T> Visitor<'de> for TableVisitor<Fields, T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expecting)
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<T, M::Error> {
        let fields = Fields::deserialize(StructDeserializer(map))?;
        (self.finish)(fields).map_err(de::Error::custom)
    }
}

/// Learns the known keys from a derived struct, which names its fields when it asks to be read.
struct StructDeserializer<M>(M);

impl<'de, M: MapAccess<'de>> Deserializer<'de> for StructDeserializer<M> {
    type Error = M::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, M::Error> {
        visitor.visit_map(FoldedMap::new(self.0, fields))
    }

    fn deserialize_any<V: Visitor<'de>>(self, _visitor: V) -> Result<V::Value, M::Error> {
        Err(de::Error::custom("a table's keys must be the fields of a struct"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// A map that gives each key in its known spelling, and refuses one that is unknown or repeated.
pub struct FoldedMap<M> {
    map: M,
    keys: Keys,
}

impl<M> FoldedMap<M> {
    pub fn new(map: M, known: &'static [&'static str]) -> Self {
        Self { map, keys: Keys { known, seen: Vec::new() } }
    }
}

impl<'de, M: MapAccess<'de>> MapAccess<'de> for FoldedMap<M> {
    type Error = M::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, M::Error> {
        match self.map.next_key_seed(&mut self.keys)? {
            Some(key) => seed.deserialize(key.into_deserializer()).map(Some),
            None => Ok(None),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, M::Error> {
        self.map.next_value_seed(seed)
    }
}

struct Keys {
    known: &'static [&'static str],
    seen: Vec<&'static str>,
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
        let written = shorten(key.trim(), 80);
        let folded = fold(&written);
        let Some(&known) = self.known.iter().find(|known| **known == folded) else {
            let suggestion = suggest(&folded, self.known);
            return Err(E::custom(format!("unknown key `{written}`; {suggestion}")));
        };
        if self.seen.contains(&known) {
            return Err(E::custom(format!("`{known}` is given twice")));
        }
        self.seen.push(known);
        Ok(known)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::json;
    use std::collections::BTreeMap;

    #[derive(Debug, PartialEq)]
    struct Days(u32);

    #[derive(Deserialize)]
    struct DaysFields {
        keep_days: Option<u32>,
    }

    impl<'de> Deserialize<'de> for Days {
        fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            table(from, "a table of days", |fields: DaysFields| {
                fields.keep_days.map(Days).ok_or("no days".to_owned())
            })
        }
    }

    fn refusal(toml: &str) -> String {
        from_toml::<BTreeMap<String, Days>>("f", toml).unwrap_err().to_string()
    }

    #[test]
    fn a_key_is_read_in_any_case_and_with_hyphens() {
        assert_eq!(from_toml::<Days>("f", "Keep-Days = 3").unwrap(), Days(3));
        assert_eq!(json::parse::<Days>("f", r#"{" KEEP_DAYS ": 3}"#).unwrap(), Days(3));
    }

    #[test]
    fn an_unknown_or_repeated_key_is_refused_where_it_stands() {
        assert_eq!(
            refusal("[a]\n Keep-Day = 3"),
            "f:2:2: unknown key `Keep-Day`; did you mean `keep_days`?"
        );
        assert_eq!(
            refusal("[a]\nkeep_days = 3\nkeep-days = 4"),
            "f:3:1: `keep_days` is given twice"
        );
    }

    #[test]
    fn a_fault_of_the_whole_table_points_at_that_table() {
        assert_eq!(refusal("[a]\nkeep_days = 3\n[b]"), "f:3:1: no days");
    }

    #[test]
    fn an_array_is_not_taken_for_the_fields_in_order() {
        assert_eq!(refusal("a = [3]"), "f:1:5: invalid type: sequence, expected a table of days");
    }

    #[test]
    fn toml_reads_the_same_with_any_line_ending() {
        for ending in ["\n", "\r\n", "\r"] {
            let text = format!("# A comment.{ending}keep_days = 3{ending}");
            assert_eq!(from_toml::<Days>("f", &text).unwrap(), Days(3), "{ending:?}");
        }
    }

    #[test]
    fn a_string_keeps_the_line_endings_that_it_was_saved_with() {
        let table: toml::Table = from_toml("f", "text = '''a\r\nb'''\r\n").unwrap();

        assert_eq!(table["text"].as_str(), Some("a\r\nb"));
    }
}
