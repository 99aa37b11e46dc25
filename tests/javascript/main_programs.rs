//! How a plain script starts and ends.

use super::{run, with_script};
use crate::fixture::*;
use serde_json::json;

#[test]
#[ignore = "needs Node.js"]
fn each_way_of_ending_has_nodes_status_and_keeps_what_was_printed() {
    let home = Fixture::new().scripting();
    for source in [
        "",
        "process.exitCode = 1",
        "process.exitCode = '3'; process.on('exit', (status) => console.log(status))",
        "try { process.exit(4) } finally { console.log('never') }",
        "setTimeout(() => process.exit(), 1); setTimeout(() => console.log('never'), 5000)",
        "process.on('exit', () => { process.exitCode = 5 })",
        "process.once('beforeExit', () => setTimeout(() => console.log('more')))",
        "setTimeout(() => { throw new Error('late') }); setTimeout(() => console.log('never'), 5000)",
        "(async () => { await null; throw new Error('unhandled') })()",
        "const late = Promise.reject(1); await null; late.catch(() => console.log('handled'))",
        "process.on('uncaughtException', console.log); process.nextTick(() => { throw 1 })",
        "await new Promise(() => {})",
        "await null; throw null",
    ] {
        home.write("job.mjs", format!("console.log('first');\n{source}"));
        let native = Ran::of(home.process("node").arg("job.mjs").spawn().unwrap());

        let ran = run(&home, "job.mjs", &[]).run();
        let as_json = home.json(&["run", "job.mjs"]);

        assert_eq!(ran.stdout, native.stdout, "{source}\n{ran}");
        assert_eq!(as_json.json["exit_status"], native.code, "{source}\n{as_json}");
        ran.exits(if native.code == 0 { 0 } else { 2 });
    }
}

#[test]
#[ignore = "needs Node.js"]
fn a_file_that_is_left_open_lands_and_bytes_pass_through() {
    let source = "const fs = require('fs');
        fs.writeSync(fs.openSync('left', 'w'), process.argv.slice(2).join());
        process.stdin.pipe(process.stdout).on('unpipe', () => process.exit());";
    let home = with_script("job.cjs", source).file("bytes", b"\xff\0a");
    let command =
        run(&home, "job.cjs", &["write"]).with(&["--stdin", "bytes", "--json", "--", "-a", "b c"]);

    assert_eq!(command.run().exits(0).json["output"], json!({ "base64": "/wBh" }));
    assert_eq!(home.read("left"), "-a,b c");
}

#[test]
#[ignore = "needs Node.js"]
fn a_trace_names_the_lines_of_typescript_as_it_was_saved() {
    let source = "\u{feff}#!/usr/bin/env tsx\r
interface Unused {\r
  a: number;\r
}\r
enum Kind { A }\r
import { fail } from './lib/fail.js';\r
\r
fail<Kind>(Kind.A);\r
";
    let sibling = "type A = 1;\n\n\nexport function fail<T>(kind: T): never {\n  throw new RangeError(`kind ${kind}`);\n}";
    let home = with_script("job.ts", source).file("lib/fail.ts", sibling);

    let ran = run(&home, "job.ts", &[]).run().exits(2).says("lib/fail.ts:5: RangeError: kind 0");

    ran.says("at fail (/workspace/lib/fail.ts:5:").says("at /workspace/job.ts:8:");
}

#[test]
#[ignore = "needs Node.js"]
fn any_string_can_be_an_output() {
    let source =
        r#"export const run = () => ({ "\ud800": ["a\udc00\0", "\\ud800", "😀\u2028\uffff"] })"#;
    let home = with_script("job.js", source);

    let output = home.json(&["run", "job.js"]).exits(0).json["output"].clone();

    assert_eq!(output, json!({ "\u{fffd}": ["a\u{fffd}\0", "\\ud800", "😀\u{2028}\u{ffff}"] }));
    home.write("job.js", r#"throw new Error("\ud800")"#);
    run(&home, "job.js", &[]).run().exits(2).says("Error: \u{fffd}");
}

#[test]
#[ignore = "needs Node.js"]
fn a_spent_limit_is_named() {
    let home = with_script("job.js", "const all = []; for (;;) all.push(new Array(1e5).fill(0));");
    run(&home, "job.js", &[]).run().exits(2).says("it reached its memory limit of 256MiB");

    home.write("job.js", "setInterval(() => {}, 1)");
    run(&home, "job.js", &[]).with(&["--timeout", "300ms"]).run().exits(3);
}

#[test]
#[ignore = "needs Node.js"]
fn adopt_finds_what_a_script_reaches_for() {
    let server = Server::saying("fetched");
    let source = "#!/usr/bin/env node
import { execSync } from 'node:child_process';
import fs from 'node:fs/promises';
const word: string = process.env.WORD!.trim();
const text = await fs.readFile('data/a.txt') + word + await (await fetch(process.argv[2])).text();
await fs.writeFile('out.txt', text + execSync('echo ran'));
";
    let home = with_script("job.ts", source).file("data/a.txt", "read").env("WORD", "said");

    let mut terminal = home.command(&["adopt", "job.ts", "--", &server.url("/")]).at_terminal();
    for _ in 0..5 {
        terminal = terminal.choose("y");
    }
    terminal.finish().exits(0).says("+readsaidfetchedran");

    let whitelist = format!(
        r#"["read:data/a.txt", "write:out.txt", "{}", "env:WORD", "bash"]"#,
        server.entry()
    );
    let block =
        format!("// /// subharness\n// name = \"job\"\n// whitelist = {whitelist}\n// ///\n\n");
    assert_eq!(home.read("job.ts"), source.replacen("import", &format!("{block}import"), 1));
    run(&home, "job.ts", &[]).with(&["--yes", "--", &server.url("/")]).run().exits(0);
    assert_eq!(home.read("out.txt"), "readsaidfetchedran\n");
}

#[test]
#[ignore = "needs Node.js"]
fn a_rename_to_or_from_the_scratch_folder_fails_as_between_two_disks() {
    let source = "
        const fs = require('fs');
        fs.mkdirSync('/tmp/stage');
        for (const [from, to] of [['/tmp/stage', 'dist'], ['old.txt', '/tmp/old.txt']]) {
            try { fs.renameSync(from, to) } catch (error) { console.log(error.code) }
        }";
    let home = with_script("job.js", source).file("old.txt", "kept");

    let ran = run(&home, "job.js", &["write"]).run().exits(0);

    assert_eq!(ran.stdout, "EXDEV\nEXDEV\n");
    assert_eq!(home.read("old.txt"), "kept");
}
