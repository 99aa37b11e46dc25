//! What a model's server, a command or a guest says to the host.

use crate::capabilities::belt_tool::{Argument, ToolSpec};
use crate::capabilities::model::{parse_schema, yes_or_no};
use crate::capabilities::shell::ScriptEnding;
use crate::input::{pick, texts};
use crate::rules::blocked::{Blocked, Witness};
use crate::rules::machine_path::{Leads, MachineView, SCRATCH};
use crate::rules::path::WorkPath;
use crate::rules::secrets::Secrets;
use crate::rules::{json, likeness, numbers};
use crate::store::endpoint::Protocol;
use crate::store::settings::time_zone;
use crate::{model, proxy, whitelist};
use serde_json::Value;
use std::sync::LazyLock;
use tokio::runtime::{Builder, Runtime};

/// With one thread, the host and the other end of its connection take turns in one order.
pub static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().expect("a runtime"));

pub fn messages(data: &[u8]) {
    let (choice, data) = pick(data, 10);
    match choice {
        0 => model::reply(Protocol::OpenAiChat, data),
        1 => model::reply(Protocol::OpenAiResponses, data),
        2 => model::reply(Protocol::Anthropic, data),
        3 => proxy::connection(data),
        4 => models_words(data),
        5 => end_of_a_command(data),
        6 => machine_path(data),
        7 => outputs(data),
        8 => streamed_body(data),
        _ => time_zone_name(data),
    }
}

/// A model's text, as a judge's answer, a tool's arguments and a schema.
fn models_words(data: &[u8]) {
    const TOOL: ToolSpec = ToolSpec {
        name: "read",
        does: "",
        opened_by: |_| true,
        arguments: &[Argument::text("path"), Argument::integer("offset").optional()],
    };
    let [text] = texts(data);
    if let Ok(answer) = yes_or_no::read(&text, "agrees") {
        assert!(text.contains(if answer.is_yes { "true" } else { "false" }));
    }
    if let Ok(arguments) = TOOL.read_arguments(&text) {
        assert!(arguments.optional_text("path").is_some());
    }
    let _ = parse_schema(&text);
}

/// A command's error output, and a native script's word on its ending. A journal must hold both.
fn end_of_a_command(data: &[u8]) {
    let [text] = texts(data);
    let hidden: [WorkPath; 2] = [WorkPath::ROOT.child(".env"), WorkPath::ROOT.child("src/a.pem")];
    for is_a_script in [false, true] {
        let whitelist = whitelist("bash\nread:src\nweb:example.com");
        let witness =
            Witness { whitelist: &whitelist, root: "/work", hidden: &hidden, is_a_script };
        let found: Vec<Blocked> = witness.read(&text);
        let stored: Value = serde_json::json!(found);
        assert_eq!(serde_json::from_value::<Vec<Blocked>>(stored).expect("a record"), found);
    }
    if let Some(ScriptEnding::Done(output)) = ScriptEnding::parse(&text) {
        assert_eq!(text, format!("done\n{output}"));
    }
}

/// No path that a main script names leads to an absolute one, or out of its scratch folder.
fn machine_path(data: &[u8]) {
    let [path] = texts(data);
    let own_file: (WorkPath, usize) = (WorkPath::ROOT.child("opt/tools/a.py"), 1);
    let view = MachineView::new(vec!["/home/a/work".into(), "/tmp/work".into()], vec![own_file]);
    view.known(&path);
    match view.follow(&path) {
        Leads::Inside(inside) => assert!(!inside.starts_with('/'), "{inside}"),
        Leads::Temporary(inside) => {
            let plain: WorkPath = WorkPath::ROOT.walk(&inside).expect("a path in the workspace");
            assert!(plain.is_within(&WorkPath::ROOT.child(SCRATCH)), "{inside}");
        }
        Leads::Outside => {}
    }
}

/// Two outputs. Numbers pass through unchanged, and sameness is the same either way round.
fn outputs(data: &[u8]) {
    let [first, second] = texts(data);
    likeness::kind_of_closer_look(&first);
    assert!(!likeness::without_numbers(&first).contains(|c: char| c.is_ascii_digit()));
    likeness::is_like_text(&first, &second);

    let Ok(one) = json::parse_guest_output(&first) else { return };
    let again: Value = serde_json::from_str(&json::harmless_json(&one.to_string())).expect("JSON");
    assert!(numbers::is_same(&one, &again));
    let Ok(other) = json::parse_guest_output(&second) else { return };
    assert_eq!(numbers::is_same(&one, &other), numbers::is_same(&other, &one));
    likeness::is_like_output(&one, &other);
}

/// A secret is taken out of a body wherever the NUL bytes part that into pieces.
fn streamed_body(data: &[u8]) {
    const SECRET: &str = "abab-0123";
    let secrets = Secrets::new([SECRET]);
    let mut pending: Vec<u8> = Vec::new();
    let mut passed_on: Vec<u8> = Vec::new();
    for piece in data.split(|byte| *byte == 0) {
        pending.extend_from_slice(piece);
        passed_on.extend(secrets.scrub_start(&mut pending));
    }
    passed_on.extend(pending);
    assert!(!String::from_utf8_lossy(&passed_on).contains(SECRET));
}

/// The value of `TZ`.
fn time_zone_name(data: &[u8]) {
    let [text] = texts(data);
    if let Some(zone) = time_zone::find(Some(&text)) {
        assert!(!zone.is_empty() && zone.len() <= 200, "{zone}");
    }
}
