//! The ways in which a model's copy of a name differs from what was written.

use super::words::{has_words, words};
use crate::catalogue::{Command, Input};
use crate::common::text::bare;

/// The word of `text` that a model copied as `name`, with an underscore for a hyphen or the reverse.
pub fn spelling_in<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let plain = |name: &str| name.to_lowercase().replace('_', "-");
    let name = plain(name);
    words(text).find(|word| plain(word) == name)
}

/// The word of `text` to which a model glued its neighbour to make `name`. The neighbour must be a
/// choice that the call has made, or only say what a name such as `quick-pay` is the name of.
pub fn unglued<'t>(text: &'t str, name: &str, command: &Command, input: &Input) -> Option<&'t str> {
    let is_spare = |neighbour: &str, rest: &str| {
        command.params.iter().any(|param| {
            let is_chosen =
                !param.choices().is_empty() && input.get(&param.name).is_some_and(|v| v == neighbour);
            is_chosen || (param.name == neighbour && !rest.chars().all(char::is_alphabetic))
        })
    };
    let before =
        name.split_once('_').filter(|(first, rest)| is_spare(first, rest)).and_then(|(first, rest)| {
            spelling_in(text, rest).filter(|word| has_words(text, &format!("{first} {word}")))
        });
    before.or_else(|| {
        let (rest, last) = name.rsplit_once('_').filter(|(rest, last)| is_spare(last, rest))?;
        spelling_in(text, rest).filter(|word| has_words(text, &format!("{word} {last}")))
    })
}

/// The parts of each word that fills required parameters in their order, as `acme/api` does an owner
/// and a repository. A word that would lose a part stays whole.
pub fn split_among<'t>(text: &'t str, command: &Command, input: &Input) -> Vec<&'t str> {
    let required = command.params.iter().filter(|param| param.required);
    let values: Vec<_> = required.filter_map(|param| input.get(&param.name)).map(bare).collect();
    let fill = |parts: &Vec<&str>| {
        let is_same = |(value, part): (&String, &&str)| value.to_lowercase() == part.to_lowercase();
        parts.len() > 1 && values.windows(parts.len()).any(|run| run.iter().zip(parts).all(is_same))
    };
    words(text).map(|word| word.split(['/', ':']).collect()).filter(fill).flatten().collect()
}
