//! The host inside another program, with an approver of its own: `cargo run --example embed -- DIR`.

use subharness::{
    Answer, Approver, Event, Executor, Home, Host, Job, Limit, Limits, Program, PromptHost,
    Question, Settings, async_trait, harmless,
};

/// Stands where a person would: it approves a card only if nothing on it can change anything.
struct ReadOnly;

impl PromptHost for ReadOnly {
    fn can_ask(&self) -> bool {
        true
    }

    fn approver(&self) -> Box<dyn Approver> {
        Box::new(Self)
    }
}

#[async_trait]
impl Approver for ReadOnly {
    async fn approve(&self, question: Question<'_>) -> Option<Answer> {
        let is_harmless =
            matches!(question, Question::Card(card) if !card.ceiling.whitelist.is_consequential());
        Some(if is_harmless { Answer::Yes } else { Answer::No })
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let host = Host::new(Settings::new(Home::at(&home)));
    let program = Program::built_in("todo").ok_or("there is no such built-in")?;

    let workspace = std::env::args().nth(1).unwrap_or(".".into());
    let job = Job::new().dir(workspace).limits(Limits::default().with(Limit::Time, 10_000));
    let executor = Executor::new().prompts(ReadOnly).observe(|event| {
        if let Event::Denied(denial) = event {
            eprintln!("denied: {}", harmless(&denial.to_string()));
        }
    });

    let outcome = host.run(&program, &job, &executor).await?;
    match outcome.incomplete.or(outcome.error) {
        None => println!("{} notes, in {} calls", outcome.output["total"], outcome.spend.calls),
        Some(why) => println!("it did not finish: {}", harmless(&why)),
    }
    Ok(())
}
