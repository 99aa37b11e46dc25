//! `fetch` and node:http.

use super::servers::NodeServer;
use super::{run, with_script};
use crate::fixture::*;

#[test]
#[ignore = "needs Node.js"]
fn requests_are_as_in_node() {
    let source =
        std::fs::read_to_string(root().join("tests/javascript/alike/requests.mjs")).unwrap();
    let home = with_script("job.mjs", &source);
    let [first, second] = [NodeServer::start(&home), NodeServer::start(&home)];
    let native = home.sh(&format!("node job.mjs {} {}", first.url(), second.url()));

    let command = run(&home, "job.mjs", &[&first.entry(), &second.entry()]);
    let ran = command.with(&["--", &first.url(), &second.url()]).run().exits(0);

    // Node's codes for a broken connection are undici's own.
    assert_eq!(
        ran.stdout.replace("ECONNRESET", "CUT"),
        native.replace("UND_ERR_SOCKET", "CUT").replace("ECONNRESET", "CUT")
    );
}

#[test]
#[ignore = "needs Node.js"]
fn many_requests_need_few_handles_and_little_memory() {
    let source = "
        const url = process.argv[2], { signal } = new AbortController();
        for (let count = 0; count < 1500; count++) await (await fetch(`${url}/seen`, { signal })).json();
        for (let count = 0; count < 200; count++) await fetch(`${url}/seen`);
        const abandoned = () => fetch(`${url}/never`, { signal: AbortSignal.timeout(50) }).catch(() => {});
        await Promise.all(Array.from({ length: 150 }, abandoned));
        console.log((await Promise.all(Array.from({ length: 250 }, () => fetch(`${url}/seen`)))).length);";
    let limits = "limits = { handles = 8, memory = '64MiB', time = '10m' }";
    let home = Fixture::new().scripting();
    let server = NodeServer::start(&home);
    let manifest = format!("name = 'job'\n// whitelist = ['{}']\n// {limits}", server.entry());
    home.write("job.mjs", format!("// /// subharness\n// {manifest}\n// ///\n{source}"));

    let ran = run(&home, "job.mjs", &[]).with(&["--yes", "--", &server.url()]).run().exits(0);

    assert_eq!(ran.stdout, "250\n");
}

#[test]
#[ignore = "needs Node.js"]
fn a_body_that_came_in_parts_replays_in_the_same_parts_with_no_server() {
    let source = "
        const reader = (await fetch(process.argv[2])).body.getReader();
        for (let count = 0; count < 3; count++) console.log((await reader.read()).value.length);
        await reader.cancel();";
    let home = with_script("job.mjs", source);
    let server = NodeServer::start(&home);
    let command = run(&home, "job.mjs", &[&server.entry()]);
    let first =
        command.with(&["--json", "--", &format!("{}/endless", server.url())]).run().exits(0);

    drop(server);

    home.json(&["replay", first.task()]).exits(0);
}
