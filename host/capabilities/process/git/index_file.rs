//! Git's index, as `gitformat-index` describes it, read just far enough to set a flag in place.

use crate::rules::path::LONGEST;
use sha2::Digest;
use std::ops::Range;

/// An entry begins with ten numbers of four bytes, from `stat`. These are places in them.
const MODIFIED: usize = 8;
const MODE: usize = 24;
const SIZE: usize = 36;
const HASH: usize = 40;

/// In the first byte of an entry's flags.
const ASSUME_UNCHANGED: u8 = 0x80;
const EXTENDED: u8 = 0x40;
/// The flags end with the name's length, or with this for a longer one.
const LONG_NAME: usize = 0xfff;

/// Version 4 gives each path by how it differs from the last, so a small file could hold huge ones.
const MOST_EXPANSION: usize = 4;

const SHA_1: usize = 20;
const SHA_256: usize = 32;

pub struct IndexFile {
    bytes: Vec<u8>,
    hash_size: usize,
}

pub struct Tracked<'a> {
    /// From the top of the work tree.
    pub path: &'a [u8],
    /// Seconds and nanoseconds.
    pub modified: (u32, u32),
    pub mode: u32,
    pub size: u32,
    hash: &'a [u8],
}

impl Tracked<'_> {
    pub fn has_content(&self, content: &[u8]) -> bool {
        let blob = [format!("blob {}\0", content.len()).as_bytes(), content].concat();
        if self.hash.len() == SHA_1 {
            return sha1::Sha1::digest(blob)[..] == *self.hash;
        }
        sha2::Sha256::digest(blob)[..] == *self.hash
    }
}

impl IndexFile {
    /// `None` if it is no index that this can read. The file does not say which hash it uses, but
    /// its entries fit only one.
    pub fn parse(bytes: Vec<u8>) -> Option<Self> {
        let mut index = Self { bytes, hash_size: SHA_1 };
        if index.places_of(|_| false).is_none() {
            index.hash_size = SHA_256;
            index.places_of(|_| false)?;
        }
        Some(index)
    }

    /// The index with the chosen files assumed unchanged. `None` if none is chosen.
    pub fn assuming_unchanged(
        mut self,
        is_chosen: impl FnMut(&Tracked) -> bool,
    ) -> Option<Vec<u8>> {
        let places = self.places_of(is_chosen).filter(|places| !places.is_empty())?;
        for flags in places {
            self.bytes[flags] |= ASSUME_UNCHANGED;
        }
        // Zeroes say that there is no checksum.
        let checksum = self.bytes.len() - self.hash_size;
        self.bytes[checksum..].fill(0);
        Some(self.bytes)
    }

    /// Where the flags of the chosen entries are.
    fn places_of(&self, mut is_chosen: impl FnMut(&Tracked) -> bool) -> Option<Vec<usize>> {
        let version = self.number(4)?;
        if !self.bytes.starts_with(b"DIRC") || !(2..=4).contains(&version) {
            return None;
        }
        let mut places = Vec::new();
        let mut path = Vec::new();
        let mut start = 12;
        let mut room_for_paths = MOST_EXPANSION * self.bytes.len();
        for _ in 0..self.number(8)? {
            let flags = start + HASH + self.hash_size;
            let &[high, low] = self.bytes.get(flags..flags + 2)? else { return None };
            let mut name_start = flags + if high & EXTENDED == 0 { 2 } else { 4 };
            let mut kept = 0;
            if version == 4 {
                kept = path.len().checked_sub(self.varying_number(&mut name_start)?)?;
            }
            let name = self.text(name_start)?;
            path.truncate(kept);
            path.extend_from_slice(&self.bytes[name.clone()]);
            room_for_paths = room_for_paths.checked_sub(path.len())?;
            let length = usize::from(u16::from_be_bytes([high, low])) & LONG_NAME;
            if length != path.len().min(LONG_NAME) || path.len() > LONGEST {
                return None;
            }

            let tracked = Tracked {
                path: &path,
                modified: (self.number(start + MODIFIED)?, self.number(start + MODIFIED + 4)?),
                mode: self.number(start + MODE)?,
                size: self.number(start + SIZE)?,
                hash: &self.bytes[start + HASH..flags],
            };
            if is_chosen(&tracked) {
                places.push(flags);
            }
            let size = name.end + 1 - start;
            start += if version == 4 { size } else { size.next_multiple_of(8) };
        }
        (start + self.hash_size <= self.bytes.len()).then_some(places)
    }

    fn number(&self, at: usize) -> Option<u32> {
        Some(u32::from_be_bytes(*self.bytes.get(at..)?.first_chunk()?))
    }

    /// Seven bits to a byte, where each byte that is followed by another also adds one.
    fn varying_number(&self, at: &mut usize) -> Option<usize> {
        let mut number: usize = 0;
        loop {
            let byte = *self.bytes.get(*at)?;
            *at += 1;
            number += usize::from(byte & 0x7f);
            if byte & 0x80 == 0 {
                return Some(number);
            }
            number = number.checked_add(1)?.checked_mul(0x80)?;
        }
    }

    /// Up to the next zero.
    fn text(&self, start: usize) -> Option<Range<usize>> {
        let length = self.bytes.get(start..)?.iter().position(|byte| *byte == 0)?;
        Some(start..start + length)
    }
}
