//! Microsoft Teams, through the Bot Framework's connector.

mod api;
mod buttons;
mod card;
mod cloud;
mod deliver;
mod elements;
mod html;
mod inbound;
mod keys;
mod people;
mod token;

use async_trait::async_trait;
use usher_core::catalogue::policy::Policy;
use usher_core::common::ids::MessageId;
use usher_core::config::TeamsConfig;
use usher_core::request::{Origin, Person, Place, Sender, Surface};

pub use api::{Api, Failure, Resource};
pub use card::{Card, Names};
pub use cloud::Cloud;
pub use html::{Mention, as_typed};
pub use inbound::receive;
pub use keys::{SigningKeys, published_keys};

use super::{Chat, ChatError, Delivery, Freshness};
use crate::services::Services;
use people::People;

pub const CLIENT_SECRET: &str = "TEAMS_CLIENT_SECRET";
const REALM: &str = "teams";
/// What the Bot Framework calls Teams, among the other platforms that it serves.
const CHANNEL_ID: &str = "msteams";
/// In a conversation's id, it stands between the channel and the first message of the thread.
const THREAD_MARK: &str = ";messageid=";

pub struct Teams {
    api: Api,
    people: People,
}

impl Teams {
    pub fn new(config: &TeamsConfig, policy: &Policy, services: &Services) -> Self {
        let people = People::new(policy.groups(Surface::Teams), services.clock.clone());
        Self { api: Api::new(config, services), people }
    }
}

/// The ids of channels and group chats start with `19:`.
fn is_direct(place: &Place) -> bool {
    place.channel.as_str().starts_with("a:")
}

/// A message to a channel's own id starts a new thread. A group chat has none, even for a trigger's posts.
fn conversation(Place { channel, thread, .. }: &Place) -> String {
    match thread {
        Some(thread) if !channel.as_str().ends_with("@thread.v2") => {
            format!("{channel}{THREAD_MARK}{thread}")
        }
        _ => channel.to_string(),
    }
}

#[async_trait]
impl Chat for Teams {
    async fn person(&self, sender: &Sender, place: &Place, freshness: Freshness) -> Person {
        self.people.identify(&self.api, &sender.id, place, freshness).await
    }

    fn is_direct(&self, place: &Place) -> bool {
        is_direct(place)
    }

    /// Teams shows typing only in chats, and takes it down by itself.
    async fn show_working(&self, Origin { place, .. }: &Origin, working: bool) {
        if working && place.thread.is_none() && !place.private {
            deliver::show_typing(&self.api, place).await;
        }
    }

    async fn deliver(&self, origin: &Origin, delivery: &Delivery) -> Result<Option<MessageId>, ChatError> {
        Ok(deliver::deliver(&self.api, &self.people, origin, delivery).await?)
    }
}
