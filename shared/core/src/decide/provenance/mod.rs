//! A deterministic guard in front of the verdict: a model may not invent a value.

mod implied;
mod spelling;
mod words;

use serde_json::Value;

use crate::catalogue::{Catalogue, Class, Command, Input, Param};
use crate::common::text::{bare, join, nearest};
use crate::decide::Question;
use crate::decide::decision::as_buttons;
use crate::log::Lookup;
use crate::request::Brief;
use implied::implies;
use spelling::{spelling_in, split_among, unglued};
use words::{has_words, says, words};

pub enum Doubt {
    Ask(Question),
    /// An optional value that the model should have left out.
    Unstated(String),
}

/// Where values may come from: the requester's own words, their checkpoint, and what lookups showed.
pub struct Sources<'a> {
    brief: &'a Brief,
    request: String,
    /// The request, the requester's earlier turns and their checkpoint.
    own: String,
    /// Each lookup's input and result. A result that only echoes its input has shown nothing.
    found: Vec<(String, String)>,
}

impl<'a> Sources<'a> {
    pub fn new(brief: &'a Brief, lookups: &[Lookup]) -> Self {
        let request = brief.own_request();
        let targets = brief.context.checkpoint.targets().iter().map(|(_, value)| value.clone());
        let own: Vec<_> = brief.own_turns().into_iter().chain(targets).chain([request.clone()]).collect();
        let guess = brief
            .open_question()
            .and_then(|question| question.guess.clone())
            .map(|guess| (String::new(), guess));
        let answered = lookups.iter().filter(|lookup| lookup.ok);
        let found =
            answered.map(|lookup| (join(lookup.input.values().map(bare), "\n"), without_keys(&lookup.text)));
        Self { brief, request, own: own.join("\n"), found: found.chain(guess).collect() }
    }

    /// Also counts the parts of each word that `input` splits among its values.
    pub fn split_for(mut self, command: &Command, input: &Input) -> Self {
        let found = self.found.iter_mut().flat_map(|(asked, result)| [asked, result]);
        for text in [&mut self.request, &mut self.own].into_iter().chain(found) {
            let parts = join(split_among(text, command, input).iter().map(|part| format!("\n{part}")), "");
            text.push_str(&parts);
        }
        self
    }

    pub fn doubt(&self, command: &Command, input: &Input) -> Option<Doubt> {
        let mut given = stated(command, input);
        let unsourced = |(param, value): &(&Param, &Value)| {
            !self.is_sourced(param, value) && !self.is_implied(command, param, value)
        };
        let (required, optional): (Vec<_>, Vec<_>) =
            given.clone().filter(unsourced).partition(|(param, _)| param.required);
        match (required.first(), optional.first()) {
            (Some((param, _)), _) => Some(Doubt::Ask(self.ask_for(command, param, None))),
            (None, Some((param, _))) => Some(Doubt::Unstated(param.name.clone())),
            (None, None) => given
                .find_map(|(param, value)| {
                    self.near_miss(param, value).or_else(|| self.ambiguity(command, param, value))
                })
                .map(Doubt::Ask),
        }
    }

    /// Told that its reading of a follow-up is wrong, a model falls back on the request before it.
    /// Such an input takes every value from earlier words.
    pub fn relapse(&self, command: &Command, input: &Input) -> Option<Question> {
        let mut given = stated(command, input).filter(|(_, value)| !value.is_boolean());
        let is_old = |(param, value)| {
            says(&self.own, param, value)
                && !says(&self.request, param, value)
                && !self.is_found(param, value)
        };
        let (first, _) = given.clone().next()?;
        given.all(is_old).then(|| self.ask_for(command, first, None))
    }

    /// Only for a read, where a wrong guess changes nothing.
    fn is_implied(&self, command: &Command, param: &Param, value: &Value) -> bool {
        command.stakes.base_class() == Class::Read && implies(&self.own, param, &bare(value))
    }

    /// The input with names as the requester spelt them.
    pub fn respelt(&self, command: &Command, mut input: Input) -> Input {
        for param in command.params.iter().filter(|param| param.stated && param.choices().is_empty()) {
            if let Some(value @ Value::String(name)) = input.get(&param.name)
                && !self.is_sourced(param, value)
                && let Some(written) =
                    spelling_in(&self.own, name).or_else(|| unglued(&self.own, name, command, &input))
                && param.objection(&written.into()).is_none()
            {
                input.insert(param.name.clone(), written.into());
            }
        }
        input
    }

    fn is_sourced(&self, param: &Param, value: &Value) -> bool {
        says(&self.own, param, value) || self.is_found(param, value)
    }

    fn is_found(&self, param: &Param, value: &Value) -> bool {
        self.found.iter().any(|(input, result)| says(result, param, value) && !says(input, param, value))
    }

    fn ask_for(&self, command: &Command, param: &Param, also: Option<String>) -> Question {
        let mut choices = param.choices();
        if choices.is_empty() {
            choices = self.brief.context.checkpoint.values_of(&param.name);
            choices.extend(also.filter(|also| !choices.contains(also)));
        }
        Question::Value {
            command: command.name.clone(),
            param: param.name.clone(),
            choices: as_buttons(choices),
        }
    }

    /// The request names no target, and the checkpoint holds more than one.
    fn ambiguity(&self, command: &Command, param: &Param, value: &Value) -> Option<Question> {
        let is_named = says(&self.request, param, value) || self.is_found(param, value);
        let is_one_of_several =
            param.positional && self.brief.context.checkpoint.values_of(&param.name).len() > 1;
        (is_one_of_several && !is_named).then(|| self.ask_for(command, param, Some(bare(value))))
    }

    /// The person wrote one name and a lookup showed one much like it. They are asked once.
    fn near_miss(&self, param: &Param, value: &Value) -> Option<Question> {
        let text = value.as_str().filter(|_| param.positional && param.choices().is_empty())?;
        if self.brief.open_question().is_some_and(|question| question.guess.is_some()) {
            return None;
        }
        let (said, guess) = match (says(&self.own, param, value), self.is_found(param, value)) {
            (true, false) => (text, self.found_words().find(|found| is_near(text, found))?),
            (false, true) => (words(&self.request).find(|word| is_near(word, text))?, text),
            (true, true) | (false, false) => return None,
        };
        Some(Question::NearMiss { said: said.to_owned(), guess: guess.to_owned() })
    }

    fn found_words(&self) -> impl Iterator<Item = &str> {
        self.found.iter().flat_map(|(_, result)| words(result))
    }

    /// A model's own question gets buttons when it spells out an `enum`, or proposes what a lookup showed.
    pub fn open_question(&self, catalogue: &Catalogue, text: String) -> Question {
        let is_name =
            |word: &&str| !word.chars().all(char::is_alphabetic) && word.contains(char::is_alphabetic);
        let mut proposed: Vec<_> = words(&text)
            .filter(is_name)
            .filter(|word| self.found_words().any(|found| found == *word))
            .collect();
        proposed.dedup();
        let enums = catalogue
            .configured()
            .flat_map(|command| &command.params)
            .filter(|param| param.stated)
            .map(Param::choices);
        let spelt_out = { enums }
            .find(|choices| choices.len() > 1 && choices.iter().all(|choice| has_words(&text, choice)));
        let guess = (proposed.len() == 1).then(|| proposed[0].to_owned());
        let choices =
            as_buttons(spelt_out.unwrap_or_else(|| proposed.into_iter().map(str::to_owned).collect()));
        Question::Open { text, choices, guess }
    }
}

/// The values of `input` that need a source.
fn stated<'c>(
    command: &'c Command,
    input: &'c Input,
) -> impl Iterator<Item = (&'c Param, &'c Value)> + Clone {
    let params = command.params.iter().filter(|param| param.stated);
    let given = params.filter_map(|param| Some((param, input.get(&param.name)?)));
    given.filter(|(param, value)| param.default() != Some(value))
}

/// JSON, perhaps cut off, with the names of its fields blanked.
fn without_keys(json: &str) -> String {
    let pieces: Vec<_> = json.split('"').collect();
    let is_key = |at: usize| pieces.get(at + 1).is_some_and(|next| next.starts_with(':'));
    join(
        pieces
            .iter()
            .enumerate()
            .map(|(at, piece)| if is_key(at) && json.starts_with(['{', '[']) { "" } else { piece }),
        " ",
    )
}

fn is_near(said: &str, name: &str) -> bool {
    let is_start = said.len() * 2 >= name.len() && name.to_lowercase().starts_with(&said.to_lowercase());
    // `1.2.4` beside `1.2.3` is another version, and no slip.
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "").to_lowercase();
    said.len() >= 4 && letters(said) != letters(name) && (is_start || nearest(said, [name]).is_some())
}
