//! Holding what a guest supplies to a size, before it is put in a call.

use crate::gate::fault::Fault;

pub fn at_most(what: &str, text: &str, most: usize) -> Result<(), Fault> {
    if text.len() > most {
        return Err(Fault::Failed(format!("{what} is longer than the limit of {most} bytes")));
    }
    Ok(())
}
