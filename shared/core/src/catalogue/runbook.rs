//! A runbook: a command with steps in place of a call.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reference::{ReferenceError, root_of};
use super::template::{Expression, Scope};
use super::{Bind, Catalogue, Input, Reference};
use crate::common::duration::optional_duration;
use crate::common::ids::CommandName;
use crate::common::limits::MAX_STEP_ITEMS;
use crate::common::redact::MARK;

const DEFAULT_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunbookStep {
    /// Later steps find its result under `steps.<id>`.
    pub id: Option<String>,
    pub command: CommandName,
    #[serde(default)]
    pub input: Input,
    /// A list. The command runs once for each `item`.
    pub each: Option<Expression>,
    pub when: Option<Expression>,
    /// The read is repeated until this holds of its `result`.
    pub until: Option<Expression>,
    #[serde(default, deserialize_with = "optional_duration")]
    pub every: Option<Duration>,
    #[serde(default, deserialize_with = "optional_duration")]
    pub timeout: Option<Duration>,
}

/// One call that a step makes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepCall {
    pub bind: Bind,
    /// Kept only where `until` may name it.
    pub item: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StepError {
    #[error("{expression} could not be worked out: {cause}")]
    Expression { expression: String, cause: String },
    #[error("{0} is not a list")]
    NotAList(String),
    #[error("it has {0} items, and the limit is {MAX_STEP_ITEMS}")]
    TooManyItems(usize),
    #[error("`{0}` reads a part that was redacted or hidden")]
    Withheld(String),
    #[error(transparent)]
    Input(#[from] ReferenceError),
}

impl RunbookStep {
    pub fn reference(&self) -> Reference {
        Reference { command: self.command.clone(), input: self.input.clone() }
    }

    pub fn pause(&self) -> Duration {
        self.every.unwrap_or(DEFAULT_PAUSE)
    }

    /// The dotted names that decide which calls it makes.
    pub fn names(&self) -> HashSet<String> {
        let expressions = self.each.iter().chain(&self.when).flat_map(|it| it.names().unwrap_or_default());
        expressions
            .chain(self.reference().templates().flat_map(|it| it.names().unwrap_or_default()))
            .collect()
    }

    /// Whether its calls are known when the runbook is offered.
    pub fn can_be_foreseen(&self) -> bool {
        !self.names().iter().any(|name| ["steps", "requester", "approver"].contains(&root_of(name)))
    }

    /// Every call is worked out before the first is made, so one bad item stops them all.
    /// With `each`, `when` is asked of each item.
    pub fn calls(&self, catalogue: &Catalogue, scope: &Scope) -> Result<Vec<StepCall>, StepError> {
        let failed = |expression: &Expression, error: &dyn std::error::Error| StepError::Expression {
            expression: expression.0.clone(),
            cause: error.to_string(),
        };
        let applies = |scope: &Scope| match &self.when {
            Some(when) if reads_a_withheld_value(when, scope) => Err(StepError::Withheld(when.0.clone())),
            Some(when) => when.holds(scope).map_err(|error| failed(when, &error)),
            None => Ok(true),
        };
        let asks_of_items = self
            .when
            .iter()
            .flat_map(|when| when.names().unwrap_or_default())
            .any(|name| root_of(&name) == "item");
        if !asks_of_items && !applies(scope)? {
            return Ok(Vec::new());
        }
        let items = match &self.each {
            None => vec![None],
            Some(each) => match each.evaluate(scope).map_err(|error| failed(each, &error))? {
                Some(Value::Array(items)) if items.len() > MAX_STEP_ITEMS => {
                    return Err(StepError::TooManyItems(items.len()));
                }
                Some(Value::Array(items)) => items.into_iter().map(Some).collect(),
                _ => return Err(StepError::NotAList(each.0.clone())),
            },
        };
        let (reference, mut calls) = (self.reference(), Vec::new());
        for item in items {
            let scope = item.iter().fold(scope.clone(), |scope, item| scope.with("item", item));
            if !asks_of_items || applies(&scope)? {
                calls.push(StepCall {
                    bind: reference.bind(catalogue, &scope)?,
                    item: item.filter(|_| self.until.is_some()),
                });
            }
        }
        Ok(calls)
    }
}

/// The mark in its place would make any comparison with it a guess.
fn reads_a_withheld_value(expression: &Expression, scope: &Scope) -> bool {
    let is_mark =
        |path: &str| Expression(path.to_owned()).evaluate(scope).is_ok_and(|it| it == Some(MARK.into()));
    expression
        .names()
        .unwrap_or_default()
        .iter()
        .any(|name| name.match_indices('.').map(|(end, _)| &name[..end]).chain([name.as_str()]).any(is_mark))
}
