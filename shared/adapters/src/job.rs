//! What crosses a queue. The job carries everything, so no function remembers anything.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};
use usher_core::common::ids::RunId;
use usher_core::common::limits::FORMAT_VERSION;
use usher_core::decide::{Decision, Instruction, Operation};
use usher_core::execute::WorkSign;
use usher_core::log::run::Report;
use usher_core::model::Purpose;
pub use usher_core::request::Arrival;
use usher_core::request::alert::Notification;
use usher_core::request::thread::Position;
use usher_core::request::{Brief, Click, Entrance, Message};

use crate::chat::Identified;

/// A function behind a queue.
#[derive(Clone, Copy, Debug, Display, EnumIter, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Route,
    Verify,
    Execute,
}

/// A lease outlasts its function by this much, so nobody takes over from one that still runs.
pub const LEASE_MARGIN: Duration = Duration::from_secs(10);
/// Deliveries of a job before it goes to the dead-letter queue.
pub const MAX_DELIVERIES: u32 = 5;

impl Stage {
    pub fn of(instruction: &Instruction) -> Self {
        match instruction {
            Instruction::Ask(Purpose::Intake | Purpose::Operator | Purpose::Readers | Purpose::Agent) => {
                Self::Route
            }
            Instruction::Ask(Purpose::Verifier) => Self::Verify,
            Instruction::Lookup(_)
            | Instruction::List(_)
            | Instruction::Read(..)
            | Instruction::Conclude(_) => Self::Execute,
        }
    }

    /// Route has the model's key, so it gets the verdict itself and saves a hop.
    pub fn performs(self, instruction: &Instruction) -> bool {
        let needed = Self::of(instruction);
        self == needed || (self, needed) == (Self::Route, Self::Verify)
    }

    /// Route may ask the operator with its verdicts, the choice of an agent and an agent in turn.
    pub fn timeout(self) -> Duration {
        Duration::from_secs(match self {
            Self::Route => 140,
            Self::Verify => 70,
            Self::Execute => 120,
        })
    }

    pub fn lease(self) -> Duration {
        self.timeout() + LEASE_MARGIN
    }

    /// A job comes back only once the lease of whoever died with it has run out.
    pub fn visibility(self) -> Duration {
        self.lease() + LEASE_MARGIN
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Message(Arrival, Message),
    /// A message that ingest took for a typed line, and so sent past route.
    Line(Arrival, Message),
    Step(Arrival, Box<InProgress>),
    Decided(Arrival, Box<Decided>),
    Click(Arrival, Click),
    Report {
        run: RunId,
        report: Report,
        received: Timestamp,
    },
    Trigger(Notification),
    /// From a schedule: look for what is due, such as a run that has gone silent.
    Sweep,
    Silence {
        run: RunId,
    },
}

/// An operation between two functions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InProgress {
    pub step: u8,
    pub stage: Stage,
    pub operation: Operation,
    /// Where the request stands among its thread's turns.
    pub turn: Option<Position>,
    /// Whether the message has the sign that the door is working on it.
    #[serde(default)]
    pub has_sign: bool,
    /// Saves the next function from asking the platform again. It is queued, and never stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requester: Option<Identified>,
}

/// All that execute needs of an operation that has its decision.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decided {
    pub brief: Brief,
    pub decision: Decision,
    pub turn: Option<Position>,
    pub sign: WorkSign,
    /// As in [`InProgress`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requester: Option<Identified>,
}

impl InProgress {
    pub fn decided(&self) -> Option<Decided> {
        Some(Decided {
            decision: self.operation.decision()?.clone(),
            brief: self.operation.brief().clone(),
            turn: self.turn,
            sign: if self.has_sign { WorkSign::Shown } else { WorkSign::Absent },
            requester: self.requester.clone(),
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Envelope<J> {
    v: u32,
    job: J,
}

#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error("the job has format {0}, and this build reads format {FORMAT_VERSION}")]
    Version(u32),
    /// The parser's message could quote what someone wrote, so only the place is kept.
    #[error("the job cannot be read, at column {0}")]
    Unreadable(usize),
}

impl Job {
    pub fn stage(&self) -> Stage {
        match self {
            Self::Message(_, message) if message.entrance != Entrance::Line => Stage::Route,
            Self::Step(_, in_progress) => in_progress.stage,
            Self::Message(..)
            | Self::Line(..)
            | Self::Decided(..)
            | Self::Click(..)
            | Self::Report { .. }
            | Self::Trigger(_)
            | Self::Sweep
            | Self::Silence { .. } => Stage::Execute,
        }
    }

    /// What the function before this one was told of the sender.
    pub fn requester(&self) -> Option<(&Arrival, &Identified)> {
        match self {
            Self::Step(arrival, step) => Some(arrival).zip(step.requester.as_ref()),
            Self::Decided(arrival, decided) => Some(arrival).zip(decided.requester.as_ref()),
            _ => None,
        }
    }

    /// What its log lines are filed under.
    pub fn subject(&self) -> &str {
        match self {
            Self::Message(arrival, _)
            | Self::Line(arrival, _)
            | Self::Step(arrival, _)
            | Self::Decided(arrival, _)
            | Self::Click(arrival, _) => arrival.id.as_str(),
            Self::Report { run, .. } | Self::Silence { run } => run.as_str(),
            Self::Trigger(notification) => notification.trigger.as_str(),
            Self::Sweep => "sweep",
        }
    }

    pub fn encode(&self) -> String {
        let json = serde_json::to_string(&Envelope { v: FORMAT_VERSION, job: self })
            .expect("a job has only string keys");
        // SQS refuses these two, and JSON would leave them unescaped.
        json.replace('\u{fffe}', r"\ufffe").replace('\u{ffff}', r"\uffff")
    }

    pub fn decode(json: &str) -> Result<Self, JobError> {
        match serde_json::from_str::<Envelope<Self>>(json) {
            Ok(Envelope { v: FORMAT_VERSION, job }) => Ok(job),
            Ok(Envelope { v, .. }) => Err(JobError::Version(v)),
            Err(error) => Err(JobError::Unreadable(error.column())),
        }
    }
}
