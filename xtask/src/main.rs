//! The project's own commands: `cargo xtask test`, `dist`, `embed` and `mutants`.

mod commands;
mod dist;
mod embed;
mod fingerprint;
mod mutant_list;
mod mutants;
mod test;

use anyhow::{Result, bail};
use std::path::Path;

const USAGE: &str = "\
usage: cargo xtask test [--all] [FILTER]   set up and run the tests
       cargo xtask dist [--quick]          build the wheel and the archive in target/dist
       cargo xtask embed                   rebuild the built-in guests in host/builtin
       cargo xtask mutants [FILTER]        break each enforcement point, and see a case fail";

fn main() -> Result<()> {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match words.as_slice() {
        ["test", "--all", filter @ ..] => test::test(true, filter),
        ["test", filter @ ..] => test::test(false, filter),
        ["dist"] => dist::dist(false),
        ["dist", "--quick"] => dist::dist(true),
        ["embed"] => embed::embed(),
        ["mutants", filter @ ..] => mutants::check(filter),
        _ => bail!(USAGE),
    }
}
