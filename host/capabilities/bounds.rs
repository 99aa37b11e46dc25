//! Holding what a guest supplies to a size, before it is put in a call.

use crate::gate::fault::Fault;

pub fn at_most(what: &str, text: &str, most: usize) -> Result<(), Fault> {
    if text.len() > most {
        return Err(Fault::Failed(format!("{what} is longer than the limit of {most} bytes")));
    }
    Ok(())
}

/// The first bytes of something that is sent, and how long it is if that is not all.
pub fn start_of(bytes: &[u8], most: usize) -> String {
    if bytes.len() <= most {
        return String::from_utf8_lossy(bytes).into_owned();
    }
    format!("{}… ({} bytes in all)", String::from_utf8_lossy(&bytes[..most]), bytes.len())
}
