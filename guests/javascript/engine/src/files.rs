//! Files, by absolute path or by number. Each error's code is the POSIX name.

use crate::host::{files, modes};
use crate::system::{PIECE, write_all};
use crate::values::{Bytes, Json, Text, throw};
use rquickjs::prelude::{Func, List};
use rquickjs::{Ctx, Object, Result};
use serde::Deserialize;
use std::cell::RefCell;
use std::collections::BTreeMap;
use wasip2::clocks::wall_clock::Datetime;
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue,
    NewTimestamp, OpenFlags, PathFlags, filesystem_error_code,
};
use wasip2::io::streams::StreamError;

type Answer<T> = std::result::Result<T, ErrorCode>;

thread_local! {
    static ROOTS: Vec<(Descriptor, String)> = preopens::get_directories();
    static OPEN: RefCell<BTreeMap<u32, Descriptor>> = const { RefCell::new(BTreeMap::new()) };
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opening {
    reads: bool,
    writes: bool,
    creates: bool,
    is_exclusive: bool,
    truncates: bool,
    is_folder: bool,
    follows: bool,
}

pub fn define(engine: &Object<'_>) -> Result<()> {
    let files = Object::new(engine.ctx().clone())?;
    files.set("open", Func::from(open))?;
    files.set(
        "close",
        Func::from(|file: u32| OPEN.with_borrow_mut(|open| drop(open.remove(&file)))),
    )?;
    files.set("read", Func::from(read))?;
    files.set("write", Func::from(write))?;
    files.set("setSize", Func::from(set_size))?;
    files.set("lookAt", Func::from(look_at))?;
    files.set("lookAtOpen", Func::from(look_at_open))?;
    files.set("identityAt", Func::from(identity_at))?;
    files.set("identityOfOpen", Func::from(identity_of_open))?;
    files.set("setTimes", Func::from(set_times))?;
    files.set("setTimesOfOpen", Func::from(set_times_of_open))?;
    files.set("setModeOfLastSeen", Func::from(set_mode_of_last_seen))?;
    files.set("umask", Func::from(modes::umask))?;
    files.set("giveNew", Func::from(modes::give_new))?;
    files.set("list", Func::from(list))?;
    files.set("listInOneCall", Func::from(list_in_one_call))?;
    files.set("makeFolder", Func::from(make_folder))?;
    files.set("remove", Func::from(remove))?;
    files.set("rename", Func::from(rename))?;
    files.set("link", Func::from(link))?;
    files.set("symlink", Func::from(symlink))?;
    files.set("readLink", Func::from(read_link))?;
    engine.set("files", files)
}

fn code_of(error: ErrorCode) -> &'static str {
    match error {
        ErrorCode::Access | ErrorCode::NotPermitted => "EACCES",
        ErrorCode::BadDescriptor => "EBADF",
        ErrorCode::Busy => "EBUSY",
        ErrorCode::CrossDevice => "EXDEV",
        ErrorCode::Exist => "EEXIST",
        ErrorCode::FileTooLarge => "EFBIG",
        ErrorCode::InsufficientMemory => "ENOMEM",
        ErrorCode::InsufficientSpace => "ENOSPC",
        ErrorCode::Invalid | ErrorCode::Overflow => "EINVAL",
        ErrorCode::IsDirectory => "EISDIR",
        ErrorCode::Loop => "ELOOP",
        ErrorCode::NameTooLong => "ENAMETOOLONG",
        ErrorCode::NoEntry => "ENOENT",
        ErrorCode::NotDirectory => "ENOTDIR",
        ErrorCode::NotEmpty => "ENOTEMPTY",
        ErrorCode::ReadOnly => "EROFS",
        ErrorCode::Unsupported => "ENOTSUP",
        _ => "EIO",
    }
}

fn checked<T>(ctx: &Ctx<'_>, answer: Answer<T>) -> Result<T> {
    answer.map_err(|error| throw(ctx, code_of(error), code_of(error)))
}

/// Gives `work` the root that a path lies under, and the path from there.
fn at<T>(path: &str, work: impl FnOnce(&Descriptor, &str) -> Answer<T>) -> Answer<T> {
    ROOTS.with(|roots| {
        for (root, name) in roots {
            if let Some(rest) = path.strip_prefix(name.trim_end_matches('/'))
                && (rest.is_empty() || rest.starts_with('/'))
            {
                return work(root, &format!(".{rest}"));
            }
        }
        // A project with no entry for files has no `/`. To ask has the gate record the denial.
        let _ = files::look(path, false);
        Err(ErrorCode::Access)
    })
}

fn on<T>(file: u32, work: impl FnOnce(&Descriptor) -> Answer<T>) -> Answer<T> {
    OPEN.with_borrow(|open| work(open.get(&file).ok_or(ErrorCode::BadDescriptor)?))
}

fn following(follows: bool) -> PathFlags {
    if follows { PathFlags::SYMLINK_FOLLOW } else { PathFlags::empty() }
}

fn open(ctx: Ctx<'_>, file: u32, path: Text, how: Json<Opening>) -> Result<()> {
    let Json(how) = how;
    let mut making = OpenFlags::empty();
    making.set(OpenFlags::CREATE, how.creates);
    making.set(OpenFlags::EXCLUSIVE, how.is_exclusive);
    making.set(OpenFlags::TRUNCATE, how.truncates);
    making.set(OpenFlags::DIRECTORY, how.is_folder);
    let mut access = DescriptorFlags::empty();
    access.set(DescriptorFlags::READ, how.reads);
    access.set(DescriptorFlags::WRITE, how.writes);
    let opened =
        at(&path.0, |root, path| root.open_at(following(how.follows), path, making, access));
    let descriptor = checked(&ctx, opened)?;
    OPEN.with_borrow_mut(|open| open.insert(file, descriptor));
    Ok(())
}

fn read(ctx: Ctx<'_>, file: u32, most: f64, offset: f64) -> Result<Bytes> {
    let read = on(file, |file| file.read((most as u64).min(PIECE as u64), offset as u64));
    Ok(Bytes(checked(&ctx, read)?.0))
}

/// With no offset, at the end.
fn write(ctx: Ctx<'_>, file: u32, bytes: Bytes, offset: Option<f64>) -> Result<()> {
    let written = on(file, |file| {
        let stream = match offset {
            Some(offset) => file.write_via_stream(offset as u64)?,
            None => file.append_via_stream()?,
        };
        write_all(&stream, &bytes.0).map_err(|error| match error {
            StreamError::LastOperationFailed(why) => {
                filesystem_error_code(&why).unwrap_or(ErrorCode::Io)
            }
            StreamError::Closed => ErrorCode::Io,
        })
    });
    checked(&ctx, written)
}

fn set_size(ctx: Ctx<'_>, file: u32, size: f64) -> Result<()> {
    checked(&ctx, on(file, |file| file.set_size(size as u64)))
}

fn kind_bits(kind: DescriptorType) -> u32 {
    match kind {
        DescriptorType::RegularFile => 0o100000,
        DescriptorType::Directory => 0o040000,
        DescriptorType::SymbolicLink => 0o120000,
        DescriptorType::CharacterDevice => 0o020000,
        _ => 0,
    }
}

/// The mode, the links, the size, and three times in milliseconds.
fn facts(stat: DescriptorStat) -> Vec<f64> {
    let milliseconds = |time: Option<Datetime>| match time {
        Some(time) => time.seconds as f64 * 1e3 + f64::from(time.nanoseconds) / 1e6,
        None => 0.0,
    };
    vec![
        f64::from(kind_bits(stat.type_) | modes::last_seen()),
        stat.link_count as f64,
        stat.size as f64,
        milliseconds(stat.data_access_timestamp),
        milliseconds(stat.data_modification_timestamp),
        milliseconds(stat.status_change_timestamp),
    ]
}

fn look_at(ctx: Ctx<'_>, path: Text, follows: bool) -> Result<Vec<f64>> {
    checked(&ctx, at(&path.0, |root, path| root.stat_at(following(follows), path)).map(facts))
}

fn look_at_open(ctx: Ctx<'_>, file: u32) -> Result<Vec<f64>> {
    checked(&ctx, on(file, Descriptor::stat).map(facts))
}

/// The device and the inode, of which a number holds 53 bits.
fn device_and_inode(identity: MetadataHashValue) -> Vec<f64> {
    vec![identity.upper as f64, (identity.lower % (1 << 53)) as f64]
}

fn identity_at(ctx: Ctx<'_>, path: Text, follows: bool) -> Result<Vec<f64>> {
    let found = at(&path.0, |root, path| root.metadata_hash_at(following(follows), path));
    checked(&ctx, found.map(device_and_inode))
}

fn identity_of_open(ctx: Ctx<'_>, file: u32) -> Result<Vec<f64>> {
    checked(&ctx, on(file, Descriptor::metadata_hash).map(device_and_inode))
}

fn timestamp(seconds: f64) -> Answer<NewTimestamp> {
    // WASI has no time before 1970.
    if seconds < 0.0 {
        return Err(ErrorCode::Invalid);
    }
    // A number of seconds since 1970 is exact only to the microsecond.
    let microseconds = (seconds * 1e6).round() as u64;
    Ok(NewTimestamp::Timestamp(Datetime {
        seconds: microseconds / 1_000_000,
        nanoseconds: (microseconds % 1_000_000) as u32 * 1000,
    }))
}

fn set_times(ctx: Ctx<'_>, path: Text, follows: bool, accessed: f64, modified: f64) -> Result<()> {
    let set = at(&path.0, |root, path| {
        root.set_times_at(following(follows), path, timestamp(accessed)?, timestamp(modified)?)
    });
    checked(&ctx, set)
}

fn set_times_of_open(ctx: Ctx<'_>, file: u32, accessed: f64, modified: f64) -> Result<()> {
    checked(&ctx, on(file, |file| file.set_times(timestamp(accessed)?, timestamp(modified)?)))
}

fn set_mode_of_last_seen(ctx: Ctx<'_>, mode: u32) -> Result<()> {
    modes::set_last_seen(mode).map_err(|why| throw(&ctx, &why.code, why.message))
}

fn list(ctx: Ctx<'_>, path: Text) -> Result<Vec<List<(String, u32)>>> {
    let listed = at(&path.0, |root, path| {
        let folder =
            root.open_at(following(true), path, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
        let stream = folder.read_directory()?;
        let mut entries = Vec::new();
        while let Some(entry) = stream.read_directory_entry()? {
            entries.push(List((entry.name, kind_bits(entry.type_))));
        }
        Ok(entries)
    });
    checked(&ctx, listed)
}

/// Only for a guest that sees the workspace as `/`.
fn list_in_one_call(ctx: Ctx<'_>, path: Text) -> Result<Vec<List<(String, u32)>>> {
    let mut entries = Vec::new();
    for (name, kind) in files::list(&path.0).map_err(|why| throw(&ctx, &why.code, why.message))? {
        let kind = match kind {
            files::Kind::File => DescriptorType::RegularFile,
            files::Kind::Folder => DescriptorType::Directory,
            files::Kind::Link => DescriptorType::SymbolicLink,
            files::Kind::Other => DescriptorType::Unknown,
        };
        entries.push(List((name, kind_bits(kind))));
    }
    Ok(entries)
}

fn make_folder(ctx: Ctx<'_>, path: Text) -> Result<()> {
    checked(&ctx, at(&path.0, Descriptor::create_directory_at))
}

fn remove(ctx: Ctx<'_>, path: Text, is_folder: bool) -> Result<()> {
    let remove =
        if is_folder { Descriptor::remove_directory_at } else { Descriptor::unlink_file_at };
    checked(&ctx, at(&path.0, remove))
}

fn rename(ctx: Ctx<'_>, old: Text, new: Text) -> Result<()> {
    let renamed = at(&old.0, |from, old| at(&new.0, |to, new| from.rename_at(old, to, new)));
    checked(&ctx, renamed)
}

fn link(ctx: Ctx<'_>, old: Text, new: Text) -> Result<()> {
    let flags = following(false);
    let linked = at(&old.0, |from, old| at(&new.0, |to, new| from.link_at(flags, old, to, new)));
    checked(&ctx, linked)
}

fn symlink(ctx: Ctx<'_>, target: Text, path: Text) -> Result<()> {
    checked(&ctx, at(&path.0, |root, path| root.symlink_at(&target.0, path)))
}

fn read_link(ctx: Ctx<'_>, path: Text) -> Result<String> {
    checked(&ctx, at(&path.0, Descriptor::readlink_at))
}
