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
