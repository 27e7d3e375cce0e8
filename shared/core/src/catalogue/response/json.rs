//! An answer's text as a value, with every digit of its numbers.

use std::borrow::Cow;

use serde_json::Value;

use super::{Body, Unread};
use crate::common::limits::MAX_BACKEND_VALUES;

/// A 64-bit float keeps any number of this many characters.
const SAFE_LENGTH: usize = 15;
const PAGE_STARTS: &[&str] = &["<!doctype html", "<html", "<head", "<body"];

impl Body {
    /// The text decides more than `media_type` does, since many servers label everything alike.
    pub fn of_text(text: &str, media_type: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim();
        let starts_with =
            |start: &&str| text.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
        if text.is_empty() {
            return Self::Value(Value::Null);
        }
        if PAGE_STARTS.iter().any(starts_with) || (media_type.contains("html") && text.starts_with('<')) {
            return Self::WebPage(text.to_owned());
        }
        if !text.starts_with(['{', '[']) {
            let scalar = prepare(text).ok().and_then(|json| serde_json::from_str(&json).ok());
            return Self::Value(scalar.unwrap_or_else(|| text.into()));
        }
        let json = match prepare(text) {
            Ok(json) => json,
            Err(unread) => return Self::Unread(unread),
        };
        let error = match serde_json::from_str(&json) {
            Ok(value) => return Self::Value(value),
            Err(error) => error.to_string(),
        };
        // Only parsed JSON shows which of its values are secret, so what should parse and does not is withheld.
        if media_type.contains("json") || error.starts_with("recursion limit") {
            let lines =
                serde_json::Deserializer::from_str(&json).into_iter().collect::<Result<Vec<Value>, _>>();
            return match lines {
                Ok(lines) => Self::Value(lines.into()),
                Err(_) => Self::Unread(Unread::Malformed(format!("its JSON cannot be read ({error})"))),
            };
        }
        Self::Value(text.into())
    }
}

/// Puts quotes around each number that would lose digits, and refuses more values than memory should hold.
fn prepare(json: &str) -> Result<Cow<'_, str>, Unread> {
    let bytes = json.as_bytes();
    let (mut quoted, mut copied, mut values, mut at) = (String::new(), 0, 0, 0);
    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => {
                while let Some(byte) = bytes.get(at) {
                    at += if *byte == b'\\' { 2 } else { 1 };
                    if *byte == b'"' {
                        break;
                    }
                }
            }
            b',' => values += 1,
            b'{' | b'[' if !matches!(bytes.get(at), Some(b'}' | b']')) => values += 1,
            b'-' | b'0'..=b'9' => {
                at += bytes[at..].iter().take_while(|byte| b"0123456789+-.eE".contains(byte)).count();
                if loses_digits(&json[start..at]) {
                    quoted.extend([&json[copied..start], "\"", &json[start..at], "\""]);
                    copied = at;
                }
            }
            _ => {}
        }
    }
    match (values > MAX_BACKEND_VALUES, copied) {
        (true, _) => Err(Unread::TooLarge),
        (false, 0) => Ok(json.into()),
        (false, _) => Ok((quoted + &json[copied..]).into()),
    }
}

fn loses_digits(number: &str) -> bool {
    let is_short = number.len() <= SAFE_LENGTH && !number.contains(['e', 'E']);
    if is_short || number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok() {
        return false;
    }
    let significant = |number: &str| {
        let digits: String =
            number.chars().take_while(|c| !"eE".contains(*c)).filter(char::is_ascii_digit).collect();
        digits.trim_matches('0').to_owned()
    };
    let is_integer = !number.contains(['.', 'e', 'E']);
    number
        .parse::<f64>()
        .is_ok_and(|float| is_integer || significant(&format!("{float:e}")) != significant(number))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;
    use crate::common::text::bare;

    fn read(text: &str) -> Value {
        match Body::of_text(text, "application/json") {
            Body::Value(value) => value,
            other => panic!("{text} became {other:?}"),
        }
    }

    #[test]
    fn a_number_that_a_float_cannot_hold_keeps_its_digits_as_text() {
        for wide in
            ["123456789012345678901234", "12345678901234567.89", "-0.12345678901234567891", "1e400", "1e-400"]
        {
            assert_eq!((read(wide), read(&format!("[{wide}]"))), (json!(wide), json!([wide])));
        }
        let narrow = r#"[18446744073709551615, 1.5e3, 0.30000000000000004, 2.500000000000000000, "a \" 99999999999999999999"]"#;
        assert_eq!(read(narrow), json!([u64::MAX, 1500.0, 0.1 + 0.2, 2.5, "a \" 99999999999999999999"]));
    }

    #[test]
    fn json_that_cannot_be_parsed_is_withheld_and_other_text_is_kept() {
        let deep = "[".repeat(200) + &"]".repeat(200);
        let crowded = format!("[{}0]", "0,".repeat(MAX_BACKEND_VALUES));
        for (text, media_type) in
            [(r#"{"env": [{"name": "A""#, "application/json"), (&deep, "text/plain"), (&crowded, "")]
        {
            assert!(matches!(Body::of_text(text, media_type), Body::Unread(_)));
        }
        assert_eq!(read("{\"a\": 1}\n{\"a\": 2}"), json!([{"a": 1}, {"a": 2}]));
        assert!(matches!(Body::of_text("[info] started", "text/plain"), Body::Value(Value::String(_))));
        assert!(matches!(Body::of_text("ok", "text/html"), Body::Value(Value::String(_))));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_decimal_loses_a_digit(number in "[1-9][0-9]{0,24}\\.[0-9]{0,24}[1-9]") {
            prop_assert_eq!(bare(&read(&format!("[{number}]"))[0]), number);
        }

        #[test]
        fn any_text_is_read_without_a_panic(text in "[\\[\\]{}\",\\\\é0-9eE. -]{0,40}") {
            Body::of_text(&text, "application/json");
        }
    }
}
