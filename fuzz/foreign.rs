//! What other people's modules, clients, servers and registries say to the host.

#[path = "../host/wasm/preview1/layout.rs"]
mod layout;
#[path = "../host/mcp/lines.rs"]
mod lines;
#[path = "../host/wasm/preview1/shift.rs"]
mod shift;
#[path = "../host/wasm/preview1/wrappers.rs"]
mod wrappers;

use crate::capabilities::tools::mcp_results;
use crate::capabilities::web::Response;
use crate::capabilities::web::ranges::Wanted;
use crate::gate::journal::History;
use crate::input::{pick, texts};
use crate::rules::pattern_size::{Dialect, size_of};
use crate::store::registry::connection::token_url;
use crate::store::registry::image::Image;
use crate::{FOLDER, write_file};
use bstr::ByteSlice;
use lines::Line;
use serde_json::Value;
use wasmparser::validate;

pub fn foreign(data: &[u8]) {
    let (choice, data) = pick(data, 7);
    match choice {
        0 => module(data),
        1 => clients_lines(data),
        2 => tools_result(data),
        3 => registrys_reply(data),
        4 => range(data),
        5 => pattern(data),
        _ => journal(data),
    }
}

/// A module that is valid still is once it is shifted, unless it imports a call with a wrong type.
fn module(data: &[u8]) {
    let Ok(shifted) = shift::shift(data) else { return };
    let layout = layout::Layout::of(data).expect("it was shifted");
    if layout.imports.is_empty() && !layout.functions.is_empty() {
        validate(&shifted).map(drop).expect("a valid module");
    }
}

/// No line is swallowed with another, and a request that is whole is never passed over.
fn clients_lines(data: &[u8]) {
    const LONGEST: usize = 200;
    let mut stream = data;
    for text in data.lines_with_terminator() {
        let line = lines::read(&mut stream, LONGEST).expect("memory").expect("a line");
        if let Ok(Value::Object(message)) = serde_json::from_slice(text)
            && message.contains_key("method")
            && message.contains_key("id")
        {
            assert!(!matches!(line, Line::Nothing));
        }
    }
    assert!(stream.is_empty());
}

/// Only a result of text alone becomes a string.
fn tools_result(data: &[u8]) {
    let Ok(result) = serde_json::from_slice::<rmcp::model::CallToolResult>(data) else { return };
    let has_other_parts = result.content.iter().any(|part| part.as_text().is_none());
    if let Ok(value) = mcp_results::to_value(result) {
        assert!(value.is_object() || !has_other_parts);
    }
}

fn registrys_reply(data: &[u8]) {
    let [header] = texts(data);
    if let Some(url) = token_url(&header, "the-scope") {
        assert!(url.query_pairs().any(|(name, value)| name == "scope" && value == "the-scope"));
    }
    if let Ok(image) = serde_json::from_slice::<Image>(data) {
        image.only_wasm_layer();
        image.signature();
    }
}

fn range(data: &[u8]) {
    let [header, body] = texts(data);
    let Some(wanted) = Wanted::parse(&header) else { return };
    let part =
        wanted.cut_from(Response { status: 200, body: body.clone().into(), ..Response::default() });
    assert!(body.as_bytes().contains_str(&part.body));
    assert_eq!(part.status, if part.body.is_empty() { 416 } else { 206 });
}

/// A pattern that is thought small is.
fn pattern(data: &[u8]) {
    const BYTES_FOR_EACH_STATE: usize = 2000;
    let [pattern] = texts(data);
    size_of(&pattern, Dialect::JavaScript);
    let size = size_of(&pattern, Dialect::Rust);
    if size <= 1000 {
        let room = (size + 100) * BYTES_FOR_EACH_STATE;
        let built = regex::RegexBuilder::new(&pattern).size_limit(room).build();
        assert!(!matches!(built, Err(regex::Error::CompiledTooBig(_))), "{size}");
    }
}

/// The outline of a sound journal has the same calls.
fn journal(data: &[u8]) {
    let path = FOLDER.join("outlined.jsonl");
    write_file(&path, data).expect("room for a journal");
    let outline = History::read_outline(&path);
    if let Ok(whole) = History::read(&path) {
        let outline = outline.expect("an outline");
        assert_eq!(outline.records.len(), whole.records.len());
        assert_eq!(outline.last_call_number(), whole.last_call_number());
    }
}
