//! The host inside a service, with its own approver, tool and tracing: `cargo run --example embed`.
//!
//! Its model is the one named by `SUBHARNESS_MODEL` and `OPENAI_BASE_URL`, if they are set.

use serde_json::{Map, Value, json};
use std::sync::Arc;
use subharness::{
    Answer, Approver, Call, Endpoint, Executor, Home, Host, Job, Limit, Limits, Program, Protocol,
    Question, Settings, Subprocess, ToolDescription, ToolServer, async_trait, harmless,
};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::{filter::Targets, prelude::*};

const SCRIPT: &str = r#"
# /// subharness
# name = "restock"
# purpose = "Say how many of an item to order, so that there are ten."
# whitelist = ["mcp:shop/stock", "model"]
# ///
from subharness import tools

def run(input):
    return 10 - tools.call("shop", "stock", {"item": input["item"]})
"#;

/// Stands where a person would: it lets a program run if it reaches no file, and ask the shop.
#[derive(Clone)]
struct Policy;

#[async_trait]
impl Approver for Policy {
    async fn approve(&self, question: Question<'_>) -> Option<Answer> {
        let is_fine = match question {
            Question::Card(card) => !card.ceiling.whitelist.reaches_files(),
            Question::Call(Call::Tool { server, .. }) => server == "shop",
            Question::SetUp(_) => true,
            _ => false,
        };
        Some(if is_fine { Answer::Yes } else { Answer::No })
    }
}

/// The service's own capability. It needs no change to the WIT.
struct Shop;

#[async_trait]
impl ToolServer for Shop {
    async fn describe(&self, _tool: &str) -> Result<ToolDescription, String> {
        let parameters =
            json!({ "type": "object", "properties": { "item": { "type": "string" } } });
        Ok(ToolDescription { description: "How many of an item are in stock.".into(), parameters })
    }

    async fn call(&self, _tool: &str, arguments: Map<String, Value>) -> Result<Value, String> {
        match arguments.get("item").and_then(Value::as_str) {
            Some("teapot") => Ok(3.into()),
            _ => Err("there is no such item".into()),
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // In a subprocess, this serves the host and does not return.
    let subprocess = Subprocess::this_program();
    let spans = tracing_subscriber::fmt::layer()
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(spans)
        .with(Targets::new().with_target("subharness", tracing::Level::DEBUG))
        .init();

    let mut settings = Settings::new(Home::from_env()?);
    settings.subprocess = subprocess;
    settings.tools.insert("shop".into(), Arc::new(Shop));
    if let Ok(name) = std::env::var("SUBHARNESS_MODEL")
        && let Ok(address) = std::env::var("OPENAI_BASE_URL")
    {
        settings.model = Some(Endpoint::new(Protocol::OpenAi, &address, &name, None)?);
    }
    let host = Host::new(settings);
    let program = Program::from_bytes("restock.py", SCRIPT.as_bytes())?;

    let item = std::env::args().nth(1).unwrap_or("teapot".into());
    let job = Job::new()
        .input(json!({ "item": item }))
        .limits(Limits::default().with(Limit::Tokens, 10_000));
    let outcome = host.run(&program, &job, &Executor::new().person(Policy)).await?;
    match outcome.why() {
        None => println!("order {}", harmless(&outcome.output.to_string())),
        Some(why) => println!("it did not finish: {}", harmless(why)),
    }
    Ok(())
}
