use crate::fixture::*;
use serde_json::{Value, json};
use subharness::Program;

fn run(home: &Fixture, file: &str, source: &str, allow: &[&str]) -> Ran {
    home.write(&format!("../{file}"), source);
    let flags: Vec<&str> = allow.iter().flat_map(|entry| ["--allow", entry]).collect();
    home.command(&["run", &home.absolute(&format!("../{file}")), "--json", "--approve", "always"])
        .with(&flags)
        .run()
}

fn output(ran: Ran) -> Value {
    ran.exits(0).json["output"].take()
}

#[test]
fn a_block_is_read_as_people_save_it_and_its_faults_have_the_scripts_own_line() {
    let clean = "#!/bin/x\n# /// subharness\n# name = 'a'\n#\n# whitelist = ['read:docs']\n# ///\ndef run(input): pass\n";
    let read = |file: &str, text: &str| Program::from_bytes(file, text.as_bytes().to_vec());
    let digest = read("a.py", clean).unwrap().digest();
    assert_eq!(
        read("a.py", &format!("\u{feff}{}", clean.replace('\n', "\r\n"))).unwrap().digest(),
        digest
    );
    assert_ne!(read("a.py", &clean.replace("pass", "pas ")).unwrap().digest(), digest);
    let spellings = [
        ("A.PY", clean.replace("#\n", "\n")),
        ("a.py", clean.replace("# ", "#").replace("subh", "Subh")),
        ("a.js", clean.replace('#', "//")),
        ("a.mjs", clean.replace("# ///", "///").replace('#', "//")),
    ];
    for (file, text) in spellings {
        assert_eq!(
            json!(read(file, &text).unwrap().ceiling().whitelist),
            json!(["read:docs"]),
            "{text}"
        );
    }
    assert!(!read("a.py", "# /// script\n# x = 1\n# ///\n").unwrap().has_manifest());
    for (text, fault) in [
        (clean.replace("whitelist", "whitelst"), "a.py:5:3: unknown key `whitelst`"),
        (clean.replace("# ///\n", ""), "a.py:2:1: the manifest block is not closed"),
        (clean.repeat(2), "a.py:9:1: this is a second manifest block"),
        ("\n".into(), "a.py is empty"),
        ("#".repeat(5 << 20), "a.py is larger than the limit of 4MiB"),
    ] {
        let said = read("a.py", &text).unwrap_err().to_string();
        assert!(said.starts_with(fault), "{said}");
    }
}

#[test]
fn a_runtime_that_is_missing_is_offered_or_named() {
    let home = Fixture::new().file("a.py", "def run(input): pass");
    std::fs::remove_file(home.path("../home/cache/runtimes")).unwrap();
    home.json(&["run", "a.py"]).exits(1).says("subharness setup python");
    home.command(&["run", "a.py"])
        .at_terminal()
        .choose("n")
        .finish()
        .exits(1)
        .says("build it now?");
    home.env("PATH", "/nowhere")
        .json(&["setup", "js"])
        .exits(1)
        .says("Node.js with npm is not installed")
        .says("install node");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn python_has_its_standard_library_also_inside_a_function() {
    let source = r#"
import asyncio
async def run(input):
    import json, re, csv, datetime, pathlib, collections, dataclasses, decimal, statistics, hashlib
    import difflib, tomllib, xml.etree.ElementTree, html.parser, urllib.parse, zipfile, io, zoneinfo
    @dataclasses.dataclass
    class Point:
        x: int
    tags, packed = [], io.BytesIO()
    class Parser(html.parser.HTMLParser):
        def handle_starttag(self, tag, attributes): tags.append(tag)
    Parser().feed("<b>")
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", "zipped")
    await asyncio.gather(asyncio.sleep(0.01))
    return [json.loads("1"), re.sub("a+", "b", "aa"), next(csv.reader(['"a,b",c'])),
        datetime.datetime.strptime("2026-07", "%Y-%m").replace(tzinfo=zoneinfo.ZoneInfo("Europe/Paris")),
        pathlib.Path("a/b.c").suffix, collections.Counter("aab"), Point(1), decimal.Decimal("0.1") * 3,
        statistics.median([1, 2, 9]), hashlib.sha256(b"").hexdigest()[:4], difflib.get_close_matches("ab", ["abc"]),
        tomllib.loads("a = 1"), xml.etree.ElementTree.fromstring("<a b='c'/>").get("b"), tags,
        urllib.parse.quote("a b"), zipfile.ZipFile(packed).read("a").decode("cp1252")]
"#;
    let home = Fixture::new().scripting();
    assert_eq!(
        output(run(&home, "a.py", source, &[])),
        json!([1, "b", ["a,b", "c"], "2026-07-01T00:00:00+02:00", ".c", { "a": 2, "b": 1 }, { "x": 1 }, "0.3", 2, "e3b0", ["abc"], { "a": 1 }, "c", ["b"], "a%20b", "zipped"])
    );
    run(&home, "a.py", "import mmap", &[]).exits(2).says("mmap cannot work in subharness");
    run(&home, "a.py", "import requests", &[])
        .exits(1)
        .says("imports requests, which it does not declare");
    run(&home, "a.js", "require('node:net').connect(1)", &[])
        .exits(2)
        .says("net.connect cannot work in subharness");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn an_error_has_the_scripts_own_file_line_and_traceback() {
    let home = Fixture::new().scripting();
    run(&home, "job.py", "def inner():\n    return 1 / 0\ndef run(input):\n    inner()\n", &[])
        .exits(2)
        .says("job.py:2: ZeroDivisionError")
        .says("File \"job.py\", line 4, in run")
        .says("return 1 / 0");
    run(&home, "job.py", "\ndef run(:\n", &[]).exits(1).says("job.py:2:9: SyntaxError");
    for source in
        ["def run(input):\n    nonlocal input", "def run(input):\n    raise ValueError('odd')"]
    {
        let ran = run(&home, "job.py", source, &[]).exits(2).says("job.py\", line 2");
        assert_eq!(ran.json["denied"], json!([]));
    }
    let source = "import {\n  join,\n} from 'node:path';\nfunction inner() { const name = join('a', `\nexport b`.trim()); throw new RangeError(name); }\nexport function run() {\n  inner();\n}\n";
    run(&home, "job.js", source, &[])
        .exits(2)
        .says("job.js:5: RangeError: a/export b")
        .says("at run (/job.js:7:");
    run(&home, "job.js", "\nexport function run( {{\n", &[])
        .exits(1)
        .says("job.js:2:")
        .says("SyntaxError");
    run(&home, "job.js", "export let run", &[]).exits(2).says("no function `run(input)`");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_wrong_argument_to_the_python_sdk_is_an_ordinary_exception() {
    let home = Fixture::new().scripting();
    for (call, raises) in [
        ("shell.run(['ls'])", "TypeError: command takes str, not list"),
        ("memory.set('a', 1)", "TypeError: note takes str, not int"),
        ("ask('q', default=False)", "TypeError: default takes str, not bool"),
        ("model.chat([{'role': 'user'}])", "TypeError: messages takes str, not dict"),
        ("model.chat(['a'], max_tokens=-1)", "ValueError: max_tokens must be from 0"),
        ("verdicts.from_run(1)", "TypeError: run takes Execution, not int"),
        ("shell.run('\\ud800')", "UnicodeEncodeError"),
    ] {
        let source = format!("from subharness import *\ndef run(input):\n    {call}\n");
        run(&home, "job.py", &source, &[]).exits(2).says(&format!("job.py:3: {raises}"));
    }
}

#[test]
#[ignore = "needs Python and Node.js"]
fn randomness_and_clocks_are_fresh_on_every_run_and_the_same_in_a_replay() {
    let home = Fixture::new().scripting();
    for (file, source) in [
        (
            "a.py",
            "import random, time, uuid, secrets\ndef run(input): return [time.time() * 1000, random.random(), str(uuid.uuid4()), secrets.token_hex()]",
        ),
        ("a.js", "export const run = () => [Date.now(), Math.random(), crypto.randomUUID()]"),
    ] {
        let before = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as f64;
        let (first, second) =
            (output(run(&home, file, source, &[])), output(run(&home, file, source, &[])));
        assert!(first[0].as_f64().unwrap() >= before);
        assert!(
            first.as_array().unwrap().iter().zip(second.as_array().unwrap()).all(|(a, b)| a != b),
            "{first} {second}"
        );
        home.command(&["replay", "last"]).run().exits(0);
    }
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_script_that_goes_round_the_sdk_still_meets_the_gate() {
    let (server, model) = (Server::saying("hi"), Model::replying([says("hi")]));
    let home = Fixture::new()
        .scripting()
        .model(&model)
        .env("WORD", CANARY)
        .file("a", CANARY)
        .saved("echo", "echo", &[], "");
    let source = r#"
import os, sys, socket
def run(input):
    raw = lambda name: sys.modules["wit_world.imports." + name]
    model, tests, got = raw("model"), raw("tests"), []
    for attempt in [
        lambda: open("a").read(), lambda: raw("files").read("a").decode(), lambda: raw("files").write("b", b"", False),
        lambda: raw("shell").run("touch c", None), lambda: raw("web").send("GET", "URL", [], b"", None),
        lambda: model.chat(model.Request(None, [model.Message_User("x")], [], None, None)),
        lambda: tests.run(tests.Selection_All()), lambda: raw("sql").query("a", "select 1", "[]"),
        lambda: raw("ask").ask("?", "x"), lambda: raw("memory").keys(), lambda: raw("programs").call("echo", "{}"),
        lambda: raw("tools").call("a", "b", "{}"), lambda: socket.socket(), lambda: os.environ["WORD"],
    ]:
        try: got.append(str(attempt()))
        except Exception: pass
    return got
"#.replace("URL", &server.url("/"));
    let refused = run(&home, "a.py", &source, &[]).exits(0);
    assert_eq!(
        (&refused.json["output"], refused.json["denied"].as_array().unwrap().len()),
        (&json!([]), 12)
    );
    assert!(
        server.seen().is_empty() && model.seen().is_empty() && !home.has("b") && !home.has("c")
    );
    let allowed = output(run(
        &home,
        "a.py",
        &source,
        &["write", "bash", &server.entry(), "model", "ask", "call:echo", "env:WORD"],
    ));
    assert_eq!(allowed.as_array().unwrap().len(), 9);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn urllib_and_fetch_post_follow_redirects_and_stop_at_the_ceiling() {
    let other = Server::saying("other");
    let away = other.url("/");
    let server = Server::new(move |seen, _| match &*seen.path {
        "/here" => Reply(302, vec![("location", "/end".into())], String::new()),
        "/away" => Reply(302, vec![("location", away.clone())], String::new()),
        _ => Reply::ok(format!("{} {} {}", seen.method, seen.path, seen.body)),
    });
    let python = "from urllib.request import urlopen\ndef get(path, body=None):\n    try: return urlopen('URL' + path, body).read().decode()\n    except OSError: return 'refused'\ndef run(input): return [get('/a', b'x'), get('/here'), get('/away')]";
    let js = "const get = (path, init) => fetch('URL' + path, init).then((got) => got.text(), () => 'refused');\nexport const run = () => Promise.all([get('/a', { method: 'POST', body: 'x' }), get('/here'), get('/away')]);";
    let home = Fixture::new().scripting();
    for (file, source) in [("a.py", python), ("a.js", js)] {
        assert_eq!(
            output(run(&home, file, &source.replace("URL", &server.url("")), &[&server.entry()])),
            json!(["POST /a x", "GET /end ", "refused"])
        );
    }
    assert!(other.seen().is_empty());
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_runtime_whose_bytes_changed_is_never_compiled() {
    let home = Fixture::new().scripting().file("a.js", "export const run = () => 1");
    let shared = home.path("../home/cache/runtimes").canonicalize().unwrap();
    home.sh(&format!("cd ../home/cache; rm runtimes compiled; mkdir runtimes; cp '{0}'/js-*.json runtimes; for file in '{0}'/*.wasm; do cp '{1}' runtimes/${{file##*/}}; done", shared.display(), guest("echo")));
    home.json(&["run", "a.js"]).exits(1).says("has changed since it was built");
}
