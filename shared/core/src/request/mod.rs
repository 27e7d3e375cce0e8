//! What a surface hands to the door: who said what, and where.

pub mod alert;
mod brief;
mod buttons;
mod click;
mod member;
mod surface;
pub mod thread;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use brief::{Brief, agent_pick};
pub use buttons::LineButtons;
pub use click::{Click, Terms, Token, Verb};
pub use member::Member;
pub use surface::{Abilities, BUTTONS, Hears, Ids, PART_CHARS, Surface, Tables, Threads};

use crate::common::ids::{
    ChannelId, GroupId, MessageId, PersonId, RequestId, ServiceUrl, ThreadId, WorkspaceId,
};
use crate::common::limits::{MAX_MESSAGE_CHARS, MAX_TURN_CHARS};
use crate::common::redact::redact;
use crate::common::text::clip;
use crate::common::time::{LocalTime, Zone};

/// Where something was said. Typed surfaces leave all but the surface empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub surface: Surface,
    pub workspace: WorkspaceId,
    pub channel: ChannelId,
    /// Absent in a slash command, and at the top of a direct conversation.
    pub thread: Option<ThreadId>,
    /// Results go to the requester alone, as in a channel shared with another organisation.
    pub private: bool,
    /// Where its platform takes messages for it, on a platform that has several such addresses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<ServiceUrl>,
}

impl Place {
    pub fn typed(surface: Surface) -> Self {
        let (workspace, channel) = Default::default();
        Self { surface, workspace, channel, thread: None, private: false, service: None }
    }

    /// The door hears no message there but the slash command.
    pub fn takes_only_slash(&self) -> bool {
        match self.surface.abilities().map(|abilities| abilities.hears) {
            Some(Hears::SlashOnly) => true,
            Some(Hears::MessagesAndSlash) => self.private && self.thread.is_none(),
            Some(Hears::Messages) | None => false,
        }
    }

    /// Where the messages of a thread go that the door itself opens in this channel. `first` is the
    /// message that opened it. Where messages start no threads, they follow each other in the channel.
    pub fn of_own_thread(&self, request: &RequestId, first: Option<&MessageId>) -> Self {
        let thread = match self.surface.abilities().map(|abilities| abilities.threads) {
            Some(Threads::UnderMessage) => first.map(MessageId::as_str),
            Some(Threads::Named) => Some(request.as_str()),
            None => None,
        };
        Self { thread: thread.map(ThreadId::new), ..self.clone() }
    }

    /// The channel as a role's `channels` names it. The playground may stand in for any channel.
    pub fn channel_name(&self) -> String {
        match self.surface {
            Surface::Local if self.channel.as_str().contains(':') => self.channel.to_string(),
            surface => format!("{surface}:{}", self.channel),
        }
    }
}

/// A place, with what the surface needs to answer there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub place: Place,
    /// The person's message, or the one whose button was clicked.
    pub message: Option<MessageId>,
    pub handle: Option<Handle>,
}

/// A short-lived credential for answering, such as a response URL. It is never stored.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handle(pub String);

impl std::fmt::Debug for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Handle(..)")
    }
}

/// Who an authenticated event came from, with whatever the event itself says about them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sender {
    pub id: PersonId,
    pub home: Option<WorkspaceId>,
    pub groups: Option<Vec<GroupId>>,
}

impl From<PersonId> for Sender {
    fn from(id: PersonId) -> Self {
        Self { id, home: None, groups: None }
    }
}

/// What ingest knew of a message or a click. It is passed along, and never stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arrival {
    pub id: RequestId,
    pub received: Timestamp,
    pub origin: Origin,
    pub sender: Sender,
}

/// A sender, once the platform has been asked about them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    pub id: PersonId,
    pub standing: Standing,
    pub groups: Vec<GroupId>,
    pub email: Option<String>,
    /// From their profile, where the platform has one.
    pub zone: Option<Zone>,
}

impl Person {
    pub fn new(id: PersonId, standing: Standing) -> Self {
        Self { id, standing, groups: Vec::new(), email: None, zone: None }
    }

    /// `otherwise` is the door's own zone.
    pub fn local_time(&self, at: Timestamp, otherwise: &Zone) -> LocalTime {
        LocalTime { at, zone: self.zone.as_ref().unwrap_or(otherwise).clone() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Member,
    /// A member, about one of whose groups the platform could not be asked.
    PartlyKnown,
    /// A guest, or someone from another organisation.
    Outsider,
    /// The platform could not be asked; counts as an outsider.
    Unknown,
}

impl Standing {
    pub fn is_member(self) -> bool {
        matches!(self, Self::Member | Self::PartlyKnown)
    }

    /// Whether they may hold roles that the door could not confirm.
    pub fn is_in_doubt(self) -> bool {
        matches!(self, Self::PartlyKnown | Self::Unknown)
    }
}

/// How text came in, which decides how it is read and what it may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entrance {
    /// A line or a sentence, in chat.
    Chat,
    /// `usher ask` and `POST /v1/messages`, which never write.
    Prose,
    /// `usher run`, `POST /v1/commands` and MCP, which never ask a model to bind.
    Line,
    /// A line that a button in chat has said for whoever pressed it.
    Button,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// As the person typed it, without the platform's markup, the door's own mention or any secret.
    pub text: String,
    pub entrance: Entrance,
    /// False for a thread reply that does not mention the door.
    pub addressed: bool,
    /// The platform's time, which orders turns. Without one the message counts as the newest.
    pub said_at: Option<Timestamp>,
    /// The question whose button produced this text.
    pub answers: Option<RequestId>,
    /// The words of a message that came attached to this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forwarded: Option<String>,
}

impl Message {
    pub fn new(entrance: Entrance, text: &str) -> Self {
        // One character past the limit is enough to refuse it, and keeps the job small. Spaces
        // make up for what redaction took from an overlong message, so that it stays overlong.
        let is_overlong = text.chars().nth(MAX_MESSAGE_CHARS).is_some();
        let padding = std::iter::repeat_n(' ', if is_overlong { MAX_MESSAGE_CHARS + 1 } else { 0 });
        let text = redact(text).chars().chain(padding).take(MAX_MESSAGE_CHARS + 1).collect();
        Self { text, entrance, addressed: true, said_at: None, answers: None, forwarded: None }
    }

    pub fn forwarding(self, words: Option<String>) -> Self {
        let kept = |words: String| clip(&redact(&clip(&words, MAX_MESSAGE_CHARS)), MAX_TURN_CHARS);
        Self { forwarded: words.map(kept), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Typed,
    /// Chosen by a model. For a command, its verdict was yes.
    Inferred,
}
