//! The files that a script imports.

use super::{run, with_script};
use crate::fixture::*;

#[test]
#[ignore = "needs Node.js"]
fn modules_and_commonjs_import_each_other_as_in_node() {
    let main = "
        import './first.mjs';
        import { count, add } from './lib/counter.js';
        import common, { named } from './lib/common.cjs';
        import data from './data.json' with { type: 'json' };
        import again from './data.json' assert { type: 'json' };
        add(again);
        console.log(common, named, count, data, (await import('./lib/late.mjs')).default);";
    let home = with_script("main.mjs", main)
        .file("first.mjs", "console.log('first'); globalThis.order = 'after first';")
        .file("lib/common.cjs", "exports.named = order; exports.inner = require('./inner');")
        .file(
            "lib/inner/index.js",
            "module.exports = [require('../counter.js').count, require.main, this];",
        )
        .file("lib/counter.js", "export let count = 0; export const add = () => count++;")
        .file("lib/late.mjs", "export default await Promise.resolve(import.meta.url.slice(-8));")
        .file("data.json", "\u{feff}{\"a\": 1}");

    assert_eq!(run(&home, "main.mjs", &["read"]).run().exits(0).stdout, home.sh("node main.mjs"));
}

#[test]
#[ignore = "needs Node.js"]
fn a_saved_script_keeps_its_siblings_and_a_changed_one_waits_for_approval() {
    let block = "// /// subharness\n// name = 'job'\n// whitelist = ['read']\n// ///\n";
    let home = with_script(
        "tools/job.ts",
        &format!("{block}import {{ word }} from '../lib/word';\nconsole.log(word);"),
    )
    .file("lib/word.ts", "export const word: string = 'one';");
    home.command(&["approve", "tools/job.ts", "--yes"]).run().exits(0).says("../lib/word.ts");
    home.command(&["save", "tools/job.ts", "--why", "a test"]).run().exits(0);

    home.write("lib/word.ts", "export const word = 'two';");

    assert_eq!(run(&home, "job", &[]).run().exits(0).stdout, "one\n");
    run(&home, "tools/job.ts", &[]).run().exits(1).says("has changed since it was approved");
}

#[test]
#[ignore = "needs Node.js"]
fn an_import_reads_no_data_without_consent_and_nothing_outside_the_workspace() {
    let home = with_script("job.js", "console.log(require('./data/keys.json'))")
        .file("data/keys.json", format!("\"{CANARY}\""))
        .file("../outside.json", format!("\"{CANARY}\""))
        .link("posing.js", "data/keys.json")
        .link("linked.json", "data/keys.json")
        .link("out.json", "../outside.json");
    let is_refused =
        |ran: Ran| assert!(ran.code != 0 && !ran.to_string().contains(CANARY), "{ran}");

    is_refused(run(&home, "job.js", &[]).run());
    is_refused(run(&home, "job.js", &["read:docs"]).run());
    run(&home, "job.js", &["read:data"]).run().exits(0).says(CANARY);
    let outside = home.absolute("../outside.json");
    for path in [
        "'../outside.json'",
        "'./out.json'",
        "'./posing.js'",
        "'./linked.json'",
        &format!("'{outside}'"),
        "['./data', 'keys.json'].join('/')",
    ] {
        home.write("job.js", format!("console.log(require({path}))"));
        is_refused(run(&home, "job.js", &["read"]).run());
    }
}

#[test]
fn a_fault_that_would_stop_every_run_is_an_error_before_any() {
    let home = Fixture::new().file("broken.ts", "\nconst a: = 1");
    for (source, why) in [
        ("import './broken.js'", "broken.ts:2:10: SyntaxError"),
        ("import './missing.js'", "job.js imports ./missing.js, which is not among its files"),
        ("const { z } = require('zod/v4')", "job.js imports zod, which it does not declare"),
        ("import 'https://example.com/a.js'", "neither a relative path nor a package's name"),
        ("import 'npm:a@file:b'", "never from a URL or a path"),
    ] {
        home.write("job.js", source);
        home.command(&["save", "job.js", "--why", "a test"]).run().exits(1).says(why);
    }
}
