//! JSON's numbers, which pass through the host as they were written.

use serde_json::{Number, Value};

/// As many digits as Python turns into text, and a sign.
const LONGEST: usize = 4301;
/// Anything shorter that has no exponent fits 64 bits.
const SURELY_SMALL: usize = 19;

/// Whether a number in JSON text is written as an integer.
pub(crate) fn is_integer(text: &str) -> bool {
    !text.contains(['.', 'e', 'E'])
}

/// Why a number in JSON text is refused, if it is.
pub(super) fn objection(text: &str) -> Option<String> {
    if text.len() > LONGEST {
        return Some(format!("a number is longer than the limit of {LONGEST} characters"));
    }
    let may_be_huge = text.len() >= SURELY_SMALL || text.contains(['e', 'E']);
    if may_be_huge && !is_integer(text) && text.parse().is_ok_and(f64::is_infinite) {
        return Some("a number is out of range".into());
    }
    None
}

/// Whether this build would round an integer, since it lacks the feature `exact-numbers`.
pub(super) fn would_be_rounded(text: &str) -> bool {
    text.len() >= SURELY_SMALL
        && is_integer(text)
        && text.parse::<Number>().is_ok_and(|number| number.to_string() != text)
}

/// Whether a value holds an integer too large for a schema's arithmetic, which is in floats.
pub(super) fn has_one_past_floats(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_f64().is_none(),
        Value::Array(items) => items.iter().any(has_one_past_floats),
        Value::Object(fields) => fields.values().any(has_one_past_floats),
        Value::Null | Value::Bool(_) | Value::String(_) => false,
    }
}

/// Equality, where `1e3` is `1000.0`. Two integers must have the same digits.
pub fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => {
            let are_floats = !is_integer(&one.to_string()) && !is_integer(&other.to_string());
            one == other || (are_floats && one.as_f64() == other.as_f64())
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(one), Value::Object(other)) => {
            let is_in_other = |(key, a)| other.get::<String>(key).is_some_and(|b| is_same(a, b));
            one.len() == other.len() && one.iter().all(is_in_other)
        }
        _ => one == other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_compared_by_value_and_integers_by_their_digits() {
        let same = |a: &str, b: &str| is_same(&a.parse().unwrap(), &b.parse().unwrap());

        assert!(same(r#"{"a": [1e16, 6.50]}"#, r#"{"a": [1e+16, 6.5]}"#));
        assert!(!same("18446744073709551617", "18446744073709551618"));
        assert!(!same("[1]", "[1, 1]"));
    }

    #[test]
    fn only_a_number_that_is_very_long_or_no_float_is_refused() {
        assert_eq!(objection(&"9".repeat(LONGEST)), None);
        assert_eq!(objection("1e308"), None);
        assert!(objection(&"9".repeat(LONGEST + 1)).is_some());
        assert!(objection("-1e999").is_some());
    }
}
