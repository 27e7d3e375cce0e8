//! What a command or an agent puts at stake, and the class that follows from it.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use super::Input;
use crate::catalogue::template::{Scope, Template};
use crate::common::ids::RoleName;
use crate::common::text::{bare, join};

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Effect {
    Read,
    Write,
}

#[derive(
    Clone, Copy, Debug, Display, EnumIter, EnumString, IntoStaticStr, PartialEq, Eq, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Class {
    Read,
    Exec,
    Write,
    Destructive,
}

/// What a role allows: `deploy:write`, `repo:exec`, `agent:general`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    pub group: String,
    pub verb: String,
}

impl Action {
    pub const AGENT_GROUP: &str = "agent";

    pub fn parse(text: &str) -> Option<Self> {
        let (group, verb) = text.split_once(':')?;
        let is_word = |part: &str| !part.is_empty() && !part.contains([':', ' ']);
        (is_word(group) && is_word(verb))
            .then(|| Self { group: group.to_lowercase(), verb: verb.to_lowercase() })
    }
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.group, self.verb)
    }
}

/// Parameters, each with a value or a list of them. An empty condition always holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Condition(pub IndexMap<String, Value>);

fn items(value: &Value) -> &[Value] {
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

    /// The wide reading, for a safeguard: `Production` must not slip past `production`. Nor may a value
    /// that is left out for the backend to choose; only a switch that is left out is known to be off.
    pub fn touches(&self, input: &Input) -> bool {
        let alike = |a: &Value, b: &Value| {
            same(a, b) || bare(a).trim().to_lowercase() == bare(b).trim().to_lowercase()
        };
        self.0.iter().all(|(name, listed)| {
            let given = input.get(name).map(items).unwrap_or_default();
            let is_left_open = !input.contains_key(name) && *listed != true;
            is_left_open || given.iter().any(|given| items(listed).iter().any(|value| alike(value, given)))
        })
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let clause = |(name, listed)| format!("{name} is {}", join(items(listed).iter().map(bare), " or "));
        f.write_str(&join(self.0.iter().map(clause), " and "))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    #[serde(default)]
    pub when: Condition,
    pub by: Vec<RoleName>,
    #[serde(default, deserialize_with = "crate::common::duration::optional_duration")]
    pub ttl: Option<Duration>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stakes {
    pub effect: Effect,
    pub action: Action,
    pub destructive: Option<Condition>,
    pub risk: Option<Template>,
    pub approval: Option<Approval>,
}

impl Stakes {
    pub fn class(&self, input: &Input) -> Class {
        self.class_when(|condition| condition.touches(input))
    }

    fn class_when(&self, holds: impl Fn(&Condition) -> bool) -> Class {
        match self.effect {
            Effect::Read => Class::Read,
            Effect::Write if self.action.verb == "exec" && self.action.group != Action::AGENT_GROUP => {
                Class::Exec
            }
            Effect::Write if self.destructive.as_ref().is_some_and(holds) => Class::Destructive,
            Effect::Write => Class::Write,
        }
    }

    /// The class before any input is known.
    pub fn base_class(&self) -> Class {
        self.class_when(|condition| condition.0.is_empty())
    }

    pub fn approval_for(&self, input: &Input) -> Option<&Approval> {
        self.approval.as_ref().filter(|approval| approval.when.touches(input))
    }

    /// A template that fails on this input is shown as written, so the warning is never lost.
    pub fn risk_of(&self, input: &Input) -> Option<String> {
        self.risk.as_ref().map(|risk| risk.render(&Scope::of(input)).unwrap_or_else(|_| risk.0.clone()))
    }
}
