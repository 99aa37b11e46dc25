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
        "write-at" => done(write_at(path, other, step.number(3))),
        "write-new" => done(fs::File::create_new(path).and_then(|file| put(&file, other))),
        "begin-writing" => done(fs::File::create(path).and_then(|file| leave_open(file, other))),
        "open-to-write" => {
            done(fs::File::options().write(true).open(path).and_then(|file| leave_open(file, "")))
        }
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
