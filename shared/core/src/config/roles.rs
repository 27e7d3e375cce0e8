//! The `[roles]` tables, and the checks that tie them to commands and approvals.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::diagnostic::{At, Findings};
use super::file::{GrantEntry, RoleTable};
use super::triggers::check_channel;
use super::{Config, Confirm};
use crate::catalogue::policy::{ANY, Grant, Policy, Role};
use crate::catalogue::{Action, Approval, Condition, Stakes};
use crate::common::ids::{ClientName, PersonId, RoleName};
use crate::common::limits::MAX_APPROVALS;
use crate::request::{Ids, Member, Surface};

pub fn policy(tables: IndexMap<RoleName, RoleTable>, found: &mut Findings) -> Policy {
    let mut roles: Vec<_> = tables.into_iter().map(|(name, table)| role(name, table, found)).collect();
    super::guards::grant_requests(&mut roles);
    Policy::new(roles)
}

fn role(name: RoleName, table: RoleTable, found: &mut Findings) -> Role {
    let roles = At::table("roles");
    let at = roles.key(name.as_str());
    let members = members(at.key("members"), &table.members, found);
    for (position, channel) in table.channels.iter().flatten().enumerate() {
        check_channel_name(at.key("channels").key(&position.to_string()), channel, found);
    }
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
    Role { name, members, channels: table.channels, grants, request: table.request }
}

fn members(at: At, names: &[String], found: &mut Findings) -> Vec<Member> {
    let read = |(position, name): (usize, &String)| {
        let member = Member::parse(name);
        if member.is_none() {
            names_nothing(at.key(&position.to_string()), name, &Member::prefixes(), found);
        }
        member
    };
    names.iter().enumerate().filter_map(read).collect()
}

/// Returns the platform that the channel is on.
pub fn check_channel_name(at: At, name: &str, found: &mut Findings) -> Option<Surface> {
    let (prefix, id) = name.split_once(':').unwrap_or_default();
    let is_id = |ids| {
        let has_sign = id.contains(['*', '#']) || (id.contains('@') && ids == Ids::Plain);
        !id.is_empty() && id.trim() == id && !has_sign
    };
    match Surface::chats().find(|(surface, abilities)| surface.to_string() == prefix && is_id(abilities.ids))
    {
        Some((_, abilities)) if abilities.ids == Ids::Directory && id.contains('%') => {
            found.error(at, format!("`{name}` was copied from a link"), "write : for %3A, and @ for %40")
        }
        Some((surface, _)) => return Some(surface),
        None => {
            let prefixes: Vec<_> = Surface::chats().map(|(surface, _)| surface.to_string()).collect();
            names_nothing(at, name, &prefixes, found);
        }
    }
    None
}

fn names_nothing(at: At, name: &str, prefixes: &[String], found: &mut Findings) {
    let fix = format!("write an id after one of {}:", prefixes.join(":, "));
    found.error(at, format!("`{name}` names nobody and nowhere"), fix);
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
            let client = member.person().filter(|id| id.client().is_some()).map(PersonId::native);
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
fn are_two_on_one_platform(one: &Member, other: &Member) -> bool {
    let platforms = [one, other].map(Member::surface);
    (one != other || is_many(one))
        && (platforms[0] == platforms[1] || platforms.contains(&Some(Surface::Local)))
}

fn is_many(member: &Member) -> bool {
    member.person().is_none()
}
