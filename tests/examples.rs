use crate::fixture::*;
use serde_json::{Value, json};

pub fn example<'a>(home: &'a Fixture, name: &str, input: Value) -> Invocation<'a> {
    let manifest = root().join(format!("guests/examples/{name}/subharness.toml"));
    home.command(&[
        "run",
        &guest(name),
        "--manifest",
        manifest.to_str().unwrap(),
        "--json",
        "--input",
        &input.to_string(),
    ])
    .always()
}

#[test]
fn the_built_in_report_agrees_with_grep() {
    let home = Fixture::new()
        .file("a.rs", "// TODO: one\r\nfine\r\n/* FIXME two, TODO too */")
        .file("deep/er/b.py", b"caf\xe9 # TODO three\n# todo is no note\n")
        .file("picture.png", b"\0TODO")
        .file("target/made.rs", "TODO")
        .link("loop", ".");
    let report = home.json(&["run", "todo", "--yes"]).exits(0).json["output"].take();

    assert_eq!(
        report["notes"],
        json!([
            "a.rs:1: TODO: one",
            "a.rs:3: FIXME two, TODO too */",
            "deep/er/b.py:1: TODO three"
        ])
    );
    assert_eq!(
        report["total"],
        home.sh("LC_ALL=C grep -rnIE --exclude-dir=target 'TODO|FIXME' . | wc -l")
            .trim()
            .parse::<u64>()
            .unwrap()
    );
    assert_eq!(json!([report["todo"], report["fixme"], report["files"]]), json!([2, 1, 2]));
    home.json(&["run", "todo", "--yes", "--input", r#"{"path": "gone"}"#])
        .exits(2)
        .says("gone cannot be read");
}

#[test]
fn the_csv_summary_reads_the_layouts_that_it_knows_and_guesses_at_no_other() {
    let summarise = |text: &str| {
        let home = Fixture::new().file("a.csv", text);
        example(&home, "csv-summary", json!({ "path": "a.csv" })).with(&["--no-long-way"]).run()
    };
    let columns = json!([{ "name": "item", "empty": 0 }, { "name": "cost", "empty": 1, "sum": 4.0, "least": 1.5, "greatest": 2.5 }]);
    for text in [
        "item,cost\n\"a, b\",1.5\nc,2.5\nd,\n",
        "\u{feff}item;cost\r\na;1.5\r\n\r\nc; 2.5\r\nd;\r\n;\r\n",
    ] {
        assert_eq!(
            summarise(text).exits(0).json["output"],
            json!({ "rows": 3, "columns": columns })
        );
    }
    for text in [
        "Costs\nitem,cost\na,1\n",
        "1,2\n3,4\n",
        "item;cost\na;1,5\n",
        "item,cost\na,1\nTotal,1\n",
        "item,cost\na,$1\n",
    ] {
        summarise(text).exits(2).says("needed a closer look");
    }
}

#[test]
fn the_release_example_fetches_from_the_host_that_is_named() {
    let github = Server::saying(
        r#"{"tag_name": "v2", "published_at": "2026-01-02", "html_url": "u", "body": ""}"#,
    );
    let (home, input) = (Fixture::new(), json!({ "repository": "a/b", "api": github.url("") }));

    example(&home, "latest-release", input.clone()).run().exits(2).says("denied");
    assert!(github.seen().is_empty());
    let ran = home.command(&[
        "run",
        &guest("latest-release"),
        "--allow",
        &github.entry(),
        "--json",
        "--input",
        &input.to_string(),
    ]);
    assert_eq!(ran.with(&["--approve", "never"]).run().exits(0).json["output"]["tag"], "v2");
    assert_eq!(github.seen()[0].path, "/repos/a/b/releases/latest");
}
