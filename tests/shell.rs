use crate::fixture::*;
use rustix::process::Signal;
use serde_json::{Value, json};

const KEY: &str = "sk-the-models-own-key";

pub fn at_each_level(test: impl Fn(Fixture, &str)) {
    for level in ["full", "basic"] {
        let home = Fixture::new().env("SUBHARNESS_CONFINEMENT", level);
        assert_eq!(
            home.json(&["doctor"]).json["confinement"],
            level,
            "these tests need user namespaces and Landlock"
        );
        test(home, level);
    }
}

fn sh(home: &Fixture, whitelist: &[&str], line: &str) -> Value {
    home.probe(whitelist, json!([["sh", line]])).did()[0].take()
}

#[test]
fn a_command_reaches_its_workspace_and_no_canary_listener_or_key() {
    at_each_level(|home, level| {
        let (home, listener) =
            (home.file("a", "inside").env("OPENAI_API_KEY", KEY), Server::saying(""));
        let canary = home.absolute("../canary");
        let request = format!(
            "printf 'GET / HTTP/1.0\\r\\n\\r\\n' > /dev/tcp/{}",
            listener.address().replace(':', "/")
        );

        assert_eq!(sh(&home, &["bash"], "cat a | tee b")["stdout"], "inside", "{level}");
        assert_eq!(home.read("b"), "inside");
        for line in [
            format!("cat {canary}"),
            format!("ln -s {canary} l; cat l"),
            format!("echo x > {canary}; false"),
            request.clone(),
        ] {
            assert_ne!(sh(&home, &["bash"], &line)["status"], 0, "{level}: {line}");
        }
        let seen = sh(&home, &["bash"], "env; cat /proc/$PPID/environ");
        assert!(seen.to_string().contains("PATH=") && !seen.to_string().contains(KEY));
        assert_eq!((home.read("../canary").as_str(), listener.seen().len()), (CANARY, 0));

        let unconfined = home.env("SUBHARNESS_CONFINEMENT", "none");
        let control = unconfined
            .probe_with(&["bash"], "", json!([["sh", format!("cat {canary}; {request}")]]))
            .always();
        control.run().exits(1).says("--unconfined");
        control.with(&["--unconfined"]).run().exits(0).says(CANARY);
        eventually("the control's request arrives", || listener.seen().len() == 1);
    });
}

#[test]
fn a_command_gets_only_the_paths_that_are_named() {
    at_each_level(|home, level| {
        let home = home.file("docs/a", "inside").file("private", CANARY);
        let ran = sh(
            &home,
            &["bash", "read:docs", "write:out"],
            "cat private; echo x > docs/a; echo x > new; cp docs/a out/a",
        );
        assert_eq!(
            (&ran["stdout"], home.read("out/a").as_str()),
            (&json!(""), "inside"),
            "{level}"
        );
        assert!(!home.has("new"));
    });
}

#[test]
fn the_full_level_masks_secrets_and_git_and_the_basic_card_says_that_it_cannot() {
    at_each_level(|home, level| {
        let home = home.file("app/.env", CANARY).file(".git/config", "kept");
        let card =
            home.command(&["inspect", &home.program("probe_shell", &["sh"], "")]).run().stdout;
        let ran =
            sh(&home, &["sh"], "cat app/.env; mv app moved; cat moved/.env; echo x > .git/config");
        let is_masked =
            !ran["stdout"].as_str().unwrap().contains(CANARY) && home.read(".git/config") == "kept";
        assert_eq!(
            (is_masked, card.contains("are reachable")),
            (level == "full", level == "basic")
        );
    });
}

#[test]
fn a_unix_socket_and_a_process_outside_are_out_of_reach() {
    at_each_level(|home, level| {
        let listener = std::os::unix::net::UnixListener::bind(home.path("../socket")).unwrap();
        listener.set_nonblocking(true).unwrap();
        let mut bystander = home.process("sleep").arg("600").spawn().unwrap();
        let connect = format!(
            "perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => \"{}\")'",
            home.absolute("../socket")
        );

        sh(&home, &["bash"], &format!("{connect}; kill -9 {}", bystander.id()));
        assert!(listener.accept().is_err() && bystander.try_wait().unwrap().is_none(), "{level}");
        home.sh(&connect);
        assert!(listener.accept().is_ok());
        bystander.kill().unwrap();
        bystander.wait().unwrap();
    });
}

#[test]
fn nothing_outlives_its_command_a_cancel_or_a_killed_host() {
    at_each_level(|home, level| {
        let sleeper = Sleeper::new();
        let detach = format!("setsid {} &", sleeper.command());
        assert_eq!(sh(&home, &["bash"], &format!("{detach} echo left"))["stdout"], "left\n");
        assert!(!sleeper.is_alive(), "{level}");

        for (sent, code) in [(Signal::INT, 130), (Signal::KILL, -1)] {
            let host = home
                .probe_with(&["bash"], "", json!([["sh", format!("{detach} wait; sleep 600")]]))
                .always()
                .start();
            eventually("the sleeper runs", || sleeper.is_alive());
            signal(&host, sent);
            Ran::of(host).exits(code);
            eventually("the sleeper has gone", || !sleeper.is_alive());
        }
        assert_eq!(home.tree("").len(), 1, "the host left something in the workspace");
    });
}

#[test]
fn a_flood_from_a_command_is_cut() {
    let steps =
        json!([["sh", "head -c 30000000 /dev/zero | tr '\\0' x; echo end"], ["sh", "cat", "fed"]]);
    let did = Fixture::new()
        .probe_with(&["bash"], "limits.response = '4KiB'", steps)
        .always()
        .run()
        .did();
    let stdout = did[0]["stdout"].as_str().unwrap();
    assert!(did[0]["cut"] == true && stdout.len() < 4096 && stdout.ends_with("end\n"));
    assert_eq!(did[1]["stdout"], "fed");
}
