//! What a command or an agent puts at stake, and the class that follows from it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use super::policy::ANY;
use super::{Condition, Input, Param};
use crate::catalogue::template::{Scope, Template};
use crate::common::ids::RoleName;

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Effect {
    Read,
    Write,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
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

    pub const BREAK_LOCK: &str = "lock:break";
    pub const REQUEST_ACCESS: &str = "access:request";

    /// Either half may be `*`, and so may the whole.
    pub fn parse_pattern(text: &str) -> Option<Self> {
        Self::parse(if text == ANY { "*:*" } else { text })
    }

    /// Whether this pattern takes in the action.
    pub fn matches(&self, action: &Self) -> bool {
        let Self { group, verb } = self;
        // The second half of an agent's action is a name, so `*:read` must not reach an agent called read.
        let any_group = group == ANY && (verb == ANY || action.group != Self::AGENT_GROUP);
        (any_group || *group == action.group) && (verb == ANY || *verb == action.verb)
    }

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

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    #[serde(default)]
    pub when: Condition,
    pub by: Vec<RoleName>,
    #[serde(default, deserialize_with = "crate::common::duration::optional_duration")]
    pub ttl: Option<Duration>,
    /// How many different people must approve.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub count: u8,
}

fn one() -> u8 {
    1
}

fn is_one(count: &u8) -> bool {
    *count == 1
}

impl Approval {
    pub fn by_one_of(roles: &[RoleName]) -> Self {
        Self { when: Condition::default(), by: roles.to_vec(), ttl: None, count: 1 }
    }

    /// Whether whoever gives this approval has given the other too.
    pub fn satisfies(&self, other: &Self) -> bool {
        self.count >= other.count && self.by.iter().all(|role| other.by.contains(role))
    }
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
    pub fn class(&self, params: &[Param], input: &Input) -> Class {
        self.class_when(|condition| condition.touches(params, input))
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

    pub fn approval_for(&self, params: &[Param], input: &Input) -> Option<&Approval> {
        self.approval.as_ref().filter(|approval| approval.when.touches(params, input))
    }

    /// A template that fails on this input is shown as written, so the warning is never lost.
    pub fn risk_of(&self, scope: &Scope) -> Option<String> {
        self.risk.as_ref().map(|risk| risk.render(scope).unwrap_or_else(|_| risk.0.clone()))
    }
}
