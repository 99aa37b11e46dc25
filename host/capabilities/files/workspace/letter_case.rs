//! Learning whether a folder ignores letter case, as a Mac's do, without writing in it.

use rustix::fd::BorrowedFd;
use rustix::fs::{self, AtFlags};
use rustix::io::Result;

pub fn is_ignored_in(folder: BorrowedFd<'_>) -> bool {
    // With no name to try, it is taken to be as this system's folders usually are.
    try_a_name(folder).ok().flatten().unwrap_or(cfg!(target_os = "macos"))
}

/// Asks for one of the folder's names in the other case, which no listing has.
fn try_a_name(folder: BorrowedFd<'_>) -> Result<Option<bool>> {
    let names = || -> Result<_> {
        Ok(fs::Dir::read_from(folder)?.flatten().map(|entry| entry.file_name().to_bytes().to_vec()))
    };
    let Some(name) = names()?.find(|name| name.iter().any(u8::is_ascii_alphabetic)) else {
        return Ok(None);
    };
    let mut other = name.to_ascii_uppercase();
    if other == name {
        other = name.to_ascii_lowercase();
    }
    let is_found = fs::statat(folder, &other[..], AtFlags::SYMLINK_NOFOLLOW).is_ok();
    Ok(Some(is_found && !names()?.any(|listed| listed == other)))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use rustix::fd::AsFd;

    #[test]
    fn two_files_whose_names_differ_in_case_are_not_taken_for_one() {
        let folder = tempfile::tempdir().unwrap();
        let opened = std::fs::File::open(&folder).unwrap();
        assert_eq!(try_a_name(opened.as_fd()), Ok(None));

        for name in ["a", "A"] {
            std::fs::write(folder.path().join(name), "").unwrap();
            assert_eq!(try_a_name(opened.as_fd()), Ok(Some(false)));
        }
    }
}
