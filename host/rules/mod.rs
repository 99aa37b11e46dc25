//! What is allowed and what is said, as pure data and functions: no I/O and no wasmtime.

pub mod call;
pub mod card;
pub mod ceiling;
pub mod digest;
pub mod entry;
pub mod error;
pub mod evidence;
pub mod flow;
pub mod guard;
pub mod json;
pub mod keys;
pub mod limits;
pub mod long_way;
pub mod manifest;
pub mod mode;
pub mod narrowest;
pub mod outcome;
pub mod path;
pub mod program;
pub mod schema;
pub mod script;
pub mod site;
pub mod text;
pub mod verdict;
pub mod wasm;

/// Stores a type as the text that its `Display` and `FromStr` agree on.
macro_rules! serde_as_text {
    ($name:ty) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                from.deserialize_str($crate::rules::keys::Parsed(std::marker::PhantomData))
            }
        }
    };
}
pub(crate) use serde_as_text;
