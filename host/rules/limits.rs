//! How much of each thing a run may use.

use super::error::{Error, Result};
use super::keys::{self, FoldedMap};
use super::text::suggest;
use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::fmt;
use std::str::FromStr;
use std::time::Duration;
use strum::{VariantArray, VariantNames};

const SECOND: u64 = 1000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// One thing that is limited. Its name is its key under `[limits]`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    SerializeDisplay,
    DeserializeFromStr,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// Wall time in milliseconds, over the program and the long way together.
    Time,
    /// Bytes of guest memory and tables, with the listings and responses held for it.
    Memory,
    /// Bytes of output.
    Output,
    /// Bytes of log, past which the log is cut and the run goes on.
    Log,
    /// Bytes written to files, the copies kept for undo included.
    Written,
    /// Files and folders made or changed.
    Files,
    /// Bytes of one request or response: web, model, shell or SQL.
    Response,
    /// Calls through the gate.
    Calls,
    /// Model tokens, in and out.
    Tokens,
    /// Open handles.
    Handles,
    /// Bytes of journal.
    Journal,
    /// Bytes of data for each native process.
    ProcessMemory,
}

const NAMES: &[&str] = <Limit as VariantNames>::VARIANTS;

/// What a limit counts, and how much of it a program gets.
struct Scale {
    unit: Unit,
    default: u64,
    /// The most that a manifest may ask for.
    most: u64,
}

impl Limit {
    /// Every limit.
    pub const ALL: &[Self] = <Self as VariantArray>::VARIANTS;

    const fn scale(self) -> Scale {
        use Unit::{Bytes, Count, Milliseconds};
        match self {
            Self::Time => Scale { unit: Milliseconds, default: 30 * SECOND, most: 24 * HOUR },
            Self::Memory => Scale { unit: Bytes, default: 256 * MIB, most: 16 * GIB },
            Self::Output => Scale { unit: Bytes, default: 16 * MIB, most: 64 * MIB },
            Self::Log => Scale { unit: Bytes, default: 256 * KIB, most: 64 * MIB },
            Self::Written => Scale { unit: Bytes, default: GIB, most: 1024 * GIB },
            Self::Files => Scale { unit: Count, default: 10_000, most: 1_000_000 },
            Self::Response => Scale { unit: Bytes, default: 16 * MIB, most: 256 * MIB },
            Self::Calls => Scale { unit: Count, default: 1_000_000, most: 100_000_000 },
            Self::Tokens => Scale { unit: Count, default: 200_000, most: 100_000_000 },
            Self::Handles => Scale { unit: Count, default: 512, most: 16_384 },
            Self::Journal => Scale { unit: Bytes, default: 256 * MIB, most: 4 * GIB },
            Self::ProcessMemory => Scale { unit: Bytes, default: 4 * GIB, most: 256 * GIB },
        }
    }

    /// The key under `[limits]`.
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// Reads an amount as a manifest writes it: `30s`, `256MiB`, `10000`. A bare time is in
    /// seconds.
    pub fn parse(self, text: &str) -> Result<u64, String> {
        let Scale { unit, most, .. } = self.scale();
        let text = text.trim().replace('_', "");
        let Some(amount) = unit.parse(&text) else {
            let example = unit.example();
            return Err(format!("`{text}` is not an amount of {self}; write it like {example}"));
        };
        if amount > most {
            return Err(format!("{self} can be at most {}", self.show(most)));
        }
        Ok(amount)
    }

    /// As [`Limit::parse`], with an [`Error`] of the kind [`Invalid`](crate::ErrorKind::Invalid).
    pub fn parse_amount(self, text: &str) -> Result<u64> {
        self.parse(text).map_err(Error::invalid)
    }

    /// Writes an amount so that [`Limit::parse`] reads it back exactly.
    pub fn show(self, amount: u64) -> String {
        let unit = self.scale().unit;
        for &(size, suffix) in unit.multiples() {
            if amount >= size && amount.is_multiple_of(size) {
                return format!("{}{suffix}", amount / size);
            }
        }
        format!("{amount}{}", unit.suffix())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = keys::fold(name);
        match Self::ALL.iter().find(|limit| limit.name() == name) {
            Some(&limit) => Ok(limit),
            None => Err(format!("unknown limit `{name}`; {}", suggest(&name, NAMES))),
        }
    }
}

#[derive(Clone, Copy)]
enum Unit {
    Milliseconds,
    Bytes,
    Count,
}

impl Unit {
    fn parse(self, text: &str) -> Option<u64> {
        match self {
            Self::Milliseconds => {
                let milliseconds = parse_duration(text)?.as_millis();
                Some(u64::try_from(milliseconds).unwrap_or(u64::MAX))
            }
            Self::Bytes => Some(text.parse::<bytesize::ByteSize>().ok()?.as_u64()),
            Self::Count => text.parse().ok(),
        }
    }

    fn example(self) -> &'static str {
        match self {
            Self::Milliseconds => r#""30s" or "5m""#,
            Self::Bytes => r#""256MiB""#,
            Self::Count => "10000",
        }
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Milliseconds => "ms",
            Self::Bytes => "B",
            Self::Count => "",
        }
    }

    /// The size and suffix of each larger unit, largest first.
    fn multiples(self) -> &'static [(u64, &'static str)] {
        match self {
            Self::Milliseconds => &[(HOUR, "h"), (MINUTE, "m"), (SECOND, "s")],
            Self::Bytes => &[(GIB, "GiB"), (MIB, "MiB"), (1_000_000, "MB"), (KIB, "KiB")],
            Self::Count => &[],
        }
    }
}

fn parse_duration(text: &str) -> Option<Duration> {
    if let Ok(seconds) = text.parse()
        && let Ok(duration) = Duration::try_from_secs_f64(seconds)
    {
        return Some(duration);
    }
    humantime::parse_duration(&text.to_lowercase()).ok()
}

/// An amount for some limits. The others have their defaults.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Limits([Option<u64>; Limit::ALL.len()]);

impl Limits {
    /// The amount in force.
    pub fn get(&self, limit: Limit) -> u64 {
        self.stated(limit).unwrap_or(limit.scale().default)
    }

    /// The amount, if one was given.
    pub fn stated(&self, limit: Limit) -> Option<u64> {
        self.0[limit as usize]
    }

    /// Gives an amount, up to the most that the limit allows.
    pub fn with(mut self, limit: Limit, amount: u64) -> Self {
        self.0[limit as usize] = Some(amount.min(limit.scale().most));
        self
    }

    /// These limits, lowered to each amount that `caps` states.
    pub fn lowered_by(&self, caps: &Self) -> Self {
        let mut lowered = *self;
        for (limit, cap) in caps.each_stated() {
            lowered = lowered.with(limit, cap.min(self.get(limit)));
        }
        lowered
    }

    /// The lower of each amount that either states. Unlike in `lowered_by`, no default counts.
    pub(crate) fn lower_of_stated(&self, other: &Self) -> Self {
        let mut lower = *self;
        for (limit, amount) in other.each_stated() {
            let own = self.stated(limit).unwrap_or(amount);
            lower = lower.with(limit, own.min(amount));
        }
        lower
    }

    pub(crate) fn size(&self, limit: Limit) -> usize {
        usize::try_from(self.get(limit)).unwrap_or(usize::MAX)
    }

    pub(crate) fn each_stated(&self) -> impl Iterator<Item = (Limit, u64)> {
        Limit::ALL.iter().filter_map(|&limit| Some((limit, self.stated(limit)?)))
    }

    /// The same limits with each default written out, so that a later default cannot change them.
    pub(crate) fn spelled_out(&self) -> Self {
        let mut spelled_out = *self;
        for &limit in Limit::ALL {
            spelled_out = spelled_out.with(limit, self.get(limit));
        }
        spelled_out
    }
}

impl Serialize for Limits {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.each_stated().map(|(limit, amount)| (limit.name(), limit.show(amount))))
    }
}

impl<'de> Deserialize<'de> for Limits {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(LimitsVisitor)
    }
}

/// This is not derived, because how a value is read depends on its key.
struct LimitsVisitor;

impl<'de> Visitor<'de> for LimitsVisitor {
    type Value = Limits;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of limits")
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Limits, M::Error> {
        let mut map = FoldedMap::new(map, NAMES);
        let mut limits = Limits::default();
        while let Some(limit) = map.next_key()? {
            let amount = map.next_value_seed(AmountOf(limit))?;
            limits = limits.with(limit, amount);
        }
        Ok(limits)
    }
}

/// Reads one limit's amount, from a string or a number.
struct AmountOf(Limit);

impl<'de> DeserializeSeed<'de> for AmountOf {
    type Value = u64;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<u64, D::Error> {
        from.deserialize_any(self)
    }
}

impl Visitor<'_> for AmountOf {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an amount of {}", self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<u64, E> {
        self.0.parse(text).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<u64, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<u64, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<u64, E> {
        self.visit_str(&number.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_limit_is_found_by_its_name() {
        for &limit in Limit::ALL {
            assert_eq!(limit.name().parse(), Ok(limit));
        }
        assert_eq!(Limit::ProcessMemory.name(), "process_memory");
        assert_eq!(" Process-Memory ".parse(), Ok(Limit::ProcessMemory));
        assert_eq!(
            "tiem".parse::<Limit>().unwrap_err(),
            "unknown limit `tiem`; did you mean `time`?"
        );
    }

    #[test]
    fn an_amount_is_read_in_the_unit_of_its_limit() {
        assert_eq!(Limit::Time.parse("1.5"), Ok(1500));
        assert_eq!(Limit::Time.parse("1M 30S"), Ok(90_000));
        assert_eq!(Limit::Memory.parse("2 MiB"), Ok(2 * MIB));
        assert_eq!(Limit::Files.parse("10_000"), Ok(10_000));
        assert_eq!(
            Limit::Files.parse("2MiB").unwrap_err(),
            "`2MiB` is not an amount of files; write it like 10000"
        );
    }

    #[test]
    fn an_amount_over_the_most_is_refused() {
        let error = Limit::Time.parse_amount("24h 1ms").unwrap_err();

        assert_eq!(error.kind(), crate::ErrorKind::Invalid);
        assert_eq!(error.message(), "time can be at most 24h");
        assert_eq!(Limit::Time.parse_amount("24h").unwrap(), 24 * HOUR);
    }

    #[test]
    fn an_amount_is_shown_in_the_largest_unit_that_is_exact() {
        assert_eq!(Limit::Time.show(90_000), "90s");
        assert_eq!(Limit::Time.show(0), "0ms");
        assert_eq!(Limit::Memory.show(2_000_000), "2MB");
        assert_eq!(Limit::Memory.show(MIB + 1), "1048577B");
        assert_eq!(Limit::Files.show(1000), "1000");
    }

    #[test]
    fn a_cap_lowers_a_limit_and_never_raises_one() {
        let limits = Limits::default().with(Limit::Files, 10);
        let caps = Limits::default().with(Limit::Files, 20).with(Limit::Time, SECOND);

        let lowered = limits.lowered_by(&caps);

        assert_eq!(lowered.get(Limit::Files), 10);
        assert_eq!(lowered.get(Limit::Time), SECOND);
        assert_eq!(lowered.stated(Limit::Memory), None);
        assert_eq!(lowered.spelled_out().stated(Limit::Memory), Some(256 * MIB));
    }

    #[test]
    fn a_table_takes_numbers_and_strings_and_refuses_a_bad_amount_where_it_stands() {
        let limits: Limits = keys::from_toml("f", "TIME = 2\nprocess-memory = '1GiB'").unwrap();
        let error = keys::from_toml::<Limits>("f", "time = 2\nfiles = true").unwrap_err();

        assert_eq!(json!(limits), json!({ "time": "2s", "process_memory": "1GiB" }));
        assert_eq!(
            error.to_string(),
            "f:2:9: invalid type: boolean `true`, expected an amount of files"
        );
    }
}
