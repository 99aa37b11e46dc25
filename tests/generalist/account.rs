//! What `show` gives of a long way.

use super::python;
use crate::fixture::*;
use serde_json::json;

#[test]
#[ignore = "needs Python and Node.js"]
fn show_has_what_the_model_said_ran_and_concluded_as_text() {
    let mut looking = calls("script", python("rows = 3\nprint(rows * 2)").1);
    looking["content"] = "I will count.\n\u{1b}[2Jstate  failed".into();
    let finish = calls("finish", json!({ "output": 6, "reason": "Three rows of two." }));
    let model = Model::replying([looking, finish]);
    let home = Fixture::new().scripting().model(&model);
    home.probe(&["model"], json!([["trap"]])).exits(0);

    home.command(&["show", "last"]).run().exits(0).says(
        "the model's account:
  turn 1, 100 tokens
    said
      | I will count.
      | \\u{1b}[2Jstate  failed
    called script
      | language: python
      | source:
      | rows = 3
      | print(rows * 2)
    the script printed
      | 6
  turn 2, 100 tokens
    called finish
      | output: 6
      | reason: Three rows of two.
  why it ended there
      | Three rows of two.
",
    );
    let account = home.json(&["show", "last"]).json["account"].take();
    assert_eq!(account["turns"][0]["printed"], json!(["6\n"]));
    assert_eq!(account["reason"], "Three rows of two.");
}

#[test]
fn show_says_why_the_model_gave_up_and_has_no_account_of_a_programs_own_questions() {
    let model = Model::replying([calls("give_up", json!({ "reason": "There are no sheep." }))]);
    let home = Fixture::new().model(&model);

    home.probe(&["model"], json!([["trap"]])).exits(2);
    assert_eq!(home.json(&["show", "last"]).json["account"]["reason"], "There are no sheep.");

    home.probe(&["model"], json!([["model", "hi"]])).exits(0);
    assert_eq!(home.json(&["show", "last"]).json.get("account"), None);
}
