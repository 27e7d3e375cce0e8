use serde::{Deserialize, Serialize};

use crate::common::limits::{MAX_TARGETS, MAX_TURN_CHARS};

/// The things that one person has named in one thread's commands, as parameter and value.
/// It supplies a target, never permission or intent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Checkpoint(Vec<(String, String)>);

impl Checkpoint {
    pub fn remember(&mut self, targets: impl Iterator<Item = (String, String)>) {
        for target in targets.filter(|(_, value)| value.len() <= MAX_TURN_CHARS) {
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
