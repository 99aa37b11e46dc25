//! The generalist's tools. Each is offered only where the program's ceiling reaches it, and each
//! goes through the program's own gate.

use super::interfaces::web::request;
use crate::capabilities::model::Tool;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::json;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::text::{shorten, shorten_middle};
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use serde_json::{Map, Value, json};
use std::io::{Read, Seek, SeekFrom};

/// One answer must leave room in a model's context for the next.
const LONGEST_ANSWER: usize = 24_000;

struct Spec {
    name: &'static str,
    does: &'static str,
    opened_by: fn(&Entry) -> bool,
    /// Each argument's name and type. A `?` in front marks an optional one.
    arguments: &'static [(&'static str, &'static str)],
}

const BELT: [Spec; 10] = [
    Spec {
        name: "sh",
        does: "Run a shell command in the workspace. It has no network.",
        opened_by: |entry| *entry == Entry::Shell,
        arguments: &[("command", "string")],
    },
    Spec {
        name: "read",
        does: "Read a file from a byte offset, or list a folder.",
        opened_by: |entry| matches!(entry, Entry::Read(_) | Entry::Write(_)),
        arguments: &[("path", "string"), ("?offset", "integer")],
    },
    Spec {
        name: "write",
        does: "Make or replace a file.",
        opened_by: |entry| matches!(entry, Entry::Write(_)),
        arguments: &[("path", "string"), ("content", "string")],
    },
    Spec {
        name: "edit",
        does: "Replace text that occurs exactly once in a file.",
        opened_by: |entry| matches!(entry, Entry::Write(_)),
        arguments: &[("path", "string"), ("old", "string"), ("new", "string")],
    },
    Spec {
        name: "web",
        does: "Send an HTTP request. Redirects are not followed. A header value may hold {{secret:NAME}}.",
        opened_by: |entry| matches!(entry, Entry::Web(_) | Entry::Secret(..)),
        arguments: &[
            ("url", "string"),
            ("?method", "string"),
            ("?headers", "object"),
            ("?body", "string"),
        ],
    },
    Spec {
        name: "tests",
        does: "Run all the workspace's tests, or those whose name contains `only`. The last run of all of them gives the verdict, so change nothing after it.",
        opened_by: |entry| *entry == Entry::Tests,
        arguments: &[("?only", "string")],
    },
    Spec {
        name: "sql",
        does: "Run a read-only query on a SQLite file.",
        opened_by: |entry| matches!(entry, Entry::Sql(_)),
        arguments: &[("database", "string"), ("statement", "string")],
    },
    Spec {
        name: "ask",
        does: "Ask the person a question.",
        opened_by: |entry| *entry == Entry::Ask,
        arguments: &[("question", "string")],
    },
    Spec {
        name: "memory",
        does: "With no key, list the program's notes. With a key, read one, or keep `note` under it.",
        opened_by: |entry| *entry == Entry::Memory,
        arguments: &[("?key", "string"), ("?note", "string")],
    },
    Spec {
        name: "call",
        does: "Run another saved program with an input, and get its output.",
        opened_by: |entry| matches!(entry, Entry::Call(_)),
        arguments: &[("program", "string"), ("?input", "object")],
    },
];

fn offered(whitelist: &Whitelist) -> impl Iterator<Item = &'static Spec> {
    // A secret alone reaches no host.
    BELT.iter().filter(|spec| {
        whitelist.has(|entry| (spec.opened_by)(entry) && !matches!(entry, Entry::Secret(..)))
    })
}

pub fn offers(whitelist: &Whitelist, name: &str) -> bool {
    offered(whitelist).any(|spec| spec.name == name)
}

/// Each `mcp:` entry, under a name that model servers accept and no other tool has.
fn outside_tools(whitelist: &Whitelist) -> impl Iterator<Item = (String, &str, &str)> {
    let entries = whitelist.entries().iter().filter_map(|entry| {
        if let Entry::Mcp(server, tool) = entry { Some((server, tool)) } else { None }
    });
    entries.enumerate().map(|(number, (server, tool))| {
        let plain = format!("mcp{}_{server}_{tool}", number + 1)
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        (plain.chars().take(64).collect(), server.as_str(), tool.as_str())
    })
}

pub async fn tools(gate: &Gate) -> Result<Vec<Tool>, Halt> {
    let mut tools = own_tools(&gate.whitelist);
    for (name, server, tool) in outside_tools(&gate.whitelist) {
        match gate.describe_tool(server, tool).await {
            Ok(found) => tools.push(Tool {
                name,
                description: found.description,
                parameters: found.parameters,
            }),
            Err(Fault::Halt(halt)) => return Err(halt),
            // The journal says why it is not on offer.
            Err(_) => {}
        }
    }
    Ok(tools)
}

fn own_tools(whitelist: &Whitelist) -> Vec<Tool> {
    let tool = |spec: &Spec| {
        let properties: Map<String, Value> = spec
            .arguments
            .iter()
            .map(|(name, kind)| (name.trim_start_matches('?').into(), json!({ "type": kind })))
            .collect();
        let required: Vec<&str> = spec
            .arguments
            .iter()
            .map(|(name, _)| *name)
            .filter(|name| !name.starts_with('?'))
            .collect();
        let reach = whitelist
            .entries()
            .iter()
            .filter(|entry| (spec.opened_by)(entry))
            .map(Entry::to_string)
            .filter(|entry| entry.contains(':'));
        let description = match reach.collect::<Vec<_>>().join(", ").as_str() {
            "" => spec.does.to_owned(),
            reach => format!("{} Allowed: {reach}.", spec.does),
        };
        Tool {
            name: spec.name.into(),
            description,
            parameters: json!({ "type": "object", "properties": properties, "required": required }),
        }
    };
    offered(whitelist).map(tool).collect()
}

pub async fn call(gate: &Gate, name: &str, arguments: &str) -> Result<String, Fault> {
    let outside = outside_tools(&gate.whitelist).find(|(known, ..)| known == name);
    if let Some((_, server, tool)) = outside {
        let result = gate.call_tool(server, tool, arguments).await?;
        return Ok(shorten_middle(
            &result.as_str().map_or(result.to_string(), str::to_owned),
            LONGEST_ANSWER,
        )
        .into());
    }
    let Some(spec) = offered(&gate.whitelist).find(|spec| spec.name == name) else {
        let call = crate::Call::Outside { what: format!("the tool `{}`", shorten(name, 64)) };
        return Err(gate.deny(&call, None, "there is no such tool on this belt"));
    };
    let arguments: Map<String, Value> =
        json::parse("the arguments", arguments).map_err(|why| Fault::Failed(why.to_string()))?;
    for (argument, kind) in spec.arguments {
        let fits = match arguments.get(argument.trim_start_matches('?')).unwrap_or(&Value::Null) {
            Value::Null => argument.starts_with('?'),
            given => [
                ("string", given.is_string()),
                ("integer", given.is_u64()),
                ("object", given.is_object()),
            ]
            .contains(&(kind, true)),
        };
        if !fits {
            return Err(Fault::Failed(format!(
                "`{name}` needs `{}` to be given as a JSON {kind}",
                argument.trim_start_matches('?')
            )));
        }
    }
    let optional = |key: &str| arguments.get(key).and_then(Value::as_str).map(str::to_owned);
    let text = |key: &str| optional(key).unwrap_or_default();
    // A guest sees the workspace as `/`, and models write paths both ways.
    let path = || gate.resolve(&WorkPath::ROOT, &format!("./{}", text("path")), true);
    let answer = match name {
        "sh" => gate
            .shell(text("command"), None)
            .await
            .map(|done| format!("exit status {}\n{}{}", done.status, done.stdout, done.stderr))?,
        "read" => {
            read(gate, &path()?, arguments.get("offset").and_then(Value::as_u64).unwrap_or(0))
                .await?
        }
        "write" => write(gate, &path()?, &text("content")).await?,
        "edit" => edit(gate, &path()?, &text("old"), &text("new")).await?,
        "web" => {
            web(gate, &text("url"), optional("method"), arguments.get("headers"), text("body"))
                .await?
        }
        "tests" => tests(gate, optional("only").filter(|name| !name.is_empty())).await?,
        "sql" => gate
            .sql(&text("database"), text("statement"), "[]".into())
            .await
            .map(|table| format!("{}\n{}", json!(table.columns), table.rows))?,
        "ask" => gate.ask(text("question"), None).await?,
        "call" => {
            let input = arguments
                .get("input")
                .filter(|input| input.is_object())
                .map_or("{}".into(), Value::to_string);
            gate.call_program(&text("program"), &input).await?.to_string()
        }
        _ => match (optional("key"), optional("note")) {
            (None, _) => json!(gate.note_keys().await?).to_string(),
            (Some(key), None) => {
                gate.recall_note(key).await?.unwrap_or_else(|| "there is no such note".into())
            }
            (Some(key), note) => gate.keep_note(key, note).await.map(|()| "kept".to_owned())?,
        },
    };
    Ok(shorten_middle(&answer, LONGEST_ANSWER + 200).into())
}

async fn read(gate: &Gate, path: &WorkPath, offset: u64) -> Result<String, Fault> {
    let facts = gate.look(path).await?;
    if facts.is_folder() {
        let entries = gate.list(path).await?.entries;
        return Ok(entries
            .map(|(name, kind)| name + if kind == FileType::Directory { "/\n" } else { "\n" })
            .collect());
    }
    let (file, mut bytes) = (gate.open_to_read(path).await?, Vec::new());
    file.file().seek(SeekFrom::Start(offset))?;
    let end = offset + (&*file.file()).take(LONGEST_ANSWER as u64).read_to_end(&mut bytes)? as u64;
    let more = if end < facts.size {
        format!("\n[the file has {} bytes; read on from offset {end}]", facts.size)
    } else {
        String::new()
    };
    Ok(String::from_utf8_lossy(&bytes).into_owned() + &more)
}

async fn write(gate: &Gate, path: &WorkPath, content: &str) -> Result<String, Fault> {
    let is_writable = |folder: &WorkPath| {
        gate.whitelist.covers(&Entry::Write(folder.clone()))
            && gate.whitelist.covers(&Entry::Write(path.clone()))
    };
    for folder in path
        .ancestors()
        .filter(|folder| !folder.is_root() && is_writable(folder))
        .collect::<Vec<_>>()
        .iter()
        .rev()
    {
        gate.make_folder(folder).await.or_else(|fault| {
            if matches!(fault, Fault::Os(Errno::EXIST)) { Ok(()) } else { Err(fault) }
        })?;
    }
    gate.open_to_write(path, OFlags::CREATE | OFlags::TRUNC)
        .await?
        .write(content.as_bytes(), Some(0))?;
    Ok(format!("wrote {} bytes to {path}", content.len()))
}

async fn edit(gate: &Gate, path: &WorkPath, old: &str, new: &str) -> Result<String, Fault> {
    let (file, mut text, most) = (
        gate.open_to_read(path).await?,
        String::new(),
        gate.run.budget.limits.get(Limit::Response),
    );
    if (&*file.file()).take(most + 1).read_to_string(&mut text)? as u64 > most {
        return Err(Fault::Failed(format!("{path} is too large to edit")));
    }
    match text.matches(old).count() {
        1 => write(gate, path, &text.replacen(old, new, 1)).await,
        count => Err(Fault::Failed(format!(
            "`old` occurs {count} times in {path}, and must occur exactly once"
        ))),
    }
}

async fn web(
    gate: &Gate,
    url: &str,
    method: Option<String>,
    headers: Option<&Value>,
    body: String,
) -> Result<String, Fault> {
    let header = |(name, value): (&String, &Value)| {
        (name.clone(), value.as_str().map_or(value.to_string(), str::to_owned))
    };
    let headers: Vec<_> =
        headers.and_then(Value::as_object).into_iter().flatten().map(header).collect();
    let response =
        gate.web(request(method.as_deref().unwrap_or("GET"), url, &headers, body.into())?).await?;
    let location = response
        .headers
        .iter()
        .filter(|(name, _)| name == "location")
        .map(|(_, to)| format!("location: {to}\n"));
    Ok(format!(
        "status {}\n{}\n{}",
        response.status,
        location.collect::<String>(),
        String::from_utf8_lossy(&response.body)
    ))
}

async fn tests(gate: &Gate, only: Option<String>) -> Result<String, Fault> {
    let (number, execution) = gate.run_tests(only.iter().cloned().collect(), None).await?;
    let mut answer = format!("{}\n", execution.counts);
    if only.is_none() {
        let verdict = gate.verdict(Some(number)).await?;
        answer += &format!("verdict: {}\n", verdict.ruling());
        gate.submit(verdict);
    }
    answer.extend(
        execution
            .failures
            .iter()
            .take(10)
            .map(|failure| format!("\nFAILED {}\n{}\n", failure.name, failure.output)),
    );
    if execution.failures.is_empty() && execution.objection().is_some() {
        answer += &shorten_middle(&execution.output, 6000);
    }
    Ok(answer)
}
