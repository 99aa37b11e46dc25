//! What `stat` says, in the same types on every system.

use crate::gate::paths::FileId;
use crate::rules::path_state::{PathKind, PathState};
use rustix::fd::AsFd;
use rustix::fs::{self, FileType, Timespec, Timestamps, UTIME_OMIT};
use rustix::process::{getegid, geteuid};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// File times are coarser than the clock, by up to this many nanoseconds.
pub const CLOCK_TICK: i64 = 20_000_000;

/// Times are nanoseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Metadata {
    pub kind: FileType,
    pub size: u64,
    pub links: u64,
    /// With the set-id and sticky bits.
    pub mode: u32,
    pub owner: (u32, u32),
    pub device: u64,
    pub inode: u64,
    pub accessed: i128,
    pub modified: i128,
    pub changed: i128,
}

impl Metadata {
    pub fn of(file: impl AsFd) -> rustix::io::Result<Self> {
        fs::fstat(file).map(Self::from)
    }

    /// For an empty file that is on no disk yet.
    pub fn of_new_file(device: u64, inode: u64) -> Self {
        let now = now_in_nanos().into();
        Self {
            kind: FileType::RegularFile,
            size: 0,
            links: 1,
            mode: 0o666 & !umask(),
            owner: (geteuid().as_raw(), getegid().as_raw()),
            device,
            inode,
            accessed: now,
            modified: now,
            changed: now,
        }
    }

    pub fn id(&self) -> FileId {
        (self.device, self.inode)
    }

    pub fn is_folder(&self) -> bool {
        self.kind == FileType::Directory
    }

    pub fn is_link(&self) -> bool {
        self.kind == FileType::Symlink
    }

    pub fn as_state(&self, kind: PathKind) -> PathState {
        PathState {
            kind,
            size: self.size,
            mode: self.mode,
            modified: nanos(self.modified),
            inode: self.inode,
            links: self.links,
            owner: Some(self.owner),
        }
    }
}

impl From<fs::Stat> for Metadata {
    #[allow(clippy::unnecessary_cast, reason = "the field types differ between systems")]
    fn from(stat: fs::Stat) -> Self {
        let time = |seconds: i128, nanos: i128| seconds * i128::from(NANOS_PER_SECOND) + nanos;
        Self {
            kind: FileType::from_raw_mode(stat.st_mode),
            size: stat.st_size as u64,
            links: stat.st_nlink as u64,
            mode: stat.st_mode as u32 & 0o7777,
            owner: (stat.st_uid, stat.st_gid),
            device: stat.st_dev as u64,
            inode: stat.st_ino as u64,
            accessed: time(stat.st_atime.into(), stat.st_atime_nsec.into()),
            modified: time(stat.st_mtime.into(), stat.st_mtime_nsec.into()),
            changed: time(stat.st_ctime.into(), stat.st_ctime_nsec.into()),
        }
    }
}

/// A time as journals keep it, which reaches to the year 2262.
pub fn nanos(time: i128) -> i64 {
    time.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

pub fn now_in_nanos() -> i64 {
    nanos(UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i128)
}

/// `None` leaves a time as it is.
pub fn timestamps(accessed: Option<i64>, modified: Option<i64>) -> Timestamps {
    let timespec = |time: Option<i64>| match time {
        Some(time) => Timespec {
            tv_sec: time.div_euclid(NANOS_PER_SECOND),
            tv_nsec: time.rem_euclid(NANOS_PER_SECOND) as _,
        },
        None => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
    };
    Timestamps { last_access: timespec(accessed), last_modification: timespec(modified) }
}

/// The bits that new files do not get. It is read off a new file, since the system call that gives
/// it also sets it, for every thread.
pub fn umask() -> u32 {
    static UMASK: LazyLock<u32> = LazyLock::new(|| {
        let made = tempfile::Builder::new().permissions(Permissions::from_mode(0o777)).tempfile();
        let metadata = made.ok().and_then(|file| Metadata::of(file.as_file()).ok());
        metadata.map_or(0o022, |metadata| !metadata.mode & 0o777)
    });
    *UMASK
}
