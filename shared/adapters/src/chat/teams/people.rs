//! Who someone is. A conversation's roster says who is a guest, and the directory who is in which group.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;
use usher_core::common::ids::{GroupId, PersonId};
use usher_core::request::{Person, Place, Standing};

use super::api::{Api, Failure, Resource};
use crate::chat::{Freshness, MEMBERSHIP_MEMORY};
use crate::services::Clock;

/// What `checkMemberGroups` takes in one call.
const GROUPS_PER_CALL: usize = 20;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    /// The one that this bot knows them by, which is not their directory id.
    pub id: String,
    pub name: Option<String>,
    pub email: Option<String>,
    pub user_principal_name: Option<String>,
    pub tenant_id: Option<String>,
    pub user_role: Option<String>,
}

impl Account {
    fn standing(&self, home: &str) -> Standing {
        let (Some(tenant), Some(role)) = (&self.tenant_id, &self.user_role) else { return Standing::Unknown };
        // The directory puts this mark in the name of everyone who was invited from outside.
        let was_invited = self.user_principal_name.as_ref().is_some_and(|name| name.contains("#EXT#"));
        let is_full = ["user", "member", "owner"].iter().any(|full| role.eq_ignore_ascii_case(full));
        match tenant.eq_ignore_ascii_case(home) && is_full && !was_invited {
            true => Standing::Member,
            false => Standing::Outsider,
        }
    }
}

pub struct People {
    /// Those that some role names.
    groups: Vec<GroupId>,
    clock: Clock,
    /// Microsoft's answers, by what was asked.
    known: Mutex<HashMap<String, (Timestamp, Value)>>,
}

impl People {
    pub fn new(groups: Vec<GroupId>, clock: Clock) -> Self {
        Self { groups, clock, known: Mutex::default() }
    }

    pub async fn identify(&self, api: &Api, id: &PersonId, place: &Place, freshness: Freshness) -> Person {
        let account = match self.account(api, id, place, freshness).await {
            Ok(account) => account,
            Err(Failure::Refused { status: StatusCode::NOT_FOUND, .. }) => {
                return Person::new(id.clone(), Standing::Outsider);
            }
            Err(error) => {
                tracing::warn!(%error, "Teams did not say who someone is");
                return Person::new(id.clone(), Standing::Unknown);
            }
        };
        let mut person = Person::new(id.clone(), account.standing(api.config.tenant.as_str()));
        if person.standing == Standing::Member {
            let asking = self.groups.chunks(GROUPS_PER_CALL).map(|some| self.among(api, id, some, freshness));
            for groups in futures::future::join_all(asking).await {
                match groups {
                    Some(groups) => person.groups.extend(groups),
                    None => person.standing = Standing::PartlyKnown,
                }
            }
        }
        Person { email: account.email, ..person }
    }

    pub async fn account(
        &self,
        api: &Api,
        id: &PersonId,
        place: &Place,
        freshness: Freshness,
    ) -> Result<Account, Failure> {
        let url = api.conversations(place, &[place.channel.as_str(), "members", id.native()]);
        let answer = self.ask(api, Resource::Connector, url, None, freshness).await?;
        Account::deserialize(answer).map_err(|_| Failure::Passing("Teams did not describe a member".into()))
    }

    /// Those of `groups` that the person is in, directly or through another group.
    async fn among(
        &self,
        api: &Api,
        id: &PersonId,
        groups: &[GroupId],
        freshness: Freshness,
    ) -> Option<Vec<GroupId>> {
        let body = json!({"groupIds": groups.iter().map(GroupId::native).collect::<Vec<_>>()});
        let url = api.graph(&["users", id.native(), "checkMemberGroups"]);
        let answer = self.ask(api, Resource::Graph, url, Some(&body), freshness).await;
        let answer = answer.inspect_err(|error| tracing::warn!(%error, "the directory did not say")).ok()?;
        let held: Vec<_> = answer["value"].as_array()?.iter().filter_map(Value::as_str).collect();
        let is_held = |group: &&GroupId| held.iter().any(|id| id.eq_ignore_ascii_case(group.native()));
        Some(groups.iter().filter(is_held).cloned().collect())
    }

    async fn ask(
        &self,
        api: &Api,
        resource: Resource,
        url: Url,
        body: Option<&Value>,
        freshness: Freshness,
    ) -> Result<Value, Failure> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let (question, now) = (format!("{url} {}", json!(body)), self.clock.now());
        let remembered = known().get(&question).cloned();
        if let Some((_, answer)) =
            remembered.filter(|(until, _)| freshness == Freshness::Recent && now < *until)
        {
            return Ok(answer);
        }
        let verb = if body.is_some() { Method::POST } else { Method::GET };
        let answer = api.call(resource, verb, url, body).await;
        let mut known = known();
        known.retain(|asked, (until, _)| now < *until && *asked != question);
        known
            .extend(answer.as_ref().ok().map(|answer| (question, (now + MEMBERSHIP_MEMORY, answer.clone()))));
        answer
    }
}
