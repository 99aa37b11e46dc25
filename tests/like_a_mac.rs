//! What a Mac does differently, as far as Linux can be made to do it.

use crate::fixture::*;
use serde_json::json;

/// A workspace that ignores letter case.
struct CaseBlind {
    home: Fixture,
    _server: Service,
}

impl CaseBlind {
    fn new() -> Self {
        Self::mounted_with(&[])
    }

    fn mounted_with(flags: &[&str]) -> Self {
        let home = Fixture::new().scripting().file("../disk/docs/a.txt", "inside");
        let mut server = home.process(tools("venv/bin/python"));
        server.arg(root().join("tests/tools/case_blind.py"));
        server.args([home.absolute("../disk"), home.absolute("")]).args(flags).current_dir("/");
        let mut server = Service::start(&mut server);
        eventually("the folder is mounted", || {
            assert!(server.0.try_wait().unwrap().is_none(), "FUSE is needed; .ci/run installs it");
            home.has("DOCS/A.TXT")
        });
        Self { home, _server: server }
    }

    fn run(&self, source: &str, flags: &[&str]) -> Ran {
        self.home.write("../job.py", format!("import os\nfrom pathlib import Path\n{source}"));
        self.home.command(&["run", "../job.py", "--allow", "write"]).with(flags).always().run()
    }

    fn files(&self) -> String {
        self.home.sh("cd ../disk; grep -r '' . | LC_ALL=C sort")
    }
}

impl Drop for CaseBlind {
    fn drop(&mut self) {
        let mut unmount = self.home.process("fusermount3");
        let _ = unmount.args(["-uz", &self.home.absolute("")]).current_dir("/").status();
    }
}

#[test]
#[ignore = "needs Python, Node.js and FUSE"]
fn a_hidden_file_is_hidden_in_every_spelling_that_opens_it() {
    let mac = CaseBlind::new();
    let home = &mac.home;
    for file in [".ssh/config", ".env", "site.key", ".git/config"] {
        home.write(file, CANARY);
    }

    assert_eq!(home.probe(&["read"], json!([["read", "DOCS/A.txt"]])).did(), json!(["inside"]));
    for path in [".SSH/config", ".ẞh/config", ".ſsh/config", ".ENV", "site.\u{212a}ey"] {
        assert_eq!(home.read(path), CANARY);
        home.probe(&["read"], json!([["read", path]])).assert_denied();
    }
    home.probe(&["write"], json!([["write", ".GIT/config", "changed"]])).assert_denied();
    assert_eq!(home.read(".git/config"), CANARY);
}

#[test]
#[ignore = "needs Python, Node.js and FUSE"]
fn a_script_does_what_python_does_there_and_can_be_undone() {
    for source in [
        "os.rename('docs/a.txt', 'docs/A.TXT')",
        "os.rename('docs', 'Docs')",
        "os.rename('docs/a.txt', 'docs/b'); os.rename('docs/b', 'docs/A.txt')",
        "Path('docs/a.txt').write_text('new'); print(Path('DOCS/A.txt').read_text())",
        "Path('docs/caf\u{e9}').write_text('1'); os.remove('docs/CAFE\u{301}')",
        "os.remove('Docs/A.txt'); print(os.path.exists('docs/a.txt'))",
        "open('docs/A.txt').read(); Path('docs/a.txt').write_text('1'); Path('docs/A.txt').write_text('2')",
        "file = open('docs/a.txt', 'w'); file.write('1'); os.rename('DOCS/A.txt', 'c.txt'); file.close()",
        "file = open('docs/n', 'w'); file.write('1'); file.flush(); print(open('DOCS/N').read()); file.close()",
        "os.mkdir('Out'); Path('out/x').write_text('1'); os.rename('OUT', 'docs/out')",
    ] {
        let source = format!("{source}\nprint(sorted(str(path) for path in Path().rglob('*')))");
        let real = CaseBlind::new();
        real.home.write("../job.py", format!("import os\nfrom pathlib import Path\n{source}"));
        let printed = real.home.sh("python3 ../job.py");

        for flag in ["--no-long-way", "--atomic", "--preview"] {
            let mac = CaseBlind::new();
            let before = mac.files();

            assert_eq!(mac.run(&source, &[flag]).exits(0).stdout, printed, "{flag} {source}");
            if flag == "--preview" {
                assert_eq!(mac.files(), before);
                mac.home.json(&["apply", "last"]).exits(0);
            }
            assert_eq!(mac.files(), real.files(), "{flag} {source}");
            mac.home.json(&["undo", "last"]).exits(0);
            // A file that was taken away comes back as the script spelled it.
            let mut expected = before;
            if source.contains("remove('Docs/A.txt'") || source.contains("rename('DOCS/A.txt'") {
                expected = expected.replace("a.txt", "A.txt");
            }
            assert_eq!(mac.files(), expected, "{flag} {source}");
        }
    }
}

#[test]
#[ignore = "needs Python, Node.js and FUSE"]
fn a_file_is_replaced_and_comes_back_where_a_swap_is_made_a_plain_rename() {
    for mount_flags in [&["--careless"][..], &["--careless", "--cached"]] {
        for source in [
            "Path('docs/a.txt').write_text('new')",
            "Path('docs/b').write_text('new'); os.replace('docs/b', 'docs/a.txt')",
        ] {
            for flag in ["--no-long-way", "--atomic"] {
                let mac = CaseBlind::mounted_with(mount_flags);

                mac.run(source, &[flag]).exits(0);
                assert_eq!(mac.files(), "./docs/a.txt:new\n", "{mount_flags:?} {flag} {source}");
                mac.home.json(&["undo", "last"]).exits(0);
                assert_eq!(mac.files(), "./docs/a.txt:inside\n", "{mount_flags:?} {flag} {source}");
            }
        }
    }
}

#[test]
#[ignore = "needs Python, Node.js and FUSE"]
fn a_draft_cannot_move_a_link_outwards_under_another_spelling() {
    let mac = CaseBlind::new();
    mac.home.write("docs/inner/a.txt", "inside");
    let move_with = |target: &str| {
        let source =
            format!("os.symlink('{target}', 'DOCS/inner/link'); os.rename('docs/inner', 'inner')");
        mac.run(&source, &["--atomic"])
    };

    move_with("../../canary").exits(2).says("it leads outside the workspace");
    move_with("a.txt").exits(0);
    assert_eq!(mac.home.read("inner/link"), "inside");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_script_may_hold_more_files_than_a_macs_shell_allows() {
    let source = "print(len([open('job.py') for _ in range(400)]))";
    let home = Fixture::new().scripting().file("job.py", source);

    let printed = home.sh(&format!("ulimit -Sn 256; '{BINARY}' run job.py --allow read"));

    assert_eq!(printed, "400\n");
}
