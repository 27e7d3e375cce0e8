//! Discord, over its interactions endpoint.

mod api;
mod deliver;
mod inbound;
mod layout;
mod markdown;
mod people;

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};
use usher_core::common::ids::MessageId;
use usher_core::config::DiscordConfig;
use usher_core::request::{Origin, Person, Place, Sender};

pub use inbound::receive;
pub use layout::{Layout, offered};

use super::{Chat, ChatError, Delivery, Freshness};
use crate::services::Services;
use api::Api;

pub const PUBLIC_KEY: &str = "DISCORD_PUBLIC_KEY";
pub const BOT_TOKEN: &str = "DISCORD_BOT_TOKEN";
pub const GROUP_PREFIX: &str = "discord-role:";
pub const SLASH_COMMAND: &str = "usher";
const REALM: &str = "discord";

pub struct Discord {
    api: Api,
}

impl Discord {
    pub fn new(config: &DiscordConfig, services: &Services) -> Self {
        Self { api: Api::new(config, services) }
    }

    /// A `GET`, as the bot.
    pub async fn read(&self, path: &[&str]) -> Result<Value, ChatError> {
        Ok(self.api.as_bot(Method::GET, path, None).await?)
    }

    /// Creates or updates the slash command in the configured server, and leaves other commands alone.
    pub async fn register(&self) -> Result<Value, ChatError> {
        const CHAT_INPUT: u8 = 1;
        const STRING: u8 = 3;
        let command = json!({
            "name": SLASH_COMMAND, "type": CHAT_INPUT, "description": "Ask for something, or type a command",
            "options": [{"name": "text", "type": STRING, "description": "A sentence or a line; try help", "required": true}],
        });
        let DiscordConfig { application, guild, .. } = &self.api.config;
        let path = ["applications", application, "guilds", guild.as_str(), "commands"];
        Ok(self.api.as_bot(Method::POST, &path, Some(&command.into())).await?)
    }
}

#[async_trait]
impl Chat for Discord {
    async fn person(&self, sender: &Sender, _: &Place, _: Freshness) -> Person {
        people::identify(&self.api, sender).await
    }

    fn is_direct(&self, place: &Place) -> bool {
        place.workspace.as_str().is_empty()
    }

    fn is_abroad(&self, place: &Place) -> bool {
        !self.is_direct(place) && place.workspace != self.api.config.guild
    }

    /// The deferral is the sign, and the reply takes it down.
    async fn show_working(&self, _: &Origin, _: bool) {}

    async fn deliver(&self, origin: &Origin, delivery: &Delivery) -> Result<Option<MessageId>, ChatError> {
        deliver::deliver(&self.api, origin, delivery).await
    }
}
