//! What a thread remembers of its offers, so that a correction can put an end to one.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::common::ids::{MessageId, RequestId};

/// How a request stands to the offers that its requester has open in the thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// Its offer replaces earlier ones of the same command.
    #[default]
    Unmarked,
    /// It replaces none.
    New,
    /// It also replaces the newest one, whatever that one's command.
    Corrects,
}

/// An offer that nobody has run or cancelled yet. This is enough to spend it, and not to run it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenOffer {
    pub id: RequestId,
    /// A command's name, or `agent:<name>`.
    pub command: String,
    pub line: String,
    pub relation: Relation,
    /// When its request reached the door.
    pub asked: Timestamp,
    pub expires: Timestamp,
    /// Absent until it is posted, and for a message that cannot be edited.
    pub message: Option<MessageId>,
}

/// One person's, in one conversation.
#[derive(Clone, Debug, Default)]
pub struct OpenOffers {
    pub oldest_first: Vec<OpenOffer>,
    /// The last one that was added, even if it has been closed since.
    pub newest: Option<RequestId>,
}

impl OpenOffers {
    pub fn unexpired(&self, now: Timestamp) -> impl Iterator<Item = &OpenOffer> {
        self.oldest_first.iter().filter(move |offer| !offer.has_expired(now))
    }

    pub fn expired(&self, now: Timestamp) -> impl Iterator<Item = &OpenOffer> {
        self.oldest_first.iter().filter(move |offer| offer.has_expired(now))
    }
}

impl OpenOffer {
    /// A token's expiry counts in whole seconds.
    fn has_expired(&self, now: Timestamp) -> bool {
        self.expires.as_second() < now.as_second()
    }
}
