//! Packages from an index of the test's own, through the real pip and uv.

use super::index::{Wheel, with_index};
use super::{run, with_script};
use crate::fixture::*;
use rustix::process::Signal;
use serde_json::json;
use std::io::Write;
use zip::write::SimpleFileOptions;

const DECLARED: &str = "# /// script\n# dependencies = ['Tool']\n# ///\n";
const BLOCK: &str = "# /// subharness\n# name = 'job'\n# whitelist = ['read']\n# ///\n";

/// A script that declares `tool`, whose one version prints `one`.
fn using_a_tool(block: &str) -> Fixture {
    let home = with_index(with_script(&format!("{DECLARED}{block}import tool")));
    Wheel::of("tool", &[("tool.py", "print('one')")]).publish(&home);
    home
}

/// What the cache holds beside the runtimes and compiled code that tests share.
fn installed(home: &Fixture) -> String {
    home.sh("cd ../home/cache; find . -type f")
}

#[test]
#[ignore = "needs Python"]
fn a_download_needs_consent_and_a_second_run_needs_no_index() {
    let home = using_a_tool("");

    run(&home, &["read"]).run().exits(1).says("needs to download tool").says("--yes");
    run(&home, &[]).at_terminal().choose("n").finish().exits(1).says("you said no");
    assert_eq!(installed(&home), "");
    assert_eq!(run(&home, &[]).with(&["--with", "tool"]).run().exits(0).stdout, "one\n");
    assert!(installed(&home).contains("tool.cpython-314.pyc"));

    let home = home.env("PATH", "/nowhere");
    assert_eq!(run(&home, &[]).run().exits(0).stdout, "one\n");
    home.command(&["inspect", "job.py"]).run().exits(0).says("packages · tool 1\n");
}

#[test]
#[ignore = "needs Python"]
fn a_called_script_has_packages_beside_modules_at_the_top_of_its_workspace() {
    let home =
        using_a_tool(BLOCK).file("sibling.py", "NAME = 'two'").file("plugin.py", "NAME = 'three'");
    let source = "
import importlib.util, sibling
def run(input):
    spec = importlib.util.spec_from_file_location('plugin', 'plugin.py')
    return [sibling.NAME, importlib.util.module_from_spec(spec).__name__]
";
    home.write("job.py", home.read("job.py") + source);

    assert_eq!(
        home.json(&["run", "job.py", "--yes"]).exits(0).json["output"],
        json!(["two", "plugin"])
    );
}

#[test]
#[ignore = "needs Python"]
fn packages_are_found_in_a_script_as_windows_saves_it() {
    let home = using_a_tool("");
    home.write("JOB.PY", format!("\u{feff}{DECLARED}\nimport tool\n").replace('\n', "\r\n"));

    assert_eq!(home.command(&["run", "JOB.PY", "--yes"]).run().exits(0).stdout, "one\n");
}

#[test]
#[ignore = "needs Python"]
fn a_lock_holds_until_it_is_upgraded_and_that_waits_for_approval() {
    let home = using_a_tool(BLOCK);
    home.command(&["approve", "job.py", "--yes"]).run().exits(0).says("packages · tool 1");
    Wheel { version: "2", ..Wheel::of("tool", &[("tool.py", "print('two')")]) }.publish(&home);

    home.sh("rm -r ../home/cache/packages");
    assert_eq!(run(&home, &[]).run().exits(0).stdout, "one\n");
    home.command(&["lock", "job.py", "--upgrade"]).run().exits(0).says("locked tool 2");
    run(&home, &[]).run().exits(1).says("has changed since it was approved");
    assert_eq!(run(&home, &[]).with(&["--yes"]).run().exits(0).stdout, "two\n");

    home.write("job.py.lock", "[[package]]\nname = 'tool'\nversion = '1'\n");
    assert_eq!(run(&home, &[]).with(&["--yes"]).run().exits(0).stdout, "one\n");
}

#[test]
#[ignore = "needs Python"]
fn a_script_that_was_saved_unlocked_is_locked_when_it_is_approved() {
    let home = using_a_tool(BLOCK);
    home.command(&["save", "job.py", "--why", "a test"])
        .run()
        .exits(0)
        .says("yet to be downloaded");
    assert_eq!(installed(&home), "");

    home.command(&["approve", "job", "--yes"]).run().exits(0);

    home.command(&["list"]).run().says("job@2");
    home.write("flow.json", r#"[{"subject": "job", "input": {}}]"#);
    assert_eq!(home.json(&["flow", "flow.json"]).exits(0).json["steps"][0]["reply"], "one\n");
}

#[test]
#[ignore = "needs Python"]
fn a_wheel_whose_hash_differs_is_refused() {
    let home = using_a_tool("");
    home.command(&["lock", "job.py"]).run().exits(0);
    home.sh("rm -r ../home/cache/packages");
    Wheel::of("tool", &[("tool.py", "print('swapped')")]).publish(&home);

    let ran = run(&home, &[]).with(&["--yes"]).run().exits(1).says("--upgrade");

    assert!(ran.stderr.to_lowercase().contains("hash"), "{ran}");
    assert_eq!(installed(&home), "");
}

#[test]
#[ignore = "needs Python"]
fn a_wheel_that_leads_out_or_is_too_large_is_refused_and_leaves_nothing() {
    let home = using_a_tool("");
    let refused = |why: &str| {
        home.command(&["lock", "job.py"]).run().exits(1).says(why);
        assert_eq!(installed(&home), "");
        assert!(!home.has("../home/locks") && !home.has("../planted"));
    };
    let planted = home.absolute("../planted");
    for path in ["../../../../../planted", "tool-1.data/purelib/../a", &planted, "a\\..\\b"] {
        Wheel::of("tool", &[("tool.py", ""), (path, "")]).publish(&home);
        refused("could lead out of its folder");
    }
    Wheel::of("tool", &[]).publish_with(&home, |wheel| {
        wheel.add_symlink("tool.py", "../../canary", SimpleFileOptions::default()).unwrap();
    });
    refused("could lead out of its folder");
    Wheel::of("tool", &[]).publish_with(&home, |wheel| {
        wheel.start_file("zeros", SimpleFileOptions::default()).unwrap();
        for _ in 0..257 {
            wheel.write_all(&vec![0; 1 << 20]).unwrap();
        }
    });
    refused("past the limit of 256MiB");
    Wheel::of("tool", &[(&("a/".repeat(40) + "b"), "")]).publish(&home);
    refused("deeper than the limit");
}

#[test]
#[ignore = "needs Python"]
fn an_interrupted_install_leaves_nothing() {
    let index = Server::silent();
    for how in [Signal::INT, Signal::KILL] {
        let home = using_a_tool("").env("PIP_FIND_LINKS", &index.url("/"));
        let asked_before = index.seen().len();
        let child = run(&home, &[]).with(&["--yes"]).start();
        eventually("pip asks the index", || index.seen().len() > asked_before);

        signal(&child, how);
        Ran::of(child);

        assert!(!home.has("../home/locks") && !home.has("../home/cache/packages"));
        assert_eq!(installed(&home).is_empty(), how == Signal::INT);
        let home = with_index(home);
        assert_eq!(run(&home, &[]).with(&["--yes"]).run().exits(0).stdout, "one\n");
        assert!(!installed(&home).contains(".build-"));
    }
}

#[test]
#[ignore = "needs Python"]
fn nothing_comes_from_a_url_and_no_package_runs_outside() {
    let elsewhere = Server::saying("");
    let home = using_a_tool("");
    let by_url = format!("other @ {}", elsewhere.url("/other-1.tar.gz"));

    run(&home, &[]).with(&["--with", &by_url]).run().exits(1).says("never from a URL or a path");
    Wheel { requires: &[&by_url], ..Wheel::of("tool", &[("tool.py", "")]) }.publish(&home);
    home.command(&["lock", "job.py"]).run().exits(1).says("named.by.a.url");
    home.write(
        "job.py",
        "# /// script\n# dependencies = ['tool']\n# [[tool.uv.index]]\n# url = 'x'\n# ///\n",
    );
    home.command(&["lock", "job.py"]).run().exits(1).says("only from your own index");
    assert!(elsewhere.seen().is_empty());

    home.write("../index/source-1/setup.py", format!("open({:?}, 'w')", home.absolute("built")));
    home.sh("cd ../index; tar czf source-1.tar.gz source-1");
    home.write("job.py", "import source");
    run(&home, &[]).with(&["--with", "source"]).run().exits(1).says("needs a wheel");
    assert!(!home.has("built"));
}

#[test]
#[ignore = "needs Python"]
fn dependencies_are_those_of_the_guests_python_and_native_parts_are_left_out() {
    let source = "import importlib.metadata, tool, new\nprint(tool.SPEED, tool.DATA, importlib.metadata.version('new'))";
    let home = with_index(with_script(source));
    let code = "
from importlib.resources import files
DATA = (files(__name__) / 'data.txt').read_text()
try:
    from ._fast import SPEED
except ImportError:
    SPEED = 'slow'
";
    let files = [
        ("tool/__init__.py", code),
        ("tool/data.txt", "data"),
        ("tool/_fast.abi3.so", ""),
        ("tool/foreign.py", "import ctypes"),
    ];
    let requires = ["new; python_version >= '3.14'", "old; python_version < '3.14'"];
    let tag = "cp311-cp311-manylinux_2_17_x86_64";
    Wheel { tag, requires: &requires, ..Wheel::of("tool", &files) }.publish(&home);
    Wheel::of("new", &[("new-1.data/purelib/new.py", "")]).publish(&home);
    let with_tool = || run(&home, &["model"]).with(&["--with", "tool"]).run();

    assert_eq!(with_tool().exits(0).stdout, "slow data 1\n");
    home.write("job.py", "from tool import _fast");
    with_tool().exits(2).says("the package tool needs native code").says("--native");
    home.write("job.py", "import tool.foreign");
    with_tool().exits(2).says("the package tool needs native code");
    home.write("job.py", "import old");
    with_tool().exits(1).says("imports old, which it does not declare");
}

#[test]
#[ignore = "needs Python"]
fn the_installer_is_found_from_an_environment_with_no_pip_and_uv_is_obeyed() {
    let home = using_a_tool("");
    home.sh("python3 -m venv --without-pip ../venv");
    let path = format!("{}:{}:/bin", home.absolute("../venv/bin"), tools("venv/bin").display());
    let home = home.env("PATH", &path);
    home.command(&["lock", "job.py"]).run().exits(0).says("locked tool 1");

    Wheel { version: "2", ..Wheel::of("tool", &[("tool.py", "")]) }.publish(&home);
    home.sh("mkdir ../uvs; mv ../index/tool-2* ../uvs");
    let settings = format!("no-index = true\nfind-links = [{:?}]", home.absolute("../uvs"));
    home.write("../settings/uv/uv.toml", settings);
    let folder = home.absolute("../settings");
    let home = home.env("XDG_CONFIG_HOME", &folder);
    home.command(&["lock", "job.py", "--upgrade"]).run().exits(0).says("locked tool 2");
}

#[test]
#[ignore = "needs Python and docker-registry"]
fn a_lock_travels_and_its_wheels_come_from_each_users_own_index() {
    let publisher = using_a_tool("").file("helper.py", "print('sibling')");
    publisher.write("job.py", format!("{DECLARED}import tool, helper"));
    let (_server, registry) = Service::registry(&publisher, "");
    let reference = format!("{registry}/team/job:1");
    publisher.command(&["push", "job.py", &reference]).run().exits(1).says("are not locked");
    publisher.command(&["push", "job.py", &reference, "--with", "tool"]).run().exits(0);
    let home = Fixture::new().scripting().env("PIP_NO_INDEX", "1");
    let home = home.env("PIP_FIND_LINKS", &publisher.absolute("../index"));
    home.command(&["pull", &reference]).run().exits(0);

    home.command(&["run", "job"]).run().exits(1).says("needs to download tool 1");
    home.command(&["run", "job", "--with", "tool"]).run().exits(1).says("needs to download");

    assert_eq!(
        home.json(&["run", "job", "--yes"]).exits(0).json["output"],
        json!("one\nsibling\n")
    );
}

#[test]
#[ignore = "needs Python"]
fn an_agents_script_downloads_only_what_the_operator_named() {
    let home = using_a_tool("");
    let script = json!({ "language": "python", "source": home.read("job.py") });
    let result_under =
        |flags: &[&str]| Mcp::start(&home, flags).call("subharness_run_script", script.clone());

    assert!(result_under(&["--with", "other"]).to_string().contains("needs to download tool"));
    assert_eq!(result_under(&["--with", "tool"])["structuredContent"]["output"], "one\n");
}
