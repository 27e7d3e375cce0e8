//! The ways in which a model's copy of a name differs from what was written.

use super::words::words;
use crate::catalogue::Input;
use crate::text::bare;

const SEPARATORS: [char; 2] = ['/', ':'];

/// The word of `text` that a model copied as `name`. It may have swapped hyphens for underscores, or
/// glued on a neighbouring word that is `taken`: one that the call already holds elsewhere.
pub fn spelling_in<'t>(text: &'t str, name: &str, taken: &[String]) -> Option<&'t str> {
    let plain = |name: &str| name.to_lowercase().replace('_', "-");
    let is_taken = |word: &str| taken.iter().any(|known| plain(known) == plain(word));
    let without_first = name.split_once('_').filter(|(first, _)| is_taken(first)).map(|(_, rest)| rest);
    let without_last = name.rsplit_once('_').filter(|(_, last)| is_taken(last)).map(|(rest, _)| rest);
    let unglued = without_first.into_iter().chain(without_last).filter(|rest| !is_taken(rest));
    [name].into_iter().chain(unglued).map(plain).find_map(|name| words(text).find(|word| plain(word) == name))
}

/// The parts of each word that `input` splits among its values, as `acme/api` into an owner and a
/// repository. A word that would lose a part stays whole.
pub fn split_among<'t>(text: &'t str, input: &Input) -> Vec<&'t str> {
    let values: Vec<_> = input.values().map(|value| bare(value).to_lowercase()).collect();
    let parts = |word: &'t str| word.split(SEPARATORS);
    let is_used_up = |word: &&'t str| parts(word).all(|part| values.contains(&part.to_lowercase()));
    words(text).filter(|word| word.contains(SEPARATORS)).filter(is_used_up).flat_map(parts).collect()
}
