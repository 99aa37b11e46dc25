//! Whether a script's result is one that a model or a person wrote down. Neither can be held to how
//! a program spaces its text, or to whether it writes 3 or 3.0.

use super::json;
use super::numbers::is_same;
use serde_json::Value;

/// Every integer below this is also a float.
const EXACT_FLOATS: f64 = (1_u64 << 53) as f64;

/// A whole output. One that is text may be JSON which a main script printed, or a model was asked
/// to give as text.
pub fn is_like_output(written: &Value, found: &Value) -> bool {
    match (written, found) {
        (Value::String(written), Value::String(found)) => is_like_text(written, found),
        (Value::Object(_) | Value::Array(_), Value::String(found)) => {
            json::parse_guest_output(found).is_ok_and(|found| is_like(written, &found))
        }
        (Value::String(written), Value::Object(_) | Value::Array(_)) => {
            json::parse_guest_output(written).is_ok_and(|written| is_like(&written, found))
        }
        // A main script prints a number as text, whatever a person or a model calls it.
        (Value::Number(written), Value::String(found)) => {
            found.ends_with('\n') && found.trim() == written.to_string()
        }
        _ => is_like(written, found),
    }
}

pub fn is_like_text(written: &str, found: &str) -> bool {
    if written.trim_end().lines().eq(found.trim_end().lines()) {
        return true;
    }
    // A bare `1.10` may be a version, which `1.1` is not.
    match (json::parse_guest_output(written), json::parse_guest_output(found)) {
        (Ok(written), Ok(found)) => !written.is_number() && is_like(&written, &found),
        _ => false,
    }
}

fn is_like(written: &Value, found: &Value) -> bool {
    match (written, found) {
        (Value::Number(one), Value::Number(other)) => {
            let is_exact = one.as_f64().is_some_and(|number| number.abs() < EXACT_FLOATS);
            is_same(written, found) || (is_exact && one.as_f64() == other.as_f64())
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_like(a, b))
        }
        (Value::Object(one), Value::Object(other)) => {
            let is_in_other = |(key, a)| other.get::<String>(key).is_some_and(|b| is_like(a, b));
            one.len() == other.len() && one.iter().all(is_in_other)
        }
        _ => written == found,
    }
}

/// A text with each run of digits as one `#`, so that two dates or counts look the same.
pub fn without_numbers(text: &str) -> String {
    let mut folded = String::new();
    for character in text.chars() {
        if !character.is_ascii_digit() {
            folded.push(character);
        } else if !folded.ends_with('#') {
            folded.push('#');
        }
    }
    folded
}

/// What the closer looks of one drift have in common: any place in the script, and any class of
/// exception, such as `job.py:8 KeyError`. It has none of the message, which may hold the data.
pub fn kind_of_closer_look(cause: &str) -> String {
    let mut kind = String::new();
    let mut parts = cause.split(": ");
    let mut part = parts.next().unwrap_or_default();
    let is_a_place = part.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok());
    if is_a_place {
        kind += part;
        part = parts.next().unwrap_or_default();
    }
    let is_a_class =
        !part.contains(' ') && (part.ends_with("Error") || part.ends_with("Exception"));
    if is_a_class {
        kind += &format!(" {part}");
    }
    kind
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_spacing_and_the_spelling_of_a_number_may_differ() {
        assert!(is_like_output(&json!("a\r\nb"), &json!("a\nb\n")));
        assert!(is_like_output(&json!({ "n": 3 }), &json!({ "n": 3.0 })));
        assert!(is_like_output(&json!("{\"a\":1}"), &json!("{\n  \"a\": 1\n}\n")));
        assert!(is_like_output(&json!({ "a": 1 }), &json!("{\"a\": 1}\n")));
        assert!(is_like_output(&json!("{\"a\": 1}"), &json!({ "a": 1 })));

        assert!(!is_like_output(&json!("a b"), &json!("a  b")));
        assert!(!is_like_output(&json!(3), &json!("3")));
        assert!(!is_like_output(&json!("1.10"), &json!("1.1")));
        assert!(!is_like_output(&json!({ "n": 3 }), &json!({ "n": "3" })));
        assert!(!is_like_output(&json!({ "n": 3 }), &json!({})));
        assert!(!is_like_output(&json!({}), &json!({ "n": 3 })));
        assert!(!is_like_output(&json!(null), &json!({})));
        assert!(!is_like_output(&json!(9007199254740993_u64), &json!(9007199254740992.0)));
    }

    #[test]
    fn closer_looks_that_differ_only_in_their_data_are_of_one_kind() {
        let kind = kind_of_closer_look;

        assert_eq!(kind("ValueError: not a number: 'abc'"), kind("ValueError: not a number: 'x'"));
        assert_eq!(kind("job.py:8: north: no rows"), kind("job.py:8: south: no rows"));
        assert_ne!(kind("job.py:8: ValueError: a"), kind("job.py:8: KeyError: a"));
        assert_ne!(kind("job.py:8: KeyError: a"), kind("job.py:9: KeyError: a"));
    }
}
