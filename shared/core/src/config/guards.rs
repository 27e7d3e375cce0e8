//! The `[freezes]` tables and a role's `request`, and the commands of the door's that come with them.

use indexmap::IndexMap;
use serde::Deserialize;

use super::Config;
use super::diagnostic::{At, Findings};
use super::roles::{all_stakes, check_role_names};
use crate::catalogue::policy::{Grant, Role};
use crate::catalogue::{Action, Boundary, Condition, Effect, Freeze, Period};
use crate::common::ids::RoleName;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FreezeTable {
    actions: Vec<String>,
    #[serde(default)]
    when: Condition,
    from: Boundary,
    to: Boundary,
    reason: String,
    #[serde(default, rename = "override")]
    overriders: Vec<RoleName>,
}

pub fn freezes(tables: IndexMap<String, FreezeTable>, found: &mut Findings) -> Vec<Freeze> {
    let all = At::table("freezes");
    let freeze = |(name, table): (String, FreezeTable)| {
        let FreezeTable { actions, when, from, to, reason, overriders } = table;
        let at = all.key(&name);
        let actions: Option<Vec<_>> = actions.iter().map(|written| Action::parse_pattern(written)).collect();
        let Some(actions) = actions.filter(|actions| !actions.is_empty()) else {
            found.error(
                at.key("actions"),
                "these are not actions",
                "list some as group:verb, such as \"*:write\"",
            );
            return None;
        };
        let period = Period::between(from, to)
            .map_err(|why| {
                found.error(
                    at.key("to"),
                    format!("the freeze `{name}` has no span: {why}"),
                    "change `from` or `to`",
                )
            })
            .ok()?;
        Some(Freeze { name, actions, when, period, reason, overriders })
    };
    tables.into_iter().filter_map(freeze).collect()
}

/// Lets each role in a `from` run `access request`.
pub fn grant_requests(roles: &mut [Role]) {
    let asking: Vec<_> = roles
        .iter()
        .filter_map(|role| role.request.as_ref())
        .flat_map(|request| request.from.clone())
        .collect();
    for role in roles.iter_mut().filter(|role| asking.contains(&role.name)) {
        role.grants.extend(
            Action::parse(Action::REQUEST_ACCESS)
                .map(|pattern| Grant { pattern, when: Condition::default() }),
        );
    }
}

pub fn check(config: &Config, found: &mut Findings) {
    let (freezes, roles) = (At::table("freezes"), At::table("roles"));
    for freeze in config.freezes.iter().flatten() {
        let at = freezes.key(&freeze.name);
        check_role_names(at.key("override"), &freeze.overriders, &config.policy, found);
        for pattern in freeze.actions.iter().filter(|pattern| !config.has_write(pattern)) {
            found.error(
                at.key("actions"),
                format!("no write has the action `{pattern}`"),
                "name the action of a write",
            );
        }
    }
    for role in config.policy.roles() {
        let (Some(request), at) = (&role.request, roles.key(role.name.as_str())) else { continue };
        let at = at.key("request");
        for (key, names) in [("from", &request.from), ("by", &request.by)] {
            check_role_names(at.key(key), names, &config.policy, found);
            let has_people = |name| config.policy.role(name).is_none_or(Role::has_people);
            if !names.iter().any(has_people) {
                let fix = "name a role that has people as its members; a temporary role does not count here";
                found.error(at.key(key), format!("nobody holds a role in `{key}`"), fix);
            }
        }
    }
}

impl Config {
    /// Whether a freeze of this pattern would cover anything.
    pub fn has_write(&self, pattern: &Action) -> bool {
        all_stakes(self).any(|(.., stakes)| stakes.effect == Effect::Write && pattern.matches(&stakes.action))
    }
}
