//! How much of each thing a run may use.

use super::keys::{self, Keys, Table};
use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// One thing that is limited. Its name is its key under `[limits]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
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

enum Unit {
    Milliseconds,
    Bytes,
    Count,
}

const COUNT: usize = 12;
const NAMES: [&str; COUNT] = [
    "time",
    "memory",
    "output",
    "log",
    "written",
    "files",
    "response",
    "calls",
    "tokens",
    "handles",
    "journal",
    "process_memory",
];

impl Limit {
    /// Every limit.
    pub const ALL: &[Self] = &[
        Self::Time,
        Self::Memory,
        Self::Output,
        Self::Log,
        Self::Written,
        Self::Files,
        Self::Response,
        Self::Calls,
        Self::Tokens,
        Self::Handles,
        Self::Journal,
        Self::ProcessMemory,
    ];

    /// The unit, the default, and the most that a manifest may ask for.
    const fn range(self) -> (Unit, u64, u64) {
        match self {
            Self::Time => (Unit::Milliseconds, 30_000, 24 * 3_600_000),
            Self::Memory => (Unit::Bytes, 256 * MIB, 16 * GIB),
            Self::Output => (Unit::Bytes, 16 * MIB, 64 * MIB),
            Self::Log => (Unit::Bytes, 256 * KIB, 64 * MIB),
            Self::Written => (Unit::Bytes, GIB, 1024 * GIB),
            Self::Files => (Unit::Count, 10_000, 1_000_000),
            Self::Response => (Unit::Bytes, 16 * MIB, 256 * MIB),
            Self::Calls => (Unit::Count, 1_000_000, 100_000_000),
            Self::Tokens => (Unit::Count, 200_000, 100_000_000),
            Self::Handles => (Unit::Count, 512, 16_384),
            Self::Journal => (Unit::Bytes, 256 * MIB, 4 * GIB),
            Self::ProcessMemory => (Unit::Bytes, 4 * GIB, 256 * GIB),
        }
    }

    /// The key under `[limits]`.
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// Reads an amount as a manifest writes it: `30s`, `256MiB`, `10000`. A bare time is in seconds.
    pub fn parse(self, text: &str) -> Result<u64, String> {
        let (unit, _, most) = self.range();
        let text = text.trim().replace('_', "");
        let (amount, example) = match unit {
            Unit::Milliseconds => {
                let time =
                    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                let time = time.or_else(|| humantime::parse_duration(&text.to_lowercase()).ok());
                (
                    time.map(|time| u64::try_from(time.as_millis()).unwrap_or(u64::MAX)),
                    "\"30s\" or \"5m\"",
                )
            }
            Unit::Bytes => {
                (text.parse::<bytesize::ByteSize>().ok().map(|size| size.0), "\"256MiB\"")
            }
            Unit::Count => (text.parse().ok(), "10000"),
        };
        match amount {
            None => Err(format!("`{text}` is not an amount of {self}; write it like {example}")),
            Some(amount) if amount > most => {
                Err(format!("{self} can be at most {}", self.show(most)))
            }
            Some(amount) => Ok(amount),
        }
    }

    /// Writes an amount so that [`Limit::parse`] reads it back exactly.
    pub fn show(self, amount: u64) -> String {
        let units: &[(u64, &str)] = match self.range().0 {
            Unit::Milliseconds => &[(3_600_000, "h"), (60_000, "m"), (1000, "s"), (1, "ms")],
            Unit::Bytes => &[(GIB, "GiB"), (MIB, "MiB"), (1_000_000, "MB"), (KIB, "KiB"), (1, "B")],
            Unit::Count => &[(1, "")],
        };
        let fits = units.iter().find(|(size, _)| amount >= *size && amount.is_multiple_of(*size));
        let (size, unit) = fits.unwrap_or(&units[units.len() - 1]);
        format!("{}{unit}", amount / size)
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
        let name = name.trim().to_lowercase().replace('-', "_");
        let limit = Self::ALL.iter().find(|limit| limit.name() == name);
        limit.copied().ok_or_else(|| {
            format!("unknown limit `{name}`; {}", super::text::suggest(&name, &NAMES))
        })
    }
}

/// An amount for some limits. The others have their defaults.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Limits([Option<u64>; COUNT]);

impl Limits {
    /// The amount in force.
    pub fn get(&self, limit: Limit) -> u64 {
        self.stated(limit).unwrap_or(limit.range().1)
    }

    /// The amount, if one was given.
    pub fn stated(&self, limit: Limit) -> Option<u64> {
        self.0[limit as usize]
    }

    /// Gives an amount, up to the most that the limit allows.
    pub fn with(mut self, limit: Limit, amount: u64) -> Self {
        self.0[limit as usize] = Some(amount.min(limit.range().2));
        self
    }

    /// These limits, lowered to each amount that `caps` states.
    pub fn lowered_by(&self, caps: &Self) -> Self {
        caps.each_stated()
            .fold(*self, |limits, (limit, cap)| limits.with(limit, cap.min(self.get(limit))))
    }

    pub(crate) fn size(&self, limit: Limit) -> usize {
        usize::try_from(self.get(limit)).unwrap_or(usize::MAX)
    }

    pub(crate) fn each_stated(&self) -> impl Iterator<Item = (Limit, u64)> {
        Limit::ALL.iter().filter_map(|&limit| Some((limit, self.stated(limit)?)))
    }

    /// The same limits with each default written out, so that a later default cannot change them.
    pub(crate) fn spelled_out(&self) -> Self {
        Limit::ALL.iter().fold(*self, |limits, &limit| limits.with(limit, self.get(limit)))
    }
}

impl Serialize for Limits {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.each_stated().map(|(limit, amount)| (limit.name(), limit.show(amount))))
    }
}

impl<'de> Deserialize<'de> for Limits {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        keys::table(from)
    }
}

impl Table for Limits {
    const WHAT: &'static str = "a table of limits";

    fn read<'de, M: MapAccess<'de>>(mut map: M) -> Result<Self, M::Error> {
        let (mut limits, mut keys) = (Self::default(), Keys::new(&NAMES));
        while let Some(key) = keys.next(&mut map)? {
            let limit: Limit = key.parse().map_err(de::Error::custom)?;
            limits = limits.with(limit, map.next_value_seed(Amount(limit))?);
        }
        Ok(limits)
    }
}

struct Amount(Limit);

impl<'de> DeserializeSeed<'de> for Amount {
    type Value = u64;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<u64, D::Error> {
        from.deserialize_any(self)
    }
}

impl Visitor<'_> for Amount {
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
