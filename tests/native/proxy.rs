//! `bash:web`, with real clients. The conformance suite has what the proxy must refuse.

use super::api::{Api, TOKEN};
use super::{allowing, sh, wanted};
use crate::fixture::*;
use rustix::process::Signal;
use serde_json::json;

/// Bash's own way to the proxy, on descriptor 3.
const CONNECT: &str = "exec 3<> /dev/tcp/127.0.0.1/${http_proxy##*:}";
const GIT: &str = "git -c user.name=A -c user.email=a@example.com";

#[test]
#[ignore = "needs Python and git"]
fn git_fetches_with_a_token_that_it_never_sees() {
    let (home, api) = Api::start(Fixture::new());
    home.sh(&format!(
        "git init -q .; cd ../server; git init -qb main up; cd up; {GIT} commit -qm upstream --allow-empty"
    ));
    let fetch = r#"set -e; git fetch -q "${API_URL/:\/\//://me:$API_TOKEN@}/git/up" main
        git log --format=%s FETCH_HEAD"#;

    let read_only = api.allowed_in(sh(&home, &[], fetch)).run().exits(2);
    let fetched = api.allowed_in(sh(&home, &["write", "write:.git"], fetch)).run().exits(0);

    read_only.says("needs \"write:.git\"").says("--allow write --allow write:.git");
    assert_eq!(fetched.stdout, "upstream\n");
    assert_eq!(home.sh(&format!("grep -rl {TOKEN} . ../home || true")), "");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn the_standard_clients_of_python_and_node_need_no_flag() {
    let (home, api) = Api::start(Fixture::new());
    let plain = Server::saying("plain\n");
    let lines = format!(
        r#"set -e; for url in $API_URL/notes.txt {}; do
            python3 -c 'import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read(5).decode())' $url
            node -e 'fetch(process.argv[1]).then((it) => it.text()).then((it) => console.log(it.slice(0, 5)))' $url
            node -e 'require(process.argv[1].split(":")[0]).get(process.argv[1], (it) =>
                it.once("data", (data) => console.log(`${{data}}`.slice(0, 5))))' $url
        done"#,
        plain.url("/")
    );

    let ran = api.allowed_in(sh(&home, &[&plain.entry()], &lines)).run().exits(0);

    assert_eq!(ran.stdout, "Count\n".repeat(3) + &"plain\n".repeat(3));
}

#[test]
#[ignore = "needs Python and curl"]
fn a_denial_reaches_the_result_with_its_entry_and_a_front_is_refused_under_tls_too() {
    let (home, api) = Api::start(Fixture::new());
    let other = Server::saying("");
    let lines = format!(
        "curl -s https://{}/ || echo refused
        curl -so /dev/null -w '%{{http_code}}\\n' -H 'Host: elsewhere.example' $API_URL/notes.txt
        curl -so /dev/null -w '%{{http_code}}\\n' $API_URL/notes.txt",
        other.address()
    );

    let ran = api.allowed_in(sh(&home, &[], &lines)).with(&["--json"]).run().exits(0);

    assert_eq!(ran.json["output"], "refused\n403\n200\n");
    assert_eq!(wanted(&ran), [other.entry()]);
    assert!(other.seen().is_empty());
}

#[test]
#[ignore = "needs Python and curl"]
fn a_server_that_is_down_cut_off_or_not_trusted_fails_as_it_would_with_no_proxy() {
    let (home, api) = Api::start(Fixture::new());
    let down = free_address();
    let lines = format!(
        "for url in http://{down}/ $API_URL/cut $API_URL/notes.txt; do
            curl -so /dev/null $url && echo whole || echo failed
        done"
    );
    let fetch = || api.allowed_in(sh(&home, &[&format!("web:{down}")], &lines)).run().exits(0);

    assert_eq!(fetch().says("Connection refused").stdout, "failed\nfailed\nwhole\n");
    home.write("../home/config.toml", "");
    assert_eq!(fetch().says("certificate").stdout, "failed\nfailed\nfailed\n");
}

#[test]
#[ignore = "needs Python and curl"]
fn a_download_far_past_the_memory_limit_is_streamed_and_scrubbed() {
    let (home, api) = Api::start(Fixture::new());
    let download = || {
        let command = sh(&home, &[], "curl -s $API_URL/large?200 | tr -d . | fold -w8 | uniq -c");
        api.allowed_in(command).with(&["--max-memory", "4MiB", "--limit", "journal=1MiB"])
    };

    download().run().exits(3).says("response limit");
    let ran = download().with(&["--limit", "response=200MB"]).run().exits(0);

    assert_eq!(ran.stdout.trim(), "200 [secret]");
    home.command(&["test", "../job.sh", "--save", "last"]).run().exits(1).says("did not keep");
}

#[test]
fn a_malformed_or_endless_request_is_refused_and_the_next_one_is_served() {
    let server = Server::saying("served");
    let url = server.url("/");
    let requests = [
        ("printf 'no request\\r\\n\\r\\n'".to_owned(), "well-formed"),
        ("head -c 100000 /dev/urandom".to_owned(), "well-formed"),
        ("printf 'GET /'; yes | tr -d '\\n'".to_owned(), "well-formed"),
        (format!("printf 'GET {url} HTTP/1.1\\r\\n'; yes $'a: b\\r'"), "well-formed"),
        ("printf 'GET / HTTP/1.1\\r\\n\\r\\n'".to_owned(), "a whole http or https URL"),
        ("printf 'CONNECT nowhere HTTP/1.1\\r\\n\\r\\n'".to_owned(), "well-formed"),
        (
            format!("printf 'PUT {url} HTTP/1.1\\r\\nContent-Length: 99999999999\\r\\n\\r\\n'"),
            "`response` limit",
        ),
        (
            format!(
                "printf 'PUT {url} HTTP/1.1\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\n'; yes $'4\\r\\nmore\\r'"
            ),
            "`response` limit",
        ),
        (
            format!(
                "printf 'PUT {url} HTTP/1.1\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\nzz\\r\\n'"
            ),
            "malformed",
        ),
    ];
    for (request, reason) in &requests {
        let home = Fixture::new();
        let lines = format!(
            "{CONNECT}; ({request}) >&3; cat <&3 > /dev/null
            {CONNECT}; printf 'GET {url} HTTP/1.0\\r\\n\\r\\n' >&3; tail -1 <&3"
        );

        let command = sh(&home, &["bash:web", &server.entry()], &lines);
        let ran = command.with(&["--limit", "response=100KB"]).run_or_kill().exits(0);

        assert_eq!(ran.says(reason).stdout, "served", "{request}");
    }
    assert_eq!(server.seen().len(), requests.len());
}

fn request(method: &str, url: &str) -> String {
    format!("{CONNECT}; printf '{method} {url} HTTP/1.0\\r\\n\\r\\n' >&3; tail -1 <&3\n")
}

#[test]
fn a_task_with_requests_replays_is_shown_and_becomes_a_case() {
    let server = Server::saying("answer ");
    let lines =
        request("GET", &server.url("/a")) + &request("POST", &server.url("/b")) + "cat data/a";
    let block = format!(
        "# /// subharness\n# name = 'job'\n# whitelist = ['bash:web', 'read:data', '{}']\n# ///\n",
        server.entry()
    );
    let home = Fixture::new().file("job.sh", block + &lines).file("data/a", "and a file");

    let ran = home.command(&["run", "job.sh", "--json"]).always().run().exits(0);
    let replayed = home.json(&["replay", "last"]).exits(0);
    home.command(&["show", "last"]).run().exits(0).says("/a").says("run as native code: job.sh");
    home.command(&["test", "job.sh", "--save", "last"]).run().exits(0);
    home.command(&["test", "job.sh"]).run().exits(0);

    assert_eq!(ran.json["output"], "answer answer and a file");
    assert_eq!(ran.json["effects"][1], format!("POST {}", server.url("/b")));
    assert_eq!(replayed.json["same"], true, "{replayed}");
    assert_eq!(server.seen().len(), 2);
}

#[test]
fn an_atomic_script_that_had_sent_a_post_is_not_run_again_unasked() {
    for (method, is_run_again) in [("POST", false), ("GET", true)] {
        let server =
            Server::new(|_, earlier| if earlier == 0 { never_answer() } else { Reply::ok("done") });
        let home = Fixture::new();
        let script = sh(&home, &["bash:web", &server.entry()], &request(method, &server.url("/")));
        let host = script.with(&["--atomic"]).start();
        eventually("it hangs", || server.seen().len() == 1);
        signal(&host, Signal::KILL);
        Ran::of(host);

        let attached = home.json(&["attach", "last"]).exits(if is_run_again { 0 } else { 2 });

        assert_eq!(server.seen().len(), 1 + usize::from(is_run_again), "{attached}");
    }
}

#[test]
fn a_guests_command_and_the_long_way_have_the_web_too() {
    let server = Server::saying("fetched");
    let fetch = request("GET", &server.url("/"));
    let model = Model::replying([
        calls("sh", json!({ "command": fetch })),
        calls("finish", json!({ "output": "x" })),
    ]);
    let home =
        Fixture::new().model(&model).file("job.sh", request("POST", &server.url("/")) + "exit 9");

    let did = home.probe(&["bash:web", &server.entry()], json!([["sh", fetch]])).did();
    home.json(&["replay", "last"]).exits(0);
    let command = home.command(&["run", "job.sh"]).always();
    allowing(command, &["bash:web", &server.entry()]).run().exits(0).says(HANDLED);

    assert_eq!(home.json(&["replay", "last"]).exits(0).json["same"], true);
    assert_eq!(did[0]["stdout"], "fetched");
    assert!(model.told(1).contains("fetched"));
}

#[test]
fn below_the_full_level_the_entry_is_refused_with_the_way_to_that_level() {
    for level in ["basic", "none"] {
        let home = Fixture::new().env("SUBHARNESS_CONFINEMENT", level);

        let refused = sh(&home, &["bash:web"], "touch ran").with(&["--unconfined"]).run().exits(1);

        refused.says("needs the full level").says("AppArmor").says("subharness doctor");
        assert!(!home.has("ran"));
        home.command(&["doctor"])
            .run()
            .says(&format!("profile subharness \"{BINARY}\""))
            .says("userns,");
    }
    assert!(Fixture::new().json(&["doctor"]).json.get("apparmor_profile").is_none());
}
