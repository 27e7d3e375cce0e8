//! Values that a text points to without spelling them out. Only a read may take one.

use super::words::{has_words, is_letter, words};
use crate::catalogue::Param;

/// How many letters a word must share with the start of a choice to be a form of it.
const STEM_LETTERS: usize = 4;

/// Whether `text` says enough of `value` for a model to have completed it.
pub fn implies(text: &str, param: &Param, value: &str) -> bool {
    has_form_of(text, value, &param.choices())
        || has_count(text, value)
        || (param.shows_a_form() && (has_part(text, value) || has_name_for(text, value)))
}

/// Whether `text` holds the number in a word such as `30-day`.
fn has_count(text: &str, number: &str) -> bool {
    let counts = |(count, unit): (&str, &str)| count == number && unit.chars().all(char::is_alphabetic);
    number.parse::<u64>().is_ok() && words(text).filter_map(|word| word.split_once('-')).any(counts)
}

/// Whether `text` holds at least half of a phrase. A name, which has no space, is said whole or not at all.
fn has_part(text: &str, phrase: &str) -> bool {
    let parts = phrase.split([' ', ',', ':']).filter(|part| !part.is_empty());
    let (said, added): (Vec<_>, Vec<_>) = parts.partition(|part| has_words(text, part));
    phrase.contains(' ') && !said.is_empty() && said.len() >= added.len()
}

/// Whether `text` holds another form of `choice`, as "mysterious" is of "Mystery", and of no other choice.
fn has_form_of(text: &str, choice: &str, choices: &[String]) -> bool {
    let is_form = |word: &str, choice: &str| {
        let shared = word
            .chars()
            .zip(choice.to_lowercase().chars())
            .take_while(|(a, b)| a == b && a.is_alphabetic())
            .count();
        shared >= STEM_LETTERS && 2 * shared >= choice.chars().count()
    };
    let text = text.to_lowercase();
    let mut stems = text.split(|c| !is_letter(c));
    stems.any(|word| choices.iter().filter(|one| is_form(word, one)).eq([choice]))
}

/// Whether `code` is the start of one name in `text`, as UT is of Utah, or the initials of several.
/// Only a capital inside a sentence marks a name.
fn has_name_for(text: &str, code: &str) -> bool {
    let (code, length) = (code.to_lowercase(), code.chars().count());
    let begins = |name: &str, start: &str| {
        name.starts_with(char::is_uppercase) && name.to_lowercase().starts_with(start)
    };
    let has_initials =
        |names: &[&str]| names.iter().zip(code.chars()).all(|(name, c)| begins(name, &c.to_string()));
    let is_in = |sentence: &str| {
        let words: Vec<_> =
            sentence.split(|c| !is_letter(c)).filter(|word| !word.is_empty()).skip(1).collect();
        words.iter().any(|name| begins(name, &code)) || words.windows(length).any(has_initials)
    };
    (2..=3).contains(&length)
        && code.chars().all(char::is_alphabetic)
        && text.split(['.', '?', '!', '\n']).any(is_in)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_may_be_completed_and_a_name_may_not() {
        assert!(has_part("weather in oslo", "Oslo, NO") && has_part("play blue moon", "track:Blue Moon"));
        assert!(!has_part("weather in oslo", "Bergen, NO") && !has_part("purge user", "user:44"));
    }

    #[test]
    fn a_form_of_a_choice_counts_only_where_it_fits_one() {
        let choices = ["Mystery", "Romance", "Romantic comedy", "Biography"].map(String::from);
        assert!(has_form_of("something mysterious", "Mystery", &choices));
        assert!(!has_form_of("something romantic", "Romance", &choices));
        assert!(!has_form_of("my biome", "Biography", &choices));
    }

    #[test]
    fn a_code_needs_a_name_that_it_shortens() {
        assert!(has_name_for("sales in Utah", "UT") && has_name_for("sales in North Dakota?", "ND"));
        assert!(
            !has_name_for("Can you show sales? Call me.", "CA") && !has_name_for("sales in October", "OR")
        );
        assert!(!has_name_for("sales in Texas", "") && !has_name_for("sales in Q42", "Q4"));
    }
}
