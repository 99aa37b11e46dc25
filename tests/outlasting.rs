//! Nothing outlasts its limits, and no run holds up another. The conformance suite has more, in L4 to L6.

#[path = "../host/conformance/costly.rs"]
mod costly;

use crate::fixture::*;
use serde_json::json;
use subharness::*;

/// SQLite is inside this one function for an hour.
const ENDLESS_QUERY: &str =
    "SELECT instr(printf('%.*c', 16000000, 'a'), printf('%.*c', 8000000, 'a') || 'b')";

fn module(fields: &str) -> Vec<u8> {
    wat::parse_str(format!(r#"(module {fields} (memory (export "memory") 1))"#)).unwrap()
}

fn costly_module() -> Vec<u8> {
    module(&format!(r#"(func (export "_start")) {}"#, costly::code()))
}

fn children_of(parent: u32) -> Vec<String> {
    let mut children = Vec::new();
    for process in std::fs::read_dir("/proc").unwrap().flatten() {
        let status = std::fs::read_to_string(process.path().join("status")).unwrap_or_default();
        if status.contains(&format!("\nPPid:\t{parent}\n")) {
            children.push(process.file_name().into_string().unwrap());
        }
    }
    children
}

#[test]
fn each_way_of_running_a_costly_module_is_held_to_the_flags() {
    let home = Fixture::new().file("x.wasm", costly_module());
    home.write("flow.json", json!([{ "subject": "./x.wasm", "input": {} }]).to_string());

    for words in [
        &["run", "x.wasm"][..],
        &["spawn", "x.wasm"],
        &["flow", "flow.json"],
        &["run", "x.wasm", "--invoke", "f"],
    ] {
        let run = home.command(words).with(&["--max-memory", "1MiB"]).run_or_kill();
        run.exits(1).says("while it compiled, at the memory limit of 130MiB").says("--max-memory");
    }
    assert_eq!(home.task_count(), 0);
}

#[test]
fn a_host_that_is_killed_takes_its_subprocess_with_it() {
    let home = Fixture::new().file("a.db", "");
    let steps = json!([
        ["sql", "a.db", "SELECT 1"],
        ["write", "asked", ""],
        ["sql", "a.db", ENDLESS_QUERY]
    ]);
    let mut host =
        home.probe_with(&["sql:a.db", "write"], "limits.time = '1h'", steps).always().start();
    eventually("the first query is answered", || home.has("asked"));
    let subprocess = format!("/proc/{}/cmdline", children_of(host.id())[0]);

    host.kill().unwrap();
    host.wait().unwrap();

    eventually("it has ended", || std::fs::read(&subprocess).unwrap_or_default().is_empty());
}

#[test]
fn reading_a_manifest_compiles_none_of_its_costly_patterns() {
    let home = Fixture::new();
    let guard = format!("{{ kind = 'field', field = 'a', pattern = '{}' }}", r"\w".repeat(100_000));
    for manifest in [format!("input = {}", costly::schema()), format!("guards = [{guard}]")] {
        let program = home.program("echo", &[], &manifest);

        assert!(
            home.sh(&format!("ulimit -d 100000; {BINARY} inspect {program}")).contains("probe")
        );
    }
}

#[test]
fn a_check_that_moves_to_the_subprocess_gives_the_same_answers() {
    let home = Fixture::new();
    let large = "^(a{200}){200}$|^b$";
    let schema = format!("{{ properties.text.pattern = '{large}' }}");
    let guard = "guards = [{ kind = 'field', field = 'text', pattern = '(?x) ^ b $' }]";
    for (manifest, status, cause) in [
        (format!("input = {schema}"), 1, r#"at /text, "c" does not match"#),
        (format!("output = {schema}"), 2, r#"at /text, "c" does not match"#),
        (guard.to_owned(), 2, "the input has no `text` that matches"),
    ] {
        let run = home.command(&["run", &home.program("echo", &[], &manifest), "--input"]);

        run.clone().with(&[r#"{"text": "b"}"#]).run().exits(0);
        run.with(&[r#"{"text": "c"}"#]).run().exits(status).says(cause);
    }
}

#[tokio::test]
async fn an_embedder_can_have_a_costly_program_killed() {
    let home = Fixture::new();
    let mut settings = Settings::new(Home::at(home.path("../home")));
    settings.subprocess = Subprocess::at(BINARY);
    let host = Host::new(settings.clone());
    let costly = Program::from_bytes("x.wasm", costly_module()).unwrap();
    let job = Job::new().limits(Limits::default().with(Limit::Memory, 1 << 20));

    let refusal = host.run(&costly, &job, &Executor::new()).await.unwrap_err();

    assert_eq!(refusal.kind(), ErrorKind::NotAdmitted);
    assert!(refusal.message().contains("memory limit of 130MiB"), "{refusal}");
    settings.subprocess = Subprocess::at(home.path("missing"));
    let refusal = Host::new(settings).admit(&costly).await.unwrap_err();
    assert!(refusal.message().contains("cannot start the subprocess"), "{refusal}");
}

#[tokio::test]
async fn a_run_that_blocks_leaves_an_embedders_only_thread_free() {
    let home = Fixture::new();
    let host = home.host();
    let probe = Program::read(guest("probe")).unwrap();
    let (began, mut has_begun) = tokio::sync::mpsc::unbounded_channel();
    let (go, may_go) = std::sync::mpsc::channel::<()>();
    let may_go = std::sync::Mutex::new(may_go);
    let blocking = Executor::new().observe(move |event| {
        if matches!(event, Event::Log(_)) {
            began.send(()).unwrap();
            may_go.lock().unwrap().recv_timeout(TIMEOUT).unwrap();
        }
    });
    let job = |steps| Job::new().input(json!({ "do": steps }));
    let logs = job(json!([["log", "."]]));

    let (blocked, other) = tokio::join!(host.run(&probe, &logs, &blocking), async {
        has_begun.recv().await;
        let other = host.run(&probe, &job(json!([["output", 2]])), &Executor::new()).await;
        go.send(()).unwrap();
        other
    });

    assert!(blocked.unwrap().is_done());
    assert_eq!(other.unwrap().output, 2);
}

#[tokio::test]
async fn a_run_whose_future_is_dropped_stops() {
    let home = Fixture::new();
    let host = home.host();
    let probe = Program::read(home.program("probe", &[], "limits.time = '1h'")).unwrap();
    let (began, mut has_begun) = tokio::sync::mpsc::unbounded_channel();
    let executor = Executor::new().observe(move |event| {
        if matches!(event, Event::Log(_)) {
            began.send(()).unwrap();
        }
    });
    let job = Job::new().input(json!({ "do": [["log", "."], ["spin"]] }));

    tokio::select! {
        _ = host.run(&probe, &job, &executor) => panic!("it ended"),
        _ = has_begun.recv() => {}
    }
    drop(executor);

    // The run holds the last sender.
    assert_eq!(tokio::time::timeout(TIMEOUT, has_begun.recv()).await, Ok(None));
}

#[tokio::test]
async fn identical_bare_components_keep_their_own_names() {
    let home = Fixture::new();
    let host = home.host();
    let bytes = std::fs::read(guest("echo")).unwrap();

    for name in ["first", "second"] {
        let program = Program::from_bytes(&format!("{name}.wasm"), bytes.clone()).unwrap();

        assert_eq!(host.admit(&program).await.unwrap().program().name(), name);
        host.save(&program, "a test").unwrap();
    }
    for name in ["first", "second"] {
        let task = home.json(&["run", name]).exits(0).task().to_owned();
        assert_eq!(home.json(&["show", &task]).json["program"], name);
    }
    let listed = home.json(&["list"]).json;
    let runs: Vec<_> =
        listed["programs"].as_array().unwrap().iter().map(|one| &one["runs"]).collect();
    assert_eq!(runs, [1, 1], "{listed}");
}

#[test]
fn a_refusal_of_memory_that_a_guest_handled_is_not_blamed_for_its_ending() {
    let imports = r#"
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (data (i32.const 0) "\08\00\00\00\03\00\00\00bad")
        (func $deeper (call $deeper))"#;
    let log = "(drop (call $write (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 16)))";
    for (then, reason) in [
        ("unreachable", "it reached its memory limit of 16MiB"),
        ("(call $exit (i32.const 3))", "it exited with status 3"),
        ("(call $deeper)", "it reached its stack limit of 16MiB"),
        ("(drop (memory.grow (i32.const 1))) unreachable", "it stopped before it had an answer"),
        (&format!("{log} unreachable"), "it stopped before it had an answer"),
    ] {
        let start =
            format!(r#"(func (export "_start") (drop (memory.grow (i32.const 1000))) {then})"#);
        let home = Fixture::new().file("a.wasm", module(&format!("{imports} {start}")));

        let ran = home.json(&["run", "a.wasm", "--max-memory", "16MiB"]).exits(2);

        assert_eq!(ran.json["incomplete"], format!("{HELD}: {reason}"));
    }
}

#[test]
fn a_call_that_is_denied_once_it_has_begun_is_no_effect() {
    let home = Fixture::new().saved("unapproved", "probe", &["write"], "");

    let ran = home.probe(&["call:unapproved", "write"], json!([["call", "unapproved", {}]]));

    assert_eq!(ran.json["denied"].as_array().map(Vec::len), Some(1), "{ran}");
    assert_eq!(ran.json["effects"], json!([]));
}

#[test]
fn a_request_that_cannot_be_read_is_answered_under_its_id_and_the_server_goes_on() {
    let home = Fixture::new();
    let mut client = Mcp::start(&home, &[]);
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    let long = format!("\"{}\"", "x".repeat(34 << 20));

    for (id, (value, cause)) in (100..).zip([
        (r#""\ud83d""#, "half of a character"),
        (r#""\ude00 x""#, "half of a character"),
        (&deep, "nested too deep"),
        (&long, "limit of 33MiB"),
    ]) {
        let params = format!(r#"{{"name": "todo", "arguments": {{"a": {value}}}}}"#);
        client.send_line(&format!(
            r#"{{"jsonrpc": "2.0", "method": "tools/call", "params": {params}, "id": {id}}}"#
        ));

        let answer = client.answer(id);
        assert!(answer["message"].as_str().unwrap().contains(cause), "{answer}");
    }
    client.send_line(r#"{"jsonrpc": "2.0", "id": 200, "method": "ping", "params": {"#);
    assert_eq!(client.answer(200)["code"], -32600);
    client.send_line("\r\nnot JSON");
    assert_eq!(client.next(|message| message["error"].is_object())["error"]["code"], -32700);
    client.send_line("\u{feff}{\"jsonrpc\": \"2.0\", \"id\": 201, \"method\": \"ping\"}\r");
    assert_eq!(client.answer(201), json!({}));
}

#[cfg(feature = "worker")]
#[tokio::test]
async fn a_case_is_tried_here_whatever_queue_its_job_names() {
    let home = Fixture::new();
    let host = home.host();
    let probe = Program::read(home.program("probe", &["read"], "")).unwrap();
    let case = json!({
        "input": { "do": [["read", "a"]] },
        "files": { "a": "text" },
        "expect": { "output": { "did": ["text"] } },
    });
    home.write("case.json", case.to_string());
    let case = Case::read(&home.path("case.json")).unwrap();

    let job = Job::new().remote("elsewhere");
    let trial = host.try_case(&probe, &case, &job, &Executor::new()).await.unwrap();

    assert_eq!(trial.misses, Vec::<String>::new());
}

#[test]
fn requests_that_were_piped_in_before_the_end_are_answered() {
    let hello = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": { "name": "test", "version": "1" },
    });
    let lines = [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/list" }),
    ];
    let piped: String = lines.iter().map(|line| format!("{line}\n")).collect();

    Fixture::new().command(&["mcp"]).stdin(piped).run().exits(0).says("subharness_flow\",");
}
