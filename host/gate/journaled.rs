//! How the answer to a call goes into the journal, and comes back out.

use super::fault::{Fault, Refusal};
use super::record::Recorded;
use crate::rules::outcome::Halt;
use rustix::io::Errno;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// An answer that the journal keeps whole, or one that is [`Observed`].
pub trait Journaled: Sized {
    /// Whether a run that is catching up makes the call again, and only compares the answer.
    const IS_REPEATED: bool;

    fn to_record(&self) -> Value;

    fn from_record(recorded: Value) -> Option<Self>;
}

impl<T: Serialize + DeserializeOwned> Journaled for T {
    const IS_REPEATED: bool = false;

    fn to_record(&self) -> Value {
        serde_json::json!(self)
    }

    fn from_record(recorded: Value) -> Option<Self> {
        serde_json::from_value(recorded).ok()
    }
}

/// An answer of which the journal keeps only a digest, such as an open file.
pub struct Observed<T> {
    pub value: T,
    pub digest: Option<String>,
}

impl<T> Journaled for Observed<T> {
    const IS_REPEATED: bool = true;

    fn to_record(&self) -> Value {
        self.digest.clone().into()
    }

    fn from_record(_: Value) -> Option<Self> {
        None
    }
}

/// The short digest that a journal keeps in place of what was hashed.
pub fn short_digest(hasher: &blake3::Hasher) -> String {
    hasher.finalize().to_hex()[..32].to_owned()
}

/// A halt is not an answer, so it is passed on and leaves the call in flight.
pub(super) fn to_recorded<T: Journaled>(answer: &Result<T, Fault>) -> Result<Recorded, Halt> {
    match answer {
        Ok(value) => Ok(Recorded::Ok(value.to_record())),
        Err(Fault::Denied(refusal)) => Ok(Recorded::Denied(refusal.denial().clone())),
        Err(Fault::Failed(why)) => Ok(Recorded::Failed(why.clone())),
        Err(Fault::Os(errno)) => Ok(Recorded::Errno(errno.raw_os_error())),
        Err(Fault::Halt(halt)) => Err(halt.clone()),
    }
}

/// `None` if the record is not an answer of this type.
pub(super) fn from_recorded<T: Journaled>(recorded: Recorded) -> Option<Result<T, Fault>> {
    let fault = match recorded {
        Recorded::Ok(value) => return T::from_record(value).map(Ok),
        Recorded::Failed(why) => Fault::Failed(why),
        // A number outside the kernel's range would panic.
        Recorded::Errno(errno) => Fault::Os(Errno::from_raw_os_error(errno.clamp(1, 4095))),
        Recorded::Denied(denial) => Fault::Denied(Refusal(denial)),
    };
    Some(Err(fault))
}
