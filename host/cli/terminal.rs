//! Asking the person at the terminal, which is reached even when the standard streams are pipes.

use super::layout::{question_about, quoted};
use super::progress;
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};
use std::fs::File;
use std::io::{Read, Write};
use subharness::{Answer, Approver, Entry, PromptHost, Question, async_trait, harmless_line};

const LONGEST_ANSWER: usize = 4096;

pub struct Terminal;

impl PromptHost for Terminal {
    fn can_ask(&self) -> bool {
        open().is_some()
    }

    fn approver(&self) -> Box<dyn Approver> {
        Box::new(Self)
    }
}

#[async_trait]
impl Approver for Terminal {
    async fn approve(&self, question: Question<'_>) -> Option<Answer> {
        match question {
            Question::Card(card) => {
                choose(&format!("{card}Run it?"), Some("yes, and remember it")).await
            }
            Question::Call(call) => {
                let always = format!("yes to all {} in this task", call.consequence()?);
                choose(&question_about(call), Some(&always)).await
            }
            Question::Repeat(call) => {
                let text = format!(
                    "This was under way at a crash, and may have happened:\n{}\nMake it again?",
                    quoted(&call.to_string())
                );
                choose(&text, None).await
            }
            Question::SetUp(language) => {
                let text = format!(
                    "Scripts need the {} runtime. Download its tools and build it now? \
                     That takes about a minute, once.",
                    language.title()
                );
                choose(&text, None).await
            }
            Question::Download(packages) => {
                let text = format!(
                    "It needs these packages, which run only in the sandbox:\n{}\n\
                     Download them from your index?",
                    quoted(&packages.join(", "))
                );
                choose(&text, None).await
            }
            Question::Reach(reach) => {
                let shown = |entry: &Entry| harmless_line(&entry.to_string()).into_owned();
                let what = quoted(&reach.what);
                let text =
                    format!("The script wants to\n{what}\nAllow \"{}\"?", shown(&reach.entry));
                let always =
                    reach.folder.as_ref().map(|folder| format!("all of \"{}\"", shown(folder)));
                choose(&text, always.as_deref()).await
            }
            _ => None,
        }
    }

    async fn answer(&self, program: &str, question: &str, default: Option<&str>) -> Option<String> {
        let mut prompt = format!(
            "{} asks (your answer grants nothing):\n{}\nanswer",
            harmless_line(program),
            quoted(question)
        );
        if let Some(default) = default {
            prompt += &format!(" [{}]", harmless_line(default));
        }
        let typed = ask(prompt + ": ").await?;
        if typed.is_empty()
            && let Some(default) = default
        {
            return Some(default.to_owned());
        }
        Some(typed)
    }
}

/// Asks until the answer is one of those on offer. Enter alone is a no. `always` says what that
/// answer would mean, where it is on offer.
pub async fn choose(text: &str, always: Option<&str>) -> Option<Answer> {
    let choices = match always {
        Some(always) => format!("[y] yes  [a] {always}  [N] no: "),
        None => "[y] yes  [N] no: ".to_owned(),
    };
    let mut prompt = format!("{text}\n{choices}");
    loop {
        match ask(prompt).await?.to_lowercase().as_str() {
            "y" | "yes" => return Some(Answer::Yes),
            "a" | "always" if always.is_some() => return Some(Answer::Always),
            "" | "n" | "no" => return Some(Answer::No),
            _ => prompt = choices.clone(),
        }
    }
}

/// Shows a prompt that the caller has made harmless, and reads one line. `None` if there is no
/// terminal, or it closes first.
pub async fn ask(prompt: String) -> Option<String> {
    progress::clear();
    tokio::task::spawn_blocking(move || ask_blocking(&prompt)).await.ok()?
}

fn ask_blocking(prompt: &str) -> Option<String> {
    let mut terminal = open()?;
    // What was typed before the question was shown is no answer to it.
    let _ = tcflush(&terminal, QueueSelector::IFlush);
    terminal.write_all(prompt.as_bytes()).ok()?;
    read_line(terminal)
}

fn open() -> Option<File> {
    let terminal = File::options().read(true).write(true).open("/dev/tty").ok()?;
    // A background job that read from it would be stopped until someone noticed.
    let is_foreground = tcgetpgrp(&terminal).ok()? == rustix::process::getpgrp();
    is_foreground.then_some(terminal)
}

/// A terminal in raw mode ends a line with a carriage return, so either ending counts.
fn read_line(mut terminal: impl Read) -> Option<String> {
    let mut typed = [0; LONGEST_ANSWER];
    let mut length = 0;
    while !matches!(typed[..length].last(), Some(b'\n' | b'\r')) {
        let read = terminal.read(&mut typed[length..]).ok()?;
        if read == 0 {
            return None;
        }
        length += read;
    }
    Some(String::from_utf8_lossy(&typed[..length]).trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_was_ended_is_an_answer() {
        assert_eq!(read_line(" yes \n".as_bytes()).unwrap(), "yes");
        assert_eq!(read_line("y".as_bytes().chain("es\r".as_bytes())).unwrap(), "yes");
        assert_eq!(read_line("yes".as_bytes()), None);
    }

    #[test]
    fn a_line_past_the_longest_is_no_answer() {
        let line = |length: usize| "y".repeat(length) + "\n";

        assert_eq!(read_line(line(4095).as_bytes()).unwrap().len(), 4095);
        assert_eq!(read_line(line(4096).as_bytes()), None);
    }
}
