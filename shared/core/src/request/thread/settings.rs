use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::Conversation;
use crate::common::ids::{AgentName, PersonId};
use crate::request::Place;

/// What `config set` has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intake: Option<IntakeMode>,
}

impl Settings {
    /// Fills what this leaves open from a wider scope.
    pub fn or(self, wider: Self) -> Self {
        Self { agent: self.agent.or(wider.agent), intake: self.intake.or(wider.intake) }
    }
}

#[derive(Clone, Copy, Debug, Display, EnumString, PartialEq, Eq)]
#[strum(serialize_all = "lowercase")]
pub enum Setting {
    Agent,
    Intake,
}

#[derive(Clone, Copy, Debug, Display, EnumString, PartialEq, Eq)]
#[strum(serialize_all = "lowercase")]
pub enum SettingScope {
    Thread,
    Person,
    Channel,
}

impl SettingScope {
    pub const NARROWEST_FIRST: [Self; 3] = [Self::Thread, Self::Person, Self::Channel];

    /// What this scope means for a person in a place, if it means anything there.
    pub fn key(self, place: &Place, person: &PersonId) -> Option<String> {
        let within = match self {
            Self::Thread => Conversation::of(place, person)?.key,
            Self::Person => person.to_string(),
            Self::Channel => place.surface.is_chat().then(|| place.channel_name())?,
        };
        Some(format!("{self}#{within}"))
    }
}

/// What becomes of a thread reply that does not mention the door.
#[derive(Clone, Copy, Debug, Display, EnumString, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum IntakeMode {
    Mention,
    Classify,
    Always,
}
