//! Between the types of `wasi:filesystem` and the host's own.

use crate::capabilities::files::workspace::Metadata;
use crate::gate::fault::Fault;
use crate::gate::paths::LastLink;
use crate::wasm::guest::run_has_ended;
use rustix::fs::{FileType, OFlags, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags,
    PathFlags,
};
use wasmtime_wasi::p2::{FsError, FsResult};

const NANOS_PER_SECOND: u32 = 1_000_000_000;
/// Far past any real time, and well inside the kernel's type for one.
const TOO_MANY_SECONDS: u64 = 1 << 48;

impl From<Fault> for FsError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Denied(refusal) if refusal.denial().entry.is_some() => ErrorCode::Access.into(),
            Fault::Denied(_) => ErrorCode::NotPermitted.into(),
            Fault::Os(errno) => std::io::Error::from(errno).into(),
            Fault::Failed(_) => ErrorCode::Io.into(),
            Fault::Halt(_) => Self::trap(run_has_ended()),
        }
    }
}

pub fn last_link(flags: PathFlags) -> LastLink {
    if flags.contains(PathFlags::SYMLINK_FOLLOW) { LastLink::Follow } else { LastLink::Keep }
}

/// The flags that make or empty a file.
pub fn making_flags(how: OpenFlags) -> OFlags {
    let mut flags = OFlags::empty();
    flags.set(OFlags::CREATE, how.contains(OpenFlags::CREATE));
    flags.set(OFlags::EXCL, how.contains(OpenFlags::EXCLUSIVE));
    flags.set(OFlags::TRUNC, how.contains(OpenFlags::TRUNCATE));
    flags
}

pub fn descriptor_type(kind: FileType) -> DescriptorType {
    match kind {
        FileType::RegularFile => DescriptorType::RegularFile,
        FileType::Directory => DescriptorType::Directory,
        FileType::Symlink => DescriptorType::SymbolicLink,
        _ => DescriptorType::Unknown,
    }
}

/// WASI has no time before 1970.
fn datetime(nanos: i128) -> Option<Datetime> {
    Some(Datetime {
        seconds: (nanos / i128::from(NANOS_PER_SECOND)).try_into().ok()?,
        nanoseconds: (nanos % i128::from(NANOS_PER_SECOND)).try_into().ok()?,
    })
}

pub fn stat(metadata: Metadata) -> DescriptorStat {
    DescriptorStat {
        type_: descriptor_type(metadata.kind),
        link_count: metadata.links,
        size: metadata.size,
        data_access_timestamp: datetime(metadata.accessed),
        data_modification_timestamp: datetime(metadata.modified),
        status_change_timestamp: datetime(metadata.changed),
    }
}

/// A C library takes the lower half alone for an inode number, so the device is mixed into it.
pub fn identity(metadata: Metadata) -> MetadataHashValue {
    let lower = metadata.inode ^ metadata.device.rotate_left(40);
    MetadataHashValue { lower, upper: metadata.device }
}

fn timespec(time: NewTimestamp) -> Result<Timespec, ErrorCode> {
    match time {
        NewTimestamp::NoChange => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }),
        NewTimestamp::Now => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_NOW }),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
            if seconds >= TOO_MANY_SECONDS || nanoseconds >= NANOS_PER_SECOND {
                return Err(ErrorCode::Overflow);
            }
            Ok(Timespec { tv_sec: seconds as _, tv_nsec: nanoseconds as _ })
        }
    }
}

pub fn timestamps(accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<Timestamps> {
    Ok(Timestamps { last_access: timespec(accessed)?, last_modification: timespec(modified)? })
}
