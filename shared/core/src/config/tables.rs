//! The tables of the file that need no more than reading.

use std::time::Duration;

use serde::Deserialize;
use url::Url;

use crate::common::duration::{duration, optional_duration};
use crate::common::ids::{AgentName, RoleName, SecretName, WorkspaceId};
use crate::common::limits::{LEAST_SIDE_CALL_TIME, SENTENCES_PER_HOUR};
use crate::common::time::Zone;
use crate::request::thread::IntakeMode;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SlackConfig {
    pub team: WorkspaceId,
    /// Turns on Socket Mode.
    pub app_token: Option<SecretName>,
    pub api_url: Option<Url>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DiscordConfig {
    pub application: String,
    pub guild: WorkspaceId,
    pub api_url: Option<Url>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamsConfig {
    pub app: Guid,
    pub tenant: Guid,
    pub metadata_url: Option<Url>,
    pub login_url: Option<Url>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Guid(String);

impl Guid {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Guid {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digits = |part: &str| part.chars().all(|c| c.is_ascii_hexdigit()).then_some(part.len());
        match text.split('-').map(digits).eq([8, 4, 4, 4, 12].map(Some)) {
            true => Ok(Self(text.to_lowercase())),
            false => Err(format!("`{text}` is not an id such as 00000000-0000-0000-0000-000000000001")),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct DoorConfig {
    pub default_agent: Option<AgentName>,
    #[serde(deserialize_with = "duration")]
    pub click_ttl: Duration,
    #[serde(deserialize_with = "duration")]
    pub deadline: Duration,
    pub intake: IntakeMode,
    pub sentences_per_hour: u32,
    /// For schedules, and for a person whose platform gives no zone.
    pub timezone: Zone,
    /// Where agents and jobs reach the door, when that is not the address it runs on.
    pub url: Option<Url>,
}

impl DoorConfig {
    /// For the intake gate or the choice of an agent. A model that needs a long deadline is slow there too.
    pub fn side_call_time(&self) -> Duration {
        (self.deadline / 8).max(LEAST_SIDE_CALL_TIME)
    }
}

impl Default for DoorConfig {
    fn default() -> Self {
        Self {
            default_agent: None,
            click_ttl: Duration::from_secs(600),
            deadline: Duration::from_secs(60),
            intake: IntakeMode::Classify,
            sentences_per_hour: SENTENCES_PER_HOUR,
            timezone: Zone::default(),
            url: None,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AuditConfig {
    #[serde(default, deserialize_with = "optional_duration")]
    pub retention: Option<Duration>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Client {
    pub token: SecretName,
    pub confirm: Option<Confirm>,
}

/// Where a client's writes wait for a click, and whose.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Confirm {
    pub channel: String,
    pub by: Vec<RoleName>,
}
