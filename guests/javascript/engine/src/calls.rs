//! The host's capabilities that take and give plain data.

use crate::host::types::CallError;
use crate::host::{ask, memory, model, programs, review, shell, sql, tools};
use crate::values::{Bytes, Json, Text, throw};
use rquickjs::prelude::{Func, List};
use rquickjs::{Ctx, Error, Object, Result};
use serde::Deserialize;
use serde_json::{Value, json};

/// Its code is `denied` or `failed`.
pub fn throw_call_error(ctx: &Ctx<'_>, error: CallError) -> Error {
    match error {
        CallError::Denied(why) => throw(ctx, "denied", why),
        CallError::Failed(why) => throw(ctx, "failed", why),
    }
}

pub fn answer<T>(ctx: &Ctx<'_>, answer: std::result::Result<T, CallError>) -> Result<T> {
    answer.map_err(|error| throw_call_error(ctx, error))
}

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("runShell", Func::from(run_shell))?;
    engine.set("execute", Func::from(execute))?;
    engine.set("chat", Func::from(chat))?;
    engine.set("query", Func::from(query))?;
    engine.set("review", Func::from(review))?;
    engine.set("ask", Func::from(ask))?;
    engine.set("getNote", Func::from(|ctx: Ctx, key: Text| answer(&ctx, memory::get(&key.0))))?;
    engine.set("setNote", Func::from(set_note))?;
    engine.set("noteKeys", Func::from(|ctx: Ctx| answer(&ctx, memory::keys())))?;
    engine.set("callProgram", Func::from(call_program))?;
    engine.set("callTool", Func::from(call_tool))
}

fn optional(text: &Option<Text>) -> Option<&str> {
    text.as_ref().map(|text| text.0.as_str())
}

fn run_shell(ctx: Ctx<'_>, command: Text, stdin: Option<Text>) -> Result<Json<Value>> {
    let ran = answer(&ctx, shell::run(&command.0, optional(&stdin)))?;
    let shell::Finished { status, stdout, stderr, cut } = ran;
    Ok(Json(json!({ "status": status, "stdout": stdout, "stderr": stderr, "cut": cut })))
}

/// The status, stdout, stderr, and whether either was cut.
type Executed = List<(Option<i32>, Bytes, String, bool)>;

fn execute(
    ctx: Ctx<'_>,
    line: Text,
    stdin: Option<Bytes>,
    timeout: Option<u32>,
) -> Result<Executed> {
    let stdin = stdin.as_ref().map(|bytes| bytes.0.as_slice());
    let ran = answer(&ctx, shell::execute(&line.0, stdin, timeout))?;
    Ok(List((ran.status, Bytes(ran.stdout), ran.stderr, ran.cut)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Conversation {
    system: Option<String>,
    messages: Vec<Message>,
    tools: Vec<Tool>,
    reply_schema: Option<String>,
    max_tokens: Option<u32>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a message: a string, a reply, or a tool's result")]
enum Message {
    User(String),
    Assistant { text: String, calls: Vec<ToolCall> },
    Tool { id: String, text: String },
}

#[derive(Deserialize)]
struct Tool {
    name: String,
    description: String,
    parameters: String,
}

#[derive(Deserialize)]
struct ToolCall {
    id: String,
    name: String,
    arguments: String,
}

fn to_wit(message: Message) -> model::Message {
    match message {
        Message::User(text) => model::Message::User(text),
        Message::Tool { id, text } => model::Message::Tool(model::ToolResult { id, text }),
        Message::Assistant { text, calls: given } => {
            let mut calls = Vec::new();
            for ToolCall { id, name, arguments } in given {
                calls.push(model::ToolCall { id, name, arguments });
            }
            model::Message::Assistant(model::Reply { text, calls })
        }
    }
}

fn chat(ctx: Ctx<'_>, conversation: Json<Conversation>) -> Result<Json<Value>> {
    let Json(conversation) = conversation;
    let mut tools = Vec::new();
    for Tool { name, description, parameters } in conversation.tools {
        tools.push(model::Tool { name, description, parameters });
    }
    let request = model::Request {
        system: conversation.system,
        messages: conversation.messages.into_iter().map(to_wit).collect(),
        tools,
        reply_schema: conversation.reply_schema,
        max_tokens: conversation.max_tokens,
    };
    let reply = answer(&ctx, model::chat(&request))?;
    let mut calls = Vec::new();
    for call in reply.calls {
        calls.push(json!({ "id": call.id, "name": call.name, "arguments": call.arguments }));
    }
    Ok(Json(json!({ "text": reply.text, "calls": calls })))
}

fn query(
    ctx: Ctx<'_>,
    database: Text,
    statement: Text,
    parameters: Text,
) -> Result<List<(Vec<String>, String)>> {
    let table = answer(&ctx, sql::query(&database.0, &statement.0, &parameters.0))?;
    Ok(List((table.columns, table.rows)))
}

fn review(question: Text, statement: Text, rows: u32, columns: Vec<String>) -> Json<Value> {
    let shape = review::Shape { rows: rows.into(), columns };
    let review::RoundTrip { restatement, agrees, reason, diverged } =
        review::check(&question.0, &statement.0, &shape);
    Json(json!({
        "restatement": restatement, "agrees": agrees, "reason": reason, "diverged": diverged,
    }))
}

fn ask(ctx: Ctx<'_>, question: Text, otherwise: Option<Text>) -> Result<String> {
    answer(&ctx, ask::ask(&question.0, optional(&otherwise)))
}

fn set_note(ctx: Ctx<'_>, key: Text, note: Option<Text>) -> Result<()> {
    answer(&ctx, memory::set(&key.0, optional(&note)))
}

fn call_program(ctx: Ctx<'_>, program: Text, input: Text) -> Result<String> {
    answer(&ctx, programs::call(&program.0, &input.0))
}

fn call_tool(ctx: Ctx<'_>, server: Text, tool: Text, arguments: Text) -> Result<String> {
    answer(&ctx, tools::call(&server.0, &tool.0, &arguments.0))
}
