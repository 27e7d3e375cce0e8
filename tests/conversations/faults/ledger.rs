//! What happened, as those outside the door saw it.

use std::collections::BTreeSet;

use usher_core::common::ids::RequestId;
use usher_core::log::Outcome;
use usher_tests::Shown;

/// Starts the receipt of a press on Stop or a suggestion, which is answered in the thread and not at its response URL.
pub const LINE_PRESS: &str = "line";

#[derive(Default)]
pub struct Ledger {
    /// Each is about the item `m<its index>`, which is how a backend call is traced to it.
    pub conversations: Vec<Conversation>,
    /// The paths of the response URLs on which Slack has taken a message.
    pub responded: BTreeSet<String>,
    /// The conversation of each step of a runbook, in the order that the backend saw them.
    pub steps: Vec<usize>,
}

#[derive(Default)]
pub struct Conversation {
    pub opening: String,
    pub thread: String,
    pub requests: Vec<RequestId>,
    /// A message's request id, or the path of a click's response URL.
    pub acknowledged: BTreeSet<String>,
    /// The requester has pressed Run.
    pub has_consent: bool,
    /// The others who have pressed it.
    pub approvers: BTreeSet<&'static str>,
    /// Each may be answered, even if its acknowledgement was lost.
    pub lines_pressed: usize,
    /// What a client reads of its request, once all has come to rest.
    pub told: Option<Outcome>,
    pub shown: Vec<Shown>,
    pub effects: Vec<Effect>,
}

impl Conversation {
    pub fn line_presses(&self) -> usize {
        self.acknowledged.iter().filter(|receipt| receipt.starts_with(LINE_PRESS)).count()
    }

    pub fn opens_with(&self, opening: &str) -> bool {
        self.opening.starts_with(opening)
    }

    pub fn is_runbook(&self) -> bool {
        self.opening.contains("cycle")
    }
}

/// A call that a backend or an agent acted on.
#[derive(Debug)]
pub struct Effect {
    /// A command's verb, or the type of an agent's event.
    pub name: String,
    pub command: String,
    pub key: String,
    pub had_consent: bool,
    pub approvers: usize,
    pub had_audit_entry: bool,
    pub was_frozen: bool,
    pub plan: PlanWas,
    /// The backend began it and then failed.
    pub failed: bool,
}

#[derive(Debug, PartialEq)]
pub enum PlanWas {
    Absent,
    Open,
    Stopped,
    Ended,
}

impl Effect {
    pub fn is_read(&self) -> bool {
        ["find", "show"].contains(&self.name.as_str())
    }

    pub fn is_idempotent(&self) -> bool {
        ["pin", "melt", "run.steer"].contains(&self.name.as_str())
    }

    pub fn is_write(&self) -> bool {
        ["pin", "drop", "melt", "open", "shut"].contains(&self.name.as_str()) || self.command == "agent:coder"
    }
}
