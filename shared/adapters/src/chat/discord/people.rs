//! Who someone is. An interaction says it of its own sender; anyone else is looked up.

use reqwest::Method;
use serde::Deserialize;
use usher_core::common::ids::{GroupId, PersonId, WorkspaceId};
use usher_core::request::{Person, Sender, Standing};

use super::GROUP_PREFIX;
use super::api::{Api, Failure};

const GUEST_FLAG: u64 = 1 << 4;
const UNKNOWN_MEMBER: u64 = 10007;

#[derive(Deserialize)]
pub struct User {
    pub id: String,
}

#[derive(Deserialize)]
pub struct Member {
    pub user: Option<User>,
    #[serde(default)]
    roles: Vec<String>,
    /// They have not yet passed the server's screening.
    pending: Option<bool>,
    #[serde(default)]
    flags: u64,
}

impl Member {
    /// Only a full member has the server as their home.
    pub fn into_sender(self, id: PersonId, guild: &WorkspaceId) -> Sender {
        let is_full = self.pending != Some(true) && self.flags & GUEST_FLAG == 0;
        let groups = self.roles.iter().map(|role| GroupId::new(format!("{GROUP_PREFIX}{role}"))).collect();
        Sender { id, home: is_full.then(|| guild.clone()), groups: Some(groups) }
    }
}

pub async fn identify(api: &Api, sender: &Sender) -> Person {
    let described = if sender.groups.is_some() { Ok(sender.clone()) } else { look_up(api, &sender.id).await };
    match described {
        Ok(Sender { id, home, groups }) if home.as_ref() == Some(&api.config.guild) => {
            Person { groups: groups.unwrap_or_default(), ..Person::new(id, Standing::Member) }
        }
        Ok(_) | Err(Failure::Refused { code: UNKNOWN_MEMBER, .. }) => {
            Person::new(sender.id.clone(), Standing::Outsider)
        }
        Err(error) => {
            tracing::warn!(%error, "Discord did not say who someone is");
            Person::new(sender.id.clone(), Standing::Unknown)
        }
    }
}

async fn look_up(api: &Api, id: &PersonId) -> Result<Sender, Failure> {
    let guild = &api.config.guild;
    let member = api.as_bot(Method::GET, &["guilds", guild.as_str(), "members", id.native()], None).await?;
    let member = Member::deserialize(member).map_err(|error| Failure::Passing(error.to_string()))?;
    Ok(member.into_sender(id.clone(), guild))
}
