//! What the log holds. These types are the stored format.

pub mod alerts;
pub mod guards;
pub mod run;
mod story;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

pub use story::{Fallback, Spent, Story};

use crate::catalogue::{Class, Input, Refusal, Task};
use crate::common::ids::{CommandName, Fingerprint, PersonId, RequestId, RoleName};
use crate::common::text::join;
use crate::config::Config;
use crate::model::{Fault, Purpose, Usage};
use crate::request::{Brief, How, Place, Verb};

/// A piece of a request's work that is claimed, and so done once. Their order here is their order in the log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClaimKey {
    Deciding(u8),
    /// However a request gets there, it ends under this one key, so it has one answer.
    Ending,
    /// Each press of a button has its own.
    Click(RequestId),
    RunEnd,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum Entry {
    Request {
        place: Place,
        brief: Box<Brief>,
    },
    Attempt(Attempt),
    Lookup(Lookup),
    Verdict(Verdict),
    /// A caller gave no usable answer, so its fallback was used.
    #[serde(rename = "floor")]
    Fallback {
        caller: Purpose,
        reason: String,
        fault: Fault,
    },
    Decision(Decided),
    /// An offer was used up. It can be written only once.
    Spent {
        by: PersonId,
        verb: Verb,
    },
    /// A click changed the offer: it added an approval, or had the offer made anew. Each version of an
    /// offer, named by a digest of its token, can be changed only once.
    Revised {
        by: PersonId,
        version: String,
        approvers: Vec<PersonId>,
    },
    /// A click that did nothing, and what the clicker was told.
    #[serde(rename = "rebuffed")]
    ClickRejected {
        by: PersonId,
        reply: String,
    },
    /// Durable before the effect that it names begins.
    Started(Attribution),
    Ended(Ending),
    Undelivered {
        cause: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub caller: Purpose,
    pub model: String,
    pub answer: String,
    /// Absent when the answer was accepted.
    pub fault: Option<Fault>,
    pub usage: Usage,
    pub latency_ms: u64,
    pub reads_left: u8,
    pub repairs_left: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lookup {
    pub command: CommandName,
    pub input: Input,
    pub ok: bool,
    /// The result or the error, as the operator saw it.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub command: CommandName,
    pub input: Input,
    /// The further orders of the same sentence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub then: Vec<Order>,
    pub agrees: bool,
    pub reason: String,
}

/// A decision, reduced to what an audit or a replay compares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decided {
    pub kind: DecisionKind,
    /// A command's name, or `agent:<name>`.
    pub command: Option<String>,
    pub input: Option<Input>,
    /// The further orders of the same sentence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub then: Vec<Order>,
    pub how: Option<How>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub command: CommandName,
    pub input: Input,
}

impl From<&crate::catalogue::Bind> for Order {
    fn from(bind: &crate::catalogue::Bind) -> Self {
        Self { command: bind.command.clone(), input: bind.input.clone() }
    }
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DecisionKind {
    Command,
    Agent,
    Steer,
    Question,
    Decline,
    Unverified,
    Trouble,
    Mistake,
    Refusal,
    Ignore,
}

/// Who did what, under which role and which configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attribution {
    pub person: PersonId,
    /// A command's name, or `agent:<name>`.
    pub command: Option<String>,
    pub input: Option<Input>,
    pub line: Option<String>,
    pub class: Option<Class>,
    pub role: Option<RoleName>,
    pub approver: Option<PersonId>,
    pub approver_role: Option<RoleName>,
    /// Those who approved before `approver`, where it took several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_approvers: Vec<PersonId>,
    pub config: Fingerprint,
}

impl Attribution {
    /// A request that named nothing to invoke.
    pub fn by(person: &PersonId, config: &Config) -> Self {
        Self {
            person: person.clone(),
            command: None,
            input: None,
            line: None,
            class: None,
            role: None,
            approver: None,
            approver_role: None,
            earlier_approvers: Vec::new(),
            config: config.fingerprint.clone(),
        }
    }

    /// Several orders have their lines one under another, and a command only if they share it.
    pub fn of_all(self, tasks: &[Task]) -> Self {
        match tasks {
            [] => self,
            [only] => self.of(only),
            [first, ..] => Self {
                command: tasks.iter().all(|task| task.name() == first.name()).then(|| first.name()),
                input: None,
                line: Some(join(tasks.iter().map(Task::line), "\n")),
                class: tasks.iter().map(Task::class).max(),
                ..self
            },
        }
    }

    pub fn approvers(&self) -> impl Iterator<Item = &PersonId> {
        self.earlier_approvers.iter().chain(&self.approver)
    }

    /// Whether the person asked for it or approved it.
    pub fn involves(&self, person: &PersonId) -> bool {
        self.person == *person || self.approvers().any(|approver| approver == person)
    }

    pub fn of(self, task: &Task) -> Self {
        Self {
            command: Some(task.name()),
            input: Some(task.input()),
            line: Some(task.line()),
            class: Some(task.class()),
            ..self
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    #[serde(flatten)]
    pub attribution: Attribution,
    /// The start of the reply; for a sensitive result, only its digest.
    pub reply: String,
}

/// How a request stands. An offer or a run gets a second outcome when it is settled.
#[derive(
    Clone, Copy, Debug, Display, EnumIter, EnumString, IntoStaticStr, PartialEq, Eq, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Outcome {
    Ran,
    /// An effect, a job or a run has begun and not yet ended.
    Started,
    /// A `model` agent answered in words.
    Answered,
    Steered,
    Offered,
    /// A write that came as prose on a typed surface.
    HandedBack,
    Asked,
    /// An offer was declined, so nothing ran.
    Cancelled,
    /// A run was ended early, after whatever it had done.
    Stopped,
    /// No command fits, or none passed its verdict.
    Declined,
    /// No role allows it.
    Denied,
    /// Another rule forbids it.
    Refused,
    /// It was not a valid line.
    Invalid,
    Failed,
    /// The effect began, and nobody knows how it ended.
    Unknown,
    /// The model could not be asked.
    Unavailable,
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Success,
    Refusal,
    Failure,
}

impl Outcome {
    pub fn tone(self) -> Tone {
        use Outcome::*;
        match self {
            Ran | Started | Answered | Steered => Tone::Success,
            Offered | HandedBack | Asked | Cancelled | Declined | Denied | Refused | Invalid | Ignored => {
                Tone::Refusal
            }
            Failed | Stopped | Unknown | Unavailable => Tone::Failure,
        }
    }
}

impl From<&Refusal> for Outcome {
    fn from(refusal: &Refusal) -> Self {
        match refusal {
            Refusal::Denied { .. } | Refusal::NoRole { .. } => Self::Denied,
            _ => Self::Refused,
        }
    }
}
