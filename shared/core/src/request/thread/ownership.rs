use serde::{Deserialize, Serialize};

use crate::common::ids::{AgentName, PersonId, RunId};

/// The live run that owns a thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub run: RunId,
    pub agent: AgentName,
    pub requester: PersonId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Utterance {
    TypedLine,
    InferredRead,
    Other,
}

/// The one predicate of ownership: the run that this message is folded into, if any.
pub fn steers<'a>(owner: Option<&'a Owner>, from: &PersonId, utterance: Utterance) -> Option<&'a Owner> {
    match utterance {
        Utterance::TypedLine | Utterance::InferredRead => None,
        Utterance::Other => owner.filter(|owner| owner.requester == *from),
    }
}
