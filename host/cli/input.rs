//! Reading the JSON that a command is given.

use std::io::Read;
use std::path::Path;
use subharness::{Error, Input, Result};

/// The value of `--input`: JSON, `@FILE`, or `-` for stdin.
pub fn from_flag(value: Option<&str>) -> Result<Input> {
    let Some(value) = value else { return Ok(Input::default()) };
    if value == "-" {
        return from_stdin();
    }
    match value.strip_prefix('@') {
        Some(file) => Input::read(file),
        None => Input::parse("input", value),
    }
}

/// A file, or `-` for stdin.
pub fn from_file(file: &Path) -> Result<Input> {
    if file == Path::new("-") { from_stdin() } else { Input::read(file) }
}

fn from_stdin() -> Result<Input> {
    // One byte past the limit is read, so that the parser refuses the input by its length.
    let mut stdin = std::io::stdin().take(Input::LARGEST as u64 + 1);
    let mut bytes = Vec::new();
    stdin.read_to_end(&mut bytes).map_err(Error::io("read", Path::new("stdin")))?;
    Input::parse("stdin", bytes)
}
