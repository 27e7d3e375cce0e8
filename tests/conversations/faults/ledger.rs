//! What happened, as those outside the door saw it.

use std::collections::BTreeSet;

use usher_core::common::ids::RequestId;
use usher_tests::Shown;

#[derive(Default)]
pub struct Ledger {
    /// Each is about the item `m<its index>`, which is how a backend call is traced to it.
    pub conversations: Vec<Conversation>,
    /// The paths of the response URLs on which Slack has taken a message.
    pub responded: BTreeSet<String>,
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
    pub shown: Vec<Shown>,
    pub effects: Vec<Effect>,
}

/// A call that a backend or an agent acted on.
#[derive(Debug)]
pub struct Effect {
    /// A command's verb, or the type of an agent's event.
    pub name: String,
    pub command: String,
    pub key: String,
    pub had_consent: bool,
    pub had_audit_entry: bool,
}

impl Effect {
    pub fn is_read(&self) -> bool {
        ["find", "show"].contains(&self.name.as_str())
    }

    pub fn is_idempotent(&self) -> bool {
        ["pin", "run.steer"].contains(&self.name.as_str())
    }

    pub fn is_write(&self) -> bool {
        ["item pin", "item drop", "agent:coder"].contains(&self.command.as_str())
    }
}
