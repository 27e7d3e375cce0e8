//! The numbers and durations in a text, in digits or in words.

use std::sync::LazyLock;

use jiff::{SpanRelativeTo, Unit};
use text2num::{Language, text2digits};

use super::words::{is_letter, plain};
use crate::common::time::parse_duration;

/// Enough for "two thousand three hundred and forty five".
const LONGEST_NUMBER: usize = 8;
/// Numbers in some language, and ordinary words in English.
const FALSE_FRIENDS: &[&str] = &["o", "once", "due", "cent", "seize", "sept", "elf", "doze"];
/// After these, "one" is a pronoun.
const POINTERS: &[&str] = &["the", "this", "that", "which", "other", "same", "no", "any"];

#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    /// As the text has them.
    pub words: String,
    pub amount: Amount,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Amount {
    /// In digits, so that a long number loses none.
    Number(String),
    /// "Two hours" has the count 2. "1h30m" and "half an hour" have none.
    Duration { seconds: f64, count: Option<f64> },
    /// "Two more", "by 2".
    Step(f64),
    /// "Double it".
    Factor(f64),
}

pub fn quantities(text: &str) -> Vec<Quantity> {
    let text = plain(text);
    let runs = text.split(|c| !is_letter(c) && !"-+_.,".contains(c));
    let tokens: Vec<_> =
        runs.map(|run| run.trim_end_matches(['.', ','])).filter(|run| !run.is_empty()).collect();
    let (mut found, mut at) = (Vec::new(), 0);
    while at < tokens.len() {
        let (before, rest) = (at.checked_sub(1).map_or("", |last| tokens[last]), &tokens[at..]);
        let read = duration(rest).or_else(|| factor(rest)).or_else(|| number_or_step(before, rest));
        let length = read.as_ref().map_or(1, |(_, length)| *length);
        found.extend(read.map(|(amount, _)| Quantity { words: rest[..length].join(" "), amount }));
        // `1,000` may also be two numbers of a list.
        let parts = rest[0].split(',').filter(|part| *part != rest[0]);
        found.extend(parts.filter_map(|part| {
            Some(Quantity { words: part.to_owned(), amount: Amount::Number(in_digits(part)?) })
        }));
        at += length;
    }
    found
}

/// The length of a duration such as `2h` or `PT2H`. Months and years have none.
pub fn seconds_in(duration: &str) -> Option<f64> {
    parse_duration(duration)?.total((Unit::Second, SpanRelativeTo::days_are_24_hours())).ok()
}

pub fn seconds_per(unit: &str) -> Option<f64> {
    seconds_in(&format!("1 {unit}")).filter(|_| unit.chars().all(char::is_alphabetic))
}

fn in_digits(token: &str) -> Option<String> {
    let digits = token.trim_start_matches('+').replace(',', "");
    let is_number = |text: &&str| !text.contains(char::is_alphabetic) && text.parse::<f64>().is_ok();
    match digits.strip_suffix('k').filter(is_number) {
        Some(thousands) => Some(format!("{thousands}e3").parse::<f64>().ok()?.to_string()),
        None => is_number(&digits.as_str()).then_some(digits),
    }
}

fn in_words(tokens: &[&str]) -> Option<(String, usize)> {
    static ENGLISH: LazyLock<Language> = LazyLock::new(Language::english);
    static OTHERS: LazyLock<[Language; 6]> = LazyLock::new(|| {
        use Language as L;
        [L::german(), L::spanish(), L::french(), L::italian(), L::dutch(), L::portugese()]
    });
    let longest = |language: &Language| {
        let read = |length: usize| {
            let digits = text2digits(&tokens[..length].join(" "), language).ok()?;
            digits.parse::<u64>().ok().map(|number| (number, length))
        };
        read(1)?;
        (1..=tokens.len().min(LONGEST_NUMBER)).rev().find_map(read)
    };
    let is_word = |token: &&&str| token.starts_with(char::is_alphabetic) && !FALSE_FRIENDS.contains(token);
    tokens.first().filter(is_word)?;
    // In these languages the word for one is also the article.
    let other = || OTHERS.iter().filter_map(longest).filter(|(number, _)| *number != 1).max_by_key(|it| it.1);
    longest(&ENGLISH).or_else(other).map(|(number, length)| (number.to_string(), length))
}

/// The number that `tokens` start with, and how many of them it takes.
fn number(tokens: &[&str]) -> Option<(String, usize)> {
    match tokens {
        ["half", "a", "dozen", ..] => Some(("6".into(), 3)),
        ["a", "dozen", ..] => Some(("12".into(), 2)),
        _ => in_digits(tokens.first()?).map(|digits| (digits, 1)).or_else(|| in_words(tokens)),
    }
}

fn number_or_step(before: &str, tokens: &[&str]) -> Option<(Amount, usize)> {
    let (digits, length) = number(tokens)?;
    if tokens[..length] == ["one"] && POINTERS.contains(&before) {
        return None;
    }
    let size: f64 = digits.parse().ok()?;
    let after = &tokens[length..tokens.len().min(length + 3)];
    let comparative =
        after.iter().take(2).position(|word| ["more", "extra", "additional", "fewer", "less"].contains(word));
    let comparative = comparative.filter(|at| before != "to" && after.get(at + 1) != Some(&"than"));
    let is_step =
        ["by", "add", "another", "plus", "remove", "minus"].contains(&before) || tokens[0].starts_with('+');
    Some(match comparative {
        Some(at) => (Amount::Step(size), length + at + 1),
        None if is_step => (Amount::Step(size), length),
        None => (Amount::Number(digits), length),
    })
}

fn factor(tokens: &[&str]) -> Option<(Amount, usize)> {
    let factor = match *tokens.first()? {
        "double" | "twice" | "2x" => 2.0,
        "triple" | "3x" => 3.0,
        "halve" => 0.5,
        "half" if tokens.get(2) != Some(&"dozen") => 0.5,
        _ => return None,
    };
    Some((Amount::Factor(factor), 1))
}

/// A count with its unit, and any smaller ones that follow it.
fn duration(tokens: &[&str]) -> Option<(Amount, usize)> {
    let (mut seconds, mut count, mut length) = timed(tokens)?;
    let mut last = seconds;
    loop {
        let joint = usize::from(tokens.get(length) == Some(&"and"));
        let Some((more, _, taken)) = timed(&tokens[length + joint..]).filter(|(more, ..)| *more * 2.0 < last)
        else {
            return Some((Amount::Duration { seconds, count }, length));
        };
        (seconds, count, length, last) = (seconds + more, None, length + joint + taken, more);
    }
}

/// One count with its unit: the seconds, the count if it was a number of its own, and the tokens taken.
fn timed(tokens: &[&str]) -> Option<(f64, Option<f64>, usize)> {
    const AND_A_HALF: &[&str] = &["and", "a", "half"];
    let first = tokens.first()?;
    if first.starts_with(|c: char| c.is_ascii_digit()) && first.ends_with(char::is_alphabetic) {
        let (count, unit) = first.split_at(first.find(|c: char| c.is_alphabetic() || c == '-')?);
        let simple = || Some(count.parse::<f64>().ok()? * seconds_per(unit.trim_start_matches('-'))?);
        return simple().or_else(|| seconds_in(first)).map(|seconds| (seconds, None, 1));
    }
    let (mut size, mut count, mut length) = match tokens {
        ["half", "a" | "an", ..] | ["a", "half", ..] => (0.5, None, 2),
        ["a", "quarter", "of", "a" | "an", ..] => (0.25, None, 4),
        ["quarter", "of", "a" | "an", ..] => (0.25, None, 3),
        ["a" | "an" | "another", unit, ..] if unit.len() > 2 => (1.0, None, 1),
        _ => {
            let (digits, length) = number(tokens)?;
            let size = digits.parse::<f64>().ok()?;
            (size, Some(size), length)
        }
    };
    let mut add_half = |length: &mut usize| {
        if tokens[*length..].starts_with(AND_A_HALF) {
            (size, count, *length) = (size + 0.5, None, *length + AND_A_HALF.len());
        }
    };
    add_half(&mut length);
    length += usize::from(tokens.get(length) == Some(&"more"));
    let unit = seconds_per(tokens.get(length)?)?;
    length += 1;
    add_half(&mut length);
    Some((size * unit, count, length))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    fn amounts(text: &str) -> Vec<Amount> {
        quantities(text).into_iter().map(|quantity| quantity.amount).collect()
    }

    #[test]
    fn numbers_are_read_in_digits_and_in_words() {
        for (text, digits) in [
            ("Twenty-one rooms", "21"),
            ("two hundred and five beds", "205"),
            ("the last 2.5k rows.", "2500"),
            ("half a dozen eggs", "6"),
            ("bitte zwölf Zimmer", "12"),
            ("订５间房", "5"),
            ("v2.3 web-4 to -5", "-5"),
            ("to 4, more or less", "4"),
        ] {
            assert_eq!(amounts(text), [Amount::Number(digits.into())], "{text}");
        }
        assert!(amounts("$1,000.").contains(&Amount::Number("1000".into())));
        assert_eq!(amounts("that one is due at once, un moment, the 2-factor login"), []);
    }

    #[test]
    fn a_duration_is_read_whole() {
        for (text, minutes) in [
            ("for three hours", 180.0),
            ("an hour and a half", 90.0),
            ("two and a half hours", 150.0),
            ("a quarter of an hour", 15.0),
            ("1h30m", 90.0),
            ("1.5d", 2160.0),
            ("a 2-day stay", 2880.0),
            ("1 hour and 10 mins", 70.0),
            ("ten more minutes", 10.0),
        ] {
            let read = amounts(text);
            assert!(
                matches!(read[..], [Amount::Duration { seconds, .. }] if seconds == minutes * 60.0),
                "{text}: {read:?}"
            );
        }
    }

    #[test]
    fn a_change_is_not_a_total() {
        for text in ["three more", "3 beds fewer", "up by 3", "another three", "+3"] {
            assert_eq!(amounts(text), [Amount::Step(3.0)], "{text}");
        }
        assert_eq!(amounts("halve it"), [Amount::Factor(0.5)]);
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn each_quantity_is_made_of_the_texts_words(
            text in r"((a|an|and|half|of|quarter|hours|more|two|hundred|billion|vingt|mil|tausend|e|y|-|[0-9]{1,22}[a-z]?|\PC{1,3})[ ,-]){0,14}"
        ) {
            for quantity in quantities(&text) {
                prop_assert!(quantity.words.split(' ').all(|word| plain(&text).contains(word)));
            }
        }
    }
}
