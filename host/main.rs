//! The `subharness` command. It uses only the library's public API.

mod cli;
mod conformance;
mod mcp;

use clap::Parser;
use cli::arguments::{self, Arguments};
use cli::commands;
use cli::console::{self, Console, Exit};
use subharness::{Error, ErrorKind};

fn main() {
    let exit = match Arguments::try_parse() {
        Ok(arguments) => start(arguments),
        Err(usage) => explain(&usage),
    };
    // A compile or digest that was abandoned may still hold a thread, and nothing waits for it.
    std::process::exit(exit as i32)
}

fn start(Arguments { command, json }: Arguments) -> Exit {
    let console = Console { json };
    // Some attempts work only in a process with one thread.
    if let arguments::Command::Attempt { words } = &command {
        let made =
            conformance::attempt::make(words).inspect_err(|why| console::note(&why.to_string()));
        return made.map_or(Exit::Error, |()| Exit::Done);
    }
    // Worker threads take time to start, and only a server has use for them.
    let mut runtime = match command {
        arguments::Command::Mcp(_) | arguments::Command::Worker(_) => {
            tokio::runtime::Builder::new_multi_thread()
        }
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = match runtime.enable_all().build() {
        Ok(runtime) => runtime,
        Err(why) => {
            return console.fail(&Error::new(ErrorKind::Io, format!("cannot start: {why}")));
        }
    };
    let exit = runtime.block_on(commands::dispatch(command, console));
    runtime.shutdown_background();
    exit.unwrap_or_else(|error| console.fail(&error))
}

/// clap would exit with 2, which here means an incomplete run.
fn explain(usage: &clap::Error) -> Exit {
    let _ = usage.print();
    if !usage.use_stderr() {
        return Exit::Done;
    }
    if std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json") {
        let text = usage.render().to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        console::print_json(&subharness::Outcome::from(&Error::new(ErrorKind::Invalid, cause)));
    }
    Exit::Error
}
