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
    /// Each group's members are fetched once for all who ask.
    rosters: Mutex<HashMap<GroupId, Roster>>,
    identified: Mutex<HashMap<PersonId, Identified>>,
}

#[derive(Clone)]
struct Roster {
    users: Arc<[Value]>,
    until: Timestamp,
}

impl People {
    pub fn new(team: WorkspaceId, groups: Vec<GroupId>, clock: Clock) -> Self {
        Self { team, groups, clock, rosters: Mutex::default(), identified: Mutex::default() }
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
        let (id, asked) = (sender.id.native(), self.clock.now());
        let rosters = self.groups.iter().map(|group| self.roster(api, group, freshness));
        let (info, rosters) =
            tokio::join!(ask(api, "users.info", ("user", id)), futures::future::join_all(rosters));
        self.identified().remove(&sender.id);
        let Some(user) = info.as_ref().map(|info| &info["user"]).filter(|user| user.is_object()) else {
            return Person::new(sender.id.clone(), Standing::Unknown);
        };
        let is_listed = |roster: &Roster| roster.users.iter().any(|user| user == id);
        let groups = self.groups.iter().zip(&rosters).filter(|(_, it)| it.as_ref().is_some_and(is_listed));
        let is_whole = rosters.iter().all(Option::is_some);
        let person = Person {
            id: sender.id.clone(),
            standing: match (self.is_member(user, sender), is_whole) {
                (false, _) => Standing::Outsider,
                (true, false) => Standing::PartlyKnown,
                (true, true) => Standing::Member,
            },
            groups: groups.map(|(group, _)| group.clone()).collect(),
            email: user["profile"]["email"].as_str().map(str::to_owned),
            zone: user["tz"].as_str().and_then(|name| name.to_owned().try_into().ok()),
        };
        // It is as old as the oldest answer that it rests on, and is not kept if one is missing.
        if is_whole {
            let until = rosters.iter().flatten().map(|it| it.until).fold(asked + MEMBERSHIP_MEMORY, Ord::min);
            self.remember(Identified { person: person.clone(), until });
        }
        person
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

    async fn roster(&self, api: &Api, group: &GroupId, freshness: Freshness) -> Option<Roster> {
        let (rosters, now) =
            (|| self.rosters.lock().unwrap_or_else(PoisonError::into_inner), self.clock.now());
        let kept = rosters().get(group).cloned();
        if let Some(kept) = kept.filter(|kept| freshness == Freshness::Recent && now < kept.until) {
            return Some(kept);
        }
        let answer = ask(api, "usergroups.users.list", ("usergroup", group.native())).await;
        rosters().remove(group);
        let roster =
            Roster { users: answer?["users"].as_array()?[..].into(), until: now + MEMBERSHIP_MEMORY };
        rosters().insert(group.clone(), roster.clone());
        Some(roster)
    }
}

async fn ask(api: &Api, method: &str, argument: (&str, &str)) -> Option<Value> {
    let answer = api.get(method, &[argument]).await;
    answer.inspect_err(|error| tracing::warn!(method, %error, "Slack did not say")).ok()
}
