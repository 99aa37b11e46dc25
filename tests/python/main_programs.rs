//! How a main script starts, prints and ends.

use super::{run, with_script};
use crate::fixture::*;
use serde_json::json;
use std::io::{BufRead, BufReader};

#[test]
#[ignore = "needs Python"]
fn its_stdin_is_the_input_or_the_given_bytes_and_its_stdout_is_exact() {
    let home = with_script("import sys\nsys.stdout.buffer.write(sys.stdin.buffer.read())");
    let bytes = b"\x00\xff\r\n\x1b[1m";
    home.write("bytes", bytes);

    assert_eq!(run(&home, &[]).with(&["--input", "[1, 2]"]).run().stdout, "[1, 2]");
    run(&home, &[]).run().says("`--stdin -` gives it yours");
    let piped = run(&home, &[]).with(&["--stdin", "-"]).stdin(*bytes).start();
    assert_eq!(piped.wait_with_output().unwrap().stdout, bytes);
    let spawned = run(&home, &[]).by("spawn").with(&["--stdin", "bytes"]).run().exits(0);
    let attached = home.command(&["attach", spawned.stdout.trim()]).start();
    assert_eq!(attached.wait_with_output().unwrap().stdout, bytes);
    let ran = run(&home, &[]).with(&["--stdin", "bytes", "--json"]).run();
    assert_eq!(ran.json["output"], json!({ "base64": "AP8NChtbMW0=" }));
    assert_eq!(ran.json["binary"], true);
    home.command(&["replay", "last"]).run().exits(0);
    home.command(&["test", "job.py", "--save", "last"]).run().exits(0);
    home.command(&["test", "job.py"]).run().exits(0);
}

#[test]
#[ignore = "needs Python"]
fn a_status_is_done_or_a_closer_look_and_a_crash_is_never_done() {
    let block = "# /// subharness\n# name = 'job'\n# done_exits = [1]\n# ///\nimport os, sys\n";
    for (ending, status, exit) in [
        ("pass", 0, 0),
        ("sys.exit(1)", 1, 0),
        ("os._exit(1)", 1, 0),
        ("sys.exit(3)", 3, 2),
        ("os._exit(3)", 3, 2),
        ("1 / 0", 1, 2),
    ] {
        let home = with_script(&format!("{block}print('so far')\n{ending}"));

        assert_eq!(run(&home, &[]).run().exits(exit).stdout, "so far\n");
        let ran = run(&home, &[]).with(&["--json"]).run().exits(exit);
        assert_eq!(ran.json["exit_status"], status, "{ending}");
        assert_eq!(ran.json[if exit == 0 { "output" } else { "printed" }], "so far\n");
    }
}

#[test]
#[ignore = "needs Python"]
fn the_cause_comes_before_the_long_ways_sentence() {
    let ran = run(&with_script("import sys\nsys.exit('no such column')"), &[]).run().exits(2);

    let cause = ran.stderr.find("the script stopped: it exited with status 1: no such column");
    assert!(cause.unwrap() < ran.stderr.find(HELD).unwrap(), "{ran}");
}

#[test]
#[ignore = "needs Python"]
fn run_is_still_called_unless_main_is_asked_for() {
    let home =
        with_script("def run(input): return 'called'\nif __name__ == '__main__': print('main')");

    assert_eq!(run(&home, &[]).run().says("main guard is skipped").stdout, "called");
    assert_eq!(run(&home, &[]).with(&["--main"]).run().stdout, "main\n");
    run(&home, &[]).with(&["--stdin", "job.py"]).run().exits(1).says("has no stdin");
    home.write("job.py", "def run(x): return 2\nprint(run(1))");
    run(&home, &[]).run().exits(0).says("`--main`");
    home.write("job.py", "import sys\ndef run(input): sys.exit(0)");
    assert_eq!(run(&home, &[]).run().exits(0).stdout, "null\n");
}

#[test]
#[ignore = "needs Python"]
fn output_comes_as_it_is_printed_unless_the_long_way_could_replace_it() {
    let source = "import os, sys, time\nprint('first')\nwhile not os.path.exists('go'): time.sleep(0.01)\nsys.exit(4)";
    let model = Model::finishing(json!("the long way's"));
    let home = with_script(source).model(&model);

    let mut child = run(&home, &["read"]).start();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "first\n");
    home.write("go", "");
    assert_eq!(Ran::of(child).exits(2).stdout, "");

    let ran =
        run(&home, &["read", "model"]).with(&["--stdin", "-", "--", "an-argument"]).stdin("piped");
    assert_eq!(ran.run().exits(0).says(HANDLED).stdout, "the long way's");
    assert!(model.told(0).contains("an-argument") && model.told(0).contains("piped"));
}

#[test]
fn a_fault_that_every_run_would_meet_is_an_error_before_any() {
    let model = Model::finishing(json!(1));
    let home = Fixture::new().model(&model).file("helper.py", "import os\nimport yaml");
    for (source, fault) in [
        ("print(1)\nprint(", "SyntaxError"),
        (
            "def run(input):\n    import yaml",
            "job.py:2:12: job.py imports yaml, which it does not declare",
        ),
        ("if __name__ == '__main__':\n    from bs4.element import Tag", "imports bs4"),
        ("import helper", "helper.py:2:8: helper.py imports yaml"),
    ] {
        home.write("job.py", source);

        run(&home, &["model"]).run().exits(1).says(fault);
        home.command(&["save", "job.py", "--why", "a test"]).run().exits(1).says(fault);
    }
    assert!(model.seen().is_empty());
    assert_eq!(home.task_count(), 0);

    home.write(
        "job.py",
        "try:\n    import yaml\nexcept ImportError:\n    pass\nif 0: import helper",
    );
    home.command(&["save", "job.py", "--why", "a test"]).run().exits(0);
}

#[test]
#[ignore = "needs Python"]
fn it_sees_the_workspace_where_it_is_and_nothing_else_of_the_machine() {
    let home = with_script("import os, sys\nprint(os.getcwd())\nprint(open(sys.argv[1]).read())")
        .file("data/a", "text");
    let reading = |allow: &[&str], path: &str| run(&home, allow).with(&["--", path]).run();

    let ran = reading(&["read:data"], &home.absolute("data/a")).exits(0);
    assert_eq!(ran.stdout, format!("{}\ntext\n", home.absolute("")));
    reading(&["read"], "/data/a").exits(2).says("it lies outside the workspace");
    reading(&["read"], &home.absolute("../canary")).exits(2).says("it lies outside the workspace");
    let ran = reading(&[], &home.absolute("data/a")).exits(2).says("--allow read:data/a --");
    assert_eq!(ran.stdout, "/workspace\n");
}

#[test]
#[ignore = "needs Python"]
fn what_cannot_work_raises_and_says_why() {
    for (source, why) in [
        ("import subprocess; subprocess.run(['true'])", "needs the entry `bash`"),
        ("import os; os.system('true')", "needs the entry `bash`"),
        ("import socket; socket.getaddrinfo('localhost', 80)", "a script has no sockets"),
        ("import threading; lock = threading.Lock(); lock.acquire(); lock.acquire()", "deadlock"),
        (
            "import threading; t = threading.Thread(target=threading.Event().wait); t.start(); t.join()",
            "deadlock",
        ),
        ("import asyncio; asyncio.run(asyncio.Event().wait())", "deadlock"),
        ("import multiprocessing; multiprocessing.Pool()", "multiprocessing cannot work"),
        ("import os; os.fork()", "os.fork cannot work"),
        ("import ctypes", "ctypes cannot work"),
        ("import locale; locale.setlocale(locale.LC_ALL, 'de_DE.UTF-8')", "unsupported locale"),
        (
            "import ssl; ssl.create_default_context(cafile='ca.crt')",
            "cannot choose its certificates",
        ),
        ("import os; os.environ['TOKEN']", r#"needs "env:TOKEN""#),
    ] {
        run(&with_script(source), &[]).run().exits(2).says(why);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_command_that_would_differ_from_a_native_one_raises() {
    for (source, why) in [
        ("subprocess.run(['ls', tempfile.mkdtemp()])", "cannot see the script's temporary files"),
        ("p = subprocess.Popen(['sleep', '0.2']); time.sleep(0.1); p.kill()", "has run to its end"),
    ] {
        let home = with_script(&format!("import subprocess, tempfile, time\n{source}"));
        run(&home, &["bash"]).with(&["--no-long-way"]).run().exits(2).says(why);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_thread_that_needs_one_beneath_it_raises() {
    let source = "
import queue, threading
asked, answers = queue.Queue(), queue.Queue()
# A comprehension is never put down, so its second wait needs the main thread's turn.
worker = threading.Thread(target=lambda: [answers.put(asked.get()) for _ in range(2)])
worker.start()
for number in range(2):
    asked.put(number)
    print(answers.get())
";
    assert_eq!(run(&with_script(source), &[]).run().exits(2).says("deadlock").stdout, "0\n");
}

#[test]
#[ignore = "needs Python"]
fn only_the_modules_that_the_docs_name_are_missing() {
    let source =
        "import sys\nprint(*sorted(name for name in sys.stdlib_module_names - sys.modules.keys()))";
    let missing = run(&with_script(source), &[]).run().exits(0).stdout;

    let public: Vec<&str> =
        missing.split_whitespace().filter(|name| !name.starts_with('_')).collect();
    assert_eq!(
        public.join(" "),
        "antigravity bz2 ctypes curses ensurepip fcntl grp idlelib lzma mmap msvcrt nt pty pwd pydoc_data \
         readline resource syslog termios this tkinter tty turtle turtledemo venv winreg winsound"
    );
    assert!(!missing.contains("_strptime"));
}
