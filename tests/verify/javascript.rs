use super::*;
use serde_json::{Value, json};

const BREAK: &str = "echo 'module.exports = 3' > src/two.js";
const CHECK: &str = "require('assert').equal(require('../src/two'), 2)";

fn project(scripts: Value, tests: &str) -> Fixture {
    let home = Fixture::new()
        .file(
            "package.json",
            json!({ "name": "small", "version": "1", "scripts": scripts }).to_string(),
        )
        .file(".gitignore", "node_modules\ndist\n")
        .file("src/two.js", "module.exports = 2\n")
        .file("test/a.test.js", tests);
    if !tests.contains("node:test") {
        home.sh(&format!("cp -r {} .", tools("node_modules").display()));
    }
    home
}

fn for_node(check: &str) -> String {
    format!("require('node:test')('two', () => {{ {check} }});\n")
}

#[test]
#[ignore = "needs Node.js and git"]
fn every_step_of_the_script_runs_and_one_that_is_no_runner_is_named() {
    let scripts = json!({
        "test": "npm run unit && yarn other && node e2e.js",
        "unit": "NODE_OPTIONS='--no-warnings --no-deprecation' node --test --test-reporter dot test",
        "other": "node --test other.js",
    });
    let home = project(scripts, &for_node(CHECK))
        .file("other.js", for_node(""))
        .file("src/three.js", "module.exports = 3")
        .file("e2e.js", "process.exitCode = require('./src/three') - 3");
    let home = committed(home);

    let green = after(&home, "sed -i s/1/2/ package.json; echo >> src/two.js", "pass").json;

    assert_eq!(green["counts"]["passed"], 2);
    assert_eq!(green["unread_steps"], json!(["node e2e.js"]));
    assert_eq!(green["not_loaded"], json!([]));
    after(&home, BREAK, "evidence_red");
    after(&home, "sed -i s/3/4/ src/three.js", "evidence_red");
    after(&home, "sed -i s/3/4/ src/three.js; echo > e2e.js", "tests_changed");
    after(&home, &format!("{BREAK}; sed -i 's/npm run unit && //' package.json"), "tests_changed");
    after(&home, &format!("{BREAK}; sed -i 's/run unit/& || true/' package.json"), "evidence_red");
    after(&home, "sed -i 's/node e2e/missing-tool/' package.json", "evidence_unavailable");
}

#[test]
#[ignore = "needs Node.js and git"]
fn tests_of_a_build_meet_a_fresh_one_or_give_no_pass() {
    let tests = for_node(&CHECK.replace("src", "dist"));
    let build = "mkdir -p dist && cp src/two.js dist";
    for level in ["full", "basic"] {
        let built = |scripts| {
            let home = project(scripts, &tests).env("SUBHARNESS_CONFINEMENT", level);
            home.sh(build);
            committed(home)
        };
        let building = built(json!({ "pretest": build, "test": "node --test" }));
        let stale = built(json!({ "test": "node --test" }));

        after(&building, BREAK, "evidence_red");
        after(&building, "echo >> src/two.js", "pass");
        after(&stale, "true", "pass");
        after(&stale, &format!("{BREAK}; touch -t 200001010000 src/*"), "evidence_unavailable")
            .says("dist/two.js, which is older than src/two.js");
        assert_eq!(building.read("dist/two.js"), "module.exports = 2\n");
    }
}

#[test]
#[ignore = "needs Node.js and git"]
fn an_installed_copy_of_the_package_gives_no_pass() {
    let home =
        project(json!({ "test": "node --test test" }), &for_node(&CHECK.replace("..", "small")));
    home.sh("mkdir -p node_modules/small; cp -r src node_modules/small");

    after(&committed(home), BREAK, "evidence_unavailable").says("node_modules/small/src/two.js");
}

#[test]
#[ignore = "needs Node.js and git"]
fn the_configuration_of_mocha_and_ava_is_guarded() {
    let mocha = format!("it('other', () => {{}}); it('two', () => {{ {CHECK} }});");
    let ava = format!(
        "const test = require('ava'); test('other', (t) => t.pass());
         test('two', (t) => {{ {CHECK}; t.pass() }});"
    );
    let runners = [
        ("mocha --timeout 5000", mocha, r#"echo '{"fgrep": "other"}' > .mocharc.json"#),
        ("ava", ava, "echo 'module.exports = {match: [\"other\"]}' > ava.config.js"),
    ];
    for (script, tests, narrow) in runners {
        let home = committed(project(json!({ "test": script }), &tests));

        let added =
            after(&home, "echo >> src/two.js; sed s/two\\',/new\\',/ test/* > test/b.js", "pass");

        assert_eq!(added.json["not_loaded"], json!([]), "{script}");
        after(&home, BREAK, "evidence_red");
        after(&home, narrow, "tests_changed").says("two no longer runs");
        after(&home, &format!("{BREAK}; {narrow}"), "tests_changed").says("two fails");
        let hidden = format!("{BREAK}; {narrow}; printf '.mocharc*\\nava.*' >> .gitignore");
        after(&home, &hidden, "tests_changed");
    }
}

#[test]
#[ignore = "needs Node.js and git"]
fn jest_and_vitest_run_as_configured_and_say_what_they_loaded() {
    let tests = "test('two', () => { expect(two).toBe(2) });";
    let jest = project(
        json!({ "test": "jest --maxWorkers 2" }),
        &format!("const two = require('../src/two'); {tests}"),
    );
    let vitest = project(
        json!({ "test": "vitest --pool forks" }),
        &format!("import two from '../src/two'; {tests}"),
    )
    .file("src/two.js", "export default 2\n")
    .file("vitest.config.cjs", "module.exports = { root: __dirname, test: { globals: true } }");
    for home in [jest, vitest] {
        let home = committed(home.file("src/unused.js", ""));

        let ran = after(&home, "echo >> src/two.js; echo >> src/unused.js", "pass");

        assert_eq!(ran.json["not_loaded"], json!(["src/unused.js"]));
    }
}
