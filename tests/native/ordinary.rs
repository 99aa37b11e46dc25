//! Everyday commands, which work confined or else name the entry that they need.

use super::{sh, wanted};
use crate::fixture::*;
use crate::shell::at_each_level;
use serde_json::json;

const COMMIT: &str = "git add -A; git -c user.name=A -c user.email=a@example.com commit -qm first";
const STATUS: &str = "set -e; git status --short; git diff; git diff HEAD";

fn with_tracked_secrets(init: &str) -> Fixture {
    let home = Fixture::new().file(".npmrc", CANARY).file("app/a.pem", CANARY).file("app/a", "a\n");
    home.write(".aws/config", CANARY);
    home.sh(&format!("{init}; {COMMIT}"));
    home
}

#[test]
#[ignore = "needs git"]
fn a_clean_tree_that_tracks_secrets_is_clean_and_they_stay_hidden() {
    for init in [
        "git init -q",
        "git init -q; git config index.version 4",
        "git init -q --object-format=sha256",
    ] {
        let home = with_tracked_secrets(init);
        let index = std::fs::read(home.path(".git/index")).unwrap();

        for flags in [&[][..], &["--preview"]] {
            assert_eq!(
                sh(&home, &["bash"], STATUS).with(flags).run().exits(0).stdout,
                "",
                "{init}"
            );
        }
        assert_eq!(sh(&home, &["bash:git", "read:app"], STATUS).run().exits(0).stdout, "");
        assert_eq!(sh(&home, &["bash"], "cat .npmrc app/a.pem").run().exits(2).stdout, "");
        assert_eq!(std::fs::read(home.path(".git/index")).unwrap(), index);
    }
}

#[test]
#[ignore = "needs git"]
fn a_real_change_still_shows_also_to_a_secret() {
    let home = with_tracked_secrets("git init -q");
    home.write("app/a", "b\n");
    home.write(".npmrc", CANARY.to_uppercase());

    let ran = sh(&home, &["bash"], "git status --short").with(&["--json"]).run().exits(0);

    assert_eq!(ran.json["output"], home.sh("git status --short"));
    assert_eq!(wanted(&ran), ["read:.aws", "read:.npmrc"]);
}

#[test]
#[ignore = "needs git"]
fn an_index_that_the_run_made_cannot_confirm_a_guess_at_a_secret() {
    let home = Fixture::new().file("app/.env", "guess\n");
    let plant = "cd app; git init -q; git update-index --add --cacheinfo \
        100644,$(echo guess | git hash-object -w --stdin),.env";
    let look = "git -C app ls-files -v";

    let did = home.probe(&["bash"], json!([["sh", plant], ["sh", look]])).did();
    let later = home.probe(&["bash"], json!([["sh", look]])).did();

    assert_eq!(did[1]["stdout"], "H .env\n");
    assert_eq!(later[0]["stdout"], "h .env\n");
}

#[test]
#[ignore = "needs git"]
fn a_repository_outside_the_workspace_is_read_under_the_entry_that_its_error_names() {
    at_each_level(|home, level| {
        let home = home.file("app/a", "a").file("app/a.pem", CANARY).file("b", "b");
        home.sh(&format!(
            "git init -q; {COMMIT}; git worktree add -q ../linked; git init -q ../outer; cd ../outer
            git -c protocol.file.allow=always submodule add -q ../work inner"
        ));
        for folder in ["../linked", "app", "../outer/inner"] {
            let log = |entry| {
                let command = sh(&home, &[entry], "git log --format=%s && git status --short");
                command.with(&["--dir", folder, "--json"]).run()
            };

            let refused = log("bash").exits(2);
            let allowed = log("bash:git").exits(0);

            assert_eq!(wanted(&refused), ["bash:git"], "{level} {folder}");
            assert!(allowed.json["output"].as_str().unwrap().starts_with("first\n"), "{allowed}");
            assert!(level == "basic" || allowed.json["output"] == "first\n", "{allowed}");
        }
    });
}

#[test]
fn a_hostile_index_is_passed_over() {
    let entry = |dropped: u8, name: &str| {
        [&[0; 60][..], &[0x0f, 0xff, dropped], name.as_bytes(), &[0]].concat()
    };
    let mut swelling = [&b"DIRC\0\0\0\x04"[..], &500_001_u32.to_be_bytes()].concat();
    swelling.extend(entry(0, &format!(".ssh/{}a", "a/".repeat(2045))));
    swelling.extend(entry(1, "b").repeat(500_000));
    swelling.extend([0; 20]);
    for index in [&swelling[..], &swelling[..100], b"DIRC\0\0\0\x02\xff\xff\xff\xff", b""] {
        let home = Fixture::new().file(".git/index", index).file(".ssh/a", CANARY);

        let ran = sh(&home, &["bash"], "wc -c < .git/index").run_or_kill().exits(0);

        assert_eq!(ran.stdout.trim(), index.len().to_string());
    }
}

#[test]
fn a_hidden_file_that_stops_a_removal_is_named_with_its_entry() {
    let home = Fixture::new().file("build/certs/a.pem", CANARY).file("build/a", "");

    let ran = home.probe(&["bash"], json!([["sh", "cd build; rm -rf certs"]]));

    assert_eq!(wanted(&ran), ["write:build/certs/a.pem"]);
    assert!(ran.did()[0]["stderr"].as_str().unwrap().contains("needs \"write:build/certs/a.pem\""));
    home.json(&["replay", "last"]).exits(0);
    sh(&home, &["bash", "write", "write:build/certs/a.pem"], "rm -rf build").run().exits(0);
    assert!(!home.has("build"));
}

const PROCESSES: &str = r#"
import multiprocessing, os, pty, signal, subprocess
from multiprocessing import shared_memory

if __name__ == "__main__":
    first, second = pty.openpty()
    os.write(second, b"typed")
    print(os.read(first, 5), os.isatty(second))

    with multiprocessing.Lock():
        print(multiprocessing.Value("i", 3).value)
    for method in "fork", "spawn":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(abs, [-1, -2]))
    memory = shared_memory.SharedMemory(create=True, size=8)
    memory.buf[0] = 7
    again = shared_memory.SharedMemory(memory.name)
    print(again.buf[0])
    memory.unlink()

    child = subprocess.Popen(["sleep", "600"])
    child.terminate()
    print(child.wait())
    group = subprocess.Popen(["sleep", "600"], start_new_session=True)
    os.killpg(group.pid, signal.SIGKILL)
    print(group.wait())
    print(subprocess.run(["timeout", "0.1", "sleep", "600"]).returncode)
    print(subprocess.run(["python3", "-c", "import os; os.abort()"]).returncode)
"#;

#[test]
#[ignore = "needs Python"]
fn terminals_locks_and_signals_work_at_each_level_and_before_linux_6_12() {
    at_each_level(|mut home, level| {
        home.write("job.py", PROCESSES);
        let expected = home.sh("ulimit -c 0; python3 job.py");
        for landlock in ["99", "4"] {
            home = home.env("SUBHARNESS_LANDLOCK", landlock);

            let did = home.probe(&["bash"], json!([["sh", "python3 job.py"]])).did();

            assert_eq!(did[0]["stdout"], expected, "{level} {landlock}: {}", did[0]["stderr"]);
        }
    });
}

#[test]
#[ignore = "needs Node.js"]
fn vitest_ends_its_workers_at_each_level_and_before_linux_6_12() {
    let toolchains = format!("toolchains = [{}]", json!(tools("node_modules")));
    at_each_level(|home, level| {
        let home = home.config(&toolchains).env("SUBHARNESS_LANDLOCK", "4");
        home.write("a.test.mjs", "test('adds', () => expect(1 + 1).toBe(2));");
        let line =
            format!("node {} run --globals", tools("node_modules/vitest/vitest.mjs").display());

        let ran = sh(&home, &["bash"], &line).run_or_kill().exits(0);

        assert!(ran.stdout.contains("1 passed"), "{level}: {ran}");
    });
}
