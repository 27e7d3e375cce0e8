//! Whether a text says a value.

use serde_json::{Map, Value};

use super::quantities::{Amount, Quantity, quantities, seconds_in, seconds_per};
use super::words::{plain, plain_has_words, words};
use crate::catalogue::{Command, Effect, Format, Param};
use crate::common::text::bare;

/// A command or a parameter that is described with one of these takes a change, and not a new total.
const STEP_WORDS: &[&str] = &[
    "add",
    "adds",
    "extend",
    "extends",
    "remove",
    "removes",
    "subtract",
    "increment",
    "decrement",
    "by",
    "more",
    "extra",
    "additional",
    "delta",
];

/// A parameter, with what its definition tells about the words for it.
#[derive(Clone, Copy)]
pub struct Slot<'c> {
    pub param: &'c Param,
    /// The seconds that one of it stands for, if it counts time.
    pub unit: Option<f64>,
    /// "Two more" gives it the value 2.
    pub takes_steps: bool,
    pub is_read: bool,
}

/// Whether a value, under its schema, need not stand in the text.
type Excuse<'a> = dyn Fn(Option<&Map<String, Value>>, &Value) -> bool + 'a;

impl<'c> Slot<'c> {
    pub fn of(command: &Command, param: &'c Param) -> Self {
        let description = param.description().unwrap_or_default();
        let all = plain(&format!("{} {} {} {description}", command.name, command.description, param.name));
        let is_read = command.stakes.effect == Effect::Read;
        Self {
            param,
            unit: unit_in(&param.name).or_else(|| unit_in(description)),
            takes_steps: is_read
                || words(&all.replace(['_', '-'], " ")).any(|word| STEP_WORDS.contains(&word)),
            is_read,
        }
    }

    /// Whether a model may give a value in other words than the requester's. A name is never reworded,
    /// except that a read may put it into the form that the parameter shows.
    fn may_reword(&self, schema: Option<&Map<String, Value>>, value: &Value) -> bool {
        let is_closed = schema.is_some_and(|schema| schema.contains_key("enum"));
        let is_formed = self.is_read && self.param.shows_a_form() && self.param.values.is_none();
        value.is_number() || is_closed || is_formed || self.param.format() == Some(Format::Duration)
    }

    /// Whether any value of it may be reworded.
    pub fn is_rewordable(&self) -> bool {
        fn has_any(slot: &Slot, schema: &Map<String, Value>) -> bool {
            let is_number = schema.get("type").is_some_and(|name| name == "integer" || name == "number");
            let fields =
                schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::values);
            is_number
                || slot.may_reword(Some(schema), &Value::Null)
                || fields
                    .chain(schema.get("items"))
                    .filter_map(Value::as_object)
                    .any(|part| has_any(slot, part))
        }
        self.param.stated && has_any(self, &self.param.schema)
    }
}

/// The one unit of time that a name or a description speaks of, as in `ttlSeconds` or "in minutes".
fn unit_in(text: &str) -> Option<f64> {
    let spaced: String =
        text.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c])).collect();
    let plurals =
        spaced.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1 && word.ends_with('s'));
    let mut units = plurals.filter(|word| *word != "us").filter_map(seconds_per);
    units.next().filter(|first| units.all(|unit| unit == *first))
}

pub fn is_same_number(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-12 * a.abs().min(1e3)
}

/// A text, read once.
pub struct Text {
    plain: String,
    pub quantities: Vec<Quantity>,
}

impl Text {
    pub fn new(text: &str) -> Self {
        Self { plain: plain(text), quantities: quantities(text) }
    }

    pub fn has(&self, wanted: &str) -> bool {
        plain_has_words(&self.plain, wanted)
    }

    pub fn says(&self, slot: Slot, value: &Value) -> bool {
        self.says_all(slot, Some(&slot.param.schema), value, &|_, _| false)
    }

    /// Whether it says every part of `value` that may not be reworded.
    pub fn says_the_names_in(&self, slot: Slot, value: &Value) -> bool {
        self.says_all(slot, Some(&slot.param.schema), value, &|schema, part| slot.may_reword(schema, part))
    }

    /// `schema` is the part of the parameter's that describes `value`.
    fn says_all(
        &self,
        slot: Slot,
        schema: Option<&Map<String, Value>>,
        value: &Value,
        is_excused: &Excuse,
    ) -> bool {
        let keyword = |name| schema.and_then(|schema| schema.get(name)).unwrap_or(&Value::Null);
        let is_aliased = || slot.param.aliases.iter().any(|(alias, to)| to == value && self.has(alias));
        match value {
            Value::Bool(_) | Value::Null => true,
            Value::Array(items) => {
                let is_said = |item| self.says_all(slot, keyword("items").as_object(), item, is_excused);
                !items.is_empty() && items.iter().all(is_said)
            }
            Value::Object(fields) => {
                let is_said = |(name, field): (&String, _)| {
                    self.says_all(slot, keyword("properties")[name].as_object(), field, is_excused)
                };
                !fields.is_empty() && fields.iter().all(is_said)
            }
            _ if is_excused(schema, value) || is_aliased() || self.quantity_for(slot, value).is_some() => {
                true
            }
            Value::Number(_) => false,
            Value::String(text)
                if keyword("enum").as_array().is_some_and(|choices| choices.contains(value)) =>
            {
                // Nobody says a switch that an API takes as `"true"`.
                self.has_choice(text) || text.to_lowercase().parse::<bool>().is_ok()
            }
            Value::String(text) => self.has(text),
        }
    }

    /// People say `in_progress` without its underscore, and `error` in the plural.
    pub fn has_choice(&self, choice: &str) -> bool {
        let spoken = choice.replace(['_', '-'], " ");
        self.has(choice) || self.has(&spoken) || (choice.len() > 3 && self.has(&format!("{spoken}s")))
    }

    /// The number or the duration that gives this value.
    pub fn quantity_for(&self, slot: Slot, value: &Value) -> Option<&Quantity> {
        let written = bare(value);
        let number =
            value.as_f64().or_else(|| written.parse().ok().filter(|_| !slot.param.choices().is_empty()));
        let length =
            value.as_str().and_then(seconds_in).or(number.zip(slot.unit).map(|(count, unit)| count * unit));
        let is_it = |wanted: Option<f64>, said: Option<f64>| {
            wanted.zip(said).is_some_and(|(a, b)| is_same_number(a, b))
        };
        self.quantities.iter().find(|quantity| match &quantity.amount {
            Amount::Number(digits) if digits.len() < 16 => is_it(number, digits.parse().ok()),
            Amount::Number(digits) => *digits == written,
            Amount::Duration { seconds, count } => match length {
                Some(_) => is_it(length, Some(*seconds)),
                None => is_it(number, *count),
            },
            Amount::Step(size) => slot.takes_steps && is_it(number, Some(*size)),
            Amount::Factor(_) => false,
        })
    }
}
