//! Authorization: by role, and denied by default.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::catalogue::{Action, Condition, Input};
use crate::common::ids::{GroupId, RoleName};
use crate::request::{Person, Place};

pub const ANY: &str = "*";

#[derive(Clone, Debug)]
pub struct Role {
    pub name: RoleName,
    /// People, groups, and whole platforms such as `slack:*`.
    pub members: Vec<String>,
    /// Where the role holds; everywhere when absent.
    pub channels: Option<Vec<String>>,
    pub grants: Vec<Grant>,
}

#[derive(Clone, Debug)]
pub struct Grant {
    /// Either half may be `*`.
    pub pattern: Action,
    pub when: Condition,
}

impl Grant {
    pub fn names(&self, action: &Action) -> bool {
        let Action { group, verb } = &self.pattern;
        // The second half of an agent's action is a name, so `*:read` must not reach an agent called read.
        let any_group = group == ANY && (verb == ANY || action.group != Action::AGENT_GROUP);
        (any_group || *group == action.group) && (verb == ANY || *verb == action.verb)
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
    by_member: HashMap<String, Vec<usize>>,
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
        }])
    }

    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    pub fn role(&self, name: &RoleName) -> Option<&Role> {
        self.by_name.get(name).map(|position| &self.roles[*position])
    }

    /// The groups that some role names under `prefix`, which are all that a platform need be asked about.
    pub fn groups(&self, prefix: &str) -> Vec<GroupId> {
        self.by_member.keys().filter(|member| member.starts_with(prefix)).map(GroupId::new).collect()
    }

    /// The roles that a person holds in a place. Outsiders hold only those that name them.
    pub fn held_by(&self, person: &Person, place: &Place) -> Vec<RoleName> {
        let whole_platform = format!("{}:{ANY}", person.id.realm());
        let mut names = vec![person.id.as_str()];
        if person.standing.is_member() {
            names.push(&whole_platform);
            names.extend(person.groups.iter().map(GroupId::as_str));
        }
        let mut positions: Vec<_> =
            names.into_iter().filter_map(|name| self.by_member.get(name)).flatten().collect();
        positions.sort();
        positions.dedup();
        let channel = place.channel_name();
        let roles = positions.into_iter().map(|position| &self.roles[*position]);
        let here =
            roles.filter(|role| role.channels.as_ref().is_none_or(|channels| channels.contains(&channel)));
        here.map(|role| role.name.clone()).collect()
    }

    /// The first held role that allows the action: on this input, or on some input when none is given.
    pub fn authorize(
        &self,
        held: &[RoleName],
        action: &Action,
        input: Option<&Input>,
    ) -> Result<RoleName, Denial> {
        let applies =
            |grant: &Grant| grant.names(action) && input.is_none_or(|input| grant.when.covers(input));
        let allows = |role: &&Role| role.grants.iter().any(applies);
        match held.iter().filter_map(|name| self.role(name)).find(allows) {
            Some(role) => Ok(role.name.clone()),
            None => Err(Denial::new(action, &self.roles.iter().filter(allows).collect::<Vec<_>>())),
        }
    }
}
