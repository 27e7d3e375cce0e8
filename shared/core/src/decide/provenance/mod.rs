//! A guard in front of the verdict, which needs no model: a model may not invent a value.

mod quantities;
mod rewording;
mod spelling;
mod text;
mod words;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use rewording::Rewording;
pub use spelling::{folded, is_near};
pub use words::{has_words, words};

use crate::catalogue::{Command, Input, Param};
use crate::common::text::{bare, join};
use crate::log::Lookup;
use crate::request::Brief;
use quantities::Amount;
use rewording::{bears, change_to, converted};
use spelling::{joined, spelling_in, split_among, unglued};
use text::{Slot, Text};

/// A value that the requester must be asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub param: String,
    /// What the model gave, where that is worth a button.
    pub guess: Option<Value>,
}

impl Doubt {
    pub fn new(param: &Param, guess: Option<&Value>) -> Self {
        Self { param: param.name.clone(), guess: guess.cloned() }
    }
}

/// An input without its doubtful values, and with names as the requester spelt them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traced {
    pub input: Input,
    pub rewordings: Vec<Rewording>,
    pub doubts: Vec<Doubt>,
}

impl Traced {
    /// Shows that the name `said` was read as `real`.
    pub fn note_spelling(&mut self, said: &Value, real: &Value) {
        if said != real {
            let earlier = self.rewordings.extract_if(.., |earlier| earlier.value == bare(said)).last();
            self.rewordings.extend(Rewording::of(&earlier.map_or_else(|| bare(said), |it| it.words), real));
        }
    }
}

/// Where values may come from: the requester's own words and commands, and what lookups showed.
pub struct Sources<'a> {
    brief: &'a Brief,
    command: &'a Command,
    request: Text,
    /// The request, the requester's earlier turns and their checkpoint.
    own: Text,
    own_as_written: String,
    /// Each lookup's input and result. A result that only echoes its input has shown nothing.
    found: Vec<(Text, Text)>,
}

/// Whether a model may give this parameter in other words than the requester's, if it cites them.
pub fn is_rewordable(command: &Command, param: &Param) -> bool {
    Slot::of(command, param).is_rewordable()
}

/// Whether `text` says the value, in any of the ways that need no citation.
pub fn says(text: &str, command: &Command, param: &Param, value: &Value) -> bool {
    Text::new(text).says(Slot::of(command, param), value)
}

/// What lookups showed, each after its input.
pub fn found_in(brief: &Brief, lookups: &[Lookup]) -> Vec<(String, String)> {
    let guess = brief.open_question().and_then(|question| question.guess.clone());
    let answered = lookups.iter().filter(|lookup| lookup.ok);
    let found =
        answered.map(|lookup| (join(lookup.input.values().map(bare), "\n"), without_keys(&lookup.text)));
    found.chain(guess.map(|guess| (String::new(), guess))).collect()
}

impl<'a> Sources<'a> {
    pub fn new(brief: &'a Brief, lookups: &[Lookup], command: &'a Command, input: &Input) -> Self {
        let request = brief.own_request();
        let targets = brief.context.checkpoint.targets().iter().map(|(_, value)| value.clone());
        let own = join(brief.own_turns().into_iter().chain(targets).chain([request.clone()]), " ;\n");
        // The parts of a word that the input splits among its values count too.
        let read = |text: &str| {
            Text::new(&join([text].into_iter().chain(split_among(text, command, input)), " ;\n"))
        };
        let found =
            found_in(brief, lookups).iter().map(|(asked, result)| (read(asked), read(result))).collect();
        Self { brief, command, request: read(&request), own: read(&own), own_as_written: own, found }
    }

    /// `cited` holds the words that the model names for some of the values.
    pub fn trace(&self, input: &Input, cited: &Input) -> Traced {
        let mut traced = Traced { input: input.clone(), ..Traced::default() };
        for param in &self.command.params {
            let Some(value) = input.get(&param.name) else {
                traced.doubts.extend(param.required.then(|| Doubt::new(param, None)));
                continue;
            };
            if !needs_a_source(param, value) {
                continue;
            }
            let slot = Slot::of(self.command, param);
            let cited = cited.get(&param.name).and_then(Value::as_str).map(str::trim);
            match self.source(slot, value, input, cited).filter(|(value, _)| !self.is_ambiguous(slot, value))
            {
                Some((value, words)) => {
                    traced.rewordings.extend(words.and_then(|words| Rewording::of(&words, &value)));
                    traced.input.insert(param.name.clone(), value);
                }
                None => {
                    traced.input.shift_remove(&param.name);
                    // As a button, the 2 of "two more" would set the total.
                    let is_step =
                        self.request.says(Slot { takes_steps: true, ..slot }, value) && value.is_number();
                    traced.doubts.push(Doubt::new(param, Some(value).filter(|_| !is_step)));
                }
            }
        }
        traced
    }

    /// The value to use, and the requester's words for it where those are different.
    fn source(
        &self,
        slot: Slot,
        value: &Value,
        input: &Input,
        cited: Option<&str>,
    ) -> Option<(Value, Option<String>)> {
        let as_given = |words: Option<&str>| Some((value.clone(), words.map(str::to_owned)));
        let said_in = |text: &Text| {
            let quantity = text.quantity_for(slot, value).filter(|_| !text.has(&bare(value)));
            text.says(slot, value).then(|| as_given(quantity.map(|quantity| quantity.words.as_str())))?
        };
        if let Some(said) = said_in(&self.request) {
            return Some(said);
        }
        if let Some(number) = value.as_f64().filter(|_| self.is_relative(slot)) {
            return as_given(Some(
                self.found.iter().find_map(|(_, found)| change_to(number, &self.request, found))?,
            ));
        }
        if let Some((words, value)) = self.duration_for(slot, value, input) {
            return Some((value, Some(words.to_owned())));
        }
        if self.is_found(slot, value) || self.is_carried_over(slot.param, value) {
            return as_given(None);
        }
        let bears = |cited: &&str| bears(cited, &self.own, &self.request, self.command, slot, input);
        said_in(&self.own)
            .or_else(|| self.respelt(slot.param, value, input))
            .or_else(|| as_given(Some(cited.filter(bears)?)))
    }

    /// The request asks for a change to a number, and the command sets a total.
    fn is_relative(&self, slot: Slot) -> bool {
        let is_change = |amount: &Amount| matches!(amount, Amount::Step(_) | Amount::Factor(_));
        !slot.takes_steps && self.request.quantities.iter().any(|quantity| is_change(&quantity.amount))
    }

    /// Code's own reading of the request's duration, unless another parameter may be meant by it.
    fn duration_for(&self, slot: Slot, value: &Value, input: &Input) -> Option<(&str, Value)> {
        let is_time =
            |param: &&Param| Slot::of(self.command, param).unit.is_some() || param.format().is_some();
        let times =
            self.command.params.iter().filter(is_time).filter(|param| input.contains_key(&param.name));
        converted(&self.request, slot).filter(|_| value.is_number() && times.count() == 1)
    }

    fn respelt(&self, param: &Param, value: &Value, input: &Input) -> Option<(Value, Option<String>)> {
        let (own, name) = (&self.own_as_written, value.as_str().filter(|_| param.choices().is_empty())?);
        let written =
            spelling_in(own, name).or_else(|| unglued(own, name, self.command, input)).map(Value::from);
        match written.filter(|written| param.objection(written).is_none()) {
            Some(written) => Some((written, None)),
            None => Some((value.clone(), Some(joined(own, name, self.command, input)?))),
        }
    }

    fn is_found(&self, slot: Slot, value: &Value) -> bool {
        self.found.iter().any(|(input, result)| result.says(slot, value) && !input.says(slot, value))
    }

    /// The requester's last command had this value, or the one that they were just asked about.
    fn is_carried_over(&self, param: &Param, value: &Value) -> bool {
        self.brief.earlier_commands().any(|earlier| earlier.input.get(&param.name) == Some(value))
    }

    /// The request names no target, the checkpoint holds several, and this is no change to the last command.
    fn is_ambiguous(&self, slot: Slot, value: &Value) -> bool {
        let (param, request) = (slot.param, self.brief.own_request());
        let known = self.brief.context.checkpoint.values_of(&param.name);
        let is_named = || {
            let name = folded(&bare(value));
            self.request.says(slot, value)
                || self.is_found(slot, value)
                || (!known.contains(&bare(value)) && folded(&request).contains(&name))
        };
        let continues = self.brief.earlier_commands().any(|earlier| {
            earlier.command == self.command.name && earlier.input.get(&param.name) == Some(value)
        });
        param.positional && known.len() > 1 && !continues && !is_named()
    }

    /// Told that its reading of a follow-up is wrong, a model falls back on the request before it.
    /// Such an input takes every value from earlier words.
    pub fn relapse(&self, input: &Input) -> Option<&'a Param> {
        let mut given = stated(self.command, input).filter(|(_, value)| !value.is_boolean());
        let is_old = |(param, value)| {
            let slot = Slot::of(self.command, param);
            self.own.says(slot, value) && !self.request.says(slot, value) && !self.is_found(slot, value)
        };
        let (first, _) = given.clone().next()?;
        given.all(is_old).then_some(first)
    }

    /// The person wrote one name and a lookup showed one much like it, in that order. They are asked once.
    pub fn near_miss(&self, input: &Input, lookups: &[Lookup]) -> Option<(String, String)> {
        if self.brief.open_question().is_some_and(|question| question.guess.is_some()) {
            return None;
        }
        let (request, found) = (self.brief.own_request(), found_in(self.brief, lookups));
        // `1.2.4` beside `1.2.3` is another version, and no slip.
        let letters = |text: &str| folded(text).replace(|c: char| c.is_ascii_digit(), "");
        let is_slip = |said: &str, name: &str| {
            said.len() >= 4
                && said.len() * 2 >= name.len()
                && letters(said) != letters(name)
                && is_near(said, name)
        };
        let is_free =
            |param: &Param| param.positional && param.choices().is_empty() && param.values.is_none();
        stated(self.command, input).filter(|(param, _)| is_free(param)).find_map(|(param, value)| {
            let (slot, text) = (Slot::of(self.command, param), value.as_str()?);
            let is_own = self.own.says(slot, value) || joined(&request, text, self.command, input).is_some();
            let (said, guess) = match (is_own, self.is_found(slot, value)) {
                (true, false) => {
                    (text, found.iter().flat_map(|(_, it)| words(it)).find(|it| is_slip(text, it))?)
                }
                (false, true) => (words(&request).find(|word| is_slip(word, text))?, text),
                (true, true) | (false, false) => return None,
            };
            Some((said.to_owned(), guess.to_owned()))
        })
    }
}

fn needs_a_source(param: &Param, value: &Value) -> bool {
    param.stated && param.default() != Some(value)
}

/// The values of `input` that need a source.
pub fn stated<'c, 'i>(
    command: &'c Command,
    input: &'i Input,
) -> impl Iterator<Item = (&'c Param, &'i Value)> + Clone {
    let given = command.params.iter().filter_map(|param| Some((param, input.get(&param.name)?)));
    given.filter(|(param, value)| needs_a_source(param, value))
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
