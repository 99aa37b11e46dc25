//! What is shown on stderr while work goes on. Off a terminal, only logs and denials are.

use crate::cli::console::{note, say};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use subharness::{Error, Event, Executor, Result, harmless_line};

struct Screen {
    spinner: Option<ProgressBar>,
    /// The end of a guest's log, which has no line break yet.
    log: String,
}

static SCREEN: Mutex<Screen> = Mutex::new(Screen { spinner: None, log: String::new() });

fn screen() -> MutexGuard<'static, Screen> {
    SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// This process as an executor: its terminal, its stderr and its signals.
pub fn executor() -> Executor {
    let executor = Executor::new().prompts(crate::cli::terminal::Terminal).observe(show);
    executor.cancel_on(crate::cli::signals::cancel_on_signal()).detach_with(attach_elsewhere)
}

/// Leaves a task to a process of its own, which outlives this one and its terminal.
fn attach_elsewhere(task: &str) -> Result<()> {
    let start = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["attach", task]).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    };
    start().map(drop).map_err(Error::io("start an executor for", Path::new(task)))
}

/// For work that runs no guest: it is shown, and Ctrl-C ends the process.
pub fn onlooker() -> Executor {
    Executor::new().observe(show)
}

pub fn spin(message: &str) {
    clear();
    if std::io::stderr().is_terminal() {
        let style = ProgressStyle::with_template("{spinner} {msg} {elapsed}");
        let spinner = ProgressBar::new_spinner().with_message(harmless_line(message).into_owned());
        spinner.set_style(style.expect("a valid template"));
        spinner.enable_steady_tick(Duration::from_millis(100));
        screen().spinner = Some(spinner);
    }
}

/// Takes the spinner down and ends the log's last line, so that something else can be shown.
pub fn clear() {
    let mut screen = screen();
    screen.spinner.take().inspect(ProgressBar::finish_and_clear);
    if !screen.log.is_empty() {
        show_log(&std::mem::take(&mut screen.log));
    }
}

fn show_log(lines: &str) {
    note(crate::cli::console::marked(lines).trim_end_matches('\n'));
}

fn show(event: Event<'_>) {
    match event {
        Event::Compiling(program) => spin(&format!("compiling {program}, which happens once")),
        Event::Waiting => spin("waiting for the process that is executing this task"),
        Event::Building(doing) => spin(doing),
        Event::Sent(task) => spin(&format!("waiting for {task}")),
        Event::Asked(id, text) => {
            clear();
            note(&format!(
                "A remote task waits for an answer:\n{}",
                crate::cli::terminal::quoted(text)
            ));
            say("from any terminal", &format!("subharness answer {id}"));
        }
        Event::Step(number, steps, program) => {
            spin(&format!("step {} of {steps}: {program}", number + 1))
        }
        // A flow's spinner stays up while its step runs.
        Event::Started(_)
            if screen()
                .spinner
                .as_ref()
                .is_some_and(|spinner| spinner.message().starts_with("step ")) => {}
        Event::LongWay(_) => spin("taking the long way"),
        Event::Log(text) => {
            let mut screen = screen();
            screen.spinner.take().inspect(ProgressBar::finish_and_clear);
            let start = screen.log.len();
            screen.log.push_str(text);
            if let Some(end) = text.rfind('\n') {
                show_log(screen.log.drain(..=start + end).as_str());
            }
        }
        Event::Denied(denial) => {
            clear();
            say("denied", &denial.to_string());
        }
        _ => clear(),
    }
}
