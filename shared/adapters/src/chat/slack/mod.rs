//! Slack.

mod api;
mod blocks;
mod buttons;
mod deliver;
mod history;
mod inbound;
mod markup;
mod people;
mod rich_text;

use super::Identified;
use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::json;
use usher_core::catalogue::policy::Policy;
use usher_core::common::ids::{MessageId, PersonId};
use usher_core::config::SlackConfig;
use usher_core::request::{Origin, Person, Place, Sender, Surface};

pub use api::Api;
pub use inbound::{receive, receive_payload};
pub use markup::{escape, plain_text};

use super::{Chat, ChatError, Delivery, Freshness};
use crate::services::Services;

pub const SIGNING_SECRET: &str = "SLACK_SIGNING_SECRET";
pub const BOT_TOKEN: &str = "SLACK_BOT_TOKEN";
const REALM: &str = "slack";

fn is_direct(channel: &str) -> bool {
    channel.starts_with('D')
}

pub struct Slack {
    api: Api,
    people: people::People,
}

impl Slack {
    pub fn new(config: &SlackConfig, policy: &Policy, services: &Services) -> Self {
        let people =
            people::People::new(config.team.clone(), policy.groups(Surface::Slack), services.clock.clone());
        Self { api: Api::new(config, services), people }
    }
}

#[async_trait]
impl Chat for Slack {
    async fn person(&self, sender: &Sender, _: &Place, freshness: Freshness) -> Person {
        self.people.identify(&self.api, sender, freshness).await
    }

    fn recall(&self, person: &PersonId) -> Option<Identified> {
        self.people.recall(person)
    }

    fn remember(&self, identified: Identified) {
        self.people.remember(identified);
    }

    fn is_direct(&self, place: &Place) -> bool {
        is_direct(place.channel.as_str())
    }

    async fn earlier(&self, origin: &Origin) -> Vec<(Timestamp, String)> {
        history::earlier(&self.api, origin).await
    }

    async fn show_working(&self, origin: &Origin, working: bool) {
        let Some(message) = &origin.message else { return };
        let reaction = json!({"channel": origin.place.channel, "timestamp": message, "name": "eyes"});
        self.api.try_once(if working { "reactions.add" } else { "reactions.remove" }, &reaction).await;
    }

    async fn deliver(&self, origin: &Origin, delivery: &Delivery) -> Result<Option<MessageId>, ChatError> {
        deliver::deliver(&self.api, origin, delivery).await
    }
}
