//! A condition on a command's input: read strictly for a permission, and widely for a guard.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Input, Param, guard};
use crate::common::text::{bare, join};

/// Parameters, each with a value or a list of them. An empty condition always holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Condition(pub IndexMap<String, Value>);

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn same(a: &Value, b: &Value) -> bool {
    a == b || (a.is_f64() != b.is_f64() && a.is_number() && a.as_f64() == b.as_f64())
}

impl Condition {
    pub fn values(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().flat_map(|(name, listed)| items(listed).iter().map(move |value| (name.as_str(), value)))
    }

    /// Whether one input could meet both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let share = |ours: &Value, theirs: &Value| {
            items(ours).iter().any(|value| items(theirs).iter().any(|its| same(value, its)))
        };
        self.0.iter().all(|(name, ours)| other.0.get(name).is_none_or(|theirs| share(ours, theirs)))
    }

    /// The strict reading, for a permission: all that was given is listed, exactly.
    pub fn covers(&self, input: &Input) -> bool {
        self.0.iter().all(|(name, listed)| {
            let given = input.get(name).map(items).unwrap_or_default();
            !given.is_empty()
                && given.iter().all(|given| items(listed).iter().any(|value| same(value, given)))
        })
    }

    /// The wide reading, for a guard: it holds unless the input is plainly something else.
    pub fn touches(&self, params: &[Param], input: &Input) -> bool {
        self.0.iter().all(|(name, listed)| {
            let schema = params.iter().find(|param| param.name == *name).map(|param| &param.schema);
            guard::could_be(listed, input.get(name), schema)
        })
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let clause = |(name, listed)| format!("{name} is {}", join(items(listed).iter().map(bare), " or "));
        f.write_str(&join(self.0.iter().map(clause), " and "))
    }
}
