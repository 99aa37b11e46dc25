//! Packages from a registry of the test's own, through the real npm.

use super::servers::NodeServer;
use super::{run, with_script};
use crate::fixture::*;
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use tar::{EntryType, Header};

const BLOCK: &str = "// /// subharness\n// name = 'job'\n// whitelist = ['read']\n// ///\n";

fn with_registry(source: &str) -> (Fixture, NodeServer) {
    let home = with_script("job.mjs", source);
    let registry = NodeServer::start(&home);
    let cache = home.absolute("../npm-cache");
    (home.env("npm_config_registry", &registry.url()).env("npm_config_cache", &cache), registry)
}

/// A path is written as it is, and a text that starts with `->` is a link's target.
fn publish(home: &Fixture, manifest: Value, files: &[(&str, &str)]) {
    let text = manifest.to_string();
    let mut tarball = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, content) in [&[("package.json", text.as_str())], files].concat() {
        let mut header = Header::new_old();
        let path = format!("package/{path}");
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        if let Some(target) = content.strip_prefix("->") {
            header.set_entry_type(EntryType::Symlink);
            header.set_link_name(target).unwrap();
        }
        header.set_cksum();
        tarball.append(&header, content.as_bytes()).unwrap();
    }
    let stem = format!(
        "../registry/{}/{}",
        manifest["name"].as_str().unwrap(),
        manifest["version"].as_str().unwrap()
    );
    home.write(&format!("{stem}.tgz"), tarball.into_inner().unwrap().finish().unwrap());
    home.write(&format!("{stem}.json"), text);
}

fn publish_tool(home: &Fixture, version: &str, word: &str) {
    let code = format!("console.log('{word}')");
    publish(home, json!({ "name": "tool.js", "version": version }), &[("index.js", &code)]);
}

#[test]
#[ignore = "needs Node.js"]
fn a_download_needs_consent_and_a_second_run_needs_no_npm() {
    let (home, registry) = with_registry("import 'npm:tool.js@^1'");
    publish_tool(&home, "1.0.0", "one");
    publish_tool(&home, "2.0.0", "two");

    run(&home, "job.mjs", &["read"]).run().exits(1).says("needs to download tool.js@^1");
    assert!(!home.has("../npm-cache"));
    assert_eq!(
        run(&home, "job.mjs", &[]).with(&["--with", "tool.js"]).run().exits(0).stdout,
        "one\n"
    );

    drop(registry);
    // The bundle has it compiled.
    home.sh("echo 'throw 1' | tee ../home/cache/packages/*/node_modules/tool.js/index.js");
    let home = home.env("PATH", "/nowhere");
    assert_eq!(run(&home, "job.mjs", &[]).run().exits(0).stdout, "one\n");
    home.command(&["inspect", "job.mjs"]).run().exits(0).says("packages · tool.js 1.0.0\n");
}

#[test]
#[ignore = "needs Node.js"]
fn a_lock_holds_by_its_hash_until_it_is_upgraded() {
    let (home, _registry) = with_registry(&format!("{BLOCK}import 'tool.js'"));
    home.write(
        "package.json",
        "\u{feff}{\"dependencies\": {\"tool.js\": \"*\", \"unused\": \"file:.\"}}\r\n",
    );
    publish_tool(&home, "1.0.0", "one");
    home.command(&["approve", "job.mjs", "--yes"]).run().exits(0).says("packages · tool.js 1.0.0");
    publish_tool(&home, "2.0.0", "two");
    let afresh = || {
        home.sh("rm -rf ../home/cache/packages ../npm-cache");
        run(&home, "job.mjs", &[]).run()
    };

    assert_eq!(afresh().exits(0).stdout, "one\n");
    publish_tool(&home, "1.0.0", "swapped");
    afresh().exits(1).says("tool.js@1.0.0 is refused: its hash is not the one that was locked");
    home.command(&["lock", "job.mjs", "--upgrade"]).run().exits(0).says("locked tool.js 2.0.0");
    run(&home, "job.mjs", &[]).run().exits(1).says("has changed since it was approved");
    assert_eq!(run(&home, "job.mjs", &[]).with(&["--yes"]).run().exits(0).stdout, "two\n");
}

#[test]
#[ignore = "needs Node.js"]
fn each_package_gets_its_own_version_of_another_and_no_script_of_theirs_runs() {
    let (home, _registry) = with_registry(
        "import 'npm:tool.js@2'; import { note } from 'npm:@a/outer/part'; console.log(note)",
    );
    publish_tool(&home, "1.0.0", "one");
    publish_tool(&home, "2.0.0", "two");
    let touch = format!("touch {}", home.absolute("ran"));
    let manifest = json!({
        "name": "@a/outer", "version": "1.0.0", "dependencies": { "tool.js": "1" },
        "exports": { "./*": { "browser": "./none.js", "node": "./lib/*.js" } },
        "scripts": { "preinstall": touch, "postinstall": touch, "prepare": touch, "prepack": touch },
    });
    let part = "require('tool.js'); exports.note = require('fs').readFileSync(__dirname + '/note', 'utf8')";
    publish(&home, manifest, &[("lib/part.js", part), ("lib/note", "its own data")]);

    let ran = run(&home, "job.mjs", &[]).with(&["--yes"]).run().exits(0);

    assert_eq!(ran.stdout, "two\none\nits own data\n");
    assert!(!home.has("ran"));
}

#[test]
#[ignore = "needs Node.js"]
fn a_package_that_leads_elsewhere_is_refused_and_leaves_nothing() {
    let (home, _registry) = with_registry("import 'npm:bad'");
    let elsewhere = Server::saying("");
    let is_refused = |dependency: &str, files: &[(&str, &str)], why: &str| {
        let dependencies =
            if dependency.is_empty() { json!({}) } else { json!({ "other": dependency }) };
        publish(
            &home,
            json!({ "name": "bad", "version": "1.0.0", "dependencies": dependencies }),
            files,
        );
        run(&home, "job.mjs", &[]).with(&["--yes"]).run().exits(1).says(why);
        assert_eq!(home.sh("cd ../home/cache; find . -type f -not -path './surveys/*'"), "");
    };

    is_refused("", &[("../../../escaped.js", "")], "could lead out of its folder");
    is_refused("", &[("index.js", "->../../../canary")], "could lead out of its folder");
    is_refused(&elsewhere.url("/other.tgz"), &[], "No package may depend on a URL");
    is_refused(
        &format!("git+{}", elsewhere.url("/other.git")),
        &[],
        "No package may depend on a URL",
    );
    is_refused(&format!("file:{}", home.absolute("")), &[], "No package may depend on a URL");
    assert!(elsewhere.seen().is_empty());
}

#[test]
#[ignore = "needs Node.js"]
fn a_package_with_an_addon_is_named() {
    let (home, _registry) = with_registry("import 'npm:fast'");
    let files = [("index.js", "require('./fast.node')"), ("fast.node", "machine code")];
    publish(&home, json!({ "name": "fast", "version": "1.0.0" }), &files);

    let ran = run(&home, "job.mjs", &[]).with(&["--yes"]).run().exits(2);

    ran.says("incomplete: the package fast needs native code");
}
