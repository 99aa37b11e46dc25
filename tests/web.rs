use crate::fixture::*;
use serde_json::json;
use std::io::{Read, Write};
use std::sync::Arc;

const TOKEN: &str = "token-of-the-operator";

#[test]
fn a_second_server_sees_no_request_even_by_redirect() {
    let (home, other) = (Fixture::new(), Server::saying("other"));
    let elsewhere = other.url("/");
    let named =
        Server::new(move |_, _| Reply(302, vec![("location", elsewhere.clone())], "moved".into()));

    let ran = home.probe(
        &[&named.entry()],
        json!([["http", "GET", named.url("/")], ["http", "GET", other.url("/")]]),
    );
    assert_eq!(
        ran.json["output"]["did"][0],
        json!({ "status": 302, "body": "moved", "location": other.url("/") })
    );
    assert_eq!(ran.json["denied"][0]["entry"], other.entry());
    let disguised = format!("http://{}@{}/", named.address(), other.address());
    home.probe(
        &[&named.entry()],
        json!([["http", "GET", disguised], ["connect", other.address()]]),
    )
    .exits(0);
    assert_eq!((named.seen().len(), other.seen().len()), (1, 0));
}

#[test]
fn loopback_is_reached_only_when_named_literally() {
    let (home, server) = (Fixture::new(), Server::saying("here"));
    let port = server.address().rsplit(':').next().unwrap().to_owned();

    for host in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        home.probe(&["web"], json!([["http", "GET", format!("http://{host}:{port}/")]]))
            .assert_denied();
    }
    home.probe(&[], json!([["http", "GET", server.url("/")]])).assert_denied();
    assert!(server.seen().is_empty());
    let did = home
        .probe(
            &["web:localhost"],
            json!([["http", "POST", format!("http://localhost:{port}/a?b"), {}, "sent"]]),
        )
        .did();
    let seen = &server.seen()[0];
    assert_eq!(
        (&did[0]["body"], &*seen.method, &*seen.path, &*seen.body),
        (&json!("here"), "POST", "/a?b", "sent")
    );
}

#[test]
fn a_secret_reaches_its_host_and_nothing_else() {
    let home = Fixture::new().env("TOKEN", TOKEN);
    let (echo, other) =
        (Server::new(|seen, _| Reply::ok(&seen.headers["authorization"])), Server::saying(""));
    let entries = [&echo.entry(), &other.entry(), &*format!("secret:TOKEN@{}", echo.address())];
    let send = |to: &Server| {
        home.probe(&entries, json!([["env"], ["http", "GET", to.url("/"), { "authorization": "Bearer {{secret:TOKEN}}" }]]))
    };

    let did = send(&echo).did();
    assert_eq!(echo.seen()[0].headers["authorization"], format!("Bearer {TOKEN}"));
    assert_eq!(
        (&did[0], &did[1]["body"]),
        (&json!({ "TOKEN": "{{secret:TOKEN}}" }), &json!("Bearer [secret]"))
    );
    send(&other).assert_denied();
    assert!(other.seen().is_empty());
    assert!(
        home.tree("../home/tasks")
            .values()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains(TOKEN))
    );
}

#[test]
fn a_server_signed_by_a_test_authority_works_once_that_is_configured() {
    let mut authority = rcgen::CertificateParams::default();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "a test authority");
    let authority =
        rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap())
            .unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate = rcgen::CertificateParams::new(["127.0.0.1".into()])
        .unwrap()
        .signed_by(&key, &authority)
        .unwrap();
    #[allow(deprecated, reason = "it is the provider that the host is built with")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(
        config
            .with_single_cert(
                vec![certificate.der().clone()],
                key.serialize_der().try_into().unwrap(),
            )
            .unwrap(),
    );
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for socket in listener.incoming().take(2).flatten() {
            let mut stream = rustls::StreamOwned::new(
                rustls::ServerConnection::new(config.clone()).unwrap(),
                socket,
            );
            if stream.read(&mut [0; 4096]).is_ok() {
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 6\r\n\r\nsecure").unwrap();
            }
        }
    });
    let fetch = |home: &Fixture| {
        home.probe(
            &[&format!("web:{address}")],
            json!([["http", "GET", format!("https://{address}/")]]),
        )
        .did()
    };

    let home = Fixture::new().file("../home/ca.pem", authority.pem());
    assert!(fetch(&home)[0]["error"].is_string());
    assert_eq!(fetch(&home.config("ca_file = 'ca.pem'"))[0]["body"], "secure");
}

/// A name that is too long to be looked up, so that only a proxy can hear of it.
fn nowhere() -> String {
    format!("{}.invalid", "x".repeat(64))
}

#[test]
fn the_operators_proxy_gets_the_allowed_public_hosts_and_is_named() {
    let proxy = Server::saying("by proxy");
    let local = Server::saying("direct");
    let home = Fixture::new().env("http_proxy", &format!("http://me:p%40ss@{}", proxy.address()));
    let entries = [&*format!("web:{}", nowhere()), &local.entry()];
    let steps = json!([
        ["http", "GET", format!("http://{}/a", nowhere())],
        ["http", "GET", local.url("/")],
        ["http", "GET", format!("http://other.{}/", nowhere())],
    ]);

    let ran = home.probe(&entries, steps.clone());

    let did = ran.json["output"]["did"].clone();
    ran.assert_denied();
    assert_eq!((&did[0]["body"], &did[1]["body"]), (&json!("by proxy"), &json!("direct")));
    let seen = proxy.seen();
    assert_eq!((seen.len(), &seen[0].path), (1, &format!("http://{}/a", nowhere())));
    assert_eq!(seen[0].headers["proxy-authorization"], "Basic bWU6cEBzcw==");
    let program = home.program("probe", &entries, "");
    for words in [&["doctor"][..], &["inspect", &program]] {
        let ran = home.command(words).run().says(&proxy.url("")).says("decides");
        assert!(!ran.stdout.contains("me:"), "{ran}");
    }
    home.env("NO_PROXY", "a.example, .invalid").probe(&entries, steps).says("cannot find");
    assert_eq!(proxy.seen().len(), 1);
}

#[test]
fn https_goes_by_a_tunnel_and_a_proxy_that_refuses_is_named() {
    let proxy = Server::new(|_, _| Reply(403, Vec::new(), String::new()));
    let home = Fixture::new().env("HTTPS_PROXY", &proxy.address());

    let ran = home.probe(&["web"], json!([["http", "GET", format!("https://{}/a", nowhere())]]));

    ran.says(&format!("by way of the proxy {}", proxy.url("")));
    let seen = &proxy.seen()[0];
    assert_eq!((&*seen.method, &seen.path), ("CONNECT", &format!("{}:443", nowhere())));
}

#[test]
fn a_request_has_a_user_agent_and_an_empty_post_has_a_length() {
    let home = Fixture::new();
    let server = Server::saying("");
    let url = server.url("/");

    let steps = json!([["http", "POST", url], ["http", "GET", url, { "User-Agent": "mine" }]]);
    home.probe(&[&server.entry()], steps).exits(0);

    let seen = server.seen();
    assert_eq!(seen[0].headers["user-agent"], concat!("subharness/", env!("CARGO_PKG_VERSION")));
    assert_eq!(seen[0].headers["content-length"], "0");
    assert_eq!(seen[1].headers["user-agent"], "mine");
}

#[test]
#[ignore = "needs Python, Node.js and curl"]
fn a_placeholder_stays_behind_when_a_client_follows_a_redirect() {
    let storage = Server::saying("the file");
    let elsewhere = storage.url("/file");
    let api =
        Server::new(move |_, _| Reply(302, vec![("location", elsewhere.clone())], String::new()));
    let python = "import os, sys, urllib.request as u\n\
        print(u.urlopen(u.Request(sys.argv[1], headers={'Authorization': os.environ['TOKEN']})).read())";
    let javascript = "const headers = { 'x-key': process.env.TOKEN };\n\
        console.log(await (await fetch(process.argv[2], { headers })).text())";
    let home = Fixture::new().scripting().env("TOKEN", TOKEN);
    let home = home.file("a.py", python).file("a.mjs", javascript);
    let home = home.file("a.sh", r#"curl -fsL -H "x-key: $TOKEN" "$1""#);
    let secret = format!("secret:TOKEN@{}", api.address());

    for (script, more) in [("a.py", "read"), ("a.mjs", "read"), ("a.sh", "bash:web")] {
        let run = home.command(&[
            "run",
            script,
            "--approve=always",
            "--allow",
            &secret,
            "--allow",
            &api.entry(),
            "--allow",
            more,
        ]);

        let denied = run.clone().with(&["--", &api.url("/")]).run().says(&storage.entry());
        assert!(!denied.stderr.contains(&format!("TOKEN@{}", storage.address())), "{denied}");
        run.with(&["--allow", &storage.entry(), "--", &api.url("/")])
            .run()
            .exits(0)
            .says("the file");
    }
    assert_eq!(storage.seen().len(), 3);
    assert!(!format!("{:?}", storage.seen()).contains("secret"));
    assert!(api.seen().iter().all(|seen| format!("{seen:?}").contains(TOKEN)));
}

#[test]
fn head_and_range_work_on_a_host_that_has_a_secret_or_say_why_not() {
    let home = Fixture::new().env("TOKEN", TOKEN);
    let server = Server::new(|seen, _| {
        let coding = if seen.method == "HEAD" { "gzip" } else { "identity" };
        Reply(200, vec![("content-encoding", coding.into())], format!("<{TOKEN}>"))
    });
    let url = server.url("/");
    let steps = json!([
        ["http", "HEAD", url],
        ["http", "GET", url, { "range": "bytes=1-6" }],
        ["http", "GET", url, { "range": "bytes=0-1,3-4" }],
    ]);

    let ran = home.probe(&[&server.entry(), &format!("secret:TOKEN@{}", server.address())], steps);

    let did = ran.says("this Range was not used").did();
    let got: Vec<_> = (0..3).map(|at| json!([did[at]["status"], did[at]["body"]])).collect();
    assert_eq!(got, [json!([200, ""]), json!([206, "[secre"]), json!([200, "<[secret]>"])]);
}
