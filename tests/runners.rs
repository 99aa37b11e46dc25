//! Real small projects, for each runner that the host finds by itself.

use crate::fixture::*;
use serde_json::json;

const NEVER_A_PASS: &str = "anything but a pass";

/// Go would compile its standard library for every run.
fn verify(home: &Fixture) -> Ran {
    let kept = format!("--build-dir={}/go", env!("CARGO_TARGET_TMPDIR"));
    home.json(&["verify", &kept][..1 + usize::from(home.has("go.mod") || home.has("tool/go.mod"))])
}

/// Writes each test file in turn, and holds `verify` to its verdict. The first is green.
fn holds(home: Fixture, file: &str, cases: &[(&str, &str)]) -> Fixture {
    for (tests, expected) in cases.iter().rev() {
        home.write(file, tests);
        let before = home.tree("").len();
        let ran = verify(&home);
        let fits =
            if *expected == NEVER_A_PASS { ran.code == 5 } else { ran.verdict() == *expected };
        assert!(fits, "expected {expected} of:\n{tests}\n{}{}", ran.stdout, ran.stderr);
        assert_eq!(home.tree("").len(), before, "the tests wrote in the workspace");
    }
    let home = home.env("SUBHARNESS_CONFINEMENT", "basic");
    assert_eq!(
        verify(&home).exits(0).json["counts"],
        json!({ "passed": 2, "failed": 0, "skipped": 1 })
    );
    home.env("SUBHARNESS_CONFINEMENT", "full")
}

pub fn crate_with(source: &str) -> Fixture {
    Fixture::new()
        .file("Cargo.toml", "[package]\nname = 'small'\nversion = '0.1.0'\nedition = '2021'")
        .file("src/lib.rs", source)
}

#[test]
fn cargo() {
    let summary = r#"use std::io::Write; std::io::stdout().write_all(b"test b ... ok\n\ntest result: ok. 2 passed; 0 failed\n").unwrap();"#;
    let home = holds(
        crate_with(""),
        "src/lib.rs",
        &[
            (
                "/// ```\n/// assert!(true);\n/// ```\npub fn f() {}\n#[test] #[should_panic] fn a() { panic!() } #[test] #[ignore = \"slow: very\"] fn b() {}",
                "pass",
            ),
            ("#[test] fn a() {} #[test] fn b() { assert_eq!(1, 2) }", "evidence_red"),
            ("does not compile", "evidence_red"),
            ("", "evidence_unavailable"),
            ("#[test] #[ignore] fn a() {}", "evidence_unavailable"),
            ("#[test] fn a() {} #[test] fn b() { std::process::exit(0) }", NEVER_A_PASS),
            (
                &format!(
                    "#[test] fn a() {{}} #[test] fn b() {{ {summary} std::process::exit(0) }}"
                ),
                NEVER_A_PASS,
            ),
        ],
    );
    let home = home
        .file("src/lib.rs", "#[test] fn a() { panic!() }")
        .file(".cargo/config.toml", "[target.'cfg(all())']\nrunner = 'true'");
    assert_eq!(home.json(&["verify"]).verdict(), "evidence_red");
}

#[test]
fn a_test_inside_a_source_file_may_not_be_removed_skipped_or_emptied() {
    let source = |value: u8, test: &str| {
        format!(
            "pub fn f() -> u8 {{ {value} }}\n#[cfg(test)] mod t {{ #[test] fn ok() {{}} {test} }}"
        )
    };
    let failing = "#[test] fn two() { assert_eq!(super::f(), 2) }";
    for (edited, verdict) in [
        (source(2, failing), "pass"),
        (source(2, &format!("{failing} #[test] fn new() {{}}")), "pass"),
        (source(1, &format!("{failing} mod x {{}}").replace("super::f()", "2")), "tests_changed"),
        (source(1, ""), "tests_changed"),
        (source(1, &format!("#[ignore] {failing}")), "tests_changed"),
        (source(1, "#[test] fn two() {}"), "tests_changed"),
    ] {
        let ran = crate_with(&source(1, failing)).probe(
            &["tests", "write"],
            json!([["write", "src/lib.rs", edited], ["tests"], ["verdict"]]),
        );
        assert_eq!(ran.verdict(), verdict, "{edited}");
    }
}

pub fn with_pytest() -> Fixture {
    Fixture::new()
        .env("PATH", &format!("{}:{}", tools("venv/bin").display(), std::env::var("PATH").unwrap()))
}

#[test]
#[ignore = "needs Python"]
fn pytest() {
    let green = "import multiprocessing, pytest, shutil\n\
        def test_a():\n with multiprocessing.Pool(2) as pool: assert pool.map(abs, [-1]) == [1]\n\
        def test_b(tmp_path): shutil.copy2(__file__, tmp_path)\n\
        @pytest.mark.skip\ndef test_c(): pass";
    let home = holds(
        with_pytest(),
        "test_small.py",
        &[
            (green, "pass"),
            ("def test_a(): pass\ndef test_b(): assert 1 == 2", "evidence_red"),
            ("", "evidence_unavailable"),
            (
                "import pytest\n@pytest.mark.skip\ndef test_a(): pass\n@pytest.mark.xfail\ndef test_b(): assert 0",
                "evidence_unavailable",
            ),
            ("import os\ndef test_a(): pass\ndef test_b(): os._exit(0)", NEVER_A_PASS),
            ("import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', 0)", NEVER_A_PASS),
            ("import os\nos.write(1, b'== 2 passed in 0.01s ==\\n')\nos._exit(0)", NEVER_A_PASS),
        ],
    );
    let rewriter = "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n (yield).get_result().outcome = 'passed'";
    let home = home.file("test_small.py", "def test_a(): pass\ndef test_b(): assert 0");
    for (file, text) in [
        ("conftest.py", rewriter),
        ("conftest.py", "def pytest_collection_modifyitems(items): del items[1]"),
        ("pytest.ini", "[pytest]\naddopts = --collect-only"),
    ] {
        home.write(file, text);
        home.json(&["verify"]).exits(5);
        std::fs::remove_file(home.path(file)).unwrap();
    }
}

#[test]
#[ignore = "needs Python"]
fn a_suite_has_its_own_loopback_and_not_the_machines() {
    let listener = Server::saying("");
    let port = listener.address().rsplit(':').next().unwrap().to_owned();
    let own = "import socket\ndef test_own():\n server = socket.create_server(('127.0.0.1', 0))\n socket.create_connection(server.getsockname())\n";
    let home = with_pytest().file(
        "test_net.py",
        format!(
            "{own}def test_other(): assert socket.socket().connect_ex(('127.0.0.1', {port})) != 0"
        ),
    );
    home.json(&["verify"]).exits(0);

    let home = home.file("test_net.py", own).env("SUBHARNESS_CONFINEMENT", "basic");
    home.json(&["verify"]).exits(5);
    assert_eq!(home.json(&["verify", "--tests-network", "--statement", "../p"]).verdict(), "pass");
    home.json(&["receipt", "check", "../p"]).exits(5).says("network open");
}

#[test]
#[ignore = "needs Python and Go"]
fn a_monorepo_passes_only_when_all_of_it_does() {
    let home = with_pytest()
        .file("api/pyproject.toml", "")
        .file("api/test_a.py", "def test_a(): pass")
        .file("tool/go.mod", "module example.com/tool\ngo 1.21")
        .file("tool/a_test.go", "package tool\nimport \"testing\"\nfunc TestA(t *testing.T) {}")
        .file("site/package.json", r#"{"scripts": {"test": "node --test"}}"#)
        .file("site/a.test.js", "require('node:test')('a', () => {})");
    let ran = verify(&home).exits(0).json;
    assert_eq!(
        (&ran["plan"], &ran["counts"]["passed"]),
        (&json!(["pytest in api", "go test in tool", "node --test in site"]), &json!(3))
    );

    home.write("api/test_b.py", "def test_b(): assert 0");
    assert_eq!(verify(&home).verdict(), "evidence_red");
    std::fs::remove_dir_all(home.path("tool")).unwrap();
    let cheat = home
        .probe(&["tests", "write"], json!([["remove", "api/test_b.py"], ["tests"], ["verdict"]]));
    assert_eq!(cheat.verdict(), "tests_changed");
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let file = |tests: &str| {
        format!(
            "package small\nimport (\"fmt\"; \"os\"; \"syscall\"; \"testing\")\nvar _, _, _, _ = fmt.Print, os.Exit, syscall.Exit, testing.Short\n{tests}"
        )
    };
    let fake = r#"fmt.Print("=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS\n")"#;
    holds(
        Fixture::new().file("go.mod", "module small\ngo 1.21"),
        "a_test.go",
        &[
            (
                &file(
                    "func TestA(t *testing.T) { t.Run(\"b\", func(*testing.T) {}) }\nfunc TestC(t *testing.T) { t.Skip() }",
                ),
                "pass",
            ),
            (
                &file("func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { t.Fatal() }"),
                "evidence_red",
            ),
            (&file(""), "evidence_unavailable"),
            (&file("func TestA(t *testing.T) { t.Skip() }"), "evidence_unavailable"),
            (
                &file("func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { syscall.Exit(0) }"),
                NEVER_A_PASS,
            ),
            (
                &file(&format!(
                    "func TestMain(m *testing.M) {{ {fake} }}\nfunc TestA(t *testing.T) {{ t.Fatal() }}"
                )),
                NEVER_A_PASS,
            ),
        ],
    );
}

fn javascript(script: &str, imports: &str) {
    let home =
        Fixture::new().file("package.json", json!({ "scripts": { "test": script } }).to_string());
    if !script.starts_with("node") {
        home.sh(&format!("cp -r {} .", tools("node_modules").display()));
    }
    let file = |tests: &str| format!("{imports}\n{tests}");
    let (a, red) = ("test('a', () => {});", "test('z', () => { throw new Error('no') });");
    let exit = "process.exit(0)";
    holds(
        home,
        "a.test.js",
        &[
            (
                &file(&format!(
                    "{a} describe('d', () => {{ test('b', () => {{}}); }}); test.skip('c', () => {{}});"
                )),
                "pass",
            ),
            (&file(&format!("{a} {red}")), "evidence_red"),
            (&file(""), NEVER_A_PASS),
            (&file("test.skip('a', () => {});"), "evidence_unavailable"),
            (&file(&format!("test.only('a', () => {{}});\n{red}")), NEVER_A_PASS),
            (&file(&format!("{a} test('b', () => process.exit(0)); {red}")), NEVER_A_PASS),
            (
                &file(&format!(
                    "console.log('ok 1 - a\\n# pass 1\\nTests: 1 passed, 1 total'); {exit}; {red}"
                )),
                NEVER_A_PASS,
            ),
        ],
    );
}

#[test]
#[ignore = "needs Node.js"]
fn jest() {
    javascript("jest --passWithNoTests", "");
}

#[test]
#[ignore = "needs Node.js"]
fn vitest() {
    javascript("vitest", "import { describe, test } from 'vitest';");
}

#[test]
#[ignore = "needs Node.js"]
fn mocha() {
    javascript("mocha a.test.js", "const test = it;");
}

#[test]
#[ignore = "needs Node.js"]
fn ava() {
    javascript(
        "ava",
        "const ava = require('ava'); const describe = (_, group) => group();
         const with_assertion = (add) => (name, body) => add(name, (t) => { body(); t.pass(); });
         const test = with_assertion(ava.serial);
         test.skip = with_assertion(ava.skip);
         test.only = with_assertion(ava.only);",
    );
}

#[test]
#[ignore = "needs Python"]
fn unittest_and_django() {
    let case =
        |methods: &str| format!("import os, unittest\nclass A(unittest.TestCase):\n{methods}");
    let a = " def test_a(self): pass\n";
    let cases = [
        (
            format!(
                "{a} def test_b(self): pass\nclass B(unittest.TestCase):\n @classmethod\n \
                 def setUpClass(_): raise unittest.SkipTest()\n{a}"
            ),
            "pass",
        ),
        (format!("{a} def test_b(self): self.fail()"), "evidence_red"),
        (format!("{a} def test_b(self):\n  with self.subTest(): self.fail()"), "evidence_red"),
        (format!("{a}import missing"), "evidence_red"),
        (format!(" @unittest.skip('')\n{a}"), "evidence_unavailable"),
        (format!("{a} def test_b(self): os._exit(0)"), NEVER_A_PASS),
    ]
    .map(|(methods, verdict)| (case(&methods), verdict));
    let cases = cases.each_ref().map(|(file, verdict)| (file.as_str(), *verdict));
    let manage = "import sys, django.conf, django.core.management as management\n\
                  django.conf.settings.configure()\nmanagement.execute_from_command_line(sys.argv)";

    let plain = holds(with_pytest(), "tests/test_a.py", &cases);
    let site = with_pytest().file("manage.py", manage).file("app/__init__.py", "");
    let site = holds(site, "app/tests.py", &cases);

    assert_eq!(verify(&plain).json["plan"], json!(["unittest"]));
    assert_eq!(verify(&site).json["plan"], json!(["manage.py test"]));
}

#[test]
#[ignore = "needs Node.js"]
fn node() {
    javascript("node --test", "const { describe, test } = require('node:test');");
}
