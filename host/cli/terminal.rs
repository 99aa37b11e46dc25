//! Asking the person at the terminal, which is reached even when the standard streams are pipes.

use std::fs::File;
use std::io::{Read, Write};
use subharness::{Answer, Approver, PromptHost, Question, async_trait, harmless_line};

pub struct Terminal;

fn open() -> Option<File> {
    let terminal = File::options().read(true).write(true).open("/dev/tty").ok()?;
    // A background job that read from it would be stopped until someone noticed.
    let is_in_front = rustix::termios::tcgetpgrp(&terminal).ok()? == rustix::process::getpgrp();
    is_in_front.then_some(terminal)
}

impl PromptHost for Terminal {
    fn can_ask(&self) -> bool {
        open().is_some()
    }

    fn approver(&self) -> Box<dyn Approver> {
        Box::new(Self)
    }
}

/// Shows harmless text and reads one line. `None` if the terminal closes first.
pub async fn line(prompt: String) -> Option<String> {
    crate::cli::progress::clear();
    let read = move || {
        let (mut terminal, mut typed) = (open()?, [0; 4096]);
        // What was typed before the question was shown is no answer to it.
        let _ = rustix::termios::tcflush(&terminal, rustix::termios::QueueSelector::IFlush);
        terminal.write_all(prompt.as_bytes()).ok()?;
        let mut length = 0;
        while !typed[..length].ends_with(b"\n") && !typed[..length].ends_with(b"\r") {
            length += terminal.read(&mut typed[length..]).ok().filter(|read| *read > 0)?;
        }
        Some(String::from_utf8_lossy(&typed[..length]).trim().to_owned())
    };
    tokio::task::spawn_blocking(read).await.ok()?
}

/// Asks until the answer is one of those on offer. Enter alone is a no.
pub async fn choose(text: &str, always: Option<&str>) -> Option<Answer> {
    let choices = match always {
        Some(always) => format!("[y] yes  [a] {always}  [N] no: "),
        None => "[y] yes  [N] no: ".to_owned(),
    };
    let mut prompt = format!("{text}\n{choices}");
    loop {
        match line(prompt).await?.to_lowercase().as_str() {
            "y" | "yes" => return Some(Answer::Yes),
            "a" | "always" if always.is_some() => return Some(Answer::Always),
            "" | "n" | "no" => return Some(Answer::No),
            _ => prompt = choices.clone(),
        }
    }
}

/// A guest's text in full, with each of its lines marked so that none can pose as the host's.
pub fn quoted(text: &str) -> String {
    let lines: Vec<String> =
        text.split('\n').map(|line| format!("  > {}", harmless_line(line))).collect();
    // Its start may have scrolled out of sight by the time that the question is read.
    let warning = match lines.len() > 10 || text.len() > 800 {
        true => {
            format!("\n({} lines and {} bytes: scroll up to read it all)", lines.len(), text.len())
        }
        false => String::new(),
    };
    lines.join("\n") + &warning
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
                let text = format!("The program wants to\n{}", quoted(&call.to_string()));
                choose(&text, Some(&always)).await
            }
            Question::Repeat(call) => {
                let call = quoted(&call.to_string());
                let text = format!("This was under way at a crash, and may have happened:\n{call}");
                choose(&format!("{text}\nMake it again?"), None).await
            }
            Question::SetUp(language) => {
                let text = format!(
                    "Scripts need the {} runtime. Download its tools and build it now? That takes about a minute, once.",
                    language.title()
                );
                choose(&text, None).await
            }
            _ => None,
        }
    }

    async fn answer(&self, program: &str, question: &str, default: Option<&str>) -> Option<String> {
        let hint = default.map(|default| format!(" [{}]", harmless_line(default)));
        let (program, question) = (harmless_line(program), quoted(question));
        let prompt = format!("{program} asks (your answer grants nothing):\n{question}\nanswer");
        let typed = line(format!("{prompt}{}: ", hint.unwrap_or_default())).await?;
        Some(default.filter(|_| typed.is_empty()).map_or(typed, str::to_owned))
    }
}
