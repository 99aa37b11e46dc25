//! Write a subharness program as one typed function.
//!
//! ```ignore
//! fn run(input: Input) -> subharness::Result<Output> { … }
//! subharness::program!(run);
//! ```
//!
//! Files, variables and clocks are those of `std`. A component imports only the capabilities whose
//! functions it calls, so its whitelist needs no others.

#![warn(missing_docs)]

mod capabilities;
#[doc(hidden)]
pub mod export;
pub mod modes;
pub mod verdicts;
pub mod web;

pub use capabilities::{ask, memory, model, programs, review, shell, sql, tests, tools};
pub use schemars;
pub use serde_json::{Value, json};

#[allow(missing_docs)]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "capabilities" });
}

use bindings::subharness::host as wit;

/// Why a call gave no answer.
#[derive(Debug, Clone, PartialEq)]
pub enum CallError {
    /// The gate refused it, and nothing happened.
    Denied(String),
    /// It was allowed and did not work.
    Failed(String),
}

impl std::fmt::Display for CallError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Denied(why) => write!(f, "denied: {why}"),
            Self::Failed(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for CallError {}

impl From<wit::types::CallError> for CallError {
    fn from(error: wit::types::CallError) -> Self {
        match error {
            wit::types::CallError::Denied(why) => Self::Denied(why),
            wit::types::CallError::Failed(why) => Self::Failed(why),
        }
    }
}

impl From<serde_json::Error> for CallError {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(format!("the JSON is not of the expected shape: {error}"))
    }
}

/// How a program ends without an output. `?` on any error asks for a closer look.
#[derive(Debug, Clone, PartialEq)]
pub enum Stop {
    /// This input is not the kind that the program knows. The host may take the long way.
    CloserLook(String),
    /// The job cannot be finished, and nothing else is tried.
    Incomplete(String),
}

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::CloserLook(error.to_string())
    }
}

/// What a program's function returns.
pub type Result<T, E = Stop> = std::result::Result<T, E>;

/// Ends with a request for a closer look.
pub fn closer_look<T>(reason: impl Into<String>) -> Result<T> {
    Err(Stop::CloserLook(reason.into()))
}

/// Ends as incomplete.
pub fn incomplete<T>(reason: impl Into<String>) -> Result<T> {
    Err(Stop::Incomplete(reason.into()))
}
