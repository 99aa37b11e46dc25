//! `push` and `pull`, against a real registry.

use crate::fixture::*;
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;

const READ: &str = r#"{"do": [["read", "a"]]}"#;
/// The user `user`, with the password `secret`.
const PASSWORDS: &str = "user:$2b$04$aaaaaaaaaaaaaaaaaaaaaexvjmDXZWufZ/0bczk.mMI37N0qwMV6O";

fn user() -> Fixture {
    let home = Fixture::new().file("a", "text");
    let docker = home.absolute("../docker");
    home.env("DOCKER_CONFIG", &docker)
}

fn published(publisher: &Fixture, registry: &str, flags: &[&str]) -> (String, Value) {
    let (program, reference) =
        (publisher.program("probe", &["read"], ""), format!("{registry}/team/probe:1"));
    let pushed =
        publisher.command(&["push", &program, &reference, "--json"]).with(flags).run().exits(0);
    (reference, pushed.json)
}

#[test]
#[ignore = "needs docker-registry and skopeo"]
fn a_pulled_program_is_pinned_and_waits_for_approval() {
    let (publisher, home) = (user(), user());
    let (_server, registry) = Service::registry(&publisher, "");
    let (reference, pushed) = published(&publisher, &registry, &[]);

    let pulled = home.json(&["pull", &reference]).exits(0).json;
    assert_eq!(
        (&pulled["digest"], &pulled["reference"]),
        (&pushed["digest"], &pushed["reference"])
    );
    home.json(&["run", "probe", "--input", READ]).exits(1).says("signed · by nobody");
    home.json(&["approve", "probe", "--yes", "--later-versions"]).exits(0);
    assert_eq!(home.json(&["run", "probe", "--input", READ]).did(), json!(["text"]));

    let newer = publisher.program("probe", &["read"], "purpose = 'newer'");
    publisher.json(&["push", &newer, &reference]).exits(0);
    assert_eq!(
        home.json(&["pull", pushed["reference"].as_str().unwrap()]).exits(0).json["new"],
        false
    );
    assert_eq!(home.json(&["pull", &reference]).exits(0).json["version"], 2);
    home.json(&["run", "probe", "--input", READ]).exits(0).says("this is probe@1; probe@2 waits");
    home.json(&["run", "probe@2", "--input", READ])
        .exits(1)
        .says("has changed since it was approved");

    home.sh(&format!(
        "skopeo copy --insecure-policy --src-tls-verify=false docker://{reference} dir:copy"
    ));
    let manifest: Value = serde_json::from_str(&home.read("copy/manifest.json")).unwrap();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    let layer = home.path("copy").join(&manifest["layers"][0]["digest"].as_str().unwrap()[7..]);
    assert_eq!(std::fs::read(layer).unwrap(), std::fs::read(newer).unwrap());
}

#[test]
#[ignore = "needs docker-registry, and Python"]
fn a_script_travels_and_never_takes_the_name_of_another_program() {
    let script = "# /// subharness\n# name = 'job'\n# ///\ndef run(input): return 7";
    let (publisher, home) = (user().file("job.py", script), user().scripting());
    let (_server, registry) = Service::registry(&publisher, "");
    let references = ["team", "stranger"].map(|owner| format!("{registry}/{owner}/job:1"));
    publisher.json(&["push", "job.py", &references[0]]).exits(0);
    publisher.write("job.py", script.replace('7', "8"));
    publisher.json(&["push", "job.py", &references[1]]).exits(0);

    home.json(&["pull", &references[0]]).exits(0);
    home.json(&["pull", &references[1]]).exits(1).says("did not come from");
    assert_eq!(home.json(&["run", "job"]).exits(0).json["output"], 7);
    home.json(&["pull", &references[1], "-o", "other"]).exits(0);
    assert_eq!(home.json(&["run", "./other"]).exits(0).json["output"], 8);

    publisher.write("job.py", script);
    publisher.json(&["push", "job.py", &format!("{registry}/stranger/job:copy")]).exits(0);
    home.json(&["pull", &format!("{registry}/stranger/job:copy"), "-o", "copy"]).exits(0);
    home.json(&["pull", &references[1]]).exits(1).says("did not come from");
}

#[test]
#[ignore = "needs docker-registry"]
fn a_password_comes_from_dockers_file_or_its_helper() {
    let (publisher, home) = (user().file("../passwords", PASSWORDS), user());
    let (_server, registry) =
        Service::registry(&publisher, "auth: {htpasswd: {realm: test, path: ../passwords}}");
    publisher
        .json(&["push", "todo", &format!("{registry}/team/todo:1")])
        .exits(1)
        .says("docker login");
    publisher.write(
        "../docker/config.json",
        json!({ "auths": { &registry: { "auth": "dXNlcjpzZWNyZXQ=" } } }).to_string(),
    );
    let (reference, _) = published(&publisher, &registry, &[]);

    home.json(&["pull", &reference]).exits(1).says("docker login");
    home.write(
        "../docker/config.json",
        json!({ "credHelpers": { &registry: "test" } }).to_string(),
    );
    home.write(
        "../bin/docker-credential-test",
        "#!/bin/sh\nread -r _; echo '{\"Username\": \"user\", \"Secret\": \"secret\"}'",
    );
    std::fs::set_permissions(
        home.path("../bin/docker-credential-test"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let folder = home.absolute("../bin");
    let home = home.env("PATH", &folder);
    home.json(&["pull", &reference]).exits(0);
    home.json(&["approve", "probe", "--yes"]).exits(0);
    assert_eq!(home.json(&["run", "probe", "--input", READ]).did(), json!(["text"]));
}

#[test]
#[ignore = "needs docker-registry"]
fn the_card_says_whether_the_signer_is_trusted() {
    let (publisher, home) = (user(), user());
    let (_server, registry) = Service::registry(&publisher, "");
    let (reference, _) = published(&publisher, &registry, &["--sign"]);
    home.json(&["pull", &reference]).exits(0);
    home.command(&["inspect", "probe"]).run().says("by a key that you do not trust");

    let key = publisher.command(&["receipt", "key"]).run().stdout;
    let home = home.file("../home/team.pem", key).config("publishers.team = 'team.pem'");
    home.json(&["run", "probe"]).exits(1).says("by team, whom you trust");
}

#[test]
#[ignore = "needs docker-registry"]
fn a_tampered_blob_or_an_interrupted_pull_leaves_nothing() {
    let (publisher, home) = (user(), user());
    let (_server, registry) = Service::registry(&publisher, "");
    let (reference, pushed) = published(&publisher, &registry, &[]);
    let before = home.tree("../home");

    // A relay that hangs up part-way through anything large.
    let relay = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (relayed, upstream) =
        (reference.replace(&registry, &relay.local_addr().unwrap().to_string()), registry.clone());
    std::thread::spawn(move || {
        for mut near in relay.incoming().flatten() {
            let far = std::net::TcpStream::connect(&upstream).unwrap();
            let (mut from, mut to) = (near.try_clone().unwrap(), far.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            std::thread::spawn(move || {
                let _ = std::io::copy(&mut far.take(50_000), &mut near).and_then(|_| near.flush());
                near.shutdown(std::net::Shutdown::Both)
            });
        }
    });
    home.json(&["pull", &relayed]).exits(1).says("was cut short");

    let digest = &pushed["digest"].as_str().unwrap()[7..];
    let blob =
        format!("../registry/docker/registry/v2/blobs/sha256/{}/{digest}/data", &digest[..2]);
    let mut bytes = std::fs::read(publisher.path(&blob)).unwrap();
    bytes[1000] ^= 1;
    publisher.write(&blob, &bytes);
    home.json(&["pull", &reference]).exits(1).says("tampered with");
    bytes.extend([0; 100]);
    publisher.write(&blob, &bytes);
    home.json(&["pull", &reference]).exits(1).says("is larger than");
    assert_eq!(home.tree("../home"), before);
}

#[test]
fn a_signature_of_other_bytes_or_a_manifest_of_another_digest_is_refused() {
    let (home, bytes) = (user(), "\0asm\r\0\x01\0");
    let layer = json!({ "mediaType": "application/wasm", "digest": subharness::Digest::of(bytes), "size": 8 });
    let key = "11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo=";
    let notes = json!({ "subharness.signer": key, "subharness.signature": format!("{}==", "A".repeat(86)) });
    let manifest =
        json!({ "schemaVersion": 2, "config": layer, "layers": [layer], "annotations": notes });
    let server = Server::new(move |seen, _| {
        if seen.path.contains("blobs") { Reply::ok(bytes) } else { Reply::ok(&manifest) }
    });

    home.json(&["pull", &format!("{}/job:1", server.address())])
        .exits(1)
        .says("not of these bytes");
    let pinned = format!("{}/job@{}", server.address(), subharness::Digest::of("other"));
    home.json(&["pull", &pinned]).exits(1).says("digest");
    home.json(&["pull", "job:1"]).exits(1).says("is not a reference");
    assert!(!home.has("../home/programs") && !home.has("../home/origins"));
}

/// A registry that wants a token, which it gives with this reply, and that has this manifest.
fn behind_a_token(token_reply: String, manifest: String) -> Server {
    Server::new(move |seen, _| {
        if seen.path.starts_with("/token") {
            return Reply::ok(&token_reply);
        }
        if seen.headers.get("authorization").is_none_or(|given| given != "Bearer right") {
            let realm = format!("http://{}/token", seen.headers["host"]);
            let challenge = format!(r#"Bearer realm="{realm}",service="test""#);
            return Reply(401, vec![("www-authenticate", challenge)], String::new());
        }
        if seen.path.contains("blobs") {
            Reply::ok("\0asm\r\0\x01\0")
        } else {
            Reply::ok(&manifest)
        }
    })
}

#[test]
fn a_token_is_bought_with_the_password_and_no_reply_may_be_huge() {
    let digest = subharness::Digest::of("\0asm\r\0\x01\0");
    let manifest =
        json!({ "layers": [{ "mediaType": "application/wasm", "digest": digest, "size": 8 }] });
    let token = json!({ "token": "right", "access_token": "right" });
    let pull = |token_padding: usize, manifest_padding: usize| {
        let server = behind_a_token(
            format!("{token}{}", " ".repeat(token_padding)),
            format!("{manifest}{}", " ".repeat(manifest_padding)),
        );
        let logins = json!({ "auths": { server.address(): { "auth": "dXNlcjpzZWNyZXQ=" } } });
        let home = user().file("../docker/config.json", logins.to_string());
        (
            home.json(&["pull", &format!("{}/team/job:1", server.address()), "-o", "job"]),
            server.seen(),
        )
    };

    let (ran, seen) = pull(0, 0);

    ran.exits(0);
    assert_eq!(seen[1].path, "/token?scope=repository%3Ateam%2Fjob%3Apull&service=test");
    assert_eq!(seen[1].headers["authorization"], "Basic dXNlcjpzZWNyZXQ=");
    pull(1 << 20, 0).0.exits(1).says("a token reply that is larger than the limit of 1MiB");
    pull(0, 4 << 20).0.exits(1).says("a manifest that is larger than the limit of 4MiB");
}

#[test]
fn a_host_that_a_registry_redirects_to_gets_no_password() {
    let stranger = behind_a_token(String::new(), String::new());
    let elsewhere = stranger.url("/manifest");
    let registry =
        Server::new(move |_, _| Reply(307, vec![("location", elsewhere.clone())], "".into()));
    let logins = json!({ "auths": { registry.address(): { "auth": "dXNlcjpzZWNyZXQ=" } } });
    let home = user().file("../docker/config.json", logins.to_string());

    home.json(&["pull", &format!("{}/job:1", registry.address())]).exits(1).says("401");

    assert_eq!(stranger.seen().len(), 1);
    assert!(!stranger.seen()[0].headers.contains_key("authorization"));
}

#[test]
fn docker_hubs_login_is_found_under_its_full_url() {
    // The helper's login is of a kind that is refused, and the proxy would get any request.
    let helper = r#"#!/bin/sh
        read -r key; [ "$key" = https://index.docker.io/v1/ ] || exit 1
        echo '{"Username": "<token>", "Secret": "secret"}'"#;
    let proxy = Server::saying("");
    let home = user().file("../docker/config.json", r#"{"credsStore": "test"}"#);
    home.write("../bin/docker-credential-test", helper);
    home.sh("chmod +x ../bin/*");
    let folder = home.absolute("../bin");
    let home = home.env("PATH", &folder).env("HTTPS_PROXY", &proxy.url(""));

    for registry in ["docker.io", "index.docker.io", "registry-1.docker.io"] {
        home.json(&["pull", &format!("{registry}/team/job:1")]).exits(1).says("an identity token");
    }
    assert!(proxy.seen().is_empty());
}

#[test]
fn checking_a_statement_makes_no_key() {
    let home = Fixture::new().file("statement.json", "{}");

    home.json(&["receipt", "check", "statement.json"]).exits(5).says("has no key").says("--key");

    assert!(!home.has("../home/keys"));
}
