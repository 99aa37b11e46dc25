//! The HTTP clients that scripts use.

use super::{run, with_script};
use crate::fixture::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

const HTTPX: [&str; 2] = ["--with", "httpx==0.28.1"];

#[test]
#[ignore = "needs Python and a package index"]
fn sessions_retries_redirects_timeouts_and_basic_auth_on_a_secret_work() {
    let tries = AtomicUsize::new(0);
    let expected = format!("Basic {}", BASE64_STANDARD.encode(format!("user:{CANARY}")));
    let server = Server::new(move |seen, _| match &*seen.path {
        "/flaky" if tries.fetch_add(1, SeqCst) < 2 => Reply(503, Vec::new(), String::new()),
        "/flaky" => Reply::ok("third time"),
        "/moved" => {
            let headers = vec![("location", "/cookie".into()), ("set-cookie", "a=b".into())];
            Reply(302, headers, String::new())
        }
        "/cookie" => Reply::ok(&seen.headers["cookie"]),
        "/basic" => {
            let given = &seen.headers["authorization"];
            Reply::ok(format!("{} {given}", *given == expected))
        }
        "/never" => never_answer(),
        _ => Reply::ok(&seen.body),
    });
    let home = with_script(include_str!("clients.py")).online().env("TOKEN", CANARY);
    let secret = format!("secret:TOKEN@{}", server.address());

    let ran = run(&home, &[&server.entry(), &secret]).with(&HTTPX).with(&["--with", "requests"]);
    let ran = ran.with(&["--", &server.url("")]).run().exits(0);

    let lines = [
        "third time",
        "a=b [302]",
        "in chunks",
        "true Basic [secret]",
        "b'put'",
        "a=b",
        "true Basic [secret]",
        "ReadTimeout",
        "ReadTimeout",
        "7140",
    ];
    assert_eq!(Vec::from_iter(ran.stdout.lines()), lines, "{ran}");
    assert!(!ran.stderr.contains("denied"), "{ran}");
    home.command(&["replay", "last"]).run().exits(0);
}

#[test]
#[ignore = "needs Python and a package index"]
fn a_compressed_reply_is_decoded() {
    let source = "import httpx, requests\nfor client in (httpx, requests): print(client.get('https://example.com/').text)";
    let reply = json!({
        "request": "https://example.com/",
        "headers": { "content-encoding": "gzip" },
        "body": { "base64": "H4sIAAAAAAACAytITM5OTQEAELT2IQYAAAA=" },
    });
    let case =
        json!({ "replies": { "web": [reply, reply] }, "expect": { "output": "packed\npacked\n" } });
    let block = "# /// subharness\n# name = 'job'\n# whitelist = ['web']\n# packages = ['httpx==0.28.1', 'requests']\n# ///\n";
    let home = with_script(&format!("{block}{source}"))
        .online()
        .file("job.cases/a.json", case.to_string());

    home.command(&["test", "job.py"]).run().exits(1).says("subharness lock");
    home.command(&["lock", "job.py"]).run().exits(0);
    home.command(&["test", "job.py"]).run().exits(0);
}

#[test]
#[ignore = "needs Python and a package index"]
fn requests_overlap_and_a_replay_gets_them_in_the_same_order() {
    // Each is answered only once the script has had the one after it, so they come back reversed.
    let had = Arc::new(Mutex::new(vec!["/had/3".to_owned()]));
    let server = Server::new(move |seen, _| {
        had.lock().unwrap().push(seen.path.clone());
        if let Ok(number) = seen.path[1..].parse::<usize>() {
            let next = format!("/had/{}", number + 1);
            eventually("the next has been had", || had.lock().unwrap().contains(&next));
        }
        Reply::ok(&seen.path[1..])
    });
    let source = "
import asyncio, sys, httpx
async def get(client, number):
    print((await client.get(f'/{number}')).text)
    await client.get(f'/had/{number}')
async def main():
    async with httpx.AsyncClient(base_url=sys.argv[1], timeout=None) as client:
        await asyncio.gather(*(get(client, number) for number in range(3)))
        try:
            await asyncio.wait_for(client.get('/7'), 0.05)
        except TimeoutError:
            print('given up')
asyncio.run(main())
";
    let home = with_script(source).online();

    let ran = run(&home, &[&server.entry()]).with(&HTTPX).with(&["--", &server.url("")]).run();

    assert_eq!(ran.exits(0).stdout, "2\n1\n0\ngiven up\n");
    let asked = server.seen().len();
    home.command(&["replay", "last"]).run().exits(0);
    assert_eq!(server.seen().len(), asked);
}

/// A server that hangs up after a part of its reply, or at once for the path `/dropped`.
fn hanging_up() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            if !head[0].contains("/dropped") {
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\npart").unwrap();
            }
        }
    });
    address
}

#[test]
#[ignore = "needs Python and a package index"]
fn a_broken_connection_raises_what_each_client_raises_natively() {
    let address = hanging_up();
    // A socket that is bound and does not listen refuses, and keeps its port from others.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let refusing = closed.local_addr().unwrap();
    let home = with_script(include_str!("broken_connections.py")).online();

    let ran = run(&home, &[&format!("web:{address}"), &format!("web:{refusing}")])
        .with(&HTTPX)
        .with(&["--with", "aiohttp==3.14.5", "--with", "requests", "--"])
        .with(&[&format!("http://{refusing}/"), &format!("http://{address}/dropped")])
        .with(&[&format!("http://{address}/cut")]);

    assert_eq!(ran.run().exits(0).stdout, "caught\n".repeat(12));
}
