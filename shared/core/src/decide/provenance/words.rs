//! Whether a text says a value.

use serde_json::{Map, Value};

use crate::catalogue::Param;

pub fn says(text: &str, param: &Param, value: &Value) -> bool {
    says_within(text, param, Some(&param.schema), value)
}

/// `schema` is the part of the parameter's that describes `value`.
fn says_within(text: &str, param: &Param, schema: Option<&Map<String, Value>>, value: &Value) -> bool {
    let keyword = |name| schema.and_then(|schema| schema.get(name)).unwrap_or(&Value::Null);
    let is_aliased = || param.aliases.iter().any(|(alias, to)| to == value && has_words(text, alias));
    match value {
        Value::Bool(_) | Value::Null => true,
        Value::Array(items) => {
            let is_said = |item| says_within(text, param, keyword("items").as_object(), item);
            !items.is_empty() && items.iter().all(is_said)
        }
        Value::Object(fields) => {
            let is_said =
                |(name, field)| says_within(text, param, keyword("properties")[name].as_object(), field);
            !fields.is_empty() && fields.iter().all(is_said)
        }
        Value::Number(number) => {
            let is_same = |word: &str| number.is_f64() == word.contains('.') && word == number.to_string();
            let is_close = |word: &str| word.len() < 16 && word.parse().ok() == number.as_f64();
            numbers(text).any(|word| is_same(&word) || is_close(&word)) || is_aliased()
        }
        Value::String(string) => {
            let is_choice = keyword("enum").as_array().is_some_and(|choices| choices.contains(value));
            // Nobody says `in_progress` with its underscore, or a switch that an API takes as `"true"`.
            let is_spoken = || has_words(text, &string.replace(['_', '-'], " "));
            let is_switch = || string.to_lowercase().parse::<bool>().is_ok();
            has_words(text, string) || is_aliased() || (is_choice && (is_spoken() || is_switch()))
        }
    }
}

/// Characters that hold a name together, as in `new-cart` and `acme/api`.
const JOINERS: &[char] = &['-', '_', '/', '.', ':'];

/// Thai, Lao and the East Asian scripts put no spaces between words.
pub fn is_letter(c: char) -> bool {
    c.is_alphanumeric() && !matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{d7ff}')
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_letter(c) && !JOINERS.contains(&c))
        .map(|word| word.trim_matches(JOINERS))
        .filter(|word| !word.is_empty())
}

/// Each word that could be a number, with its sign; `1,000` is read both as one and as two.
fn numbers(text: &str) -> impl Iterator<Item = String> {
    let runs =
        text.split(|c| !is_letter(c) && !"-_.,".contains(c)).map(|run| run.trim_end_matches(['.', ',']));
    runs.flat_map(|run| run.split(',').map(str::to_owned).chain([run.replace(',', "")]))
}

/// Whether `wanted` is in `text` as whole words, in any letter case.
pub fn has_words(text: &str, wanted: &str) -> bool {
    let plain =
        |text: &str| text.to_lowercase().replace('’', "'").split_whitespace().collect::<Vec<_>>().join(" ");
    let (text, wanted) = (plain(text), plain(wanted));
    let continues = |next: &mut dyn Iterator<Item = char>, joiners: &[char]| match next.next() {
        Some(c) if joiners.contains(&c) => next.next().is_some_and(is_letter),
        c => c.is_some_and(is_letter),
    };
    // A colon before a value is more often a label, as in `env:staging`, than part of a name.
    !wanted.is_empty()
        && text.match_indices(&wanted).any(|(at, _)| {
            !continues(&mut text[..at].chars().rev(), &JOINERS[..4])
                && !continues(&mut text[at + wanted.len()..].chars(), JOINERS)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_counts_only_as_whole_words() {
        for (text, value) in [
            ("Ship API.", "api"),
            ("api's logs", "api"),
            ("把api部署", "api"),
            ("env:staging", "staging"),
            ("a  B", "a b"),
        ] {
            assert!(has_words(text, value), "{value} in {text}");
        }
        for (text, value) in
            [("rapid", "api"), ("acme/api", "api"), ("api-gateway", "api"), ("user:44", "user"), ("x", "")]
        {
            assert!(!has_words(text, value), "{value} in {text}");
        }
    }

    #[test]
    fn a_number_is_not_found_inside_a_name_or_without_its_sign() {
        let found: Vec<_> =
            numbers("v2.3 web-4 to -5, or $1,000.").filter_map(|word| word.parse::<f64>().ok()).collect();
        assert!(found.contains(&-5.0) && found.contains(&1000.0));
        assert!(![2.0, 3.0, 4.0, 5.0].iter().any(|number| found.contains(number)));
    }
}
