//! A trigger: a source of requests that no person typed, and the rules for what they show and suggest.

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::reference::ReferenceError;
use super::template::{Expression, Scope};
use super::{Bind, Catalogue, Reference, Schedule, line};
use crate::common::ids::{CommandName, SecretName};
use crate::common::limits::MAX_SHOWN_READS;
use crate::request::BUTTONS;
use crate::request::alert::{Alert, TriggerKind};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    pub kind: TriggerKind,
    /// Such as `slack:C0OPS`.
    pub channel: String,
    pub token: Option<SecretName>,
    pub signing_secret: Option<SecretName>,
    pub cron: Option<Schedule>,
    #[serde(default)]
    pub rules: Vec<TriggerRule>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TriggerRule {
    pub when: Option<Expression>,
    #[serde(default)]
    pub show: Vec<Reference>,
    #[serde(default)]
    pub suggest: Vec<Reference>,
}

/// What the rules make of one alert.
#[derive(Debug, Default)]
pub struct Applied {
    pub reads: Vec<Bind>,
    /// Lines, for people to say by a button.
    pub suggestions: Vec<String>,
    /// Each with its rule's number, from 1.
    pub failures: Vec<(usize, RuleFailure)>,
}

#[derive(Debug, thiserror::Error)]
pub enum RuleFailure {
    #[error("its `when` failed: {0}")]
    When(String),
    #[error("{0} was left out: {1}")]
    Call(CommandName, ReferenceError),
    #[error("{0} was left out: its line is too long for a button")]
    TooLong(CommandName),
    #[error("{0} was left out: an alert has room for {1}")]
    NoRoom(CommandName, usize),
}

impl Trigger {
    /// Every rule that fits applies. A call that several rules make counts once.
    pub fn apply(&self, catalogue: &Catalogue, alert: &Alert, event: &Value, now: Timestamp) -> Applied {
        let scope = Scope::default().with("alert", alert).with("event", event).with_now(now);
        let (mut reads, mut suggestions, mut failures) = (IndexMap::new(), IndexMap::new(), Vec::new());
        for (rule, number) in self.rules.iter().zip(1..) {
            match rule.when.as_ref().map_or(Ok(true), |when| when.holds(&scope)) {
                Ok(true) => {}
                Ok(false) => continue,
                Err(error) => {
                    failures.push((number, RuleFailure::When(error.to_string())));
                    continue;
                }
            }
            for (references, calls, room) in [
                (&rule.show, &mut reads, MAX_SHOWN_READS),
                (&rule.suggest, &mut suggestions, BUTTONS.per_message),
            ] {
                for reference in references {
                    match call(reference, catalogue, &scope) {
                        Ok((line, bind)) if calls.len() < room || calls.contains_key(&line) => {
                            drop(calls.insert(line, bind))
                        }
                        Ok((_, bind)) => failures.push((number, RuleFailure::NoRoom(bind.command, room))),
                        Err(failure) => failures.push((number, failure)),
                    }
                }
            }
        }
        Applied {
            reads: reads.into_values().collect(),
            suggestions: suggestions.into_keys().collect(),
            failures,
        }
    }
}

fn call(reference: &Reference, catalogue: &Catalogue, scope: &Scope) -> Result<(String, Bind), RuleFailure> {
    let name = || reference.command.clone();
    let bind = reference.bind(catalogue, scope).map_err(|error| RuleFailure::Call(name(), error))?;
    let line = catalogue.command(&bind.command).map(|command| line::canonical(command, &bind.input));
    line.filter(|line| line.len() <= BUTTONS.line_bytes)
        .map(|line| (line, bind))
        .ok_or_else(|| RuleFailure::TooLong(name()))
}
