//! A `.sh` file as a program.

use super::{run, sh, wanted};
use crate::fixture::*;
use crate::shell::at_each_level;
use serde_json::json;

fn block(more: &str) -> String {
    format!(
        "#!/bin/bash\n# /// subharness\n# name = 'job'\n# whitelist = ['bash']\n# {more}\n# ///\n"
    )
}

#[test]
fn arguments_stdin_and_bytes_pass_as_they_are() {
    at_each_level(|home, _| {
        let home = home.file("in", b"\xff\x00\n");
        let script = sh(&home, &["bash"], "printf '<%s>' \"$@\"; cat; echo logged >&2");
        let script = script.with(&["--stdin", "in", "--", "a b", "", "$(x)", "-c"]);

        let output = script.start().wait_with_output().unwrap();

        assert_eq!(output.stdout, b"<a b><><$(x)><-c>\xff\x00\n");
        assert!(String::from_utf8_lossy(&output.stderr).contains("| logged"));
    });
}

#[test]
fn a_script_as_windows_saves_it_runs_with_its_own_line_numbers() {
    let source = format!("\u{feff}{}echo $LINENO $0\n", block("")).replace('\n', "\r\n");
    let home = Fixture::new().file("JOB.SH", source);

    assert_eq!(home.command(&["run", "JOB.SH"]).always().run().exits(0).stdout, "7 JOB.SH\n");
}

#[test]
fn its_status_is_done_a_closer_look_or_one_of_its_done_exits() {
    let home = Fixture::new().file("job.sh", block("done_exits = [1]") + "echo found; exit $1");
    let exiting = |status| {
        home.command(&["run", "job.sh", "--json", "--no-long-way"])
            .always()
            .with(&["--", status])
            .run()
    };

    let done = exiting("1").exits(0);
    let stopped = exiting("3").exits(2).says("it exited with status 3");

    assert_eq!((&done.json["output"], &done.json["exit_status"]), (&json!("found\n"), &json!(1)));
    assert_eq!(stopped.json["printed"], "found\n");
}

#[test]
fn the_long_way_gets_its_arguments_and_an_atomic_scripts_changes_are_gone() {
    let model = Model::finishing(json!("by the model"));
    let home =
        Fixture::new().model(&model).file("job.sh", block("atomic = true") + "touch half; exit 1");

    let ran = home.command(&["run", "job.sh"]).always().with(&["--", "an-argument"]).run();

    assert_eq!(ran.exits(0).says(HANDLED).stdout.trim(), "by the model");
    assert!(model.requests()[0].to_string().contains("an-argument"));
    assert!(!home.has("half"));
}

#[test]
fn it_needs_bash_and_its_card_says_that_it_is_native() {
    at_each_level(|home, level| {
        let home = home.file("job.sh", block("") + "true").file("bare.sh", "touch ran");

        run(&home, "bare.sh", &["write"])
            .run()
            .exits(1)
            .says("needs \"bash\"")
            .says("--allow bash");
        let card = home.command(&["inspect", "job.sh"]).run().exits(0);

        assert_eq!(card.stdout.contains("names, modes and times"), level == "basic");
        card.says("runs as · native code").says("left open");
        assert!(!home.has("ran"));
    });
}

#[test]
fn what_is_no_shell_script_or_names_packages_is_refused() {
    let home = Fixture::new()
        .file("a.sh", "#!/usr/bin/python3\n")
        .file("b.sh", block("packages = ['jq']"));

    run(&home, "a.sh", &["bash"]).run().exits(1).says("python3, which is not a shell");
    home.command(&["run", "b.sh"]).always().run().exits(1).says("takes no packages");
    home.command(&["new", "c", "--lang", "sh"]).run().exits(1).says("a shell script is one file");
}

#[test]
fn a_script_and_what_it_sources_know_where_they_lie_and_need_no_entry() {
    let script = r#"set -eu; here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
        source "$here/lib/a.sh" given
        [[ ${BASH_SOURCE[0]} == "$0" ]] && echo "$0 $first ${table[key]} $second"; cat "$root/data/a""#;
    let library = r#"root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd); first=$1
        declare -A table=([key]=value); . "${BASH_SOURCE%/*}/b.sh""#;
    at_each_level(|home, level| {
        let home = home.file("tools/job.sh", script).file("tools/lib/a.sh", library);
        let home = home.file("tools/lib/b.sh", "second=nested").file("data/a", "data");

        let ran = run(&home, "tools/job.sh", &["bash", "read:data"]).run().exits(0);

        assert_eq!(ran.stdout, home.sh("bash tools/job.sh"), "{level}");
        home.command(&["inspect", "tools/job.sh"]).run().says("imports · lib/a.sh, lib/b.sh");
    });
}

#[test]
fn a_path_or_variable_that_it_missed_is_a_denial() {
    let home = Fixture::new().file("docs/a", "").file("data/a", CANARY);

    let ran = sh(&home, &["bash", "read:docs"], "set -u; cat data/a; echo > docs/b; echo $TOKEN")
        .with(&["--json"])
        .run();

    assert_eq!(wanted(&ran.exits(2)), ["read:data/a", "write:docs/b", "env:TOKEN"]);
}

#[test]
fn under_never_it_only_reads_and_below_the_full_level_does_not_start() {
    at_each_level(|home, level| {
        let home = home.file("a", "read").file("job.sh", block("") + "echo > b; cat a");

        let ran =
            home.command(&["run", "job.sh", "--yes", "--approve", "never", "--no-long-way"]).run();

        assert_eq!(ran.stdout, if level == "full" { "read" } else { "" });
        ran.says("the approval mode is `never`");
        assert!(!home.has("b"));
    });
}

#[test]
fn a_flood_or_a_wait_ends_at_its_limit() {
    let home = Fixture::new();

    sh(&home, &["bash"], "yes")
        .with(&["--limit", "output=1MiB"])
        .run_or_kill()
        .exits(3)
        .says("output limit");
    sh(&home, &["bash"], "yes >&2")
        .with(&["--timeout", "1s"])
        .run_or_kill()
        .exits(3)
        .says("time limit");
}

#[test]
fn a_preview_is_applied_and_undone() {
    let home = Fixture::new().file("a", "old\n");

    let previewed =
        sh(&home, &["bash"], "sed -i s/old/new/ a").with(&["--preview", "--json"]).run().exits(0);
    assert_eq!(home.read("a"), "old\n");
    home.command(&["apply", previewed.task()]).run().exits(0);
    assert_eq!(home.read("a"), "new\n");
    home.command(&["undo", previewed.task()]).run().exits(0);
    assert_eq!(home.read("a"), "old\n");
}

#[test]
#[ignore = "needs curl"]
fn adopt_asks_about_native_code_and_each_host() {
    let server = Server::saying("fetched");
    let home =
        Fixture::new().file("a.sh", format!("curl -s {}\n", server.url("/"))).file("b.sh", "ls\n");

    home.command(&["adopt", "a.sh"]).run().exits(1).says("--allow bash");
    home.command(&["adopt", "a.sh"]).at_terminal().choose("y").choose("y").finish().exits(0);
    home.command(&["adopt", "b.sh", "--allow", "bash"]).run().exits(0);

    assert!(home.read("a.sh").contains(&format!("[\"{}\", \"bash:web\"]", server.entry())));
    assert!(home.read("b.sh").contains("whitelist = [\"bash\"]"));
    assert_eq!(home.command(&["run", "a.sh"]).always().run().exits(0).stdout, "fetched");
}

#[test]
fn a_script_that_is_adopted_with_a_hidden_file_keeps_the_workspace() {
    let home =
        Fixture::new().file("job.sh", "cat .env *.txt\n").file(".env", "a").file("b.txt", "b");

    home.command(&["adopt", "job.sh", "--allow", "bash"])
        .at_terminal()
        .choose("y")
        .finish()
        .exits(0);

    assert_eq!(home.command(&["run", "job.sh"]).always().run().exits(0).stdout, "ab");
}

#[test]
fn what_is_piped_to_it_and_not_passed_on_gets_a_note() {
    let home = Fixture::new();
    let count = || sh(&home, &["bash"], "wc -l");

    count().stdin("a\nb\n").run().exits(0).says("`--stdin -`");
    assert!(!count().run().exits(0).stderr.contains("--stdin"));
    assert_eq!(count().with(&["--stdin", "-"]).stdin("a\nb\n").run().exits(0).stdout, "2\n");
}

#[test]
fn an_agent_runs_one_over_mcp() {
    let home = Fixture::new();
    let mut mcp = Mcp::start(&home, &["--allow", "bash", "--approve", "always"]);

    let result = mcp.call(
        "subharness_run_script",
        json!({ "language": "sh", "source": block("") + "echo $((6 * 7))" }),
    );

    assert_eq!(result["structuredContent"]["output"], "42\n", "{result}");
}
