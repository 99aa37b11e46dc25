//! `mcp:` entries, against a server that the official Python SDK makes.

use crate::fixture::*;
use serde_json::{Value, json};

const TOKEN: &str = "token-of-the-operator";

/// `style` is how the server answers: `events`, or `json` with no session.
fn served(style: &str) -> (Fixture, Service) {
    let address = free_address();
    let config = format!("[mcp.shop]\nurl = 'http://{address}/mcp'\ntoken_env = 'SHOP_TOKEN'");
    let home = Fixture::new().env("SHOP_TOKEN", TOKEN).config(&config);
    let mut server = home.process(tools("venv/bin/python"));
    server.arg(root().join("tests/tools/server.py")).args([&address, style, TOKEN]);
    let service = Service::listening(&mut server, &address);
    (home, service)
}

#[test]
#[ignore = "needs Python"]
fn a_program_calls_one_tool_over_http_and_is_denied_the_others() {
    for style in ["events", "json"] {
        let (home, _server) = served(style);
        let steps =
            json!([["tool", "shop", "add", { "a": 2, "b": 3 }], ["tool", "shop", "wipe", {}]]);

        let ran = home.probe(&["mcp:shop/add"], steps.clone());

        assert_eq!(ran.json["output"]["did"][0], json!({ "result": 5 }), "{ran}");
        assert_eq!(ran.json["denied"][0]["entry"], "mcp:shop/wipe");
        assert!(!home.has("wiped"));
        home.probe(&["mcp:shop/add", "mcp:shop/wipe"], steps).exits(0);
        assert!(home.has("wiped"));
    }
}

#[test]
#[ignore = "needs Python"]
fn a_result_keeps_its_files_and_images_and_never_the_token() {
    let (home, _server) = served("events");
    let steps = json!([["tool", "shop", "download", {}], ["tool", "shop", "tell", {}]]);

    let did = home.probe(&["mcp:shop/download", "mcp:shop/tell"], steps).did();

    assert_eq!(did[0]["text"], "successfully downloaded");
    assert_eq!(did[0]["content"][0]["resource"]["text"], "# Prices");
    assert_eq!(
        did[0]["content"][1],
        json!({ "type": "image", "data": "AAEC", "mimeType": "image/png" })
    );
    assert_eq!(did[1]["result"], "your token is [secret]");
}

#[test]
#[ignore = "needs Python"]
fn a_token_that_is_missing_or_wrong_is_named() {
    let (home, _server) = served("events");
    let add = |home: &Fixture| home.probe(&["mcp:shop/add"], json!([["tool", "shop", "add", {}]]));

    let home = home.env("SHOP_TOKEN", " ");
    add(&home).says("SHOP_TOKEN is not set");
    add(&home.env("SHOP_TOKEN", "another-token")).says("401").says("`token_env`");
}

#[test]
#[ignore = "needs Python"]
fn an_agent_is_told_of_the_outside_tools_that_its_scripts_may_call() {
    let (home, _server) = served("json");
    let mut client = Mcp::start(&home, &["--allow", "mcp:shop/add", "--allow", "mcp:gone/add"]);

    let page = client.call("subharness_authoring", json!({}))["content"][0]["text"].take();

    let (_, listed) = page.as_str().unwrap().split_once("## Outside tools").unwrap();
    let lines = listed.lines().filter_map(|line| line.strip_prefix("- "));
    let tools: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    let of = |entry: &str| tools.iter().find(|tool| tool["entry"] == entry).unwrap();
    assert_eq!(tools.len(), 2);
    assert_eq!(of("mcp:shop/add")["description"], "Add two numbers.");
    assert_eq!(of("mcp:shop/add")["arguments"]["required"], json!(["a", "b"]));
    assert!(of("mcp:gone/add")["unavailable"].as_str().unwrap().contains("[mcp.gone]"));
}
