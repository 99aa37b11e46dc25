//! `adopt`, at a real terminal and without one.

use super::{run, with_script};
use crate::fixture::*;
use serde_json::json;

#[test]
#[ignore = "needs Python"]
fn it_asks_at_each_reach_and_writes_the_narrowest_block() {
    let server = Server::saying("fetched");
    let source = "#!/usr/bin/env python3\r
import os, pathlib, subprocess, sys, urllib.request\r
text = pathlib.Path('data/a.txt').read_text() + os.environ['WORD']\r
text += urllib.request.urlopen(sys.argv[1]).read().decode()\r
pathlib.Path('out.txt').write_text(text + subprocess.getoutput('echo ran'))\r
os.path.exists('private')\r
";
    let home = with_script(source).file("data/a.txt", "read").env("WORD", "said");
    home.sh("chmod 751 job.py");

    let mut terminal = home.command(&["adopt", "job.py", "--", &server.url("/")]).at_terminal();
    for answer in ["y", "y", "y", "y", "y", "n"] {
        terminal = terminal.choose(answer);
    }
    terminal.finish().exits(0).says("run: exec sh -c 'echo ran'").says("+readsaidfetchedran");

    let whitelist = format!(
        r#"["read:data/a.txt", "write:out.txt", "{}", "env:WORD", "bash"]"#,
        server.entry()
    );
    let block = format!(
        "# /// subharness\r\n# name = \"job\"\r\n# whitelist = {whitelist}\r\n# ///\r\n\r\n"
    );
    assert_eq!(home.read("job.py"), source.replacen("import os", &format!("{block}import os"), 1));
    assert_eq!(home.sh("stat -c %a job.py"), "751\n");
    assert!(!home.has("out.txt"));
    assert_eq!(home.task_count(), 1);
    run(&home, &[]).with(&["--yes", "--", &server.url("/")]).run().exits(0);
    assert_eq!(home.read("out.txt"), "readsaidfetchedran");
    home.command(&["adopt", "job.py"]).run().exits(1).says("has a manifest already");
}

#[test]
#[ignore = "needs Python"]
fn without_a_terminal_it_prints_the_command_that_would_work() {
    let source = "import glob\nopen('out/a', 'w').write(str(glob.glob('*.csv')))";
    let home = with_script(source).file("a.csv", "").file("out/a", "");

    home.command(&["adopt", "job.py"]).run().exits(1).says("adopt job.py --allow write:out/a");
    // The listing is allowed, and would leave the file out.
    let adopt = home.command(&["adopt", "job.py", "--allow", "write:out"]);
    adopt.run().exits(1).says("--allow write:out --allow read");
    assert_eq!(home.read("job.py"), source);

    let adopted = adopt.with(&["--allow", "read", "--allow", "web", "--json"]).run().exits(0);
    assert_eq!(adopted.json["whitelist"], json!(["read", "write:out/a"]));
}

#[test]
#[ignore = "needs Python"]
fn a_name_drawn_at_random_keeps_its_folder_and_a_post_is_not_sent() {
    let server = Server::saying("");
    let source = "import sys, tempfile, urllib.request\ntempfile.mkstemp(dir='out')\nurllib.request.urlopen(sys.argv[1], b'x')";
    let home = with_script(source).file("out/a", "");
    let adopt =
        home.command(&["adopt", "job.py", "--allow", "write:out", "--allow", &server.entry()]);

    let adopted =
        adopt.with(&["--json", "--", &server.url("/")]).run().exits(0).says("its preview stopped");

    assert_eq!(adopted.json["whitelist"], json!(["write:out", server.entry()]));
    assert!(server.seen().is_empty());
}

#[test]
#[ignore = "needs Python"]
fn a_script_that_lacks_its_arguments_gets_no_block() {
    let home = with_script("import sys\nopen(sys.argv[1])");

    home.command(&["adopt", "job.py"])
        .run()
        .exits(1)
        .says("IndexError")
        .says("nothing was written");
}
