//! What a template can see.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use minijinja::value::{Object, ObjectRepr, Serde, Value as Data};
use serde::Serialize;

use crate::catalogue::{Input, Param};
use crate::common::time::rfc3339;
use crate::request::Person;

/// The door's values that give way to a parameter of the same name.
pub const YIELDING_NAMES: &[&str] = &["now", "preview", "steps", "item", "row", "alert", "event"];

/// Where filters find the time. No template can spell this name, so no parameter hides it.
pub(super) const CLOCK: &str = "the clock";

/// Each parameter is there by name, and under `input`. A clone shares the values.
#[derive(Clone, Default)]
pub struct Scope {
    values: BTreeMap<String, Data>,
    /// The yielding names that parameters have.
    taken: Vec<&'static str>,
}

impl Scope {
    pub fn of(input: &Input) -> Self {
        let whole = Self::default().with("input", input);
        let scope = input.iter().fold(whole, |scope, (name, value)| scope.with(name, value));
        let taken = YIELDING_NAMES.iter().copied().filter(|name| input.contains_key(*name)).collect();
        Self { taken, ..scope }
    }

    /// Like [`Scope::of`], and a parameter keeps its name even when it is left out.
    pub fn of_params(params: &[Param], input: &Input) -> Self {
        let is_param = |name: &&str| params.iter().any(|param| param.name == *name);
        Self { taken: YIELDING_NAMES.iter().copied().filter(is_param).collect(), ..Self::of(input) }
    }

    /// Whether a parameter has taken this one of the yielding names.
    pub fn is_parameter(&self, name: &str) -> bool {
        self.taken.contains(&name)
    }

    pub fn with(self, name: &str, value: impl Serialize) -> Self {
        self.with_data(name, Serde(value).into())
    }

    /// Gives `now`, and the time that `ago` counts from.
    pub fn with_now(self, now: Timestamp) -> Self {
        self.with(CLOCK, rfc3339(now)).with("now", rfc3339(now))
    }

    /// The name is taken even without a person, so that no parameter can stand in for one.
    pub fn with_person(self, name: &str, person: Option<&Person>) -> Self {
        self.with_data(name, person.map_or(Data::UNDEFINED, |person| Data::from_object(Who(person.clone()))))
    }

    pub(super) fn with_data(mut self, name: &str, value: Data) -> Self {
        if !self.taken.contains(&name) {
            self.values.insert(name.to_owned(), value);
        }
        self
    }

    pub(super) fn data(&self) -> Data {
        self.values.clone().into()
    }
}

/// Prints as the person's id, and has the fields `id` and `email`.
#[derive(Debug)]
struct Who(Person);

impl Object for Who {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Data) -> Option<Data> {
        match key.as_str()? {
            "id" => Some(self.0.id.as_str().into()),
            "email" => self.0.email.as_deref().map(Data::from),
            _ => None,
        }
    }

    fn render(self: &Arc<Self>, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.id.as_str())
    }
}
