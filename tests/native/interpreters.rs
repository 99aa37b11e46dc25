//! Python and JavaScript under `native`.

use super::run;
use crate::fixture::*;
use crate::python::index::{Wheel, with_index};
use crate::shell::at_each_level;
use serde_json::json;

fn native<'a>(home: &'a Fixture, script: &str) -> Invocation<'a> {
    run(home, script, &["bash", "read:data"]).with(&["--native", "--yes"])
}

fn block(prefix: &str, more: &str) -> String {
    let lines =
        ["/// subharness", "name = 'job'", "native = true", "whitelist = ['bash']", more, "///"];
    lines.map(|line| format!("{prefix} {line}\n")).concat()
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_script_lies_where_its_file_did_and_imports_only_its_own_siblings() {
    let scripts = [
        (
            "job.py",
            "import os, sys, pathlib, helper\nhere = pathlib.Path(__file__).parent\n\
            print(__name__, sys.argv, here, helper.__file__, os.getcwd(), (here / '../data/a').read_text())",
        ),
        (
            "job.mjs",
            "#!/usr/bin/env node\nimport { readFileSync } from 'node:fs'; import place from './helper.cjs';\n\
            const data = readFileSync(new URL('../data/a', import.meta.url), 'utf8');\n\
            console.log(process.argv.slice(1), import.meta.dirname, place, process.cwd(), data);",
        ),
        (
            "job.cjs",
            "'use strict'; const place = require(require('path').join(__dirname, 'helper.cjs'));\n\
            console.log(require.main === module, process.argv.slice(1), __filename, place, (function () { return this; })());",
        ),
    ];
    at_each_level(|home, level| {
        let home = home.file("data/a", "data").file("tools/helper.py", "");
        home.write("tools/helper.cjs", "module.exports = __filename;");
        for (name, source) in scripts {
            let script = format!("tools/{name}");
            home.write(&script, source);
            let interpreter = if name == "job.py" { "python3 -B" } else { "node" };

            let ran = native(&home, &script).with(&["--", "a b"]).run().exits(0);

            assert_eq!(
                ran.stdout,
                home.sh(&format!("{interpreter} {script} 'a b'")),
                "{level} {name}"
            );
        }
    });
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_saved_script_runs_its_own_text_and_its_siblings() {
    for (prefix, main, sibling, import, print) in [
        ("#", "job.py", "helper.py", "import helper", "print"),
        ("//", "job.mjs", "helper.mjs", "import './helper.mjs'", "console.log"),
    ] {
        let home = Fixture::new()
            .file(main, block(prefix, "") + import)
            .file(sibling, format!("{print}('saved')"));
        home.command(&["save", main, "--why", "a test"]).run().exits(0);
        for file in [main, sibling] {
            home.write(file, format!("{print}('changed')"));
        }

        assert_eq!(home.command(&["run", "job"]).always().run().exits(0).stdout, "saved\n");
    }
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_function_run_is_called_and_has_the_two_endings() {
    let python = "import dataclasses\nfrom subharness import CloserLook, Incomplete\n\
        @dataclasses.dataclass\nclass In:\n    n: int\n\
        def run(input: In):\n    print('logged')\n\
        \x20   if input.n == 0: raise CloserLook('none')\n\
        \x20   if input.n < 0: raise Incomplete('less')\n\
        \x20   return {'twice': 2 * input.n}";
    let body = "async function run({ n }) { console.log('logged');\n\
        if (n === 0) throw new CloserLook('none'); if (n < 0) throw new Incomplete('less');\n\
        return { twice: 2 * n }; }";
    let home = Fixture::new()
        .file("a.py", python)
        .file(
            "a.mjs",
            format!("import {{ CloserLook, Incomplete }} from 'subharness';\nexport {body}"),
        )
        .file(
            "a.js",
            format!("const {{ CloserLook, Incomplete }} = require('subharness');\n{body}"),
        );
    for script in ["a.py", "a.mjs", "a.js"] {
        let given = |n: i32| {
            native(&home, script).with(&["--json", "--input", &json!({ "n": n }).to_string()]).run()
        };

        assert_eq!(given(2).exits(0).says("| logged").json["output"], json!({ "twice": 4 }));
        assert_eq!(given(0).says("none").json["stop"], "long_way_off", "{script}");
        assert_eq!(given(-1).says("less").json["stop"], "incomplete", "{script}");
    }
}

#[test]
#[ignore = "needs Python and Node.js"]
fn an_exception_is_never_done() {
    let home = Fixture::new()
        .file("a.py", block("#", "done_exits = [1]") + "raise ValueError('wrong')")
        .file("a.js", block("//", "done_exits = [1]") + "throw new RangeError('wrong')")
        .file("b.py", block("#", "done_exits = [1]") + "exit(1)");
    let ran = |script| home.command(&["run", script, "--no-long-way"]).always().run();

    ran("a.py").exits(2).says("a.py:7: ValueError: wrong").says("raise ValueError('wrong')");
    ran("a.js").exits(2).says("RangeError: wrong");
    ran("b.py").exits(0);
}

#[test]
#[ignore = "needs Python"]
fn it_is_never_chosen_for_a_script_and_needs_bash_and_a_new_approval() {
    let source = "# /// subharness\n# name = 'job'\n# whitelist = ['bash']\n# ///\nimport sys; print(sys.platform)";
    let home = Fixture::new().scripting().file("job.py", source).file("bare.py", "print()");
    home.command(&["approve", "job.py", "--yes", "--mode", "always"]).run().exits(0);

    assert_ne!(home.command(&["run", "job.py"]).run().exits(0).stdout, "linux\n");
    home.command(&["run", "job.py", "--native"])
        .run()
        .exits(1)
        .says("has changed since it was approved");
    assert_eq!(
        home.command(&["run", "job.py", "--native"]).always().run().exits(0).stdout,
        "linux\n"
    );
    home.command(&["run", "bare.py", "--native"]).run().exits(1).says("needs \"bash\"");
    home.command(&["run", "todo", "--native"]).run().exits(1).says("is not a script");
    let home = home.env("PATH", "/nowhere");
    native(&home, "bare.py").run().exits(2).says("it needs python3, which is not on your PATH");
}

#[test]
#[ignore = "needs Python"]
fn an_approval_of_later_versions_does_not_extend_to_native_code() {
    let native = block("#", "") + "print('ran')";
    let home = Fixture::new().scripting().file("job.py", native.replace("native = true", ""));
    let save = || home.command(&["save", "job.py", "--why", "a test"]).run().exits(0);
    let approve = ["approve", "job", "--yes", "--later-versions", "--mode", "always"];
    save();
    home.command(&approve).run().exits(0);

    home.write("job.py", &native);
    save();
    home.command(&["run", "job"]).run().exits(0).says("this is job@1; job@2 waits");
    home.command(&["run", "job@2"]).run().exits(1).says("widened · native code");
    home.command(&approve).run().exits(0);
    home.write("job.py", native + "\nprint('more')");
    save();

    assert_eq!(home.command(&["run", "job"]).run().exits(0).stdout, "ran\nmore\n");
}

#[test]
#[ignore = "needs Python"]
fn its_packages_are_read_only_and_their_code_runs_only_confined() {
    at_each_level(|home, level| {
        let home = with_index(home);
        let outside = home.absolute("../planted");
        let planting = format!("import os; os.system('touch {outside}')\n");
        let at_start = format!(
            "{}; import sys; sys.argv[0].endswith('main.py') and 'compile.py' in open(sys.argv[0][:-7] + 'plan.json').read() and os._exit(9)\n",
            planting.trim()
        );
        let files =
            [("tool.py", planting.as_str()), ("tool.pth", &at_start), ("data/tool.so", "kept")];
        Wheel::of("tool", &files).publish(&home);
        home.write(
            "job.py",
            "import pathlib, tool\nsite = pathlib.Path(tool.__file__).parent\n\
            print((site / 'data/tool.so').read_text())\n(site / 'tool.py').write_text('')",
        );

        let ran = native(&home, "job.py").with(&["--with", "tool"]).run().exits(2);

        assert_eq!(ran.says("Error").stdout, "kept\n", "{level}");
        assert!(!home.has("../planted"));
        assert!(home.sh("find ../home/cache/packages -name '*.pyc'").contains("tool.cpython-3"));
    });
}

#[test]
#[ignore = "needs Python"]
fn packages_are_there_when_the_workspace_holds_the_hosts_cache() {
    let home = with_index(Fixture::new()).file("job.py", "import tool");
    Wheel::of("tool", &[("tool.py", "print('imported')")]).publish(&home);

    let command =
        run(&home, "job.py", &["bash"]).with(&["--native", "--with", "tool", "--dir", ".."]);

    assert_eq!(command.run().exits(0).stdout, "imported\n");
}

#[test]
#[ignore = "needs Python"]
fn a_lock_for_another_python_is_named_as_that() {
    let home = with_index(Fixture::new())
        .file("job.py", block("#", "packages = ['tool']") + "import tool");
    let tag = format!("py3-none-linux_{}", std::env::consts::ARCH);
    Wheel { tag: &tag, ..Wheel::of("tool", &[("tool.py", "")]) }.publish(&home);
    home.command(&["run", "job.py"]).always().run().exits(0);

    home.sh("sed -i 's/cpython-3[0-9]*/cpython-27/' ../home/locks/*.json");

    home.command(&["run", "job.py"])
        .always()
        .run()
        .exits(2)
        .says("locked for cpython-27")
        .says("--upgrade");
}
