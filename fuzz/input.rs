//! How one input is shared out among a target's parsers.

/// The first byte picks one of `count` parsers, from `0` up, so that a seed can be plain text.
pub fn pick(data: &[u8], count: usize) -> (usize, &[u8]) {
    match data.split_first() {
        Some((first, rest)) => (usize::from(first.wrapping_sub(b'0')) % count, rest),
        None => (0, data),
    }
}

/// `N` texts, parted by NUL bytes. The last takes all the rest, and a missing one is empty.
pub fn texts<const N: usize>(data: &[u8]) -> [String; N] {
    let mut parts = data.splitn(N, |byte| *byte == 0);
    std::array::from_fn(|_| String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned())
}

/// Files parted by NUL bytes, each with its path on its first line.
pub fn files(text: &str) -> Vec<(&str, &str)> {
    const MOST: usize = 8;
    text.split('\0').filter_map(|file| file.split_once('\n')).take(MOST).collect()
}
