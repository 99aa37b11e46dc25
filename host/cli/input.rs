//! Reading the JSON, and the bytes, that a command is given.

use super::arguments::InputFlags;
use super::console::eprint_labelled;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use subharness::{Error, ErrorKind, Input, Language, Program, Result};

pub fn from_flags(flags: &InputFlags) -> Result<Input> {
    let Some(file) = &flags.stdin else { return from_flag(flags.input.as_deref()) };
    if file != Path::new("-") {
        let opened = File::open(file).map_err(Error::io("read", file))?;
        return from_flag(flags.input.as_deref())?.with_stdin(read_all(opened, file)?);
    }
    if flags.input.as_deref() == Some("-") {
        return Err(Error::new(ErrorKind::Invalid, "--input and --stdin cannot both read stdin")
            .with_help("give one of them a file"));
    }
    from_flag(flags.input.as_deref())?.with_stdin(read_all(io::stdin(), Path::new("stdin"))?)
}

/// A script that is piped to would read `{}`, and might well make something of that.
pub fn note_unused_stdin(flags: &InputFlags, program: &Program) {
    let reads_stdin =
        |source: &str| ["stdin", "fileinput", "input("].iter().any(|word| source.contains(word));
    let is_default = flags.input.is_none() && flags.stdin.is_none();
    if is_default
        && program.is_main()
        && program.script().is_some_and(|script| reads_stdin(script.source))
    {
        eprint_labelled(
            "note",
            "a script's stdin is its input, here {}; `--stdin -` gives it yours",
        );
    }
}

/// Any command of a shell script may read its stdin, so this goes by whether something is waiting
/// there. It is asked after the run, when whatever pipes to it has had time to write.
pub fn note_unread_stdin(flags: &InputFlags, program: &Program) {
    let is_shell = program.script().is_some_and(|script| script.language == Language::Shell);
    let is_default = flags.input.is_none() && flags.stdin.is_none();
    let is_waiting = rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0);
    if is_shell && is_default && is_waiting && !io::stdin().is_terminal() {
        eprint_labelled("note", "the script did not get your stdin; `--stdin -` gives it that");
    }
}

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
    Input::parse("stdin", read_all(io::stdin(), Path::new("stdin"))?)
}

/// One byte past the limit is read, so that the input is refused by its length.
fn read_all(from: impl Read, name: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    from.take(Input::LARGEST as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(Error::io("read", name))?;
    Ok(bytes)
}
