//! Chat platforms. Each turns its events into jobs, and replies into its own messages.

pub mod discord;
pub mod slack;
pub mod teams;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use usher_core::common::ids::{MessageId, PersonId, RequestId};
use usher_core::config::Config;
use usher_core::execute::ChannelKind;
pub use usher_core::execute::{Audience, Delivery, DeliveryError as ChatError, Freshness};
use usher_core::request::{Origin, Person, Place, Sender, Surface};

use crate::services::Services;

/// How long a platform's word on someone is believed, except at a click.
pub const MEMBERSHIP_MEMORY: Duration = Duration::from_secs(60);

#[async_trait]
pub trait Chat: Send + Sync {
    /// Fails closed: what the platform does not confirm, the person does not have.
    async fn person(&self, sender: &Sender, place: &Place, freshness: Freshness) -> Person;

    /// What the platform last said of someone, for another function to [`Chat::remember`].
    fn recall(&self, _person: &PersonId) -> Option<Identified> {
        None
    }

    fn remember(&self, _identified: Identified) {}

    /// Whether nobody but the person and the door can see what is said there.
    fn is_direct(&self, _place: &Place) -> bool {
        false
    }

    /// Whether the place is another organisation's, where ingest could not tell.
    fn is_abroad(&self, _place: &Place) -> bool {
        false
    }

    fn channel_kind(&self, place: &Place) -> ChannelKind {
        match (self.is_direct(place), self.is_abroad(place)) {
            (true, _) => ChannelKind::Direct,
            (false, true) => ChannelKind::Foreign,
            (false, false) => ChannelKind::Team,
        }
    }

    /// The messages before this one in its thread, oldest first. None where they cannot be read.
    async fn earlier(&self, _origin: &Origin) -> Vec<(Timestamp, String)> {
        Vec::new()
    }

    /// A sign on the person's message that work has begun. Failing to show it stops nothing.
    async fn show_working(&self, origin: &Origin, working: bool);

    /// Returns the message's id, when it can be edited later.
    async fn deliver(&self, origin: &Origin, delivery: &Delivery) -> Result<Option<MessageId>, ChatError>;
}

/// A platform's whole answer about a person, and until when it is believed.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Identified {
    pub person: Person,
    pub until: Timestamp,
}

/// A double click is one answer. A suggestion may be pressed again later, such as after its offer expired.
fn choice_id(question: &RequestId, by: &PersonId, text: &str, pressed_at: Timestamp) -> RequestId {
    const DOUBLE_CLICK_SECONDS: i64 = 10;
    let period = (pressed_at.as_second() / DOUBLE_CLICK_SECONDS).to_string();
    RequestId::derive(&["choice", question.as_str(), by.as_str(), text, &period])
}

pub type Chats = HashMap<Surface, Arc<dyn Chat>>;

/// The platforms that the configuration names.
pub fn connect(config: &Config, services: &Services) -> Chats {
    let mut chats = Chats::new();
    if let Some(table) = &config.slack {
        chats.insert(Surface::Slack, Arc::new(slack::Slack::new(table, &config.policy, services)));
    }
    if let Some(table) = &config.discord {
        chats.insert(Surface::Discord, Arc::new(discord::Discord::new(table, services)));
    }
    if let Some(table) = &config.teams {
        chats.insert(Surface::Teams, Arc::new(teams::Teams::new(table, &config.policy, services)));
    }
    chats
}

/// Draws the reply's chart, if it has one. Should that fail, the sparklines still go out.
pub async fn with_picture(delivery: Delivery) -> Delivery {
    let Some(chart) = delivery.reply.undrawn_chart().cloned() else { return delivery };
    let drawn = tokio::task::spawn_blocking(move || usher_chart::png(&chart)).await;
    match drawn.unwrap_or_else(|panic| Err(panic.to_string())) {
        Ok(png) => Delivery { reply: delivery.reply.with_picture(png), ..delivery },
        Err(cause) => {
            tracing::warn!(cause, "a chart could not be drawn");
            delivery
        }
    }
}
