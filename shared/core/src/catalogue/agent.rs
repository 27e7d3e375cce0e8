//! One agent: something that takes the person's own words instead of typed input.

use std::time::Duration;

use serde::Serialize;
use url::Url;

use super::{Command, Stakes};
use crate::common::ids::{AgentName, Fingerprint, SecretName};

#[derive(Debug, Serialize)]
pub struct Agent {
    pub name: AgentName,
    pub description: String,
    pub stakes: Stakes,
    pub kind: AgentKind,
    /// The names of the commands that a `model` agent may run. One may end in `*`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<String>,
}

#[derive(Debug, Serialize)]
pub enum AgentKind {
    /// Answers in words, and has no tools but its `reads`.
    Model,
    Http(Endpoint),
}

#[derive(Debug, Serialize)]
pub struct Endpoint {
    pub url: Url,
    pub signing_secret: SecretName,
    /// How long a run may stay silent.
    pub timeout: Duration,
}

impl Agent {
    pub fn endpoint(&self) -> Option<&Endpoint> {
        match &self.kind {
            AgentKind::Http(endpoint) => Some(endpoint),
            AgentKind::Model => None,
        }
    }

    pub fn may_read(&self, command: &Command) -> bool {
        self.reads.iter().any(|pattern| Self::gives(pattern, command))
    }

    /// A pattern gives only plain reads that need nobody's approval, whatever else it matches.
    pub fn gives(pattern: &str, command: &Command) -> bool {
        let name = command.name.as_str();
        let matches = pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start));
        matches && command.is_plain_read() && command.stakes.approval.is_none()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        super::command::fingerprint(self)
    }
}
