use crate::fixture::*;
use serde_json::{Value, json};

fn text(result: &Value) -> &str {
    assert!(result["isError"] == true && result.get("structuredContent").is_none(), "{result}");
    result["content"][0]["text"].as_str().unwrap()
}

fn names(client: &mut Mcp) -> Vec<Value> {
    client.programs().iter().map(|tool| tool["name"].clone()).collect()
}

#[test]
fn each_call_is_a_whole_task_even_if_the_folder_made_ahead_for_it_has_gone() {
    let home = Fixture::new().saved("echo", "echo", &[], "");
    let mut client = Mcp::start(&home, &[]);

    for number in 0..12 {
        let result = client.call("echo", json!({ "number": number }));

        let task = result["structuredContent"]["task"].as_str().unwrap();
        assert_eq!(home.json(&["show", task]).exits(0).json["outcome"]["output"]["number"], number);
        home.json(&["replay", task]).exits(0);
        if number % 3 == 2 {
            let _ = std::fs::remove_dir_all(home.path("../home/tasks/.next"));
        }
    }
    assert_eq!(home.task_count(), 12);
}

#[test]
fn only_approved_programs_are_tools_and_the_list_follows_approvals() {
    let home = Fixture::new()
        .file("a", "x")
        .saved("reader", "probe", &["read"], "")
        .saved("broken", "echo", &[], "")
        .saved("subharness_flow", "echo", &[], "");
    home.write("../home/programs/broken/versions.json", "{");
    let (mut client, read) = (Mcp::start(&home, &[]), json!({ "do": [["read", "a"]] }));
    assert_eq!(names(&mut client), [] as [Value; 0]);
    assert!(text(&client.call("reader", read.clone())).contains("subharness approve reader"));
    assert_eq!(client.call("nothing", json!({}))["code"], -32602);
    let by_path = json!({ "steps": [{ "subject": guest("echo"), "input": {} }] });
    assert!(text(&client.call("subharness_flow", by_path)).contains("no program is called"));

    home.command(&["approve", "reader", "--yes"]).run().exits(0);
    client.next(|message| message["method"] == "notifications/tools/list_changed");
    assert_eq!(
        client.programs()[0]["annotations"],
        json!({ "readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": false })
    );
    assert_eq!(
        client.call("reader", read.clone())["structuredContent"]["output"],
        json!({ "did": ["x"] })
    );

    let home = home.saved("reader", "probe", &["write", "web"], "");
    // The approved version stays the tool while the wider one waits.
    assert_eq!(client.programs()[0]["annotations"]["readOnlyHint"], true);
    assert_eq!(client.call("reader", read.clone())["isError"], false);
    home.command(&["approve", "reader", "--yes"]).run().exits(0);
    assert_eq!(
        client.programs()[0]["annotations"],
        json!({ "readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true })
    );
    assert!(text(&client.call("reader", read)).contains("nobody here to ask"));
    client
        .close()
        .exits(0)
        .says("versions.json is damaged")
        .says("name of one of the server's own tools");
}

#[test]
fn every_published_schema_has_an_object_root_and_typed_properties() {
    let home = Fixture::new();
    let union = "name = 'union'\ninput = { anyOf = [{ '$ref' = '#/$defs/a' }], '$defs'.a.type = 'integer' }\noutput.type = 'integer'";
    for manifest in [union, "name = 'loose'\ninput.properties.x = {}"] {
        home.command(&["save", &home.program("echo", &[], manifest), "--why", "x"]).run().exits(0);
    }
    let mut client = Mcp::start(&home, &[]);
    let tools = client.programs();
    assert!(
        tools.iter().all(|tool| tool["inputSchema"]["type"] == "object"
            && tool["outputSchema"]["type"] == "object")
    );
    assert!(tools[0]["inputSchema"]["properties"]["x"]["type"].is_array());
    let published = jsonschema::validator_for(&tools[1]["inputSchema"]).unwrap();
    assert!(
        published.is_valid(&json!({ "input": 7 })) && !published.is_valid(&json!({ "input": "7" }))
    );
    assert_eq!(client.call("union", json!({ "input": 7 }))["structuredContent"]["output"], 7);
    assert!(text(&client.call("union", json!({ "input": "7" }))).contains("does not fit"));
}

#[test]
fn the_command_a_flow_and_mcp_end_a_lost_bet_alike() {
    let model = Model::finishing(json!("by hand"));
    let home = Fixture::new().model(&model).saved("held", "probe", &[], "").saved(
        "helped",
        "probe",
        &["model"],
        "never",
    );
    let (mut client, input) = (Mcp::start(&home, &[]), json!({ "do": [["closer-look", " odd "]] }));
    let by_command = |name: &str| home.json(&["run", name, "--input", &input.to_string()]).json;
    let by_flow = |name: &str| {
        home.command(&["flow", "-", "--json"])
            .stdin(json!([{ "subject": name, "input": input }]).to_string())
            .run()
            .json
    };

    let line = json!(format!("{HELD}: odd"));
    assert_eq!(
        [
            &by_command("held")["incomplete"],
            &by_flow("held")["incomplete"],
            &json!(text(&client.call("held", input.clone())))
        ],
        [&line; 3]
    );
    let line = json!(format!("{HANDLED}: odd"));
    assert_eq!(
        [
            &by_command("helped")["fell_back"],
            &by_flow("helped")["steps"][0]["fell_back"],
            &client.call("helped", input.clone())["structuredContent"]["fell_back"]
        ],
        [&line; 3]
    );
}

#[test]
fn one_server_holds_32_calls_beside_a_spinner_and_a_flood_and_ends_with_its_stdin() {
    // tiny_http can leave a connection of a burst unread until another one closes.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        use std::io::{BufRead, BufReader, Write};
        for mut stream in listener.incoming().flatten().take(32).collect::<Vec<_>>() {
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").unwrap();
        }
    });
    let (home, sleeper) = (
        Fixture::new().saved(
            "probe",
            "probe_shell",
            &["bash", &format!("web:{address}")],
            "always",
        ),
        Sleeper::new(),
    );
    let mut client = Mcp::start(&home, &[]);
    for steps in [json!([["spin"]]), json!([["flood"]]), json!([["sh", sleeper.command()]])] {
        client.begin("probe", json!({ "do": steps }));
    }
    let waiting: Vec<u64> = (0..32)
        .map(|_| {
            client.begin("probe", json!({ "do": [["http", "GET", format!("http://{address}/")]] }))
        })
        .collect();
    assert!(
        waiting
            .into_iter()
            .all(|id| client.answer(id)["structuredContent"]["output"]["did"][0]["status"] == 200)
    );
    eventually("the command runs", || sleeper.is_alive());
    client.close().exits(0);
    eventually("the command has ended", || !sleeper.is_alive());
    assert_eq!(home.json(&["tasks", "--all"]).stdout.matches("it was cancelled").count(), 3);
}

#[test]
fn the_handshake_and_the_list_compile_nothing_and_a_call_reports_progress() {
    let home = Fixture::new();
    std::fs::remove_file(home.path("../home/cache/compiled")).unwrap();
    let home = home.saved("echo", "echo", &[], "");
    let mut client = Mcp::start(&home, &[]);
    assert_eq!(names(&mut client), ["echo"]);
    assert!(!home.has("../home/cache/compiled"));
    let id =
        client.request("tools/call", json!({ "name": "echo", "_meta": { "progressToken": "p" } }));
    assert_eq!(
        client.next(|message| message["method"] == "notifications/progress")["params"]["message"],
        "compiling echo"
    );
    assert_eq!(client.answer(id)["structuredContent"]["output"], json!({}));
}

#[test]
fn verdicts_and_sent_steps_work_in_a_server() {
    let home = Fixture::new().saved("judge", "probe_tests", &["tests"], "always").saved(
        "writer",
        "probe",
        &["write:out"],
        "always",
    );
    let mut client =
        Mcp::start(&home, &["--test-command", "echo '<testcase name=\"a\"/>' > $JUNIT"]);
    assert_eq!(client.call("subharness_verify", json!({}))["structuredContent"]["kind"], "pass");
    assert_eq!(
        client.call("judge", json!({ "do": [["tests"], ["verdict"]] }))["structuredContent"]["verdict"]
            ["kind"],
        "pass"
    );
    let sent =
        json!({ "subject": "writer", "reply": false, "input": { "do": [["write", "out/a", ""]] } });
    assert_eq!(
        client.call("subharness_flow", json!({ "steps": [sent] }))["structuredContent"]["steps"][0]
            ["sent"],
        true
    );
    eventually("the server has finished the step", || home.has("out/a"));
}

fn script(whitelist: &str, body: &str) -> Value {
    let source = format!(
        "# /// subharness\n# name = 'mine'\n# whitelist = [{whitelist}]\n# ///\ndef run(input):\n    return {body}\n"
    );
    json!({ "language": "python", "source": source, "why": "a test" })
}

#[test]
fn a_proposal_is_approved_by_nothing_that_came_before() {
    let home = Fixture::new().saved("mine", "probe", &["read"], "");
    home.command(&["approve", "mine", "--yes", "--later-versions"]).run().exits(0);
    let mut client = Mcp::start(&home, &[]);
    let description = |client: &mut Mcp| client.programs()[0]["description"].clone();
    let approved = description(&mut client);
    for whitelist in ["'read'", ""] {
        assert_eq!(
            client.call("subharness_propose", script(whitelist, "1"))["structuredContent"]["name"],
            "mine"
        );
        let called = client.call("mine", json!({ "do": [] }));
        assert_eq!(called["structuredContent"]["output"], json!({ "did": [] }));
    }
    assert_eq!(description(&mut client), approved);
    home.command(&["approve", "mine", "--yes"]).run().exits(0);
    assert_ne!(description(&mut client), approved);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn an_agents_script_runs_inside_the_operators_ceiling_and_no_further() {
    let home = Fixture::new().scripting().file("docs/a", "x").file("b", CANARY);
    let mut client = Mcp::start(&home, &["--allow", "read:docs"]);
    assert!(
        client.call("subharness_authoring", json!({}))["content"][0]["text"]
            .as_str()
            .unwrap()
            .contains("# /// subharness")
    );
    let mut run = |script| client.call("subharness_run_script", script);
    assert_eq!(
        run(script("'read:docs'", "open('docs/a').read()"))["structuredContent"]["output"],
        "x"
    );
    assert!(
        text(&run(script("'read'", "open('b').read()"))).contains("scripts here may use read:docs")
    );
    let denied = run(
        json!({ "language": "js", "source": "import fs from 'fs';\nexport const run = () => fs.readFileSync('b', 'utf8');" }),
    );
    assert!(
        text(&denied).contains("script.js:2: Error: EACCES")
            && !denied.to_string().contains(CANARY),
        "{denied}"
    );
}
