//! Whether a backend could take what was given for a guarded value, or for none at all.
//!
//! The door cannot know how a backend decodes, folds, splits or converts its input. So nothing here
//! lists the tricks: a value is in doubt unless it is plain, and plainly something else.

#[cfg(test)]
mod tests;

use jiff::{SpanRelativeTo, Timestamp};
use serde_json::{Map, Value};

use super::condition::items;
use crate::common::text::bare;
use crate::common::time::parse_duration;

type Schema<'a> = Option<&'a Map<String, Value>>;

/// Between letters and digits, these escape nothing and match nothing.
const PLAIN_PUNCTUATION: &str = " -_.,:/@=";
const WORDS_FOR_NOTHING: &[&str] = &["null", "nil", "none", "undefined"];
const OPPOSITES: &[[&str; 2]] = &[["true", "false"], ["yes", "no"], ["on", "off"]];

/// `listed` is one guarded value or several. What is left out is the backend's to choose; only a
/// switch that is left out is known to be off.
pub fn could_be(listed: &Value, given: Option<&Value>, schema: Schema) -> bool {
    match given {
        None => *listed != true,
        Some(given) => items(listed).iter().any(|guarded| could_pass_for(guarded, given, schema)),
    }
}

fn could_pass_for(guarded: &Value, given: &Value, schema: Schema) -> bool {
    match (guarded, given) {
        _ if is_blank(given) => true,
        (_, Value::Array(all)) => {
            all.iter().any(|item| could_be(guarded, Some(item), inner(schema, "items")))
        }
        (Value::Array(_), _) => could_be(guarded, Some(given), schema),
        (Value::Object(guarded), Value::Object(given)) => {
            guarded.iter().all(|(name, listed)| field_could_be(name, listed, given, schema))
        }
        (Value::Bool(guarded), Value::Bool(given)) => guarded == given,
        (Value::String(guarded), Value::String(text)) if is_choice(given, schema) => text
            .split(',')
            .chain([text.as_str()])
            .any(|part| part.trim().to_lowercase() == guarded.trim().to_lowercase()),
        (Value::String(_) | Value::Number(_), Value::String(_) | Value::Number(_)) => {
            // Many languages put their default in the place of a zero.
            let is_falsy = given.as_f64() == Some(0.0) && number(&bare(guarded)).is_none();
            is_falsy || text_could_pass_for(&bare(guarded), &bare(given))
        }
        // Another type is converted by rules that the door does not know: `"false"` is often true.
        _ => true,
    }
}

/// Parsers differ on which spellings name a field, and on which of two such fields wins.
fn field_could_be(name: &str, listed: &Value, given: &Map<String, Value>, schema: Schema) -> bool {
    let mut others =
        given.iter().filter(|(key, _)| *key != name && (!is_plain(key) || letters(key) == letters(name)));
    could_be(listed, given.get(name), inner(inner(schema, "properties"), name))
        || others.any(|(_, value)| could_be(listed, Some(value), None))
}

fn inner<'a>(schema: Schema<'a>, key: &str) -> Schema<'a> {
    schema?.get(key)?.as_object()
}

/// Whoever lists `pre-production` in an `enum` beside `production` says that they differ.
fn is_choice(given: &Value, schema: Schema) -> bool {
    schema.and_then(|schema| schema.get("enum")?.as_array()).is_some_and(|choices| choices.contains(given))
}

/// It is sent as nothing, or as what many backends drop. A wildcard alone counts too.
fn is_blank(given: &Value) -> bool {
    match given {
        Value::Null => true,
        Value::String(text) => !text.contains(char::is_alphanumeric),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn text_could_pass_for(guarded: &str, given: &str) -> bool {
    let is_nothing =
        |part: &str| letters(part).is_empty() || WORDS_FOR_NOTHING.contains(&letters(part).as_str());
    if let Some(verdict) = same_quantity(guarded, given) {
        return verdict;
    }
    if !is_plain(given) || given.contains("..") || given.split(',').any(is_nothing) {
        return true;
    }
    let wanted = letters(guarded);
    if let Some(pair) = OPPOSITES.iter().find(|pair| pair.contains(&wanted.as_str())) {
        return !pair.iter().any(|word| *word != wanted && *word == given);
    }
    // A quantity has many spellings, and text without a digit is read as zero.
    if let Some(amount) = QUANTITIES.iter().find_map(|read| read(guarded)) {
        return amount == 0.0 || given.contains(|c: char| c.is_ascii_digit());
    }
    (!wanted.is_empty() && letters(given).contains(&wanted)) || fits_letter_for_letter(guarded, given)
}

/// Ways to read text as an amount.
const QUANTITIES: [fn(&str) -> Option<f64>; 3] = [number, seconds, instant];

/// For two numbers, durations or times: whether they could be the same once rounded, cut or wrapped.
fn same_quantity(guarded: &str, given: &str) -> Option<bool> {
    let (guarded, given) = QUANTITIES.iter().find_map(|read| read(guarded).zip(read(given)))?;
    let is_rounded = guarded.fract() == 0.0 && (given - guarded).abs() < 1.0;
    let is_wrapped = (given - guarded) % 2_f64.powi(32) == 0.0;
    Some(is_rounded || is_wrapped)
}

/// Only as JSON writes one without an exponent, which all parsers read alike: `010` may be 8, and `1e3` 1.
fn number(text: &str) -> Option<f64> {
    serde_json::from_str(text).ok().filter(|_| !text.contains(['e', 'E']))
}

fn seconds(text: &str) -> Option<f64> {
    Some(parse_duration(text)?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_secs_f64())
}

fn instant(text: &str) -> Option<f64> {
    Some(text.parse::<Timestamp>().ok()?.as_second() as f64)
}

fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || PLAIN_PUNCTUATION.contains(c))
}

/// Its letters and digits alone, in lower case.
fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A pattern's `.` and SQL's `_` match any character, and a database may ignore an accent.
fn fits_letter_for_letter(guarded: &str, given: &str) -> bool {
    let fits = |(ours, theirs): (char, char)| {
        ours.eq_ignore_ascii_case(&theirs) || "._".contains(theirs) || !ours.is_ascii()
    };
    guarded.chars().count() == given.len() && guarded.chars().zip(given.chars()).all(fits)
}
