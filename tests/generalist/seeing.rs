//! Listings, search, reads, and the room that a conversation takes.

use super::{calling, description_of};
use crate::fixture::*;
use serde_json::{Value, json};

fn answers(home: Fixture, whitelist: &[&str], steps: &[(&str, Value)]) -> Vec<String> {
    let model = calling(steps);
    let home = home.model(&model);
    home.probe(&[whitelist, &["model"]].concat(), json!([["trap"]])).exits(0);
    home.json(&["replay", "last"]).exits(0);
    (1..=steps.len()).map(|request| model.told(request)).collect()
}

#[test]
fn each_tool_is_described_with_all_of_the_ceiling_that_bears_on_it() {
    let model = calling(&[]);
    let whitelist = ["read", "write:src", "web", "web:127.0.0.1:1", "bash"];

    Fixture::new().model(&model).probe(&whitelist, json!([["trap"]])).exits(0);

    for tool in ["read", "search", "sh"] {
        let description = description_of(&model, tool);
        assert!(description.contains("read the whole workspace"), "{description}");
        assert!(description.contains("read and change src"), "{description}");
    }
    assert!(description_of(&model, "write").ends_with("You may: read and change src."));
    assert!(description_of(&model, "web").contains("any public web host"));
    assert!(!description_of(&model, "sh").contains("web host"));
}

#[test]
fn a_listing_has_sizes_and_depth_and_says_what_it_leaves_out() {
    let home = Fixture::new().file("docs/a", "12345").file("docs/in/b", "1").file("private", "");
    let home = home.file("docs/.env", "").link("docs/out", "../private");
    for number in 0..130 {
        home.write(&format!("many/{number:03}"), "");
    }

    let told = answers(
        home,
        &["read:docs", "read:many"],
        &[
            ("read", json!({ "path": "docs" })),
            ("read", json!({ "path": "/", "depth": 1 })),
            ("read", json!({ "path": "." })),
            ("read", json!({ "path": "many", "offset": 129 })),
        ],
    );

    assert_eq!(told[0], "docs/a (5 bytes)\ndocs/in/\ndocs/in/b (1 bytes)\ndocs/out (a link)\n");
    assert_eq!(told[1], "docs/\nmany/\n");
    let notice = "many/019 (0 bytes)\n[many has 130 entries; read on in it from offset 20]\n";
    assert!(told[2].ends_with(notice), "{}", told[2]);
    assert_eq!(told[3], "many/129 (0 bytes)\n");
}

#[test]
fn a_missing_file_leads_the_model_to_a_listing() {
    let home = Fixture::new().file("data/new.csv", "1");
    let steps =
        [("read", json!({ "path": "data/old.csv" })), ("read", json!({ "path": "data/a/b" }))];

    let told = answers(home, &["read:data"], &steps);

    assert_eq!(
        told[0],
        "error: there is no data/old.csv. Its folder has:\ndata/new.csv (1 bytes)\n"
    );
    assert_eq!(told[1], "error: there is no data/a/b; read `.` to list what there is");
}

#[test]
fn a_binary_file_is_a_notice_and_text_is_read_as_people_save_it() {
    let utf16: Vec<u8> = "\u{feff}café\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let home = Fixture::new().file("a.gz", b"\x1f\x8b\x08\x00secret").file("wide", utf16);
    let home = home.file("marked", "\u{feff}café").file("latin", b"caf\xe9 noir").file("empty", "");
    let by_its_real_path = home.absolute("marked");
    let names = ["a.gz", "wide", &by_its_real_path, "latin", "empty"];

    let told = answers(home, &["read"], &names.map(|path| ("read", json!({ "path": path }))));

    assert_eq!(
        told[0],
        "[a.gz is binary, and not shown. It has 10 bytes, from hex 1f8b080073656372]"
    );
    assert_eq!(told[1], "café\r\n\n[the file is in UTF-16LE]");
    assert_eq!(told[2], "café");
    assert_eq!(told[3], "caf\u{fffd} noir\n[each \u{fffd} may be a byte that is not UTF-8]");
    assert_eq!(told[4], "[there is nothing at offset 0: the file has 0 bytes]");
}

#[test]
fn a_long_file_comes_in_whole_lines_and_says_where_to_read_on() {
    let home = Fixture::new().file("rows", "123456\n".repeat(5000));
    let from = |offset: u64| ("read", json!({ "path": "rows", "offset": offset }));

    let told = answers(home, &["read"], &[from(0), from(994), from(24_990)]);

    let notice = |offset| format!("\n[the file has 35000 bytes; read on from offset {offset}]");
    assert_eq!(told[0], "123456\n".repeat(142) + &notice(994));
    assert_eq!(told[1], "123456\n".repeat(3428) + &notice(24_990));
    assert_eq!(told[2], "123456\n".repeat(1430));
}

#[test]
fn a_search_counts_every_match_and_names_what_it_did_not_search() {
    let home = Fixture::new().file("docs/b.bin", b"needle\0").file("private", "needle");
    let home = home.file("docs/.env", "needle").file("docs/node_modules/a", "needle");
    let home = home.link("docs/out", "../private").file("docs/long", "x".repeat(9000) + "needle");
    for number in 0..300 {
        home.write(&format!("docs/t/{number:03}"), format!("hay\r\nticket {number}\r\n"));
    }

    let told = answers(
        home,
        &["read:docs"],
        &[
            ("search", json!({ "pattern": "^ticket 217$", "path": "docs/t" })),
            ("search", json!({ "pattern": "(?i)NEEDLE" })),
            ("search", json!({ "pattern": "ticket", "path": "docs/t" })),
            ("search", json!({ "pattern": "(" })),
            ("search", json!({ "pattern": "needle", "path": "private" })),
        ],
    );

    assert_eq!(told[0], "1 lines match, in 1 of 300 files\ndocs/t/217:2: ticket 217\n");
    let expected = format!(
        "1 lines match, in 1 of 301 files\ndocs/long:1: …{}needle\n\
         [not searched: docs/b.bin (binary)]\n\
         [not searched: docs/node_modules (only when asked for by name)]\n\
         [not searched: docs/out (a link, or no plain file)]\n",
        "x".repeat(60)
    );
    assert_eq!(told[1], expected);
    assert!(told[2].starts_with("300 lines match, in 300 of 300 files\n"));
    assert!(told[2].ends_with("ticket 59\n[only the first 60 lines are shown]\n"));
    assert!(told[3].starts_with("error: ") && told[3].contains("unclosed group"), "{}", told[3]);
    assert!(told[4].starts_with("error: denied: "), "{}", told[4]);
}

#[test]
fn it_gets_the_end_of_a_log_that_went_past_its_limit() {
    let model = calling(&[]);
    let steps = json!([["log", "x".repeat(9000)], ["trap"]]);

    let home = Fixture::new().model(&model);
    home.probe_with(&["model"], "limits.log = '1KiB'", steps).always().run().exits(0);

    assert!(model.told(0).contains("the probe was told to trap"), "{}", model.told(0));
}

/// A model that reads a file of 20 kB in each of twelve turns. Its server takes so many bytes.
fn reading_twelve_files(most_bytes: usize) -> Model {
    Model(Server::new(move |seen, _| {
        if seen.body.len() > most_bytes {
            let error = json!({ "error": { "code": "context_length_exceeded" } });
            return Reply(400, Vec::new(), error.to_string());
        }
        match seen.body.matches("\"role\":\"assistant\"").count() {
            12 => Model::reply(&calls("finish", json!({ "output": 1 }))),
            _ => Model::reply(&calls("read", json!({ "path": "a" }))),
        }
    }))
}

#[test]
fn a_long_conversation_stays_inside_a_context_that_is_set_or_that_its_server_shows() {
    for (config, is_ever_refused) in [("context_tokens = 25000", false), ("", true)] {
        let model = reading_twelve_files(75_000);
        let home = Fixture::new().file("a", "words ".repeat(3333)).config(config).model(&model);

        home.probe(&["read", "model"], json!([["trap"]])).exits(0);

        assert_eq!(model.seen().len() > 13, is_ever_refused);
        let last = model.requests().pop().unwrap();
        assert_eq!(last["messages"][1], model.requests()[0]["messages"][1], "the job stays");
        assert!(last["messages"][3]["content"].as_str().unwrap().contains("left out to make room"));
        assert_eq!(model.told(model.seen().len() - 1), "words ".repeat(3333));
        home.json(&["replay", "last"]).exits(0);
    }
}

#[test]
fn each_request_starts_with_the_one_before_while_there_is_room() {
    let model = reading_twelve_files(usize::MAX);

    let home = Fixture::new().file("a", "words ".repeat(1000)).model(&model);
    home.probe(&["read", "model"], json!([["trap"]])).exits(0);

    assert_eq!(model.seen().len(), 13);
    for pair in model.requests().windows(2) {
        let [before, after] = [0, 1].map(|at| pair[at]["messages"].as_array().unwrap());
        assert!(after.starts_with(before) && pair[0]["tools"] == pair[1]["tools"]);
    }
}

#[test]
fn what_cannot_be_made_to_fit_is_refused_once_and_a_programs_own_chat_is_never_shortened() {
    let model = reading_twelve_files(100);
    let home = Fixture::new().model(&model);

    home.probe(&["model"], json!([["trap"]])).exits(2).says("a model with a larger context");
    home.probe(&["model"], json!([["model", "x".repeat(9000)]])).says("a larger context");

    assert_eq!(model.seen().len(), 2);
}

#[test]
fn a_call_that_is_written_as_text_stays_as_written_and_may_have_pythons_quotes() {
    let written = "I will look.\n{'name': 'read', 'arguments': {'path': 'a'}}\nThen I will finish.";
    let model = Model::replying([says(written), calls("finish", json!({ "output": 1 }))]);
    let home = Fixture::new().file("a", "```seven").model(&model);

    home.probe(&["read", "model"], json!([["trap"]])).exits(0);

    assert_eq!(model.requests()[1]["messages"][2], says(written));
    assert_eq!(model.told(1), "`read` gave this data:\n````\n```seven\n````\n");
}

#[test]
fn of_a_written_plan_only_the_first_call_and_the_looks_straight_after_it_are_made() {
    let plan = r#"{"name": "search", "arguments": {"pattern": "cents"}}
        {"name": "read", "arguments": {"path": "a"}}
        {"name": "write", "arguments": {"path": "a", "content": "a guess"}}
        {"name": "read", "arguments": {"path": "b"}}
        {"name": "give_up", "arguments": {"reason": "a guess"}}"#;
    let model = Model::replying([says(plan), calls("finish", json!({ "output": 1 }))]);
    let home = Fixture::new().file("a", "seven").file("b", "eight").model(&model);

    let ran = home.probe(&["write", "model"], json!([["trap"]])).exits(0);

    let told = model.told(1);
    assert!(told.starts_with("`search` gave") && told.contains("names are not searched"), "{told}");
    assert!(told.contains("`read` gave this data:\n```\nseven\n```\nNo other call"), "{told}");
    assert_eq!(ran.json["output"], 1);
    assert_eq!(home.read("a"), "seven");
}

#[test]
fn a_written_call_keeps_its_backslashes_and_an_output_beside_another_call_is_a_guess() {
    let model = Model::replying([
        says(r"{'name': 'search', 'arguments': {'pattern': '^\d\\d$'}}"),
        says(
            r#"{"name": "read", "arguments": {"path": } {"name": "finish", "arguments": {"output": 1}}"#,
        ),
        says(r#"{"name": "finish", "arguments": {"output": {"arguments": 42}}}"#),
    ]);
    let home = Fixture::new().file("a", "dd\n42\n").model(&model);

    let ran = home.probe(&["read", "model"], json!([["trap"]])).exits(0);

    assert!(model.told(1).contains("a:2: 42"), "{}", model.told(1));
    assert!(model.told(2).contains("call `finish` alone"), "{}", model.told(2));
    assert_eq!(ran.json["output"], json!({ "arguments": 42 }));
}

#[test]
fn a_call_that_was_only_thought_of_is_not_made_and_a_written_number_is_never_changed() {
    let huge = "123456789012345678901234567890";
    let finish =
        |output: &str| format!(r#"{{"name": "finish", "arguments": {{"output": {output}}}}}"#);
    let model = Model::replying([
        says(format!("<think>I could say {}</think>Hm.", finish("0"))),
        says(finish("NaN")),
        says(finish(huge).replace('"', "'")),
        says(finish(huge)),
    ]);

    let ran = Fixture::new().model(&model).probe(&["read", "model"], json!([["trap"]])).exits(0);

    assert_eq!(ran.json["output"].to_string(), huge);
    assert_eq!(model.seen().len(), 4);
}

#[test]
fn a_programs_refused_request_takes_no_room_from_its_generalist() {
    let model = Model(Server::new(|_, earlier| match earlier {
        0 => Reply(400, Vec::new(), "context_length_exceeded".into()),
        1 => Model::reply(&calls("read", json!({ "path": "a" }))),
        _ => Model::reply(&calls("finish", json!({ "output": 1 }))),
    }));
    let home = Fixture::new().file("a", "words ".repeat(1000)).model(&model);

    home.probe(&["read", "model"], json!([["model", "hi"], ["trap"]])).exits(0);

    assert_eq!(model.told(2), "words ".repeat(1000));
}
