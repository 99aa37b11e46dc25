//! Scratch files, modes and names, as each language meets them.

use super::scene::*;
use crate::fixture::*;
use serde_json::{Value, json};

#[test]
fn scratch_files_and_the_null_device_need_no_entry_and_are_no_changes() {
    let steps = json!([
        ["mkdir", "/tmp/d"],
        ["write", "/tmp/d/a", "x"],
        ["read", "/tmp/d/a"],
        ["write", "/dev/null", "x"],
        ["read", "/dev/null"]
    ]);
    for whitelist in [&[][..], &["read"], &["write:out"]] {
        let home = Fixture::new();

        let ran = home
            .probe_with(whitelist, "", steps.clone())
            .with(&["--yes", "--approve", "never"])
            .run();

        assert_eq!(ran.json["files"], json!([]));
        assert_eq!(ran.json["denied"], json!([]));
        assert_eq!(ran.did(), json!([null, null, "x", null, ""]), "{whitelist:?}");
        assert_eq!(home.sh("ls -A"), "");
        assert!(home.probe(whitelist, json!([["read", "/tmp/d/a"]])).did()[0]["error"].is_string());
    }
}

#[test]
fn a_workspaces_own_tmp_is_an_ordinary_folder() {
    let home = Fixture::new();
    let steps = json!([["mkdir", "tmp"], ["write", "tmp/a", "x"]]);

    assert_eq!(home.probe(&["write"], steps).json["files"], json!(["tmp/a"]));

    assert_eq!(home.probe(&["read"], json!([["read", "tmp/a"]])).did()[0], "x");
    home.probe(&["read"], json!([["write", "tmp/b", "x"]])).assert_denied();
}

#[test]
fn a_mode_is_real_survives_a_rewrite_and_is_never_set_uid() {
    for flags in [&[][..], &["--atomic"]] {
        let home = Fixture::new().file("a", "").file("b", "").file("c", "");
        home.sh("chmod 751 b; chmod 4755 c");
        let steps = json!([
            ["chmod", "a", "6700"],
            ["write", "b", "x"],
            ["write", "c", "x"],
            ["mode", "b"]
        ]);

        let did = home.probe_with(&["write"], "", steps).always().with(flags).run().did();

        assert_eq!(did[3], "751");
        assert_eq!(["a", "b", "c"].map(|path| mode(&home, path)), [0o700, 0o751, 0o755]);
    }
}

#[test]
fn a_name_that_is_not_utf8_is_listed_and_can_be_used() {
    let home = Fixture::new();
    home.sh(r#"printf x > "$(printf 'caf\351')""#);
    let name = "caf\u{10fee9}";

    let did = home
        .probe(&["write"], json!([["list", "."], ["read", name], ["rename", name, "cafe"]]))
        .did();

    assert_eq!(did, json!([[name], "x", null]));
    assert_eq!(home.sh("ls"), "cafe\n");
}

/// Runs a script natively and as a guest, directly and in a draft. All must give the same output and
/// leave the same files.
fn assert_same_as_native(file: &str, source: &str, native: &str) {
    let set_up = "echo 'echo hi' > run.sh; chmod 755 run.sh; echo x > a.txt; chmod 644 a.txt";
    let real = Fixture::new().file(&format!("../{file}"), source);
    real.sh(set_up);
    let expected: Value = serde_json::from_str(&real.sh(native)).unwrap();
    for flags in [&[][..], &["--atomic"]] {
        let home = Fixture::new().scripting();
        home.sh(set_up);

        let ran = script(&home, file, source, &["write"]).with(flags).run().exits(0);

        assert_eq!(ran.json["output"], expected);
        assert_eq!(snapshot_without_times(&home), snapshot_without_times(&real));
        home.json(&["replay", "last"]).exits(0);
    }
}

const IN_CPYTHON: &str =
    "PYTHONPATH=.. python3 -B -c 'import job, json; print(json.dumps(job.run({})))'";

#[test]
#[ignore = "needs Python"]
fn a_file_is_the_same_on_either_side_of_what_waits_in_memory() {
    let source = "
import hashlib, os
def run(_):
    seen = []
    for size in (0, 65535, 65536, 65537):
        name = f'{size}.bin'
        with open(name, 'w+b', buffering=0) as file, open('other', 'w') as other:
            file.write(b'start')
            file.truncate(size)
            seen.append(os.stat(name).st_size)
            os.pwrite(file.fileno(), b'end', max(0, size - 2))
            with open(name, 'rb') as reader:
                seen.append(hashlib.sha256(reader.read()).hexdigest())
            found = os.fstat(file.fileno())
            seen.append([found.st_size, found.st_nlink, oct(found.st_mode), os.pread(file.fileno(), 9, 1 << 40).hex()])
            seen.append([os.path.samestat(found, one) for one in (os.stat(name), os.fstat(other.fileno()))])
    return seen
";
    assert_same_as_native("job.py", source, IN_CPYTHON);
}

#[test]
#[ignore = "needs Python"]
fn python_has_the_modes_that_cpython_has() {
    let source = "
import io, os, pathlib, shutil, stat, tarfile, zipfile
def run(input):
    pathlib.Path('private').write_text('x')
    os.chmod('private', 0o600)
    shutil.copy('run.sh', 'copy.sh')
    shutil.copy2('run.sh', 'copy2.sh')
    os.mkdir('own', 0o700)
    shutil.copytree('own', 'own2')
    os.close(os.open('key', os.O_WRONLY | os.O_CREAT, 0o600))
    with open('open', 'w') as file:
        os.fchmod(file.fileno(), 0o640)
        of_open = os.fstat(file.fileno()).st_mode
    pathlib.Path('a.txt').chmod(pathlib.Path('a.txt').stat().st_mode | stat.S_IXUSR)
    old = os.umask(0o077)
    pathlib.Path('masked').touch()
    os.umask(old)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode='w') as tar:
        tar.add('run.sh')
    packed.seek(0)
    with tarfile.open(fileobj=packed) as tar:
        in_tar = tar.getmember('run.sh').mode
        tar.extractall('unpacked')
    with zipfile.ZipFile(io.BytesIO(), 'w') as archive:
        archive.write('private')
        in_zip = archive.getinfo('private').external_attr >> 16
    listed = sorted([entry.name, entry.stat().st_mode] for entry in os.scandir('.'))
    runnable = [os.access(name, os.X_OK) for name in ('run.sh', 'private')]
    return [of_open, in_tar, in_zip, listed, runnable]
";
    assert_same_as_native("job.py", source, IN_CPYTHON);
}

#[test]
#[ignore = "needs Python"]
fn python_has_the_temporary_files_that_cpython_has() {
    let source = "
import os, pathlib, shutil, sqlite3, tempfile
def run(input):
    found = []
    with tempfile.TemporaryFile('w+') as file:
        file.write('x')
        file.seek(0)
        found.append(file.read())
    with tempfile.NamedTemporaryFile('w') as file:
        print('named', file=file, flush=True)
        found += [open(file.name).read(), os.stat(file.name).st_mode]
    with tempfile.TemporaryDirectory() as folder:
        database = sqlite3.connect(os.path.join(folder, 'a.db'))
        database.executescript('create table t(n); insert into t values (7)')
        found.append(database.execute('select n from t').fetchone()[0])
        pathlib.Path(folder, 'd').mkdir()
        pathlib.Path(folder, 'd', 'a').write_text('built')
        shutil.move(os.path.join(folder, 'd'), 'built')
    found.append(os.path.exists(folder))
    for place in (None, '.'):
        descriptor, name = tempfile.mkstemp(dir=place)
        with os.fdopen(descriptor, 'w') as file:
            file.write('whole')
        shutil.move(name, f'from-{place}')
    with tempfile.NamedTemporaryFile('w', delete=False) as file:
        print('before', file=file, flush=True)
        os.replace(file.name, 'moved-while-open')
        print('after', file=file)
    with open(os.devnull, 'w') as null:
        print('nothing', file=null)
    return found
";
    assert_same_as_native("job.py", source, IN_CPYTHON);
}

#[test]
#[ignore = "needs Python"]
fn python_has_temporary_files_with_no_entry_at_all() {
    let home = Fixture::new().scripting();
    let source = "
import os, tempfile
def run(input):
    with tempfile.TemporaryFile('w+') as file, open(os.devnull, 'w') as null:
        return file.write('x') + null.write('y')";

    assert_eq!(script(&home, "a.py", source, &[]).run().exits(0).json["output"], 2);
}

#[test]
#[ignore = "needs Node.js"]
fn javascript_has_the_modes_that_node_has() {
    let source = "
import fs from 'node:fs';
import { chmod } from 'node:fs/promises';
export async function run() {
  fs.writeFileSync('key', 'x', { mode: 0o600 });
  fs.writeFileSync('run.sh', 'echo again', { mode: 0o600 });
  fs.copyFileSync('run.sh', 'copy.sh');
  fs.mkdirSync('own', { mode: 0o700 });
  fs.chmodSync('a.txt', '640');
  fs.appendFileSync('log', 'x');
  await chmod('log', 0o604);
  return fs.readdirSync('.').sort().map((name) => [name, fs.statSync(name).mode]);
}";
    let native = r#"node -e 'import("../job.mjs").then((job) => job.run())
        .then((output) => console.log(JSON.stringify(output)))'"#;
    assert_same_as_native("job.mjs", source, native);
}

#[test]
#[ignore = "needs Python"]
fn python_reads_a_file_that_it_appends_to_and_closes_those_left_open() {
    let source = "import gzip, io
kept = []
def run(input):
    read = []
    with open('log', 'a+') as file:
        read.append(file.tell())
        file.seek(0)
        read.append(file.readline())
        file.write('three\\n')
        file.seek(0)
        read.append(file.read())
    with open('log', 'a+b', buffering=0) as file:
        file.seek(-6, 2)
        read.append([file.read(2).decode(), file.seek(1, 1), file.truncate()])
    kept.extend([open('plain', 'w'), gzip.open('packed.gz', 'wt'), io.StringIO(), open('log')])
    kept[0].write('plain')
    kept[1].write('packed')
    return read";
    let home = Fixture::new().scripting().file("log", "one\ntwo\n");

    let ran = script(&home, "a.py", source, &["write"]).run().exits(0);

    assert_eq!(ran.json["output"], json!([8, "one\n", "one\ntwo\nthree\n", ["th", 11, 11]]));
    assert_eq!(home.sh("cat log plain; zcat packed.gz"), "one\ntwo\nthrplainpacked");
}

#[test]
#[ignore = "needs Python"]
fn a_listing_has_the_inode_that_stat_gives() {
    let source = "
import os
def run(_):
    os.mkdir('folder')
    os.symlink('a.txt', 'link')
    open('closed', 'w').close()
    with open('open', 'w'):
        return sorted([one.name, one.inode() == os.lstat(one.name).st_ino] for one in os.scandir())
";
    assert_same_as_native("job.py", source, IN_CPYTHON);
}

#[test]
#[ignore = "needs Node.js"]
fn javascript_tells_an_open_new_file_from_every_other() {
    let source = "
import fs from 'node:fs';
export function run() {
    fs.mkdirSync('out');
    fs.writeFileSync('out/a', 'a');
    const open = ['out/b', 'out/c', 'out/d'].map((name) => fs.openSync(name, 'w'));
    const inodes = [...open.map((fd) => fs.fstatSync(fd).ino), fs.statSync('out').ino, fs.statSync('out/a').ino];
    return new Set(inodes).size;
}";
    let home = Fixture::new().scripting();

    let ran = script(&home, "job.mjs", source, &["write"]).with(&["--atomic"]).run().exits(0);

    assert_eq!(ran.json["output"], 5);
}

#[test]
fn a_listing_is_one_call_and_a_task_that_looked_at_each_name_still_replays() {
    let looks_in_the_journal = |is_of_an_earlier_release: bool| {
        let home = Fixture::new().file("in/a", "").file("in/b", "");
        let program = home.program("probe", &["read"], "");
        let input = json!({ "do": [["list", "in"]] }).to_string();
        let spawned = home.json(&["spawn", &program, "--yes", "--input", &input]).exits(0);
        let folder = format!("../home/tasks/{}", spawned.json["task"].as_str().unwrap());
        if is_of_an_earlier_release {
            let meta = format!("{folder}/meta.json");
            home.write(&meta, home.read(&meta).replace("\"listings_have_inodes\":true,", ""));
        }
        home.json(&["attach", "last"]).exits(0);
        home.json(&["replay", "last"]).exits(0);
        home.read(&format!("{folder}/journal.jsonl")).matches("\"in/").count()
    };

    assert_eq!(looks_in_the_journal(false), 0);
    assert_eq!(looks_in_the_journal(true), 2);
}
