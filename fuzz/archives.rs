//! Unpacking wheels and tarballs: whatever they hold, only plain files appear, in their own folder.

use crate::FOLDER;
use crate::builders::packages::unpack::{NativeParts, Unpacker};
use flate2::Compression;
use flate2::write::GzEncoder;
use std::fs::{self, Metadata};
use std::io::{Cursor, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const TAR_BLOCK: usize = 512;

/// Deep enough that a path which climbs out still lands where it is looked for.
const SITE: &str = "1/2/3/4/site";
const PACKAGE: &str = "node_modules/a";

pub fn wheel(data: &[u8]) {
    unpack_each_way("", |unpacker| {
        let _ = unpacker.add("a.whl", "a", Cursor::new(data));
    });
}

pub fn tarball(data: &[u8]) {
    unpack_each_way(PACKAGE, |unpacker| {
        let _ = unpacker.add_tarball("a.tgz", PACKAGE, data);
    });
}

/// Hardly any mutation gets past gzip's checksum and a header's, so both are made here.
pub fn tar(data: &[u8]) {
    let mut archive: Vec<u8> = data.to_vec();
    for block in archive.chunks_exact_mut(TAR_BLOCK) {
        let mut header = tar::Header::new_old();
        header.as_mut_bytes().copy_from_slice(block);
        if header.as_ustar().is_some() || header.as_gnu().is_some() {
            header.set_cksum();
            block.copy_from_slice(header.as_bytes());
        }
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(&archive).expect("memory");
    tarball(&encoder.finish().expect("memory"));
}

/// `own_folder` is where in the site the archive may write.
fn unpack_each_way(own_folder: &str, add: impl Fn(&mut Unpacker)) {
    let top: PathBuf = FOLDER.join("unpacked");
    let site: PathBuf = top.join(SITE);
    for native_parts in [NativeParts::LeftOut, NativeParts::Kept] {
        let mut unpacker = Unpacker::new(&site, native_parts).expect("a folder");
        add(&mut unpacker);
        check_files(&top, &site.join(own_folder), native_parts);
        fs::remove_dir_all(&site).expect("a folder that can be removed");
    }
}

fn check_files(folder: &Path, own_folder: &Path, native_parts: NativeParts) {
    for entry in fs::read_dir(folder).expect("a folder") {
        let path: PathBuf = entry.expect("an entry").path();
        let metadata: Metadata = path.symlink_metadata().expect("an entry");
        if metadata.is_dir() {
            assert!(path.starts_with(own_folder) || own_folder.starts_with(&path), "{path:?}");
            check_files(&path, own_folder, native_parts);
            continue;
        }
        assert!(metadata.is_file() && path.starts_with(own_folder), "{path:?}");
        let forbidden: u32 = if native_parts == NativeParts::Kept { 0o7000 } else { 0o7111 };
        assert_eq!(metadata.permissions().mode() & forbidden, 0, "{path:?}");
    }
}
