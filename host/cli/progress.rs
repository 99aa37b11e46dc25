//! What is shown on stderr while work goes on. Off a terminal, there is no spinner.

use super::console::{eprint_labelled, eprint_line};
use super::layout::{marked, quoted};
use super::live_output;
use super::lock::lock;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::Duration;
use subharness::{Event, harmless_line};

static SCREEN: Mutex<Screen> = Mutex::new(Screen::new());

struct Screen {
    spinner: Option<Spinner>,
    /// The end of a guest's log, which has no line break yet.
    unfinished_line: String,
}

struct Spinner {
    bar: ProgressBar,
    activity: Activity,
}

/// What a spinner stands for.
#[derive(PartialEq)]
enum Activity {
    /// A step of a flow. Its spinner stays up while the step runs.
    FlowStep,
    /// Anything else. Its spinner comes down when a program starts.
    Other,
}

impl Screen {
    const fn new() -> Self {
        Self { spinner: None, unfinished_line: String::new() }
    }

    fn stop_spinner(&mut self) {
        if let Some(spinner) = self.spinner.take() {
            spinner.bar.finish_and_clear();
        }
    }

    fn shows_flow_step(&self) -> bool {
        self.spinner.as_ref().is_some_and(|spinner| spinner.activity == Activity::FlowStep)
    }

    /// Takes in more of the log, and gives back the lines that it completes.
    fn complete_lines(&mut self, text: &str) -> Option<String> {
        let Some(last_break) = text.rfind('\n') else {
            self.unfinished_line.push_str(text);
            return None;
        };
        let (complete, rest) = text.split_at(last_break + 1);
        let start = std::mem::replace(&mut self.unfinished_line, rest.to_owned());
        Some(start + complete)
    }
}

/// Shows one event of a run.
pub fn show(event: Event<'_>) {
    match event {
        Event::Compiling(program) => spin(&format!("compiling {program}, which happens once")),
        Event::Waiting => spin("waiting for the process that is executing this task"),
        Event::Building(doing) => spin(doing),
        Event::Sent(task) => spin(&format!("waiting for {task}")),
        Event::LongWay(_) => spin("taking the long way"),
        Event::Step(index, steps, program) => {
            let message = format!("step {} of {steps}: {program}", index + 1);
            start_spinner(&message, Activity::FlowStep);
        }
        Event::Started(_) => {
            let is_flow_step = lock(&SCREEN).shows_flow_step();
            if !is_flow_step {
                clear();
            }
        }
        Event::Log(text) => {
            let mut screen = lock(&SCREEN);
            screen.stop_spinner();
            if let Some(lines) = screen.complete_lines(text) {
                print_log(&lines);
            }
        }
        Event::Output(bytes) => live_output::write(bytes),
        Event::Asked(id, text) => {
            clear();
            eprint_line(&format!("A remote task waits for an answer:\n{}", quoted(text)));
            eprint_labelled("from any terminal", &format!("subharness answer {id}"));
        }
        Event::Denied(denial) => {
            clear();
            eprint_labelled("denied", &denial.to_string());
        }
        Event::Note(text) => {
            clear();
            eprint_labelled("note", text);
        }
        _ => clear(),
    }
}

/// Shows a spinner with this message, in place of any other.
pub fn spin(message: &str) {
    start_spinner(message, Activity::Other);
}

/// Takes the spinner down and ends the log's last line, so that something else can be shown.
pub fn clear() {
    live_output::end_line();
    let mut screen = lock(&SCREEN);
    screen.stop_spinner();
    if !screen.unfinished_line.is_empty() {
        print_log(&std::mem::take(&mut screen.unfinished_line));
    }
}

fn start_spinner(message: &str, activity: Activity) {
    clear();
    if !std::io::stderr().is_terminal() {
        return;
    }
    let style = ProgressStyle::with_template("{spinner} {msg} {elapsed}");
    let bar = ProgressBar::new_spinner().with_message(harmless_line(message).into_owned());
    bar.set_style(style.expect("a valid template"));
    bar.enable_steady_tick(Duration::from_millis(100));
    lock(&SCREEN).spinner = Some(Spinner { bar, activity });
}

fn print_log(lines: &str) {
    eprint_line(marked(lines).trim_end_matches('\n'));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_is_held_back_until_its_line_ends() {
        let mut screen = Screen::new();

        assert_eq!(screen.complete_lines("on"), None);
        assert_eq!(screen.complete_lines("e\ntwo\nthr").unwrap(), "one\ntwo\n");
        assert_eq!(screen.complete_lines("ee\n").unwrap(), "three\n");
        assert_eq!(screen.unfinished_line, "");
    }

    #[test]
    fn a_flows_spinner_is_known_by_its_kind_and_not_by_its_message() {
        let screen_with = |activity| {
            let bar = ProgressBar::hidden().with_message("step 1 of 2: todo");
            Screen { spinner: Some(Spinner { bar, activity }), ..Screen::new() }
        };

        assert!(screen_with(Activity::FlowStep).shows_flow_step());
        assert!(!screen_with(Activity::Other).shows_flow_step());
        assert!(!Screen::new().shows_flow_step());
    }
}
