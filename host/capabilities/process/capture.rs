//! Keeping a bounded part of what a command prints.

use std::collections::VecDeque;
use tokio::io::{AsyncRead, AsyncReadExt};

const CUT_MARK: &str = "\n[… cut …]\n";
const READ_SIZE: usize = 32 << 10;

#[derive(Default)]
pub struct Captured {
    pub bytes: Vec<u8>,
    /// Whether the middle was left out.
    pub is_cut: bool,
}

/// Reads a stream to its end, and keeps its first and last bytes, `most` in all. `watch` is
/// shown all of it as it comes.
pub async fn capture(
    stream: Option<impl AsyncRead + Unpin>,
    most: usize,
    watch: impl Fn(&[u8]),
) -> Captured {
    let Some(mut stream) = stream else { return Captured::default() };
    let half = most.div_ceil(2);
    let mut head = Vec::new();
    let mut tail = VecDeque::<u8>::new();
    let mut is_cut = false;

    let mut buffer = vec![0; READ_SIZE];
    while let Ok(length @ 1..) = stream.read(&mut buffer).await {
        watch(&buffer[..length]);
        let room_in_head = half - head.len();
        let (for_head, for_tail) = buffer[..length].split_at(length.min(room_in_head));
        head.extend_from_slice(for_head);
        tail.extend(for_tail);
        if tail.len() > half {
            tail.drain(..tail.len() - half);
            is_cut = true;
        }
    }

    if is_cut {
        head.extend_from_slice(CUT_MARK.as_bytes());
    }
    head.extend(tail);
    Captured { bytes: head, is_cut }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_stream_that_just_fits_is_kept_whole() {
        let captured = capture(Some(&b"12345678"[..]), 8, |_| {}).await;

        assert_eq!(captured.bytes, b"12345678");
        assert!(!captured.is_cut);
    }

    #[tokio::test]
    async fn one_byte_more_loses_the_middle() {
        let captured = capture(Some(&b"123456789"[..]), 8, |_| {}).await;

        assert_eq!(captured.bytes, "1234\n[… cut …]\n6789".as_bytes());
        assert!(captured.is_cut);
    }

    #[tokio::test]
    async fn the_two_ends_are_kept_across_many_reads() {
        let flood = tokio::io::repeat(b'.').take(10 * READ_SIZE as u64);
        let stream = b"fi".chain(&b"rst"[..]).chain(flood).chain(&b"fin"[..]).chain(&b"al"[..]);

        let captured = capture(Some(stream), 10, |_| {}).await;

        assert_eq!(captured.bytes, "first\n[… cut …]\nfinal".as_bytes());
    }

    #[tokio::test]
    async fn a_character_is_broken_only_by_a_real_cut() {
        assert_eq!(capture(Some("aéb".as_bytes()), 4, |_| {}).await.bytes, "aéb".as_bytes());
        assert_eq!(
            capture(Some("aébc".as_bytes()), 4, |_| {}).await.bytes,
            [b"a\xc3", CUT_MARK.as_bytes(), b"bc"].concat()
        );
    }
}
