//! The files that a script imports are a part of it.

use super::{run, with_script};
use crate::fixture::*;

#[test]
#[ignore = "needs Python"]
fn they_are_found_as_cpython_finds_them() {
    let source = "
import importlib, sys
from pathlib import Path
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / 'lib'))
import calendar, shared
from kit import inner
from plain.deep import leaf
print(calendar.OWN, shared.NAME, inner.NAME, leaf.NAME, importlib.import_module('late').NAME)
print(Path(inner.__file__).relative_to(Path.cwd()), (Path(__file__).parent / 'data.txt').read_text())
";
    let home = Fixture::new()
        .scripting()
        .file("tools/job.py", source)
        .file("tools/data.txt", "data")
        .file("tools/calendar.py", "\u{feff}OWN = True\r\n")
        .file("tools/late.py", "NAME = __name__")
        .file("tools/kit/__init__.py", "")
        .file("tools/kit/inner.py", "from .other import NAME")
        .file("tools/kit/other.py", "NAME = __name__")
        .file("tools/plain/deep/leaf.py", "NAME = __package__")
        .file("lib/shared.py", "NAME = __name__");
    let native = home.sh("python3 -B tools/job.py");

    let run = home.command(&["run", "tools/job.py", "--allow", "read:tools/data.txt"]);
    // One of them is outside the script's folder.
    run.run().exits(1).says("../lib/shared.py").says("--yes");
    home.command(&["adopt", "tools/job.py"]).run().exits(1).says("import ../lib/shared.py");
    let ran = run.with(&["--yes"]).run().exits(0);

    assert_eq!(ran.stdout, native);
    assert_eq!(ran.stderr, "");
}

#[test]
#[ignore = "needs Python"]
fn a_changed_one_waits_for_approval_and_a_saved_script_carries_its_own() {
    let source = "# /// subharness\n# name = 'job'\n# whitelist = ['read']\n# ///\nimport helper";
    let home = with_script(source).file("helper.py", "print('old')").file("unused.py", "");
    home.command(&["approve", "job.py", "--yes"]).run().exits(0).says("imports · helper.py\n");
    home.command(&["save", "job.py", "--why", "a test"]).run().exits(0);

    home.write("unused.py", "print('changed')");
    run(&home, &[]).run().exits(0);
    home.write("helper.py", "print('new')");
    run(&home, &[]).run().exits(1).says("has changed since it was approved");
    home.command(&["diff", "job.py"]).run().exits(0).says("+print('new')");
    assert_eq!(home.command(&["run", "job"]).run().exits(0).stdout, "old\n");
}

#[test]
fn none_comes_from_outside_the_workspace_or_from_a_file_of_another_kind() {
    let home = Fixture::new()
        .file("../outside/helper.py", CANARY)
        .file(".env", CANARY)
        .file(".ssh/helper.py", CANARY)
        .file("lib/helper.py", "")
        .link("linked.py", ".env");
    let adding = |folder: &str| format!("import sys\nsys.path.append('{folder}')\nimport helper");
    for source in [adding("../outside"), adding(".ssh"), "import linked".into()] {
        home.write("job.py", &source);

        let ran = home
            .command(&["inspect", "job.py", "--source"])
            .run()
            .exits(1)
            .says("does not declare");
        assert!(!ran.stdout.contains(CANARY), "{ran}");
    }
    home.write("job.py", adding("lib"));
    home.command(&["inspect", "job.py"]).run().exits(0).says("imports · lib/helper.py");
}

#[test]
#[ignore = "needs Python"]
fn a_script_in_a_package_imports_it_by_its_name() {
    let home = Fixture::new()
        .scripting()
        .file("../skill/scripts/job.py", "from scripts.tool import NAME\nprint(NAME)")
        .file("../skill/scripts/__init__.py", "")
        .file("../skill/scripts/tool.py", "NAME = __name__");

    let ran = home.command(&["run", "../skill/scripts/job.py"]).run().exits(0);

    assert_eq!(ran.stdout, "scripts.tool\n");
}
