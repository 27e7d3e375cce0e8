//! A command with its whole input, as evaluations compare them.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_core::catalogue::{Bind, Input};
use usher_core::common::ids::CommandName;
use usher_core::log::{Order, Verdict};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BoundCommand {
    pub command: CommandName,
    #[serde(default)]
    pub input: Input,
    /// The further orders of a plan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub then: Vec<BoundCommand>,
}

impl BoundCommand {
    pub fn followed_by(command: CommandName, input: Input, then: &[Order]) -> Self {
        let alone = |order: &Order| Self::followed_by(order.command.clone(), order.input.clone(), &[]);
        Self { command, input, then: then.iter().map(alone).collect() }
    }
}

impl PartialEq for BoundCommand {
    fn eq(&self, other: &Self) -> bool {
        self.command == other.command && same_fields(&self.input, &other.input) && self.then == other.then
    }
}

impl From<Bind> for BoundCommand {
    fn from(Bind { command, input, .. }: Bind) -> Self {
        Self { command, input, then: Vec::new() }
    }
}

impl From<&Verdict> for BoundCommand {
    fn from(verdict: &Verdict) -> Self {
        Self::followed_by(verdict.command.clone(), verdict.input.clone(), &verdict.then)
    }
}

impl std::fmt::Display for BoundCommand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.command)?;
        self.input.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))?;
        self.then.iter().try_for_each(|next| write!(f, ", then {next}"))
    }
}

/// JSON's equality, but `3` is `3.0`.
pub fn same_value(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() != b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_value(a, b))
        }
        (Value::Object(a), Value::Object(b)) => same_fields(a, b),
        _ => a == b,
    }
}

pub(crate) fn same_fields(a: &Input, b: &Input) -> bool {
    a.len() == b.len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| same_value(a, b)))
}
