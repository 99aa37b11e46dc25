//! How large a regular expression can be once it is compiled, from its text alone.
//!
//! Twenty bytes can take 10MB and a tenth of a second to compile, and a manifest has room for
//! thousands. The figure here is never far too low. One that is too high only moves the work to a
//! subprocess, so no attempt is made to parse the pattern.

/// Patterns of this size, all together, are compiled as their manifest is read.
pub const QUICK_TO_COMPILE: usize = 100_000;
/// A check of this many steps takes no more than milliseconds.
pub const QUICK_TO_CHECK: usize = 1 << 20;
/// What a class of Unicode letters counts for, and what folding the case of one does.
const WIDE_CLASS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// As in a schema, where `\w` is ASCII.
    JavaScript,
    Rust,
}

/// In states of its automaton, roughly. A match takes at most so many steps for each byte.
pub fn size_of(pattern: &str, dialect: Dialect) -> usize {
    let count =
        |parts: &[&str]| -> usize { parts.iter().map(|part| pattern.matches(part).count()).sum() };
    let mut wide_classes = count(&[r"\p", r"\P"]);
    let mut times_parsed = 1;
    match dialect {
        Dialect::Rust => wide_classes += count(&[r"\w", r"\W"]),
        // Translating each of these starts again from the top.
        Dialect::JavaScript => times_parsed += count(&[r"\c", r"\0", r"\b"]),
    }
    let mut folds_case = false;
    for after in pattern.split("(?").skip(1) {
        let is_flag = |one: char| one.is_ascii_alphabetic() || one == '-';
        let flags = after.split(|one| !is_flag(one)).next().unwrap_or_default();
        // Spaces and comments can then stand anywhere, even inside a number.
        if flags.contains('x') {
            return usize::MAX;
        }
        folds_case |= flags.contains('i');
    }
    if folds_case {
        wide_classes += count(&["["]);
    }
    let size = pattern.len().saturating_mul(times_parsed) + wide_classes * WIDE_CLASS;
    size.saturating_mul(most_copies(pattern))
}

/// How often counts such as `{3}` and `{1,64}` can have one part written out.
fn most_copies(pattern: &str) -> usize {
    let mut of_groups: usize = 1;
    let mut of_one_class = 1;
    for (at, _) in pattern.match_indices('{') {
        let inside = pattern[at + 1..].split(['{', '}']).next().unwrap_or_default();
        let numbers = inside.split(',').filter_map(|number| number.trim().parse::<usize>().ok());
        let copies = numbers.max().unwrap_or(1).max(1);
        let may_be_nested = pattern[..at].ends_with([')', '}', '?', '*', '+']);
        if may_be_nested {
            of_groups = of_groups.saturating_mul(copies);
        } else {
            of_one_class = of_one_class.max(copies);
        }
    }
    of_groups.saturating_mul(of_one_class)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_quick(pattern: &str, dialect: Dialect) -> bool {
        size_of(pattern, dialect) <= QUICK_TO_COMPILE
    }

    #[test]
    fn everyday_patterns_are_quick() {
        for pattern in [
            "^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$",
            r"^(\d{1,3}\.){3}\d{1,3}$",
            r"^[a-z0-9._%+-]{1,64}@[a-z0-9.-]{1,255}$",
            r"(?i)^\w+\.csv$",
        ] {
            assert!(is_quick(pattern, Dialect::Rust), "{pattern}");
        }
    }

    #[test]
    fn each_way_to_make_a_short_pattern_costly_is_seen() {
        for pattern in [
            "(a{300}){300}",
            "a{300}{300}",
            "a{300}?{ 1, 300 }",
            r"\p{L}{150}",
            "(?x) a{3 0 0 0 0 0}",
            &format!("(?i){}", r"[\x00-\x{10FFFF}]".repeat(100)),
            &r"\cA".repeat(200),
        ] {
            assert!(!is_quick(pattern, Dialect::JavaScript), "{pattern}");
        }
        assert!(is_quick(r"\w{150}", Dialect::JavaScript));
        assert!(!is_quick(r"\w{150}", Dialect::Rust));
    }
}
