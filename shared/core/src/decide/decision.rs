//! The one decision that a request ends in.

use serde::{Deserialize, Serialize};

use super::{Question, Rewording};
use crate::catalogue::line::Mistake;
use crate::catalogue::{Bind, Refusal};
use crate::common::ids::{AgentName, CommandName};
use crate::log::{Decided, DecisionKind};
use crate::model::Trouble;
use crate::request::How;
use crate::request::thread::{Owner, Relation};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Command {
        bind: Bind,
        /// The further orders of the same sentence, which make it a plan.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        then: Vec<Bind>,
        how: How,
        #[serde(default)]
        relation: Relation,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        rewordings: Vec<Rewording>,
    },
    /// An outside agent, which gets the person's own words.
    Agent {
        name: AgentName,
        how: How,
    },
    /// A `model` agent has answered.
    Words {
        agent: AgentName,
        text: String,
    },
    /// A `model` agent has run its reads.
    Findings(super::Findings),
    Steer(Owner),
    Question(Question),
    /// No command fits. The reason is the model's, where it gave one.
    Decline {
        reason: Option<String>,
    },
    /// The person said not to do something. Left to answer that, a model claims to have stopped it.
    Refrain,
    /// The person takes back what they have been offered in this thread.
    Withdraw,
    /// A bind was rejected or left without a verdict, and nothing took its place.
    Unverified {
        nearest: CommandName,
        trouble: Option<Trouble>,
    },
    /// The `values` of a write's parameter could not be read.
    Unchecked {
        param: String,
        source: CommandName,
        cause: String,
        how: How,
    },
    Trouble(Trouble),
    Mistake(Mistake),
    /// A sentence, where no model is configured.
    NoModel(Mistake),
    Refuse(Refusal),
    /// The message was not for the door.
    Ignore,
}

impl From<&Decision> for Decided {
    fn from(decision: &Decision) -> Self {
        let only = |kind| Self { kind, command: None, input: None, then: Vec::new(), how: None };
        let agent = |kind, name: &AgentName| Self { command: Some(name.label()), ..only(kind) };
        match decision {
            Decision::Command { bind, then, how, .. } => Self {
                kind: DecisionKind::Command,
                command: Some(bind.command.to_string()),
                input: Some(bind.input.clone()),
                then: then.iter().map(Into::into).collect(),
                how: Some(*how),
            },
            Decision::Agent { name, how } => Self { how: Some(*how), ..agent(DecisionKind::Agent, name) },
            Decision::Words { agent: name, .. } => agent(DecisionKind::Agent, name),
            Decision::Findings(found) => agent(DecisionKind::Agent, &found.agent),
            Decision::Steer(owner) => agent(DecisionKind::Steer, &owner.agent),
            Decision::Question(_) => only(DecisionKind::Question),
            Decision::Decline { .. } | Decision::Refrain | Decision::Withdraw => only(DecisionKind::Decline),
            Decision::Unverified { .. } => only(DecisionKind::Unverified),
            Decision::Trouble(_) => only(DecisionKind::Trouble),
            Decision::Mistake(_) | Decision::NoModel(_) => only(DecisionKind::Mistake),
            Decision::Refuse(Refusal::Denied { name, .. }) => {
                Self { command: Some(name.clone()), ..only(DecisionKind::Refusal) }
            }
            Decision::Refuse(_) | Decision::Unchecked { .. } => only(DecisionKind::Refusal),
            Decision::Ignore => only(DecisionKind::Ignore),
        }
    }
}
