//! One agent: something that takes the person's own words instead of typed input.

use std::time::Duration;

use serde::Serialize;
use url::Url;

use super::Stakes;
use crate::common::ids::{AgentName, Fingerprint, SecretName};

#[derive(Debug, Serialize)]
pub struct Agent {
    pub name: AgentName,
    pub description: String,
    pub stakes: Stakes,
    pub kind: AgentKind,
}

#[derive(Debug, Serialize)]
pub enum AgentKind {
    /// Answers in words and has no tools.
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

    pub fn fingerprint(&self) -> Fingerprint {
        super::command::fingerprint(self)
    }
}
