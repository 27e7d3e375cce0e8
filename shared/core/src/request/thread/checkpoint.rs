use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::common::ids::CommandName;
use crate::common::limits::{MAX_TARGETS, MAX_TURN_CHARS};

/// What one person's commands in one thread have named. It supplies values, never permission or intent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Checkpoint {
    /// As parameter and value, oldest first.
    targets: Vec<(String, String)>,
    last: Option<Recalled>,
}

/// An earlier command. It has no fingerprint, so nothing can run it as it stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recalled {
    pub command: CommandName,
    pub input: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Targets(Vec<(String, String)>),
    Whole { targets: Vec<(String, String)>, last: Recalled },
}

impl From<Stored> for Checkpoint {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Targets(targets) => Self { targets, last: None },
            Stored::Whole { targets, last } => Self { targets, last: Some(last) },
        }
    }
}

impl From<Checkpoint> for Stored {
    fn from(Checkpoint { targets, last }: Checkpoint) -> Self {
        match last {
            Some(last) => Self::Whole { targets, last },
            None => Self::Targets(targets),
        }
    }
}

impl Checkpoint {
    pub fn new(targets: Vec<(String, String)>, last: Option<Recalled>) -> Self {
        Self { targets, last }
    }

    pub fn remember(&mut self, command: Recalled, targets: impl Iterator<Item = (String, String)>) {
        for target in targets.filter(|(_, value)| value.len() <= MAX_TURN_CHARS) {
            self.targets.retain(|known| *known != target);
            self.targets.push(target);
        }
        self.targets.drain(..self.targets.len().saturating_sub(MAX_TARGETS));
        let size: usize = command.input.values().map(|value| value.to_string().len()).sum();
        self.last = (size <= MAX_TURN_CHARS).then_some(command);
    }

    pub fn targets(&self) -> &[(String, String)] {
        &self.targets
    }

    /// The last command that ran or was offered.
    pub fn last(&self) -> Option<&Recalled> {
        self.last.as_ref()
    }

    pub fn values_of(&self, param: &str) -> Vec<String> {
        self.targets.iter().filter(|(name, _)| name == param).map(|(_, value)| value.clone()).collect()
    }
}
