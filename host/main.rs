//! The `subharness` command. It uses only the library's public API.

mod cli;
mod conformance;
mod mcp;

use clap::Parser;
use cli::arguments::{Arguments, Command};
use cli::commands;
use cli::console::{self, Console};
use cli::exit::Exit;
use subharness::{Error, ErrorKind, Outcome, Result};
use tokio::runtime::{Builder, Runtime};

fn main() {
    let exit = match Arguments::try_parse() {
        Ok(arguments) => start(arguments),
        Err(usage) => print_usage(&usage),
    };
    // A compile or digest that was abandoned may still hold a thread, and nothing waits for it.
    exit.end_process()
}

fn start(Arguments { command, json }: Arguments) -> Exit {
    let console = Console { json };
    // Some attempts work only in a process with one thread, so this comes before the runtime.
    if let Command::Attempt { words } = &command {
        return attempt(words);
    }
    let runtime = match runtime_for(&command) {
        Ok(runtime) => runtime,
        Err(error) => return console.fail(&error),
    };
    let exit = runtime.block_on(commands::dispatch(command, console));
    runtime.shutdown_background();
    exit.unwrap_or_else(|error| console.fail(&error))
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
    let mut own_words = std::env::args_os().take_while(|word| word != "--");
    if own_words.any(|word| word == "--json") {
        let error = Error::new(ErrorKind::Invalid, first_paragraph(usage));
        console::print_json(&Outcome::from(&error));
    }
    Exit::Error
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
