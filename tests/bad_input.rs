use crate::fixture::*;
use serde_json::json;

#[track_caller]
fn one_error(ran: Ran, cause: &str) {
    let ran = ran.exits(1).says("help: ");
    assert!(ran.json["error"].as_str().unwrap().contains(cause), "{}", ran.json["error"]);
    assert_eq!(ran.stderr.lines().filter(|line| line.starts_with("error")).count(), 1);
}

#[test]
fn a_file_that_is_no_component_gets_one_clear_error() {
    let (home, whole) = (Fixture::new(), std::fs::read(guest("hello")).unwrap());
    let nested = wat::parse_str(format!("{}{}", "(component ".repeat(20), ")".repeat(20))).unwrap();
    let cases: [(&[u8], _); 6] = [
        (&whole[..whole.len() / 2], "is cut short"),
        (b"", "is empty"),
        (b"(component)", "is not a WebAssembly component"),
        (b"\x7fELF", "native or precompiled"),
        (&nested, "deeper than the limit"),
        (&whole[..8], "does not export"),
    ];
    for (bytes, cause) in cases {
        home.write("p.wasm", bytes);
        one_error(home.json(&["run", "p.wasm"]), cause);
    }
    one_error(home.json(&["run", "/dev/zero"]), "larger than the limit");
    one_error(home.json(&["run", "gone.wasm"]), "cannot read gone.wasm");
    home.json(&["run", "tood"]).exits(1).says("did you mean `todo`?");
}

#[test]
fn a_broken_manifest_is_pointed_at() {
    let home = Fixture::new();
    let cases = [
        ("name = 'a'\nwhitlist = []", "m:2:1: unknown key `whitlist`; did you mean `whitelist`?"),
        (
            "name = 'a'\nwhitelist = ['read', 'wirte']",
            "m:2:22: `wirte` is not a whitelist entry: did you mean `write`?",
        ),
        ("name = 'a'\nwhitelist = ['read:../x']", "outside the workspace"),
        ("name = 'a'\nwhitelist = ['env:OPENAI_API_KEY']", "stays in the host"),
        ("name = 'a'\n[limits]\ntime = 'soon'", "m:3:8: `soon` is not an amount of time"),
        ("name = \"a", "m:1:10: "),
        ("{\"name\": \"a\",\n}", "m:2:1: this is not JSON"),
        ("name = 'a'\ninput = { '$ref' = '#' }", "refers to itself"),
        ("name = 'a'\ninput = { '$ref' = 'other.json' }", "others are not fetched"),
        (
            "name = 'a'\n[[guards]]\nkind = 'field'\nfield = 'f'\npattern = '('",
            "not a regular expression",
        ),
        ("", "needs a name"),
        (&"#".repeat(300_000), "larger than the limit"),
    ];
    for (text, cause) in cases {
        home.write("m", text);
        one_error(home.json(&["run", &guest("hello"), "--manifest", "m"]), cause);
    }
}

#[test]
fn a_broken_input_is_pointed_at() {
    let home = Fixture::new();
    let program =
        home.program("echo", &[], "input = { type = 'object', properties.n.type = 'integer' }");
    let cases = [
        ("{\n  \"n\": 1,,\n}".to_owned(), "stdin:2:10: this is not JSON"),
        (String::new(), "is empty"),
        ("{\"n\": \"one\"}".into(), "at /n, \"one\" is not of type \"integer\""),
        ("[".repeat(100_000), "deeper than the limit"),
        (" ".repeat(33 << 20), "larger than the limit"),
    ];
    for (input, cause) in cases {
        one_error(
            home.command(&["run", &program, "--json", "--input", "-"]).stdin(input).run(),
            cause,
        );
    }
    assert_eq!(home.task_count(), 0);
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let home = Fixture::new();
    let saved = |text: &str| {
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        [
            format!("\u{feff}{text}").into_bytes(),
            text.replace('\n', "\r\n").into(),
            format!("\n\n{text}\n\n").into(),
            utf16,
        ]
    };
    let as_json = r#"{"name": "é", "whitelist": ["read:docs"], "long_way": false, "limits": {"time": "90s"}}"#;
    let toml = "Name = 'é'\nWHITELIST = [' Read : ./docs/ ']\nlong-way = false\n[Limits]\ntime = '1m 30s'\n";
    for bytes in saved(toml).into_iter().chain(saved(as_json)) {
        home.write("m", bytes);
        let card = home.json(&["inspect", &guest("hello"), "--manifest", "m"]).exits(0).json;
        let read =
            json!([card["name"], card["whitelist"], card["closer_look"], card["limits"]["time"]]);
        assert_eq!(read, json!(["é", ["read:docs"], "switched_off", "90s"]));
    }
    for bytes in saved("{\n\"é\": 1\n}") {
        home.write("i", bytes);
        assert_eq!(
            home.json(&["run", &guest("echo"), "--input", "@i"]).json["output"],
            json!({ "é": 1 })
        );
    }
}

#[test]
fn bad_usage_exits_with_one_and_still_prints_one_object() {
    let ran = Fixture::new()
        .json(&["run", "todo", "--timeout", "soon"])
        .exits(1)
        .says("is not an amount of time");
    for key in [
        "state",
        "stop",
        "output",
        "fell_back",
        "incomplete",
        "error",
        "verdict",
        "denied",
        "files",
        "spend",
        "task",
    ] {
        assert!(ran.json.get(key).is_some(), "{key}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let home = Fixture::new();
    let mut host = home.probe_with(&[], "", json!([["big", 1_000_000]])).start();
    drop(host.stdout.take());
    assert_eq!(Ran::of(host).exits(0).stderr, "");
}

#[test]
fn a_damaged_or_unwritable_cache_only_costs_a_compile() {
    let home = Fixture::new();
    home.sh("rm ../home/cache/compiled");
    let hello = home.command(&["run", &guest("hello")]);
    for host in [hello.start(), hello.start(), hello.start()] {
        Ran::of(host).exits(0);
    }
    let cached =
        home.path("../home/cache/compiled").join(home.sh("ls -A ../home/cache/compiled").trim());
    let whole = std::fs::read(&cached).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 3] ^= 1;
    for damaged in [&whole[..whole.len() / 2], &flipped, b""] {
        std::fs::write(&cached, damaged).unwrap();
        hello.run().exits(0).says("Hello");
        assert!(std::fs::read(&cached).unwrap() == whole);
    }
    home.sh("rm -r ../home/cache/compiled; touch ../home/cache/compiled");
    hello.run().exits(0).says("Hello");
}

#[test]
fn a_markdown_fence_around_a_file_is_named() {
    let home = Fixture::new().file("fenced.py", "\n```python\ndef run(input): pass\n```\n");
    home.json(&["run", "fenced.py"])
        .exits(1)
        .says("fenced.py:2:1: this is inside a Markdown code fence");
    home.json(&["run", "todo", "--input", "```json\n{}\n```"]).exits(1).says("Markdown code fence");
    home.write("cases/a.json", "```json\n{}\n```");
    home.json(&["test", "todo", "--cases", "cases"]).exits(1).says("Markdown code fence");
}

#[test]
fn an_entry_that_would_be_stored_as_another_is_refused() {
    for entry in ["write:./ .git", "read:docs /", "read:a/../~", "sql:./ a.db"] {
        assert!(entry.parse::<subharness::Entry>().is_err(), "{entry}");
    }
    for text in ["web:a.5..", "web:127.0.0.1..", "web:example.com."] {
        let entry: subharness::Entry = text.parse().unwrap();
        assert_eq!(entry.to_string().parse(), Ok(entry));
    }
    assert_eq!(
        "read: ./my docs/ ".parse::<subharness::Entry>().unwrap().to_string(),
        "read:my docs"
    );
}
