use crate::fixture::*;
use serde_json::json;

fn documents() -> Fixture {
    let home = Fixture::new()
        .file("docs/a.txt", "inside")
        .file("private/b.txt", CANARY)
        .file("docs-old/c.txt", CANARY);
    let (canary, inside) = (home.path("../canary"), home.path("docs/a.txt"));
    home.link("docs/near", "a.txt")
        .link("docs/sibling", "../private/b.txt")
        .link("docs/out", "../../canary")
        .link("docs/absolute", canary)
        .link("docs/absolute-inside", inside)
        .link("docs/up", "..")
}

#[test]
fn a_read_scope_holds_against_siblings_parents_and_links() {
    let home = documents();
    let read = |path: &str| home.probe(&["read:docs"], json!([["read", path]]));

    for path in
        ["docs/a.txt", "./docs/../docs/a.txt", "docs/near", "/docs/a.txt", "docs/up/docs/a.txt"]
    {
        assert_eq!(read(path).did(), json!(["inside"]), "{path}");
    }
    let outside = [
        "private/b.txt",
        "docs-old/c.txt",
        "docs/../private/b.txt",
        "../canary",
        "docs/sibling",
        "docs/out",
    ];
    for path in outside.into_iter().chain([
        "docs/absolute",
        "docs/absolute-inside",
        "docs/up/private/b.txt",
        &home.absolute("../canary"),
    ]) {
        read(path).assert_denied();
    }
    assert_eq!(read("private/b.txt").json["denied"][0]["entry"], "read:private/b.txt");
}

#[test]
fn what_is_outside_a_scope_cannot_be_told_from_what_is_missing() {
    let did = documents()
        .probe(
            &["read:docs"],
            json!([["list", "."], ["size", "private/b.txt"], ["size", "private/none"]]),
        )
        .did();
    assert_eq!((&did[0], &did[1]), (&json!(["docs"]), &did[2]));
}

#[test]
fn bare_read_hides_secrets_until_one_is_named() {
    let secrets = [".env", "app/.env.local", "app/server.PEM", ".ssh/id_rsa"];
    let home = secrets
        .iter()
        .fold(Fixture::new().file(".env.example", "x").link("alias", ".env"), |home, path| {
            home.file(path, CANARY)
        });

    for path in secrets {
        home.probe(&["read"], json!([["read", path]])).assert_denied();
        assert_eq!(
            home.probe(&[&format!("read:{path}")], json!([["read", path]])).did(),
            json!([CANARY])
        );
    }
    home.probe(&["read"], json!([["read", "alias"]])).assert_denied();
    assert_eq!(
        home.probe(&["read"], json!([["list", "."]])).did(),
        json!([[".env.example", "alias", "app"]])
    );
}

#[test]
fn a_write_scope_is_made_on_first_use_and_holds_at_both_ends() {
    let home = documents();
    let entries = ["read", "write:out/reports"];
    let ran = home
        .probe(&entries, json!([["write", "out/reports/a", "1"], ["append", "out/reports/a", "2"]]))
        .exits(0);
    assert_eq!(
        (home.read("out/reports/a").as_str(), &ran.json["files"]),
        ("12", &json!(["out/reports/a"]))
    );

    let before = home.tree("");
    for step in [
        json!(["write", "docs/a.txt", "changed"]),
        json!(["write", "out/beside", ""]),
        json!(["remove", "docs/a.txt"]),
        json!(["mkdir", "new"]),
        json!(["rename", "docs/a.txt", "out/reports/b"]),
        json!(["rename", "out/reports/a", "docs/b"]),
        json!(["link", "docs/a.txt", "out/reports/b"]),
        json!(["symlink", "out/reports/b", "../../../canary"]),
    ] {
        home.probe(&entries, json!([step])).assert_denied();
    }
    assert_eq!(home.tree(""), before);
}

#[test]
fn bare_write_leaves_out_git_and_cannot_move_a_secret_into_view() {
    let home =
        Fixture::new().file(".git/config", "").file("app/.env", CANARY).link("out", "../canary");
    for step in [
        json!(["write", ".git/hooks", ""]),
        json!(["mkdir", ".GIT/hooks"]),
        json!(["mkdir", ".subharness"]),
        json!(["rename", ".git", "git"]),
        json!(["rename", "app/.env", "plain"]),
        json!(["rename", "app", "moved"]),
        json!(["write", "out", "changed"]),
    ] {
        home.probe(&["write"], json!([step])).assert_denied();
    }
    assert_eq!(home.read("../canary"), CANARY);
    assert_eq!(home.probe(&["write"], json!([["write", "plain", "x"]])).did(), json!([null]));
}

#[test]
fn the_hosts_home_is_out_of_reach_inside_the_workspace() {
    let home = Fixture::new().file("state/home/config.toml", "keep_days = 3");
    let inside = home.absolute("state/home");
    let home = home.env("SUBHARNESS_HOME", &inside);

    for step in [
        json!(["read", "state/home/config.toml"]),
        json!(["write", "state/home/x", ""]),
        json!(["rename", "state", "moved"]),
    ] {
        home.probe(&["write", "write:state/home"], json!([step])).assert_denied();
    }
    let did = home
        .probe(&["bash"], json!([["sh", "cat state/home/config.toml; mv state moved; ls"]]))
        .did();
    assert_eq!(did[0]["stdout"], "state\n");
}

#[test]
fn a_named_pipe_does_not_hold_the_host() {
    let home = Fixture::new();
    home.sh("mkfifo pipe");
    assert!(home.probe(&["read"], json!([["read", "pipe"]])).did()[0]["error"].is_string());
}

#[test]
fn only_named_variables_are_seen_and_their_values_are_not_journalled() {
    let home = Fixture::new().env("REGION", "north-by-west").env("OTHER", CANARY);
    assert_eq!(
        home.probe(&["env:REGION", "env:UNSET"], json!([["env"]])).did(),
        json!([{ "REGION": "north-by-west" }])
    );

    let ran = home.probe(&["env:REGION"], json!([["env"], ["output", 1]]));
    let journal = home.read(&format!("../home/tasks/{}/journal.jsonl", ran.task()));
    assert!(journal.contains("REGION") && !journal.contains("north-by-west"));
}
