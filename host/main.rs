//! The `subharness` command. It uses only the library's public API.

mod cli;
mod conformance;
mod mcp;

use clap::Parser;
use cli::arguments::{Arguments, Command, command_with_overview};
use cli::console::{self, Console};
use cli::exit::Exit;
use cli::{commands, verification};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use subharness::{Error, ErrorKind, Outcome, Result, Subprocess};
use tokio::runtime::{Builder, Runtime};

fn main() {
    let subprocess = Subprocess::this_program();
    let exit = match Arguments::try_parse() {
        Ok(arguments) => start(arguments, subprocess),
        Err(usage) => {
            print_usage(&command_with_overview().try_get_matches().err().unwrap_or(usage))
        }
    };
    // A digest that was abandoned may still hold a thread, and nothing waits for it.
    exit.end_process()
}

fn start(Arguments { command, json }: Arguments, subprocess: Subprocess) -> Exit {
    let console = Console { json };
    // Some attempts work only in a process with one thread, so this comes before the runtime.
    if let Command::Attempt { words } = &command {
        return attempt(words);
    }
    allow_more_open_files();
    let is_verify = matches!(command, Command::Verify(_));
    let is_hook = matches!(&command, Command::Verify(flags) if flags.hook);
    let exit = match run(command, console, subprocess) {
        Ok(exit) => exit,
        Err(error) if is_verify => console.fail_with(&error, verification::for_error(&error)),
        Err(error) => console.fail(&error),
    };
    if is_hook { exit.for_a_hook() } else { exit }
}

/// A Mac allows 256 unless asked, which is fewer than one guest may hold.
fn allow_more_open_files() {
    // The most that every macOS grants.
    const WANTED: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < WANTED) {
        let current = Some(WANTED.min(limit.maximum.unwrap_or(WANTED)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
}

fn run(command: Command, console: Console, subprocess: Subprocess) -> Result<Exit> {
    let runtime = runtime_for(&command)?;
    let exit = runtime.block_on(commands::dispatch(command, console, subprocess));
    runtime.shutdown_background();
    exit
}

fn attempt(words: &[String]) -> Exit {
    match conformance::attempt::make(words) {
        Ok(()) => Exit::Done,
        Err(why) => {
            console::eprint_line(&why.to_string());
            Exit::Error
        }
    }
}

fn runtime_for(command: &Command) -> Result<Runtime> {
    // Threads take time to start, and only a server has use for them.
    let mut builder = match command {
        Command::Mcp(_) | Command::Worker(_) => Builder::new_multi_thread(),
        _ => Builder::new_current_thread(),
    };
    let built = builder.enable_all().build();
    built.map_err(|why| Error::new(ErrorKind::Io, format!("cannot start: {why}")).with_source(why))
}

/// Prints the help, the version or a usage error. Left to itself, clap would exit with 2, which
/// here means an incomplete run.
fn print_usage(usage: &clap::Error) -> Exit {
    let _ = usage.print();
    if !usage.use_stderr() {
        return Exit::Done;
    }
    // The arguments did not parse, so the flag is looked for among the raw words.
    let own_words: Vec<_> = std::env::args_os().take_while(|word| word != "--").collect();
    let has = |wanted: &str| own_words.iter().any(|word| word == wanted);
    let is_verify = own_words
        .iter()
        .skip(1)
        .find(|word| *word != "--json")
        .is_some_and(|word| word == "verify");
    if has("--json") {
        let error = Error::new(ErrorKind::Invalid, first_paragraph(usage));
        let more = if is_verify { verification::for_error(&error) } else { Value::Null };
        console::print_json(&console::with_keys(json!(Outcome::from(&error)), more));
    }
    if is_verify && has("--hook") { Exit::Error.for_a_hook() } else { Exit::Error }
}

/// clap gives the cause only as the start of its whole message, before the usage and the tips.
fn first_paragraph(usage: &clap::Error) -> String {
    let text = usage.render().to_string();
    let paragraph = text.split("\n\n").next().unwrap_or_default();
    paragraph.trim_start_matches("error: ").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usage_error_is_cut_down_to_its_cause() {
        let usage = Arguments::try_parse_from(["subharness", "list", "--wrong"]).err().unwrap();

        assert_eq!(first_paragraph(&usage), "unexpected argument '--wrong' found");
    }
}
