//! Work that outlives its request: an outside agent's run, or an `async` command's job.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::common::digest::short_digest;
use crate::common::ids::{AgentName, ClientName, MessageId, RequestId, RunId};
use crate::log::{Attribution, Outcome};
use crate::request::thread::Owner;
use crate::request::{Arrival, Origin, Place};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub request: RequestId,
    pub place: Place,
    /// What was started, by whom and under which role.
    #[serde(rename = "act")]
    pub attribution: Attribution,
    /// An agent's run owns its thread; a job has no agent and does not.
    pub agent: Option<AgentName>,
    pub reporter: Reporter,
    /// How long it may stay silent.
    pub timeout: Duration,
    pub started: Timestamp,
}

impl Run {
    /// News of a run is its requester's, and is told where they asked.
    pub fn arrival(&self, received: Timestamp) -> Arrival {
        let origin = Origin { place: self.place.clone(), message: None, handle: None };
        Arrival { id: self.request.clone(), received, origin, sender: self.attribution.person.clone().into() }
    }

    pub fn owner(&self) -> Option<Owner> {
        Some(Owner {
            run: self.id.clone(),
            agent: self.agent.clone()?,
            requester: self.attribution.person.clone(),
        })
    }
}

/// Who may report on a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reporter {
    /// The digest of a token made for this run alone.
    Token(String),
    Client(ClientName),
}

impl Reporter {
    pub fn holding(token: &str) -> Self {
        Self::Token(short_digest(&["run token", token], 64))
    }
}

/// A run, with what has become of it.
#[derive(Clone, Debug, PartialEq)]
pub struct RunState {
    pub run: Run,
    pub silent_at: Timestamp,
    pub status_message: Option<MessageId>,
    pub progress: Option<String>,
    pub end: Option<RunEnd>,
}

impl RunState {
    pub fn new(run: Run) -> Self {
        Self { silent_at: run.started + run.timeout, status_message: None, progress: None, end: None, run }
    }

    pub fn is_live(&self, now: Timestamp) -> bool {
        self.end.is_none() && now < self.silent_at
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEnd {
    Done,
    Failed,
    Stopped,
    Silent,
}

impl From<RunEnd> for Outcome {
    fn from(end: RunEnd) -> Self {
        match end {
            RunEnd::Done => Self::Ran,
            RunEnd::Failed => Self::Failed,
            RunEnd::Stopped => Self::Stopped,
            RunEnd::Silent => Self::Unknown,
        }
    }
}

/// The body of a callback.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// Chosen by the reporter, so that a retry is recognised.
    pub id: String,
    #[serde(rename = "type")]
    pub kind: ReportKind,
    #[serde(default)]
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportKind {
    Progress,
    Done,
    Failed,
}

impl ReportKind {
    pub fn end(self) -> Option<RunEnd> {
        match self {
            Self::Progress => None,
            Self::Done => Some(RunEnd::Done),
            Self::Failed => Some(RunEnd::Failed),
        }
    }
}
