//! Integers past 64 bits pass through the host as they are.

use crate::fixture::*;
use serde_json::{Value, json};

const LARGE: &str = "18446744073709551617";
const NEXT: &str = "18446744073709551618";

fn number(digits: &str) -> Value {
    digits.parse().unwrap()
}

fn with_a_counter() -> Fixture {
    let source = "# /// subharness\n# name = 'next'\n# output.type = 'integer'\n# ///\n\
                  def run(input): return input['n'] + 1";
    let home = Fixture::new().scripting().file("next.py", source);
    home.command(&["save", "next.py", "--why", "a test"]).run().exits(0);
    home
}

#[test]
#[ignore = "needs Python"]
fn in_a_run_a_flow_and_a_case() {
    let home = with_a_counter();
    let input = json!({ "n": number(LARGE) });

    let ran = home.command(&["run", "next", "--input", &input.to_string()]).run().exits(0);
    assert_eq!(ran.stdout.trim(), NEXT);
    home.command(&["show", "last", "--json"]).run().says(NEXT);

    let steps = json!([{ "subject": "next", "input": input }, { "subject": "next", "input": { "n": { "$prev": "" } } }]);
    home.write("flow.json", steps.to_string());
    home.command(&["flow", "flow.json"]).run().exits(0).says("18446744073709551619");

    for (expected, exit) in [(NEXT, 0), (LARGE, 5)] {
        let case = json!({ "input": input, "expect": { "output": number(expected) } });
        home.write("next.cases/a.json", case.to_string());
        home.command(&["test", "next.py"]).run().exits(exit);
    }
}

#[test]
#[ignore = "needs Python"]
fn over_mcp() {
    let home = with_a_counter();
    let mut client = Mcp::start(&home, &["--allow", "read"]);
    let input = json!({ "n": number(LARGE) });
    let script = json!({ "language": "python", "source": home.read("next.py"), "input": input });

    for (tool, arguments) in [("next", input.clone()), ("subharness_run_script", script)] {
        let result = client.call(tool, arguments);
        assert_eq!(result["structuredContent"]["output"].to_string(), NEXT, "{result}");
    }
}

#[test]
fn from_the_long_way() {
    let model = Model::finishing(json!([number(LARGE), 0.1]));
    let home = Fixture::new().model(&model);

    let ran = home.probe(&["model"], json!([["trap"]])).exits(0);

    assert_eq!(ran.json["output"].to_string(), format!("[{LARGE},0.1]"));
}

#[test]
fn one_that_no_schema_can_check_is_refused() {
    let home = Fixture::new();
    let program = home.program("echo", &[], "input.maximum = 1");

    home.json(&["run", &program, "--input", &"9".repeat(400)]).exits(1).says("no schema can check");
    home.json(&["run", &program, "--input", "1e999"]).exits(1).says("out of range");
}
