//! The `[roles]` tables, and the checks that tie them to commands and approvals.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::diagnostic::{At, Findings};
use super::file::{GrantEntry, RoleTable};
use super::triggers::check_channel;
use super::{Config, Confirm};
use crate::catalogue::policy::{ANY, Grant, Policy, Role};
use crate::catalogue::{Action, Approval, Condition, Stakes};
use crate::common::ids::{ClientName, RoleName};
use crate::common::limits::MAX_APPROVALS;

const PEOPLE: &[&str] = &["slack", "discord", "local", "client", "trigger"];
const GROUPS: &[&str] = &["slack-group", "discord-role"];
const CHAT: &[&str] = &["slack", "discord", "local"];

pub fn policy(tables: IndexMap<RoleName, RoleTable>, found: &mut Findings) -> Policy {
    let mut roles: Vec<_> = tables.into_iter().map(|(name, table)| role(name, table, found)).collect();
    super::guards::grant_requests(&mut roles);
    Policy::new(roles)
}

fn role(name: RoleName, table: RoleTable, found: &mut Findings) -> Role {
    let roles = At::table("roles");
    let at = roles.key(name.as_str());
    check_prefixed(at.key("members"), &table.members, &[PEOPLE, GROUPS].concat(), PEOPLE, found);
    check_prefixed(at.key("channels"), table.channels.as_deref().unwrap_or_default(), CHAT, &[], found);
    let mut grants = Vec::new();
    for (position, entry) in table.allow.into_iter().enumerate() {
        let (written, when) = match entry {
            GrantEntry::Always(action) => (action, Condition::default()),
            GrantEntry::When { action, when } => (action, when),
        };
        match Action::parse_pattern(&written) {
            Some(pattern) => grants.push(Grant { pattern, when }),
            None => found.error(
                at.key("allow").key(&position.to_string()),
                format!("`{written}` is not an action"),
                "write group:verb, such as \"deploy:write\" or \"*:read\"",
            ),
        }
    }
    Role { name, members: table.members, channels: table.channels, grants, request: table.request }
}

fn check_prefixed(at: At, names: &[String], prefixes: &[&str], with_wildcard: &[&str], found: &mut Findings) {
    for (position, name) in names.iter().enumerate() {
        let is_valid = name.split_once(':').is_some_and(|(prefix, id)| match id {
            ANY => with_wildcard.contains(&prefix),
            id => {
                prefixes.contains(&prefix)
                    && !id.is_empty()
                    && id.trim() == id
                    && !id.contains(['*', '@', '#'])
            }
        });
        if !is_valid {
            let fix = format!("write an id after one of {}:", prefixes.join(":, "));
            found.error(at.key(&position.to_string()), format!("`{name}` names nobody and nowhere"), fix);
        }
    }
}

/// Every command and agent, with its table in the file.
pub fn all_stakes(config: &Config) -> impl Iterator<Item = (&'static str, &str, &Stakes)> {
    let commands =
        config.catalogue.commands().map(|command| ("commands", command.name.as_str(), &command.stakes));
    commands.chain(config.catalogue.agents().map(|agent| ("agents", agent.name.as_str(), &agent.stakes)))
}

pub fn check(config: &Config, found: &mut Findings) {
    let roles = At::table("roles");
    let patterns = useful_patterns(config);
    for role in config.policy.roles() {
        let at = roles.key(role.name.as_str());
        for (position, member) in role.members.iter().enumerate() {
            let client = member.strip_prefix("client:").filter(|client| *client != ANY);
            if let Some(client) =
                client.filter(|client| !config.clients.contains_key(&ClientName::new(*client)))
            {
                let fix = format!("add [clients.{client}] with the name of its token");
                found.error(
                    at.key("members").key(&position.to_string()),
                    format!("there is no client `{client}`"),
                    fix,
                );
            }
        }
        for (position, grant) in role.grants.iter().enumerate() {
            check_grant(at.key("allow").key(&position.to_string()), grant, &patterns, &config.policy, found);
        }
    }
    for (name, client) in &config.clients {
        if let Some(confirm) = &client.confirm {
            check_confirm(At::table("clients").key(name.as_str()).key("confirm"), confirm, config, found);
        }
    }
    for (table, name, stakes) in all_stakes(config) {
        if let Some(approval) = &stakes.approval {
            check_approval(
                At::table(table).key(name).key("approval"),
                approval,
                &stakes.action,
                &config.policy,
                found,
            );
        }
    }
}

fn check_confirm(at: At, Confirm { channel, by }: &Confirm, config: &Config, found: &mut Findings) {
    let can_click = |role: &Role| {
        role.has_people() && role.channels.as_ref().is_none_or(|channels| channels.contains(channel))
    };
    if check_channel(at.key("channel"), channel, config, found).is_some()
        && check_role_names(at.key("by"), by, &config.policy, found)
        && !by.iter().filter_map(|name| config.policy.role(name)).any(can_click)
    {
        found.error(
            at.key("by"),
            "nobody could confirm this client's writes",
            "name a role that has people in it, and holds in that channel",
        );
    }
}

/// Every way to write a grant that allows something, or that is too general to be a slip.
fn useful_patterns(config: &Config) -> IndexSet<String> {
    let actions = || all_stakes(config).map(|(.., stakes)| &stakes.action);
    let of_commands = actions().filter(|action| action.group != Action::AGENT_GROUP);
    let verbs = of_commands.map(|action| action.verb.as_str()).chain(["read", "write", "exec", ANY]);
    let groups = actions().map(|action| action.group.as_str()).chain([Action::AGENT_GROUP]);
    actions()
        .map(Action::to_string)
        .chain(verbs.map(|verb| format!("{ANY}:{verb}")))
        .chain(groups.map(|group| format!("{group}:{ANY}")))
        .collect()
}

fn check_grant(at: At, grant: &Grant, patterns: &IndexSet<String>, policy: &Policy, found: &mut Findings) {
    let written = grant.pattern.to_string();
    if !patterns.contains(&written) && !policy.by_name_only.contains(&grant.pattern) {
        let fix =
            found.suggest(&written, patterns.iter().map(String::as_str), "remove it, or add what it names");
        found.error(at, format!("no command or agent has the action `{written}`"), fix);
    }
}

/// Whether each of them is a role.
pub fn check_role_names(at: At, names: &[RoleName], policy: &Policy, found: &mut Findings) -> bool {
    let Some(unknown) = names.iter().find(|name| policy.role(name).is_none()) else { return true };
    let known = policy.roles().iter().map(|role| role.name.as_str());
    let fix = found.suggest(unknown.as_str(), known, &format!("add [roles.{unknown}]"));
    found.error(at, format!("there is no role `{unknown}`"), fix);
    false
}

fn check_approval(at: At, approval: &Approval, action: &Action, policy: &Policy, found: &mut Findings) {
    if !check_role_names(at.key("by"), &approval.by, policy, found) {
        return;
    }
    let people = |role: &Role| role.people().cloned().collect::<Vec<_>>();
    let named: HashSet<_> =
        approval.by.iter().filter_map(|name| policy.role(name)).flat_map(Role::people).collect();
    if !(1..=MAX_APPROVALS).contains(&approval.count) {
        found.error(at.key("count"), format!("`count` must be from 1 to {MAX_APPROVALS}"), "change it");
    } else if (1..approval.count.into()).contains(&named.len()) && !named.iter().any(|member| is_many(member))
    {
        let message = format!("it takes {} approvers, and these roles have {}", approval.count, named.len());
        found.error(at.key("count"), message, "add people to the roles, or lower `count`");
    }
    let approvers: Vec<_> = approval
        .by
        .iter()
        .filter_map(|name| policy.role(name))
        .filter(|role| !people(role).is_empty())
        .collect();
    let may_ask = |role: &&Role| {
        role.grants.iter().any(|grant| grant.names(action) && grant.when.overlaps(&approval.when))
    };
    let requesters: Vec<_> =
        policy.roles().iter().filter(may_ask).filter(|role| !people(role).is_empty()).collect();
    let can_approve = |asking: &Role, approving: &Role| {
        let share_a_channel = asking
            .channels
            .as_ref()
            .zip(approving.channels.as_ref())
            .is_none_or(|(a, b)| a.iter().any(|channel| b.contains(channel)));
        share_a_channel
            && people(asking)
                .iter()
                .any(|one| people(approving).iter().any(|other| are_two_on_one_platform(one, other)))
    };
    if approvers.is_empty() {
        let fix = "name a role in `by` that has people in it; a client cannot click";
        found.error(at.key("by"), "nobody could give this approval", fix);
    } else if !requesters.is_empty()
        && !requesters.iter().any(|asking| approvers.iter().any(|approving| can_approve(asking, approving)))
    {
        let message =
            "nobody could give this approval: no approver is a second person in a requester's channel";
        found.error(
            at.key("by"),
            message,
            "add someone else to these roles, on the same platform and in the same channels",
        );
    }
}

/// `local:` stands in for anyone, as in the playground.
fn are_two_on_one_platform(one: &str, other: &str) -> bool {
    let platforms = [one, other].map(|member| member.split(['-', ':']).next().unwrap_or_default());
    (one != other || is_many(one)) && (platforms[0] == platforms[1] || platforms.contains(&"local"))
}

fn is_many(member: &str) -> bool {
    member.ends_with(ANY) || GROUPS.iter().any(|group| member.starts_with(group))
}
