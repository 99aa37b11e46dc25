//! The official MCP clients, each running the checks in its file under `tests/tools`.

use crate::fixture::*;
use serde_json::json;

fn is_served_well(program: &str, client: &str, flags: &[&str]) {
    let model = Model::finishing(json!({ "did": ["by hand"] }));
    let home = Fixture::new().model(&model).saved("writer", "probe", &["write:out"], "prompt");
    let typed = "name = 'typed'\nlimits.time = '1h'\noutput = { type = 'object', required = ['did'], properties.did.type = 'array' }";
    home.command(&["save", &home.program("probe", &["model"], typed), "--why", "x"]).run().exits(0);
    home.command(&["approve", "typed", "--yes"]).run().exits(0);
    let home = home.link("node_modules", tools("node_modules"));
    std::fs::copy(root().join("tests/tools").join(client), home.path(client)).unwrap();

    Ran::of(home.process(program).args([client, BINARY]).args(flags).spawn().unwrap())
        .exits(0)
        .says("all checks ran");
    assert!(home.has("out/yes") && !home.has("out/no"));
}

#[test]
#[ignore = "needs Python"]
fn the_python_client() {
    for protocol in ["legacy", "2026-07-28"] {
        is_served_well(tools("venv/bin/python").to_str().unwrap(), "client.py", &[protocol]);
    }
}

#[test]
#[ignore = "needs Node.js"]
fn the_typescript_client() {
    is_served_well("node", "client.mjs", &[]);
}
