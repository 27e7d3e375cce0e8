//! What the door asks, and what it makes of the next message.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::names;
use super::proposal::Proposal;
use super::provenance::{self, has_words, says, stated, words};
use crate::catalogue::{Catalogue, Command, Input, Param, ValueKind};
use crate::common::ids::{CommandName, RequestId};
use crate::common::text::{bare, clip, join};
use crate::log::Lookup;
use crate::request::thread::{OpenQuestion, Recalled, Unfinished};
use crate::request::{BUTTONS, Brief, How};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// A value that the person has not given, or not beyond doubt.
    Value {
        command: CommandName,
        param: String,
        choices: Vec<String>,
        /// How many real names there are beside the choices.
        #[serde(default)]
        others: usize,
        #[serde(default)]
        unfinished: Option<Unfinished>,
    },
    /// A name that is not among its parameter's `values`.
    Unlisted { said: String, likeness: Likeness, unfinished: Unfinished },
    /// A name that is much like one that a lookup showed. The lookup may not have shown them all.
    NearMiss { said: String, guess: String },
    /// The request asked for several things.
    Several,
    /// In the model's own words.
    Open { text: String, choices: Vec<String>, guess: Option<String> },
}

/// What the choices for an unlisted name are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    Near,
    /// Nothing is near, so they are all the names, if those are few.
    Unlike,
}

fn fits_a_button(choice: &str) -> bool {
    (1..=BUTTONS.label_chars).contains(&choice.len())
}

/// The choices if they fit a row of buttons, and otherwise none.
fn as_buttons(choices: Vec<String>) -> Vec<String> {
    let fit = choices.len() <= BUTTONS.per_message && choices.iter().all(|choice| fits_a_button(choice));
    if fit { choices } else { Vec::new() }
}

/// The first of them that fit a row of buttons, each once.
fn first_buttons(choices: impl IntoIterator<Item = String>, room: usize) -> Vec<String> {
    let mut buttons = Vec::new();
    for choice in choices.into_iter().filter(|choice| fits_a_button(choice)) {
        if buttons.len() < room && !buttons.contains(&choice) {
            buttons.push(choice);
        }
    }
    buttons
}

/// The answer that leaves an optional value out.
fn without(param: &Param) -> String {
    format!("no {}", param.name)
}

fn unfinished(param: &Param, proposal: &Proposal, choices: &[String]) -> Unfinished {
    Unfinished {
        so_far: Recalled { command: proposal.command.clone(), input: proposal.traced.input.clone() },
        param: param.name.clone(),
        choices: choices.to_vec(),
        how: proposal.how(),
    }
}

impl Question {
    /// For a value that is missing or in doubt. With `known`, no other name is offered.
    pub(super) fn about(
        brief: &Brief,
        command: &Command,
        param: &Param,
        proposal: &Proposal,
        known: Option<&[String]>,
    ) -> Self {
        let guess = proposal.doubt(param).and_then(|doubt| doubt.guess.as_ref());
        let guess = guess.map(|guess| join(names::items(guess).iter().map(bare), ", "));
        let recent = brief.context.checkpoint.values_of(&param.name);
        let way_out = (!param.required).then(|| param.default().map_or_else(|| without(param), bare));
        let likely = match known {
            Some(known) => {
                let near = guess.iter().flat_map(|guess| names::near(guess, known));
                let recent = recent.into_iter().filter(|name| known.contains(name));
                near.chain(recent).chain(known.iter().take(BUTTONS.per_message).cloned()).collect()
            }
            None if param.choices().is_empty() => {
                let guess = guess.filter(|guess| !recent.contains(guess));
                guess.into_iter().chain(recent).collect()
            }
            None if param.choices().len() + usize::from(!param.required) <= BUTTONS.per_message => {
                param.choices()
            }
            None => Vec::from_iter(guess),
        };
        let likely = first_buttons(likely, BUTTONS.per_message - usize::from(way_out.is_some()));
        let others = known.map_or(0, |known| known.iter().filter(|name| !likely.contains(name)).count());
        let choices = first_buttons(likely.into_iter().chain(way_out), BUTTONS.per_message);
        let unfinished = Some(unfinished(param, proposal, &choices));
        Self::Value { command: command.name.clone(), param: param.name.clone(), choices, others, unfinished }
    }

    pub(super) fn unlisted(param: &Param, proposal: &Proposal, said: &str, known: &[String]) -> Self {
        let (likeness, choices) = match first_buttons(names::near(said, known), BUTTONS.per_message) {
            none if none.is_empty() => (Likeness::Unlike, as_buttons(known.to_vec())),
            near => (Likeness::Near, near),
        };
        Self::Unlisted {
            said: clip(said, BUTTONS.label_chars),
            likeness,
            unfinished: unfinished(param, proposal, &choices),
        }
    }

    /// A model's own question gets buttons when it spells out an `enum`, or proposes what a lookup showed.
    pub(super) fn of_model(text: String, brief: &Brief, lookups: &[Lookup], catalogue: &Catalogue) -> Self {
        let found = provenance::found_in(brief, lookups);
        let is_name =
            |word: &&str| !word.chars().all(char::is_alphabetic) && word.contains(char::is_alphabetic);
        let is_found =
            |word: &&str| found.iter().any(|(_, result)| words(result).any(|found| found == *word));
        let mut proposed: Vec<_> = words(&text).filter(is_name).filter(is_found).map(str::to_owned).collect();
        proposed.dedup();
        let params = catalogue.configured().flat_map(|command| &command.params).filter(|param| param.stated);
        let spelt_out = params
            .map(Param::choices)
            .find(|choices| choices.len() > 1 && choices.iter().all(|choice| has_words(&text, choice)));
        let guess = proposed.first().filter(|_| proposed.len() == 1).cloned();
        Self::Open { choices: as_buttons(spelt_out.unwrap_or(proposed)), text, guess }
    }

    pub fn choices(&self) -> Vec<String> {
        match self {
            Self::Value { choices, .. } | Self::Open { choices, .. } => choices.clone(),
            Self::Unlisted { unfinished, .. } => unfinished.choices.clone(),
            Self::NearMiss { said, guess } => as_buttons(vec![guess.clone(), said.clone()]),
            Self::Several => Vec::new(),
        }
    }

    /// What a plain "yes" would mean.
    fn guess(&self) -> Option<&String> {
        match self {
            Self::NearMiss { guess, .. } => Some(guess),
            Self::Open { guess, .. } => guess.as_ref(),
            Self::Unlisted { likeness: Likeness::Near, unfinished, .. } if unfinished.choices.len() == 1 => {
                unfinished.choices.first()
            }
            Self::Unlisted { .. } | Self::Value { .. } | Self::Several => None,
        }
    }

    fn unfinished(&self) -> Option<&Unfinished> {
        match self {
            Self::Value { unfinished, .. } => unfinished.as_ref(),
            Self::Unlisted { unfinished, .. } => Some(unfinished),
            Self::NearMiss { .. } | Self::Several | Self::Open { .. } => None,
        }
    }

    pub(super) fn is_about_a_line(&self) -> bool {
        self.unfinished().is_some_and(|unfinished| unfinished.how == How::Typed)
    }

    /// What the thread remembers of it.
    pub fn opened(&self, id: RequestId, brief: &Brief) -> OpenQuestion {
        // The answer to "which first?" replaces the request; every other answer completes it.
        let request = if *self == Self::Several { Vec::new() } else { brief.parts() };
        let (guess, unfinished) = (self.guess().cloned(), self.unfinished().cloned());
        OpenQuestion { id, to: brief.requester.clone(), request, guess, unfinished }
    }
}

/// Puts an answer, which is one value as a person would type it, into the input that was asked about.
pub fn fill(input: &mut Input, param: &Param, answer: &str) {
    let typed = |kind, text: &str| match kind {
        ValueKind::Text => Value::from(text),
        _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    };
    if !param.required && answer == without(param) {
        input.shift_remove(&param.name);
    } else if param.kind() == ValueKind::List {
        let kind = param.item_schema().map_or(ValueKind::Any, ValueKind::of);
        let earlier = input.get(&param.name).map(names::items).unwrap_or_default();
        input.insert(param.name.clone(), earlier.into_iter().chain([typed(kind, answer)]).collect());
    } else {
        input.insert(param.name.clone(), typed(param.kind(), answer));
    }
}

/// The buttons that the requester pressed outrank what the model made of them.
pub fn with_answers(brief: &Brief, command: &Command, mut input: Input) -> Input {
    let parts = brief.parts();
    let is_unwanted = |param: &&Param| !param.required && parts[1..].contains(&without(param));
    for param in command.params.iter().filter(is_unwanted) {
        input.shift_remove(&param.name);
    }
    if let Some((unfinished, choice)) = brief.chosen()
        && unfinished.so_far.command == command.name
        && let Some(param) = command.param(&unfinished.param).filter(|param| param.kind() != ValueKind::List)
    {
        fill(&mut input, param, choice);
    }
    input
}

/// Whether the message, which the model read as this command, starts a request of its own. An answer
/// leans on the request that was asked about, or is nothing but values.
pub fn is_new_request(brief: &Brief, command: &Command, input: &Input) -> bool {
    let Some(question) = brief.open_question().filter(|_| !brief.is_plainly_an_answer()) else {
        return false;
    };
    if question.unfinished.as_ref().is_some_and(|asked| asked.so_far.command != command.name) {
        return true;
    }
    let earlier = question.request.join("\n");
    let leans = stated(command, input).any(|(param, value)| {
        !says(&brief.text, command, param, value) && says(&earlier, command, param, value)
    });
    let values = join(input.values().map(bare), " ");
    !leans && words(&brief.text).any(|word| !has_words(&values, word))
}
