//! Who someone is. Slack's events do not say who is a guest, or who is in which group.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use serde_json::Value;
use usher_core::common::ids::{GroupId, PersonId, WorkspaceId};
use usher_core::request::{Person, Sender, Standing};

use super::Api;
use crate::chat::{Freshness, Identified, MEMBERSHIP_MEMORY};
use crate::services::Clock;

pub struct People {
    team: WorkspaceId,
    /// Those that some role names.
    groups: Vec<GroupId>,
    clock: Clock,
    /// Slack's answers, by the id that was asked about.
    known: Mutex<HashMap<String, (Timestamp, Arc<Value>)>>,
    identified: Mutex<HashMap<PersonId, Identified>>,
}

impl People {
    pub fn new(team: WorkspaceId, groups: Vec<GroupId>, clock: Clock) -> Self {
        Self { team, groups, clock, known: Mutex::default(), identified: Mutex::default() }
    }

    fn identified(&self) -> MutexGuard<'_, HashMap<PersonId, Identified>> {
        let mut identified = self.identified.lock().unwrap_or_else(PoisonError::into_inner);
        identified.retain(|_, it| self.clock.now() < it.until);
        identified
    }

    pub fn recall(&self, person: &PersonId) -> Option<Identified> {
        self.identified().get(person).cloned()
    }

    pub fn remember(&self, news: Identified) {
        let mut identified = self.identified();
        if identified.get(&news.person.id).is_none_or(|known| known.until < news.until) {
            identified.insert(news.person.id.clone(), news);
        }
    }

    pub async fn identify(&self, api: &Api, sender: &Sender, freshness: Freshness) -> Person {
        if let Some(known) = self.recall(&sender.id).filter(|_| freshness == Freshness::Recent) {
            return known.person;
        }
        let person = self.look_up(api, sender, freshness).await;
        // It is as old as the oldest answer that it rests on, and is not kept if one is missing.
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let asked = self.groups.iter().map(GroupId::native).chain([sender.id.native()]);
        let until = asked.map(|id| known.get(id).map(|(until, _)| *until)).min().flatten();
        let mut identified = self.identified();
        identified.remove(&sender.id);
        identified
            .extend(until.map(|until| (sender.id.clone(), Identified { person: person.clone(), until })));
        person
    }

    async fn look_up(&self, api: &Api, sender: &Sender, freshness: Freshness) -> Person {
        let id = sender.id.native();
        let groups = self.groups.iter().map(|group| async move {
            let listed =
                self.ask(api, "usergroups.users.list", ("usergroup", group.native()), freshness).await?;
            Some(listed["users"].as_array()?.iter().any(|user| user == id).then(|| group.clone()))
        });
        let (info, groups) = tokio::join!(
            self.ask(api, "users.info", ("user", id), freshness),
            futures::future::join_all(groups)
        );
        let Some(user) = info.as_ref().map(|info| &info["user"]).filter(|user| user.is_object()) else {
            return Person::new(sender.id.clone(), Standing::Unknown);
        };
        Person {
            id: sender.id.clone(),
            standing: match self.is_member(user, sender) {
                false => Standing::Outsider,
                true if groups.contains(&None) => Standing::PartlyKnown,
                true => Standing::Member,
            },
            groups: groups.into_iter().flatten().flatten().collect(),
            email: user["profile"]["email"].as_str().map(str::to_owned),
            zone: user["tz"].as_str().and_then(|name| name.to_owned().try_into().ok()),
        }
    }

    fn is_member(&self, user: &Value, sender: &Sender) -> bool {
        let is_apart = ["is_restricted", "is_ultra_restricted", "is_stranger", "is_bot", "deleted"]
            .iter()
            .any(|flag| user[flag] == true);
        let (team, said) = (self.team.as_str(), sender.home.as_ref().map(WorkspaceId::as_str));
        // In an Enterprise organisation, people belong to several workspaces and events name the organisation.
        let is_in_grid = user["enterprise_user"]["teams"]
            .as_array()
            .is_some_and(|teams| teams.iter().any(|id| id == team));
        let is_at_home = user["team_id"].as_str().or(said) == Some(team)
            && said.is_none_or(|said| said == team || said.starts_with('E'));
        !is_apart && (is_in_grid || is_at_home)
    }

    async fn ask(
        &self,
        api: &Api,
        method: &str,
        argument: (&str, &str),
        freshness: Freshness,
    ) -> Option<Arc<Value>> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let now = self.clock.now();
        let remembered = known()
            .get(argument.1)
            .filter(|(until, _)| freshness == Freshness::Recent && now < *until)
            .cloned();
        if let Some((_, answer)) = remembered {
            return Some(answer);
        }
        let answer = api
            .get(method, &[argument])
            .await
            .inspect_err(|error| tracing::warn!(method, %error, "Slack did not say"));
        let answer = answer.ok().map(Arc::new);
        let mut known = known();
        known.retain(|id, (until, _)| now < *until && id != argument.1);
        known.extend(answer.clone().map(|answer| (argument.1.to_owned(), (now + MEMBERSHIP_MEMORY, answer))));
        answer
    }
}
