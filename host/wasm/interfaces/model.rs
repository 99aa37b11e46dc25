use crate::capabilities::model::{Chat, Message, Reply, Tool, ToolCall};
use crate::gate::fault::Fault;
use crate::rules::json;
use crate::wasm::bindings::model;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;

const MOST_TOOLS: usize = 128;
const LARGEST_SCHEMA: usize = 64 << 10;

impl model::Host for Guest {
    async fn chat(&mut self, request: model::Request) -> Result<Result<model::Reply, CallError>> {
        let gate = &self.gate;
        let reply = async { gate.chat(chat(request)?).await }.await;
        gate.answer(reply.map(|reply| {
            model::Reply {
                text: reply.text,
                calls: reply
                    .calls
                    .into_iter()
                    .map(|ToolCall { id, name, arguments }| model::ToolCall { id, name, arguments })
                    .collect(),
            }
        }))
    }
}

fn chat(request: model::Request) -> Result<Chat, Fault> {
    let schema = |text: &str| match text.len() > LARGEST_SCHEMA {
        true => {
            Err(Fault::Failed("a schema for the model is larger than the limit of 64KiB".into()))
        }
        false => json::parse("a schema for the model", text)
            .map_err(|why| Fault::Failed(why.to_string())),
    };
    if request.tools.len() > MOST_TOOLS {
        return Err(Fault::Failed(format!(
            "a request has more than the limit of {MOST_TOOLS} tools"
        )));
    }
    let tools = request.tools.into_iter().map(|tool| {
        Ok(Tool {
            parameters: schema(&tool.parameters)?,
            name: tool.name,
            description: tool.description,
        })
    });
    let messages =
        request.messages.into_iter().map(|message| match message {
            model::Message::User(text) => Message::User(text),
            model::Message::Tool(model::ToolResult { id, text }) => Message::Tool { id, text },
            model::Message::Assistant(model::Reply { text, calls }) => {
                let calls = calls.into_iter().map(|model::ToolCall { id, name, arguments }| {
                    ToolCall { id, name, arguments }
                });
                Message::Assistant(Reply { text, calls: calls.collect(), tokens: 0 })
            }
        });
    Ok(Chat {
        system: request.system,
        messages: messages.collect(),
        tools: tools.collect::<Result<_, Fault>>()?,
        reply_schema: request.reply_schema.as_deref().map(schema).transpose()?,
        max_tokens: request.max_tokens,
    })
}
