//! What is kept of a run's events: messages of progress, and the end of its log.

use crate::cli::lock::lock;
use std::sync::Mutex;
use subharness::{Event, harmless};
use tokio::sync::mpsc;

const LOG_TAIL_BYTES: usize = 4000;

/// The end of what a call's guests printed, which holds any traceback.
#[derive(Default)]
pub struct LogTail(Mutex<String>);

impl LogTail {
    fn push(&self, text: &str) {
        let mut log = lock(&self.0);
        log.push_str(text);
        let start = log.ceil_char_boundary(log.len().saturating_sub(LOG_TAIL_BYTES));
        log.drain(..start);
    }

    pub fn to_harmless_text(&self) -> String {
        harmless(&lock(&self.0)).into_owned()
    }
}

pub fn observe(event: Event<'_>, progress: &mpsc::Sender<String>, log: &LogTail) {
    let message = match event {
        Event::Log(text) => {
            log.push(text);
            return;
        }
        Event::Compiling(program) => format!("compiling {program}"),
        Event::Building(doing) => doing.to_owned(),
        Event::Started(_) => "started".to_owned(),
        Event::Step(index, steps, program) => format!("step {} of {steps}: {program}", index + 1),
        Event::LongWay(reason) => format!("taking the long way: {reason}"),
        _ => return,
    };
    // A client that falls behind misses progress, and never holds up the run.
    let _ = progress.try_send(message);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_keeps_its_last_whole_characters() {
        let log = LogTail::default();

        log.push(&"é".repeat(3000));
        log.push("\x1b");

        assert_eq!(log.to_harmless_text(), "é".repeat(1999) + "\\u{1b}");
    }

    #[test]
    fn progress_that_the_client_has_no_room_for_is_dropped() {
        let (sender, mut receiver) = mpsc::channel(1);
        let log = LogTail::default();

        observe(Event::Log("no progress"), &sender, &log);
        observe(Event::Step(0, 2, "first"), &sender, &log);
        observe(Event::Step(1, 2, "second"), &sender, &log);

        assert_eq!(receiver.try_recv().unwrap(), "step 1 of 2: first");
        assert!(receiver.try_recv().is_err());
        assert_eq!(log.to_harmless_text(), "no progress");
    }
}
