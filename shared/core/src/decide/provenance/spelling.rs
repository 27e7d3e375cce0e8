//! The ways in which a model's copy of a name differs from what was written.

use super::words::{JOINERS, has_words, plain, words};
use crate::catalogue::{Command, Input};
use crate::common::text::{bare, nearest};

/// The most words that one name is looked for in.
const LONGEST_NAME: usize = 5;

/// A name without its letter case, spaces and dashes. Those between digits stay: `1-2` is not `12`.
pub fn folded(name: &str) -> String {
    let is_digit = |c: Option<char>| c.is_some_and(|c| c.is_ascii_digit());
    plain(name).split([' ', '-', '_']).fold(String::new(), |name, part| {
        let joint =
            if is_digit(name.chars().next_back()) && is_digit(part.chars().next()) { "-" } else { "" };
        name + joint + part
    })
}

/// Whether `said` may be a slip for `name`, or the start or a part of it.
pub fn is_near(said: &str, name: &str) -> bool {
    let (short, whole) = (folded(said), folded(name));
    let is_part = name.split(JOINERS).any(|part| folded(part) == short);
    let is_start = short.len() * 2 >= whole.len() && whole.starts_with(&short);
    short.len() >= 3 && (is_part || is_start || nearest(&short, [whole.as_str()]).is_some())
}

/// The plain words of `text` that a model joined into `name`, as `image resizer` into `image-resizer`.
/// None of them may be another value of the call, and the last may not only say what the name is of.
pub fn joined(text: &str, name: &str, command: &Command, input: &Input) -> Option<String> {
    let (all, wanted): (Vec<_>, _) = (words(text).collect(), folded(name));
    let is_spent = |word: &&str| input.values().any(|value| bare(value).eq_ignore_ascii_case(word));
    let is_label = |word: &&str| command.params.iter().any(|param| param.name.eq_ignore_ascii_case(word));
    let starts = (0..all.len()).filter(|at| wanted.starts_with(&folded(all[*at])));
    let runs = starts
        .flat_map(|at| (2..=LONGEST_NAME).map(move |length| at..at + length))
        .filter_map(|run| all.get(run));
    runs.filter(|run| {
        !run.iter().any(|word| word.contains(JOINERS) || is_spent(word)) && !run.last().is_some_and(is_label)
    })
    .map(|run| run.join(" "))
    .find(|said| folded(said) == wanted && has_words(text, said))
}

/// The word of `text` that a model copied as `name`, with other dashes or spaces.
pub fn spelling_in<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let name = folded(name);
    words(text).find(|word| folded(word) == name)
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
