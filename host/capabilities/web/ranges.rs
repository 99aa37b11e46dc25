//! `Range`, for a host that gets a secret. Its parts could spell out a secret that it echoes, each
//! too short to be recognised. So the whole is fetched and scrubbed, and the part is cut from that.

use super::response::Response;
use std::ops::Range;

pub const WHY_WHOLE: &str = "note: a host that gets a secret is asked for whole responses, so that \
    they can be checked for it; this Range was not used\n";

/// One range of bytes, as a header gives it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wanted {
    /// To the last byte, or to the end.
    From(usize, Option<usize>),
    Last(usize),
}

impl Wanted {
    /// `None` for another unit, or several ranges.
    pub fn parse(header: &str) -> Option<Self> {
        let (unit, range) = header.trim().split_once('=')?;
        if !unit.eq_ignore_ascii_case("bytes") {
            return None;
        }
        match range.trim().split_once('-')? {
            ("", count) => Some(Self::Last(count.parse().ok()?)),
            (first, "") => Some(Self::From(first.parse().ok()?, None)),
            (first, last) => {
                let first = first.parse().ok()?;
                let last = last.parse().ok().filter(|last| *last >= first)?;
                Some(Self::From(first, Some(last)))
            }
        }
    }

    fn within(self, size: usize) -> Range<usize> {
        match self {
            Self::From(first, None) => first..size,
            Self::From(first, Some(last)) => first..last.saturating_add(1).min(size),
            Self::Last(count) => size.saturating_sub(count)..size,
        }
    }

    /// The response that a server gives to this range.
    pub fn cut_from(self, mut whole: Response) -> Response {
        if whole.status != 200 {
            return whole;
        }
        let size = whole.body.len();
        let part = self.within(size);
        if part.is_empty() {
            whole.status = 416;
            whole.add_header("content-range", format!("bytes */{size}").as_bytes());
            return whole.with_body(Default::default());
        }
        whole.status = 206;
        let range = format!("bytes {}-{}/{size}", part.start, part.end - 1);
        whole.add_header("content-range", range.as_bytes());
        whole.add_header("content-length", part.len().to_string().as_bytes());
        whole.with_body(whole.body.slice(part))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(header: &str) -> (u16, String, String) {
        let whole = Response { status: 200, body: "0123456789".into(), ..Response::default() };
        let part = Wanted::parse(header).unwrap().cut_from(whole);
        (part.status, part.headers[0].1.clone(), String::from_utf8_lossy(&part.body).into())
    }

    #[test]
    fn each_form_of_one_range_is_cut_as_a_server_would() {
        assert_eq!(cut("bytes=2-4"), (206, "bytes 2-4/10".into(), "234".into()));
        assert_eq!(cut("Bytes=7-"), (206, "bytes 7-9/10".into(), "789".into()));
        assert_eq!(cut("bytes=-2"), (206, "bytes 8-9/10".into(), "89".into()));
        assert_eq!(cut("bytes=8-99"), (206, "bytes 8-9/10".into(), "89".into()));
        assert_eq!(cut("bytes=10-"), (416, "bytes */10".into(), "".into()));
    }

    #[test]
    fn other_ranges_are_not_understood() {
        for header in ["items=0-9", "0-9", "bytes=0-1,4-5", "bytes=4-2", "bytes=-"] {
            assert_eq!(Wanted::parse(header), None, "{header}");
        }
    }
}
