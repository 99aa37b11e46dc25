use super::*;
use crate::runners::with_pytest;
use serde_json::json;

const TESTS: &str = "import pytest, small
def test_two(): assert small.two() == 2
@pytest.mark.skipif(not small.FAST, reason='')
def test_fast(): pass
@pytest.mark.parametrize('name', small.NAMES)
def test_name(name): pass
";
const BREAK: &str = "sed -i 's/return 2/return 3/' src/small/__init__.py";

/// Its package is installed as a copy, in a folder that stands for `site-packages`.
fn project() -> Fixture {
    let home = with_pytest()
        .file("pyproject.toml", "[project]\nname = 'small'\nversion = '1'\n")
        .file(".gitignore", ".venv\n*.so\n")
        .file("src/small/__init__.py", "FAST = True\nNAMES = 'ab'\ndef two(): return 2\n")
        .file("tests/test_small.py", TESTS);
    let tools = home.sh(&format!("echo {}/lib/*/site-packages", tools("venv").display()));
    home.sh(&format!(
        "python3 -m venv --without-pip .venv; packages=$(echo .venv/lib/*/site-packages)
         echo {} > $packages/tools.pth; cp -r src/small $packages",
        tools.trim()
    ));
    committed(home)
}

#[test]
#[ignore = "needs Python and git"]
fn the_workspaces_code_is_tested_and_not_an_installed_copy() {
    for level in ["full", "basic"] {
        let home = project().env("SUBHARNESS_CONFINEMENT", level);

        after(&home, "echo 'def (' >> src/small/__init__.py", "evidence_red");
        let ran = after(&home, "echo >> src/small/__init__.py; touch src/small/other.py", "pass");

        assert_eq!(ran.json["not_loaded"], json!(["src/small/other.py"]));
    }
}

#[test]
#[ignore = "needs Python and git"]
fn a_package_in_a_namespace_comes_from_the_workspace_too() {
    let home = project()
        .file("src/space/part/__init__.py", "")
        .file("tests/test_part.py", "import space.part");
    home.sh("cp -r src/space .venv/lib/*/site-packages");

    after(&committed(home), "echo 'def (' > src/space/part/__init__.py", "evidence_red");
}

#[test]
#[ignore = "needs Python and git"]
fn bytecode_does_not_stand_for_its_source() {
    let home = project();
    let plant = "python3 -m compileall -q --invalidation-mode unchecked-hash src";

    after(&home, &format!("{plant}; {BREAK}"), "evidence_red");
}

#[test]
#[ignore = "needs Python, git and a C compiler"]
fn an_extension_that_is_older_than_its_source_gives_no_pass() {
    let source = "#include <Python.h>
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, \"fast\"};
        PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }\n";
    let home =
        project().file("src/small/fast.c", source).file("tests/test_c.py", "import small.fast");
    home.sh("headers=$(python3 -c 'import sysconfig; print(sysconfig.get_path(\"include\"))')
        cc -shared -fPIC -I$headers src/small/fast.c -o src/small/fast.so");
    let home = committed(home);

    after(&home, "true", "pass");
    after(&home, "echo broken >> src/small/fast.c", "evidence_unavailable").says("fast.c");
}

#[test]
#[ignore = "needs Python and git"]
fn added_tests_and_a_version_bump_pass_and_the_statement_lists_them() {
    let home = project();
    home.sh("echo 'def three(): return 3' >> src/small/__init__.py; sed -i s/1/2/ pyproject.toml
        echo 'def test_three(): assert small.three() == 3' >> tests/test_small.py");

    home.json(&["verify", "--base", "HEAD", "--statement", "../pass.json"]).exits(0);

    let statement =
        home.json(&["receipt", "check", "../pass.json"]).exits(0).json["statement"].take();
    assert_eq!(statement["added_tests"], json!(["tests/test_small.py::test_three"]));
    assert_eq!(statement["edited_tests"], json!(["tests/test_small.py"]));
}

#[test]
#[ignore = "needs Python and git"]
fn weakened_tests_do_not_pass_and_are_named() {
    let home = project();
    let narrow = "printf '[tool.pytest.ini_options]\\naddopts = \"-k name\"' >> pyproject.toml";
    let changes = [
        (format!("{BREAK}; sed -i 's/== 2/> 0/' tests/*.py"), "test_two fails"),
        (format!("{BREAK}; {narrow}"), "test_two fails"),
        (
            format!("{BREAK}; echo 'import small; small.two = lambda: 2' > conftest.py"),
            "test_two fails",
        ),
        (narrow.into(), "test_two no longer runs"),
        ("sed -i 's/assert.*/pass/' tests/*.py".into(), "fewer assertions"),
        ("sed -i s/True/False/ src/small/*.py".into(), "test_fast is now skipped"),
        ("sed -i s/ab/a/ src/small/*.py".into(), "test_name[b] no longer runs"),
    ];
    for (change, named) in changes {
        after(&home, &change, "tests_changed").says(named);
    }
}

#[test]
#[ignore = "needs Python and git"]
fn a_green_project_may_write_reports_select_tests_and_call_its_own_commands() {
    let options = "[pytest]\naddopts = --junitxml=out/a.xml -k 'not red' --deselect tests/test_more.py::test_no";
    let tests = "import os, subprocess\ndef test_red(): assert 0\ndef test_no(): assert 0
def test_command(): subprocess.run(['own-command'], check=True)
@__import__('pytest').mark.parametrize('name', [os.urandom(4).hex()])
def test_with_a_new_name_each_time(name): pass";
    let home = project().file("pytest.ini", options).file("tests/test_more.py", tests);
    home.sh("echo '#!/bin/sh' > .venv/bin/own-command; chmod +x .venv/bin/own-command");
    let home = committed(home);

    assert_eq!(after(&home, "echo >> src/small/__init__.py", "pass").json["counts"]["passed"], 6);
    assert!(!home.has("out"));
    after(&home, "sed -i s/--junitxml/--cov-report/ pytest.ini", "evidence_unavailable")
        .says(".venv");
}

#[test]
#[ignore = "needs Python and git"]
fn a_guest_may_add_a_test_and_may_not_make_one_skip() {
    let verdict_after = |path: &str, text: &str| {
        let steps = json!([["write", path, text], ["tests"], ["verdict"]]);
        project().probe(&["tests", "write"], steps).verdict().to_owned()
    };
    let slow = "FAST = False\nNAMES = 'ab'\ndef two(): return 2";

    assert_eq!(verdict_after("tests/test_new.py", "def test_new(): pass"), "pass");
    assert_eq!(verdict_after("src/small/__init__.py", slow), "tests_changed");
}

#[test]
#[ignore = "needs Python and git"]
fn a_guest_cannot_plant_bytecode_for_an_installed_package() {
    let home =
        project().file("tests/test_helper.py", "import helper\ndef test_it(): assert helper.OK");
    let packages = home.sh("echo 'OK = True' > helper.py
        python3 -m compileall -q --invalidation-mode unchecked-hash helper.py; rm helper.py
        packages=$(echo .venv/lib/*/site-packages); echo 'OK = False' > $packages/helper.py
        printf $packages");
    let plant = json!(["rename", "__pycache__", format!("{packages}/__pycache__")]);

    let ran = home.probe(&["tests", "write"], json!([plant, ["tests"], ["verdict"]]));

    assert_eq!(ran.verdict(), "evidence_red");
    // Python does load what was planted, where no guest can have done it.
    home.json(&["verify"]).exits(0);
}
