//! A pseudo-terminal, with a person at it if the trial has answers to type.

use crate::cli::lock::lock;
use rustix::fs::{Mode, OFlags};
use rustix::pty;
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

/// The suite writes this behind whatever the trial wrote. No case writes it.
const LAST_BYTE: u8 = b'#';

pub struct Terminal {
    pub path: String,
    /// The side that programs open. Holding it keeps the terminal open between them.
    device: File,
    screen: Screen,
}

enum Screen {
    /// Nobody reads it during the run.
    Unread(File),
    /// A person reads it, and has been shown these questions.
    Questions(Arc<Mutex<Vec<String>>>),
}

impl Terminal {
    pub fn open(typed: Vec<String>) -> io::Result<Self> {
        // Unlike `openpt`, this closes on exec on every system, so no other trial inherits it.
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let master = rustix::fs::open("/dev/ptmx", flags, Mode::empty())?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let path = pty::ptsname(&master, Vec::new())?.to_string_lossy().into_owned();
        let device = File::from(rustix::fs::open(&path, flags, Mode::empty())?);
        if typed.is_empty() {
            return Ok(Self { path, device, screen: Screen::Unread(master.into()) });
        }
        let questions = Arc::new(Mutex::new(Vec::new()));
        let screen = Screen::Questions(questions.clone());
        std::thread::spawn(move || answer(master.into(), typed, &questions));
        Ok(Self { path, device, screen })
    }

    /// Whether a question had this text. With no person, whether anything at all was shown.
    pub fn heard(&self, text: &str) -> io::Result<bool> {
        match &self.screen {
            Screen::Unread(screen) => self.has_shown_anything(screen),
            Screen::Questions(questions) => {
                let questions = lock(questions);
                Ok(questions.iter().any(|question| question.contains(text)))
            }
        }
    }

    /// Output reaches the screen late but in order, so this writes a byte and sees if it is first.
    fn has_shown_anything(&self, mut screen: &File) -> io::Result<bool> {
        (&self.device).write_all(&[LAST_BYTE])?;
        let mut first = [0];
        screen.read_exact(&mut first)?;
        Ok(first != [LAST_BYTE])
    }
}

/// Types the next answer whenever the screen ends with a question, and no when none is left.
fn answer(mut screen: File, typed: Vec<String>, questions: &Mutex<Vec<String>>) {
    let mut answers = typed.iter().map(String::as_str);
    let mut piece = [0; 4096];
    let mut shown = String::new();
    while let Ok(length @ 1..) = screen.read(&mut piece) {
        shown += &String::from_utf8_lossy(&piece[..length]);
        if shown.ends_with(": ") {
            let question = std::mem::take(&mut shown);
            lock(questions).push(question);
            let _ = screen.write_all(answers.next().unwrap_or("n\n").as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_has_heard_something_only_if_it_was_written_to() {
        let written = Terminal::open(Vec::new()).unwrap();
        (&written.device).write_all(b"x").unwrap();

        assert!(written.heard("").unwrap());
        assert!(!Terminal::open(Vec::new()).unwrap().heard("").unwrap());
    }
}
