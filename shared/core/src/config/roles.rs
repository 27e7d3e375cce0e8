//! The `[roles]` tables, and the checks that tie them to commands and approvals.

use indexmap::IndexMap;

use super::Config;
use super::file::{GrantEntry, RoleTable};
use super::problem::{At, Findings, suggest};
use crate::catalogue::{Action, Approval, Condition, Stakes};
use crate::ids::{ClientName, RoleName};
use crate::policy::{ANY, Grant, Policy, Role};

const PEOPLE: &[&str] = &["slack", "discord", "local", "client"];
const GROUPS: &[&str] = &["slack-group", "discord-role"];
const CHAT: &[&str] = &["slack", "discord", "local"];

pub fn policy(tables: IndexMap<RoleName, RoleTable>, found: &mut Findings) -> Policy {
    Policy::new(tables.into_iter().map(|(name, table)| role(name, table, found)).collect())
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
        match Action::parse(if written == ANY { "*:*" } else { &written }) {
            Some(pattern) => grants.push(Grant { pattern, when }),
            None => found.error(
                at.key("allow").key(&position.to_string()),
                format!("`{written}` is not an action"),
                "write group:verb, such as \"deploy:write\" or \"*:read\"",
            ),
        }
    }
    Role { name, members: table.members, channels: table.channels, grants }
}

fn check_prefixed(at: At, names: &[String], prefixes: &[&str], with_wildcard: &[&str], found: &mut Findings) {
    for (position, name) in names.iter().enumerate() {
        let is_valid = name.split_once(':').is_some_and(|(prefix, id)| match id {
            ANY => with_wildcard.contains(&prefix),
            id => prefixes.contains(&prefix) && !id.is_empty() && id.trim() == id && !id.contains(ANY),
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
            check_grant(at.key("allow").key(&position.to_string()), grant, config, found);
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

fn check_grant(at: At, grant: &Grant, config: &Config, found: &mut Findings) {
    let Action { group, verb } = &grant.pattern;
    let is_general = (group == ANY && ["read", "write", "exec", ANY].contains(&verb.as_str()))
        || (group == Action::AGENT_GROUP && verb == ANY);
    if !is_general && !all_stakes(config).any(|(.., stakes)| grant.names(&stakes.action)) {
        let known: Vec<_> = all_stakes(config).map(|(.., stakes)| stakes.action.to_string()).collect();
        let fix = suggest(
            &grant.pattern.to_string(),
            known.iter().map(String::as_str),
            "remove it, or add what it names",
        );
        found.error(at, format!("no command or agent has the action `{}`", grant.pattern), fix);
    }
}

fn check_approval(at: At, approval: &Approval, action: &Action, policy: &Policy, found: &mut Findings) {
    let known = || policy.roles().iter().map(|role| role.name.as_str());
    if let Some(unknown) = approval.by.iter().find(|name| policy.role(name).is_none()) {
        let fix = suggest(unknown.as_str(), known(), &format!("add [roles.{unknown}]"));
        return found.error(at.key("by"), format!("there is no role `{unknown}`"), fix);
    }
    let members_of = |wanted: &dyn Fn(&Role) -> bool| {
        let members = policy.roles().iter().filter(|role| wanted(role)).flat_map(|role| &role.members);
        members.filter(|member| !member.starts_with("client:")).collect::<std::collections::BTreeSet<_>>()
    };
    let approvers = members_of(&|role| {
        approval.by.contains(&role.name) && role.channels.as_ref().is_none_or(|c| !c.is_empty())
    });
    let requesters = members_of(&|role| role.grants.iter().any(|grant| grant.names(action)));
    let is_one_person =
        |member: &&String| !member.ends_with(ANY) && !GROUPS.iter().any(|group| member.starts_with(group));
    if approvers.is_empty() {
        let fix = "name a role in `by` that has people in it; a client cannot click";
        found.error(at.key("by"), "nobody could give this approval", fix);
    } else if approvers == requesters && approvers.len() == 1 && approvers.iter().all(is_one_person) {
        let message = "nobody could give this approval: its only approver is its only requester";
        found.error(at.key("by"), message, "add a second person to one of these roles");
    }
}
