use serde::{Deserialize, Serialize};

use crate::catalogue::{Command, Input};
use crate::limits::{MAX_TARGETS, MAX_TURN_CHARS};

/// The things that one person has named in one thread's commands, as parameter and value.
/// It supplies a target, never permission or intent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Checkpoint(Vec<(String, String)>);

impl Checkpoint {
    pub fn remember(&mut self, command: &Command, input: &Input) {
        let targets = command
            .params
            .iter()
            .filter(|param| param.positional && param.stated && command.builtin().is_none());
        for param in targets {
            let value = input.get(&param.name).filter(|value| param.default() != Some(value));
            let Some(value) =
                value.and_then(|value| value.as_str()).filter(|text| text.len() <= MAX_TURN_CHARS)
            else {
                continue;
            };
            let target = (param.name.clone(), value.to_owned());
            self.0.retain(|known| *known != target);
            self.0.push(target);
        }
        self.0.drain(..self.0.len().saturating_sub(MAX_TARGETS));
    }

    pub fn targets(&self) -> &[(String, String)] {
        &self.0
    }

    pub fn values_of(&self, param: &str) -> Vec<String> {
        self.0.iter().filter(|(name, _)| name == param).map(|(_, value)| value.clone()).collect()
    }
}
