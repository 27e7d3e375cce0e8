//! Authorization: by role, and denied by default.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::catalogue::{Action, Condition, Input};
use crate::common::ids::{GroupId, RoleName};
use crate::request::{Member, Person, Place, Surface};

pub const ANY: &str = "*";

#[derive(Clone, Debug)]
pub struct Role {
    pub name: RoleName,
    pub members: Vec<Member>,
    /// Where the role holds; everywhere when absent.
    pub channels: Option<Vec<String>>,
    pub grants: Vec<Grant>,
    pub request: Option<RoleRequest>,
}

/// Who may ask to hold a role for a time, and who must approve.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoleRequest {
    pub from: Vec<RoleName>,
    pub by: Vec<RoleName>,
    #[serde(deserialize_with = "crate::common::duration::duration")]
    pub max: Duration,
}

impl Role {
    /// Clients and triggers cannot click.
    pub fn people(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.surface().is_some())
    }

    pub fn has_people(&self) -> bool {
        self.people().next().is_some()
    }

    /// `own` are the roles that someone holds as a member, and no temporary one.
    pub fn may_be_lent_to(&self, own: &[RoleName]) -> bool {
        self.request.as_ref().is_some_and(|request| request.from.iter().any(|role| own.contains(role)))
    }

    fn holds_in(&self, channel: &String) -> bool {
        self.channels.as_ref().is_none_or(|channels| channels.contains(channel))
    }
}

#[derive(Clone, Debug)]
pub struct Grant {
    /// Either half may be `*`.
    pub pattern: Action,
    pub when: Condition,
}

impl Grant {
    pub fn names(&self, action: &Action) -> bool {
        self.pattern.matches(action)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub action: String,
    /// The roles that would allow it.
    pub roles: Vec<RoleName>,
    /// Where those roles hold, when that is the same few channels for them all.
    pub channels: Vec<String>,
    /// Otherwise, where each holds that does not hold everywhere.
    #[serde(default, skip_serializing_if = "Confined::is_empty")]
    pub confined: Confined,
}

/// Roles that hold only in some channels, with those channels.
pub type Confined = BTreeMap<RoleName, Vec<String>>;

pub fn confined<'a>(roles: impl IntoIterator<Item = &'a Role>) -> Confined {
    roles.into_iter().filter_map(|role| Some((role.name.clone(), role.channels.clone()?))).collect()
}

impl Denial {
    fn new(action: &Action, roles: &[&Role]) -> Self {
        let first = roles.first().and_then(|role| role.channels.as_ref());
        let shared = first.filter(|_| roles.iter().all(|role| role.channels.as_ref() == first));
        Self {
            action: action.to_string(),
            roles: roles.iter().map(|role| role.name.clone()).collect(),
            channels: shared.cloned().unwrap_or_default(),
            confined: if shared.is_some() { Confined::new() } else { confined(roles.iter().copied()) },
        }
    }
}

#[derive(Debug, Default)]
pub struct Policy {
    roles: Vec<Role>,
    by_name: HashMap<RoleName, usize>,
    by_member: HashMap<Member, Vec<usize>>,
    /// Actions that lift a guard, which no wildcard grants.
    pub(crate) by_name_only: Vec<Action>,
}

impl Policy {
    pub fn new(roles: Vec<Role>) -> Self {
        let mut policy = Self::default();
        for (position, role) in roles.iter().enumerate() {
            policy.by_name.insert(role.name.clone(), position);
            for member in &role.members {
                policy.by_member.entry(member.clone()).or_default().push(position);
            }
        }
        Self { roles, ..policy }
    }

    /// One role without members that allows everything: for measuring judgement alone.
    pub fn unrestricted() -> Self {
        let grant =
            Grant { pattern: Action { group: ANY.into(), verb: ANY.into() }, when: Condition::default() };
        Self::new(vec![Role {
            name: RoleName::new("any"),
            members: vec![],
            channels: None,
            grants: vec![grant],
            request: None,
        }])
    }

    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    pub fn role(&self, name: &RoleName) -> Option<&Role> {
        self.by_name.get(name).map(|position| &self.roles[*position])
    }

    /// A platform's groups that some role names, which are all that it need be asked about.
    pub fn groups(&self, surface: Surface) -> Vec<GroupId> {
        let group = |member: &Member| match member {
            Member::Group(group) if member.surface() == Some(surface) => Some(group.clone()),
            _ => None,
        };
        self.by_member.keys().filter_map(group).collect()
    }

    /// The roles that a person holds in a place. Outsiders hold only those that name them.
    pub fn held_by(&self, person: &Person, place: &Place) -> Vec<RoleName> {
        let mut names = vec![Member::Person(person.id.clone())];
        if person.standing.is_member() {
            names.push(Member::Everyone(person.id.realm().to_owned()));
            names.extend(person.groups.iter().cloned().map(Member::Group));
        }
        let mut positions: Vec<_> =
            names.iter().filter_map(|name| self.by_member.get(name)).flatten().collect();
        positions.sort();
        positions.dedup();
        let channel = place.channel_name();
        let roles = positions.into_iter().map(|position| &self.roles[*position]);
        let here = roles.filter(|role| role.holds_in(&channel));
        here.map(|role| role.name.clone()).collect()
    }

    pub fn lends_roles(&self) -> bool {
        self.roles.iter().any(|role| role.request.is_some())
    }

    /// [`Policy::held_by`], and those of the `lent` roles that the person could still ask for.
    pub fn held_with<'a>(
        &self,
        person: &Person,
        place: &Place,
        lent: impl Iterator<Item = &'a RoleName>,
    ) -> Vec<RoleName> {
        let own = self.held_by(person, place);
        let lent = lent
            .filter_map(|name| self.role(name))
            .filter(|role| role.may_be_lent_to(&own) && role.holds_in(&place.channel_name()));
        own.iter().cloned().chain(lent.map(|role| role.name.clone())).collect()
    }

    /// Whether a held role allows the action on some input.
    pub fn allows(&self, held: &[RoleName], action: &Action) -> bool {
        self.authorize(held, action, None).is_ok()
    }

    /// The first held role that allows the action: on this input, or on some input when none is given.
    pub fn authorize(
        &self,
        held: &[RoleName],
        action: &Action,
        input: Option<&Input>,
    ) -> Result<RoleName, Denial> {
        let names = |grant: &Grant| {
            if self.by_name_only.contains(action) { grant.pattern == *action } else { grant.names(action) }
        };
        let applies = |grant: &Grant| names(grant) && input.is_none_or(|input| grant.when.covers(input));
        let allows = |role: &&Role| role.grants.iter().any(applies);
        match held.iter().filter_map(|name| self.role(name)).find(allows) {
            Some(role) => Ok(role.name.clone()),
            None => Err(Denial::new(action, &self.roles.iter().filter(allows).collect::<Vec<_>>())),
        }
    }
}
