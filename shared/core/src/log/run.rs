//! Work that outlives its request: an outside agent's run, an `async` command's job, or a plan.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalogue::Bind;
use crate::common::digest::short_digest;
use crate::common::ids::{AgentName, ClientName, MessageId, PersonId, RequestId, RunId};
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
    /// Present where the door itself works through the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    /// The plan that waits for this job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<RunId>,
    /// The line that reverses a job, once it has finished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<Result<String, String>>,
}

/// What was confirmed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// One runbook, or several commands.
    pub orders: Vec<Bind>,
    /// What each row of its message is about.
    pub rows: Vec<String>,
    /// The freezes that its approvers have overridden.
    pub overridden: Vec<String>,
}

impl Run {
    /// News of a run is its requester's, and is told where they asked.
    pub fn arrival(&self, received: Timestamp) -> Arrival {
        let origin = Origin { place: self.place.clone(), message: None, handle: None };
        Arrival { id: self.request.clone(), received, origin, sender: self.attribution.person.clone().into() }
    }

    pub fn stop_button(&self) -> RequestId {
        RequestId::derive(&["stop", self.request.as_str()])
    }

    /// A job that a plan waits for is stopped with that plan.
    pub fn has_stop_button(&self) -> bool {
        self.place.surface.is_chat() && self.parent.is_none()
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
    /// For a plan, when to wake it.
    pub silent_at: Timestamp,
    pub status_message: Option<MessageId>,
    pub progress: Option<String>,
    pub end: Option<RunEnd>,
    /// Who has asked a plan to start no further step.
    pub stopped_by: Option<PersonId>,
}

impl RunState {
    pub fn new(run: Run) -> Self {
        Self {
            silent_at: run.started + run.timeout,
            status_message: None,
            progress: None,
            end: None,
            stopped_by: None,
            run,
        }
    }

    pub fn is_live(&self, now: Timestamp) -> bool {
        self.end.is_none() && (self.run.plan.is_some() || now < self.silent_at)
    }

    /// Whether the schedule should give it a job.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.silent_at <= now || self.end.is_some() || self.stopped_by.is_some()
    }

    /// A plan's reply takes the place of its status message.
    pub fn arrival(&self, received: Timestamp) -> Arrival {
        let mut arrival = self.run.arrival(received);
        arrival.origin.message = self.status_message.clone().filter(|_| self.run.plan.is_some());
        arrival
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEnd {
    Done,
    Failed,
    Stopped,
    Silent,
    /// A step of a plan began, and nobody knows how it ended.
    Unknown,
}

impl From<RunEnd> for Outcome {
    fn from(end: RunEnd) -> Self {
        match end {
            RunEnd::Done => Self::Ran,
            RunEnd::Failed => Self::Failed,
            RunEnd::Stopped => Self::Stopped,
            RunEnd::Silent | RunEnd::Unknown => Self::Unknown,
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
