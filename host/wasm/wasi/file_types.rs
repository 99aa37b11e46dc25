//! Between the types of `wasi:filesystem` and the host's own.

use crate::capabilities::files::Times;
use crate::capabilities::files::workspace::{Metadata, now_in_nanos};
use crate::gate::fault::Fault;
use crate::gate::paths::{FileId, LastLink};
use crate::wasm::guest::run_has_ended;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags,
    PathFlags,
};
use wasmtime_wasi::p2::{FsError, FsResult};

const NANOS_PER_SECOND: u32 = 1_000_000_000;

impl From<Fault> for FsError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Denied(refusal) if refusal.denial().entry.is_some() => ErrorCode::Access.into(),
            Fault::Denied(_) => ErrorCode::NotPermitted.into(),
            // wasmtime's conversion turns these into `Io`, and programs copy on the first.
            Fault::Os(Errno::XDEV) => ErrorCode::CrossDevice.into(),
            Fault::Os(Errno::ROFS) => ErrorCode::ReadOnly.into(),
            Fault::Os(Errno::DQUOT) => ErrorCode::Quota.into(),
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
        FileType::CharacterDevice => DescriptorType::CharacterDevice,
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
pub fn identity((device, inode): FileId) -> MetadataHashValue {
    MetadataHashValue { lower: inode ^ device.rotate_left(40), upper: device }
}

fn nanos_of(time: NewTimestamp) -> Result<Option<i64>, ErrorCode> {
    match time {
        NewTimestamp::NoChange => Ok(None),
        NewTimestamp::Now => Ok(Some(now_in_nanos())),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
            let nanos =
                i128::from(seconds) * i128::from(NANOS_PER_SECOND) + i128::from(nanoseconds);
            match nanos.try_into() {
                Ok(nanos) if nanoseconds < NANOS_PER_SECOND => Ok(Some(nanos)),
                _ => Err(ErrorCode::Overflow),
            }
        }
    }
}

pub fn times(accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<Times> {
    Ok(Times { accessed: nanos_of(accessed)?, modified: nanos_of(modified)? })
}
