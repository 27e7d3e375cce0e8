//! Values that the requester gave in other words: which words, and whether they can bear the value.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::quantities::Amount;
use super::text::{Slot, Text, is_same_number};
use super::words::{has_words, plain, words};
use crate::catalogue::{Command, Input};
use crate::common::text::{bare, clip};

const MAX_CITED_CHARS: usize = 120;

/// How the door read some of the requester's words. The verifier and the requester both see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewording {
    pub words: String,
    pub value: String,
}

impl Rewording {
    /// Nothing where the words are the value already.
    pub fn of(words: &str, value: &Value) -> Option<Self> {
        let value = bare(value);
        (plain(words) != plain(&value))
            .then(|| Self { words: words.to_owned(), value: clip(&value, MAX_CITED_CHARS) })
    }
}

/// Whether the words that a model cites for a value are the requester's, and are not needed for
/// anything else. Code cannot know that they mean the value: the verifier and the click judge that.
pub fn bears(cited: &str, own: &Text, request: &Text, command: &Command, slot: Slot, input: &Input) -> bool {
    let Some(value) = input.get(&slot.param.name) else { return false };
    let others = input.iter().filter(|(name, _)| **name != slot.param.name).map(|(_, value)| bare(value));
    let spent =
        others.chain([command.name.to_string(), slot.param.name.clone()]).collect::<Vec<_>>().join(" ");
    let is_spare = |word: &str| !has_words(&spent, word) || has_words(&bare(value), word);
    let has_spare = words(cited).any(is_spare)
        || cited.contains(|c: char| c.is_alphabetic() && !super::words::is_letter(c));
    // What code can read for itself, the model may not read otherwise.
    let is_read_by_code = value.is_number() || slot.param.format().is_some();
    let is_contradicted = Text::new(cited).quantities.iter().any(|quantity| match quantity.amount {
        Amount::Number(_) => value.is_number() && quantity.words == plain(cited),
        Amount::Duration { .. } => slot.unit.is_some() || slot.param.format().is_some(),
        Amount::Step(_) | Amount::Factor(_) => is_read_by_code,
    });
    let names_another = |choice: &String| {
        let is_named =
            |text: &Text| text.says(slot, &choice.as_str().into()) && choice.parse::<bool>().is_err();
        let is_given =
            bare(value) == *choice || value.as_array().is_some_and(|all| all.iter().any(|it| it == choice));
        // A choice as short as `on` turns up in sentences by chance.
        !is_given && (is_named(&Text::new(cited)) || (choice.len() > 3 && is_named(request)))
    };
    cited.chars().count() <= MAX_CITED_CHARS
        && own.has(cited)
        && own.says_the_names_in(slot, value)
        && has_spare
        && !is_contradicted
        && !slot.param.choices().iter().any(names_another)
}

/// The request's one duration, in the unit that the parameter counts. Models are poor at this sum.
pub fn converted<'t>(request: &'t Text, slot: Slot) -> Option<(&'t str, Value)> {
    let unit = slot.unit?;
    let mut durations = request.quantities.iter().filter_map(|quantity| match quantity.amount {
        Amount::Duration { seconds, .. } => Some((quantity.words.as_str(), seconds)),
        _ => None,
    });
    let (words, seconds) = durations.next().filter(|_| durations.next().is_none())?;
    let value = slot.param.canonical((seconds / unit).into());
    slot.param.objection(&value).is_none().then_some((words, value))
}

/// The words of a relative change that lead to `value` from a number that a lookup showed.
pub fn change_to<'t>(value: f64, request: &'t Text, found: &Text) -> Option<&'t str> {
    let bases = found.quantities.iter().filter_map(|quantity| match &quantity.amount {
        Amount::Number(digits) => digits.parse::<f64>().ok(),
        _ => None,
    });
    let change = request.quantities.iter().find(|change| {
        bases.clone().any(|base| match change.amount {
            Amount::Step(size) => is_same_number((value - base).abs(), size.abs()),
            Amount::Factor(factor) => (base * factor - value).abs() < 1.0,
            Amount::Number(_) | Amount::Duration { .. } => false,
        })
    });
    change.map(|change| change.words.as_str())
}
