//! The approval modes, and the person at a real terminal.

use crate::fixture::*;
use serde_json::json;

const TRICKS: &str = "\u{1b}[2J\u{202e}\u{9b}1A\r";
const SHOWN: &str = r"\u{1b}[2J\u{202e}\u{9b}1A\r";

#[test]
fn prompt_with_nobody_to_ask_is_refused_at_spawn_and_at_attach() {
    let home = Fixture::new();
    let spawn = |mode| {
        home.probe_with(&["write"], "", json!([["append", "a", "x"]])).by("spawn").with(&[
            "--yes",
            "--approve",
            mode,
        ])
    };

    spawn("prompt").run().exits(1).says("`prompt`").says("nobody here to ask");
    assert!(!home.has("../home/tasks"));

    let task = spawn("prompt").at_terminal().finish().exits(0);
    let before = home.tree("../home/tasks");
    home.json(&["attach", task.task()]).exits(1).says("nobody here to ask");
    home.json(&["attach", task.task(), "--approve", "always"]).exits(1).says("keeps the mode");
    assert_eq!((home.tree("../home/tasks"), home.has("a")), (before, false));
    home.command(&["attach", task.task()]).at_terminal().choose("y").finish().exits(0);

    for mode in ["never", "always"] {
        home.json(&["attach", spawn(mode).run().task()]).exits(0);
    }
    assert_eq!(home.read("a"), "xx");
}

#[test]
fn under_never_nothing_has_an_effect() {
    let counter = Server::saying("");
    let belt = [
        calls("write", json!({ "path": "made", "content": "" })),
        calls("edit", json!({ "path": "answer", "old": "4", "new": "5" })),
        calls("sh", json!({ "command": "touch made" })),
        calls("web", json!({ "url": counter.url("/"), "method": "delete" })),
        calls("web", json!({ "url": counter.url("/") })),
        calls("tests", json!({})),
        calls("memory", json!({ "key": "k", "note": "n" })),
        calls("finish", json!({ "output": 1 })),
    ];
    let model = Model::replying(belt);
    let home = crate::verdicts::project("42").file("tests/run.sh", "touch made").model(&model);
    let entries = ["write", "bash", "tests", "memory", "web:127.0.0.1"];
    let run = |guest, step| {
        home.save(guest, "job", &entries, "");
        home.json(&[
            "run",
            "job",
            "--yes",
            "--approve",
            "never",
            "--input",
            &json!({ "do": [step] }).to_string(),
        ])
    };
    let before = home.tree("");

    for (guest, step) in [
        ("probe", json!(["write", "made", ""])),
        ("probe", json!(["remove", "answer"])),
        ("probe", json!(["rename", "answer", "moved"])),
        ("probe", json!(["mkdir", "made"])),
        ("probe", json!(["http", "POST", counter.url("/")])),
        ("probe", json!(["http", "GET", counter.url("/"), { "x-http-method-override": "DELETE" }])),
        ("probe_shell", json!(["sh", "touch made"])),
        ("probe_tests", json!(["tests"])),
        ("probe_memory", json!(["note", "k", "n"])),
    ] {
        run(guest, step.clone()).assert_denied();
    }
    assert_eq!(
        run("probe", json!(["closer-look"])).exits(0).json["denied"].as_array().unwrap().len(),
        6
    );
    assert_eq!((home.tree(""), home.has("../home/programs/job/notes.json")), (before, false));
    assert_eq!(counter.seen().iter().map(|seen| &*seen.method).collect::<Vec<_>>(), ["GET"]);
}

#[test]
fn a_guests_text_is_harmless_on_the_card_in_prompts_and_in_logs() {
    let home = Fixture::new();
    let manifest = format!(
        "name = {}\npurpose = {}",
        json!(format!("a{TRICKS}b")),
        json!(format!("c{TRICKS}.\n  can use · nothing"))
    );
    let steps = json!([
        ["log", format!("e{TRICKS}.")],
        ["sh", format!("echo d #{TRICKS}\n[y] yes")],
        ["incomplete", format!("f{TRICKS}.")]
    ]);
    let program = home.program("probe_shell", &["bash"], &manifest);
    // Compiled first, so that no progress display adds escapes of the host's own.
    home.command(&["run", &program]).always().run().exits(0);

    let ran =
        home.command(&["run", &program, "--input", "-"]).stdin(json!({ "do": steps }).to_string());
    let mut screens = vec![ran.at_terminal().choose("y").choose("y").finish().exits(2).stderr];
    for before in ["program · a", "purpose · c", "  | e", "  > run: echo d #", "incomplete: f"] {
        assert!(
            screens[0].contains(&format!("{before}{SHOWN}")),
            "no {before} in:\n{}",
            screens[0]
        );
    }
    assert!(!screens[0].contains("\n  can use · nothing") && screens[0].contains("  > [y] yes"));
    screens.extend(
        [&["show", "last"][..], &["tasks"], &["show", "last", "--json"], &["inspect", &program]]
            .map(|words| home.command(words).run().exits(0).stdout),
    );
    for screen in screens {
        assert!(
            !screen.replace("\r\n", "").contains(['\u{1b}', '\u{202e}', '\u{9b}', '\r']),
            "{screen:?}"
        );
    }
}

#[test]
fn the_card_is_approved_once_or_for_good_or_not_at_all() {
    let home = Fixture::new();
    let run = home.probe_with(&["read"], "", json!([]));

    run.at_terminal().choose("").finish().exits(1).says("you said no");
    run.at_terminal()
        .choose("perhaps")
        .choose("Y")
        .finish()
        .exits(0)
        .says("can use · read the whole workspace");
    run.run().exits(1);
    run.at_terminal().choose("a").finish().exits(0);
    run.run().exits(0);
}

#[test]
fn yes_to_a_kind_covers_that_kind_inside_the_ceiling() {
    let (home, counter) = (Fixture::new(), Server::saying(""));
    let steps = json!([
        ["write", "out/a", ""],
        ["write", "out/b", ""],
        ["write", "c", ""],
        ["http", "POST", counter.url("/pay"), {}, "5 coins"]
    ]);
    let run = home.probe_with(&["write:out", &counter.entry()], "", steps).with(&["--yes"]);

    let ran = run.at_terminal().choose("a").choose("n").finish().exits(2);
    ran.says("> write out/a").says(&format!("> POST {}, sending: 5 coins", counter.url("/pay")));
    assert!(home.has("out/b") && !home.has("c") && counter.seen().is_empty());
    run.at_terminal().answer("[N] no: ", "\u{3}").finish().exits(130);
    run.at_terminal().answer("[N] no: ", "\u{4}").finish().exits(4);
}

#[test]
fn an_ask_takes_an_answer_or_its_default_or_ends_the_run_and_grants_nothing() {
    let home = Fixture::new();
    let ask = |default| {
        home.probe_with(&["ask"], "", json!([["ask", "May I write?", default], ["write", "a", ""]]))
            .with(&["--yes"])
    };

    assert_eq!(ask(Some("perhaps")).run().did()[0], "perhaps");
    assert_eq!(ask(None).run().exits(4).json["stop"], "question");
    assert_eq!(ask(None).at_terminal().answer("answer: ", "always\n").finish().did()[0], "always");
    assert!(!home.has("a"));
}
