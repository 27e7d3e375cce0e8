//! What the door remembers of a conversation, and what that lets it conclude.

mod background;
mod checkpoint;
mod offers;
mod ownership;
mod settings;

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use checkpoint::{Checkpoint, Recalled};
pub use offers::{OpenOffer, OpenOffers, Relation};
pub use ownership::{Owner, Utterance, steers};
pub use settings::{IntakeMode, Setting, SettingScope, Settings};

use crate::common::ids::{PersonId, RequestId};
use crate::common::limits::{MAX_TURN_CHARS, THREAD_MEMORY, UNTHREADED_MEMORY};
use crate::common::redact::redact;
use crate::common::text::clip;
use crate::request::{How, Place};

/// A thread; or, where there is none, one person's exchange with the door in a channel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conversation {
    pub key: String,
    pub memory: Duration,
}

impl Conversation {
    /// Typed surfaces have none: each of their requests stands alone.
    pub fn of(place: &Place, person: &PersonId) -> Option<Self> {
        let (within, memory) = match &place.thread {
            Some(thread) => (thread.as_str(), THREAD_MEMORY),
            None => (person.as_str(), UNTHREADED_MEMORY),
        };
        place.surface.is_chat().then(|| Self { key: format!("{}#{within}", place.channel_name()), memory })
    }
}

/// A turn's place: the platform's time in microseconds, then a count for turns that have no time of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position(pub i64, pub u32);

impl Position {
    pub fn at(time: Timestamp) -> Self {
        Self(time.as_microsecond().max(0), 0)
    }

    pub fn next(self) -> Self {
        Self(self.0, self.1.saturating_add(1))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Door,
    Person(PersonId),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub author: Author,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<OpenQuestion>,
    /// It was not said to the door: the intake gate took it so, or it came before the first mention.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub aside: bool,
}

impl Turn {
    pub fn new(author: Author, text: &str) -> Self {
        Self { author, text: clip(&redact(text), MAX_TURN_CHARS), question: None, aside: false }
    }

    pub fn is_by(&self, person: &PersonId) -> bool {
        matches!(&self.author, Author::Person(author) if author == person)
    }
}

/// Kept on the door's turn that asks it, and nowhere else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenQuestion {
    pub id: RequestId,
    pub to: PersonId,
    /// The request that an answer completes, with any earlier answers.
    pub request: Vec<String>,
    /// A value from a lookup that the question proposed.
    pub guess: Option<String>,
    /// Absent for a question in the model's own words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Unfinished>,
}

/// A command that lacks one value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unfinished {
    /// With only the values that were beyond doubt.
    pub so_far: Recalled,
    pub param: String,
    pub choices: Vec<String>,
    pub how: How,
}

/// The conversation as one requester meets it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Context {
    /// Oldest first.
    pub turns: Vec<Turn>,
    pub checkpoint: Checkpoint,
    pub owner: Option<Owner>,
    pub settings: Settings,
    /// The requester's own, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<OpenOffer>,
}

impl Context {
    /// A question is open while it is the newest turn.
    pub fn question_for(&self, person: &PersonId) -> Option<&OpenQuestion> {
        self.turns.last()?.question.as_ref().filter(|question| question.to == *person)
    }

    /// A button names its question, so what others have said since does not close it.
    pub fn return_to(&mut self, question: &RequestId, person: &PersonId) -> bool {
        let is_it = |turn: &Turn| {
            turn.question.as_ref().is_some_and(|asked| asked.id == *question && asked.to == *person)
        };
        let found = self
            .turns
            .iter()
            .rposition(|turn| is_it(turn) || turn.is_by(person))
            .filter(|at| is_it(&self.turns[*at]));
        found.inspect(|at| self.turns.truncate(at + 1)).is_some()
    }
}
