use crate::{Answer, Step};
use std::fs;
use std::io::{self, Seek, SeekFrom, Write};
use subharness::{Value, json};

pub fn act(step: &Step<'_>) -> Option<Answer> {
    let (path, other) = (step.text(1), step.text(2));
    let done = |result: io::Result<()>| result.map(|()| Value::Null);
    let append =
        || fs::File::options().append(true).create(true).open(path)?.write_all(other.as_bytes());
    let answer = match step.text(0) {
        "read" => fs::read_to_string(path).map(Value::from),
        "read-json" => fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        "size" => fs::metadata(path).map(|facts| json!(facts.len())),
        "list" => fs::read_dir(path).and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        }),
        "read-link" => fs::read_link(path).map(|target| json!(target)),
        "write" => done(fs::write(path, other)),
        "append" => done(append()),
        "extend" => done(extend(path, other, path)),
        "extend-by-a-move" => done(extend(path, other, step.text(3))),
        "write-at" => done(write_at(path, other, step.number(3))),
        "write-new" => done(fs::File::create_new(path).and_then(|file| put(&file, other))),
        "begin-writing" => done(fs::File::create(path).and_then(|file| leave_open(file, other))),
        "open-to-write" => {
            done(fs::File::options().write(true).open(path).and_then(|file| leave_open(file, "")))
        }
        "wait-for" => done(wait_for(path)),
        "open" => fs::File::open(path).map(|_| json!("opened")),
        "touch" => {
            done(fs::File::open(path).and_then(|file| file.set_modified(std::time::UNIX_EPOCH)))
        }
        "resize" => done(fs::File::create(path).and_then(|file| file.set_len(step.number(2)))),
        "resize-as-reader" => done(fs::File::open(path).and_then(|file| file.set_len(0))),
        "mkdir" => done(fs::create_dir_all(path)),
        "remove" => done(fs::remove_file(path)),
        "remove-all" => done(fs::remove_dir_all(path)),
        "rename" => done(fs::rename(path, other)),
        "link" => done(fs::hard_link(path, other)),
        #[allow(deprecated, reason = "its successor for WASI is not stable")]
        "symlink" => done(fs::soft_link(other, path)),
        _ => return None,
    };
    Some(answer.map_err(Into::into))
}

fn put(mut file: &fs::File, text: &str) -> io::Result<()> {
    file.write_all(text.as_bytes())
}

/// Reads a file, and writes it anew with more text, first under another name if `first_as` is one.
fn extend(path: &str, text: &str, first_as: &str) -> io::Result<()> {
    fs::write(first_as, fs::read_to_string(path)? + text)?;
    if first_as != path {
        fs::rename(first_as, path)?;
    }
    Ok(())
}

fn write_at(path: &str, text: &str, offset: u64) -> io::Result<()> {
    let mut file = fs::File::options().write(true).open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    put(&file, text)
}

fn leave_open(file: fs::File, text: &str) -> io::Result<()> {
    put(&file, text)?;
    std::mem::forget(file);
    Ok(())
}

/// Lets a test act between two steps: it makes the file when it has.
fn wait_for(path: &str) -> io::Result<()> {
    while !fs::exists(path)? {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    Ok(())
}
