//! From the file to a [`Config`], with every rejection that needs no compiling.

mod agent;
mod backend;
mod command;
mod include;
mod param;
mod stakes;

use indexmap::IndexMap;

pub use command::name_problem;

use super::diagnostic::{At, Diagnostic, Findings, suggest};
use super::file::File;
use super::{Config, ModelConfig, Sources, guards, roles, runbooks};
use crate::catalogue::{Action, BUILTIN_DEFINITIONS, Catalogue, GUARD_DEFINITIONS};
use crate::common::ids::SecretName;

pub fn build(sources: &Sources) -> Result<Config, Vec<Diagnostic>> {
    let file = include::merged(sources)?;
    let builtin = |text| toml::from_str::<File>(text).expect("the built-in definitions are valid").commands;
    let found = &mut Findings::default();

    let backends = backend::backends(file.backends, found);
    let mut commands = IndexMap::new();
    command::add_configured(&mut commands, file.commands, &backends, found);
    command::add_builtin(&mut commands, builtin(BUILTIN_DEFINITIONS), found);
    let mut policy = roles::policy(file.roles, found);
    // Each group of commands, with the action in it that lifts a guard.
    let groups = [
        ("lock", Action::BREAK_LOCK, commands.values().any(|command| command.lock.is_some())),
        ("freeze", "freeze:end", file.freezes.is_some()),
        ("access", "access:revoke", policy.lends_roles()),
    ];
    for (group, lifting, _) in groups.into_iter().filter(|(.., is_used)| *is_used) {
        let mut tables = builtin(GUARD_DEFINITIONS);
        tables.retain(|name, _| name.starts_with(group));
        command::add_builtin(&mut commands, tables, found);
        policy.by_name_only.extend(Action::parse(lifting));
    }
    policy.by_name_only.extend(Action::parse(Action::REQUEST_ACCESS).filter(|_| policy.lends_roles()));
    let config = Config {
        catalogue: Catalogue::new(commands, agent::agents(file.agents, found)).with_parts_signed(),
        policy,
        freezes: file.freezes.map(|tables| guards::freezes(tables, found)),
        model: file.model,
        slack: file.slack,
        discord: file.discord,
        teams: file.teams,
        door: file.door,
        audit: file.audit,
        clients: file.clients,
        triggers: file.triggers,
        backends,
        fingerprint: sources.fingerprint(),
    };
    // A table that failed to build would make every reference to it look wrong too.
    if found.is_empty() {
        check_references(&config, found);
        roles::check(&config, found);
        super::triggers::check_structure(&config, found);
        guards::check(&config, found);
        runbooks::check_structure(&config.catalogue, found);
    }
    if found.is_empty() { Ok(config) } else { Err(std::mem::take(found).locate(sources)) }
}

fn check_references(config: &Config, found: &mut Findings) {
    let readers = || config.catalogue.readers().map(|agent| agent.name.as_str());
    if let Some(name) = &config.door.default_agent
        && !readers().any(|reader| reader == name.as_str())
    {
        let fix = suggest(name.as_str(), readers(), "name an agent whose effect is \"read\"");
        found.error(At::table("door").key("default_agent"), format!("there is no read agent `{name}`"), fix);
    }
    for agent in config.catalogue.agents() {
        let is_idle = |pattern: &&String| {
            !config.catalogue.configured().any(|command| crate::catalogue::Agent::gives(pattern, command))
        };
        for pattern in agent.reads.iter().filter(is_idle) {
            let fix = "name reads, such as \"pod list\" or \"pod *\", that are not sensitive, async, runbooks or in need of an approval";
            found.error(
                At::table("agents").key(agent.name.as_str()).key("reads"),
                format!("`{pattern}` names no plain read"),
                fix,
            );
        }
    }
    if let Some(model) = &config.model {
        check_model(model, found);
    }
    if let Some(token) = config.slack.as_ref().and_then(|slack| slack.app_token.as_ref()) {
        check_secret_name(At::table("slack").key("app_token"), token, found);
    }
    for (name, client) in &config.clients {
        check_secret_name(At::table("clients").key(name.as_str()).key("token"), &client.token, found);
    }
    for command in config.catalogue.commands() {
        if let Some(client) = command.job.as_ref().and_then(|job| job.client.as_ref())
            && !config.clients.contains_key(client)
        {
            found.error(
                At::table("commands").key(command.name.as_str()).key("async").key("client"),
                format!("there is no client `{client}`"),
                format!("add [clients.{client}] with the name of its token"),
            );
        }
    }
}

fn check_model(model: &ModelConfig, found: &mut Findings) {
    let at = At::table("model");
    model.api_key.iter().for_each(|key| check_secret_name(at.key("api_key"), key, found));
    for name in model.options.keys().filter(|name| ModelConfig::RESERVED_OPTIONS.contains(&name.as_str())) {
        let message = format!("`{name}` is a part of the request that Usher writes itself");
        found.error(at.key("options").key(name), message, "remove it");
    }
}

pub(super) fn check_secret_name(at: At, name: &SecretName, found: &mut Findings) {
    let name = name.as_str();
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_name || crate::common::redact::redact(name) != name {
        found.error(
            at,
            "this must be the name of a secret, not its value",
            "write a name such as \"OPS_TOKEN\", and put the value in .env",
        );
    }
}

fn check_url(at: At, url: &url::Url, found: &mut Findings) {
    if !matches!(url.scheme(), "http" | "https") {
        found.error(
            at,
            format!("`{}:` is not a web address", url.scheme()),
            "start it with https:// or http://",
        );
    } else if url.password().is_some() {
        found.error(at, "the address holds a password", "name a secret in `bearer` or `headers` instead");
    }
}

/// Reports each key that is present although `owner` has no use for it.
pub(super) fn forbid(at: At, keys: &[(&str, bool)], owner: &str, found: &mut Findings) {
    for (key, _) in keys.iter().filter(|(_, present)| *present) {
        found.error(at.key(key), format!("`{key}` does not apply to {owner}"), "remove it");
    }
}

fn require<T>(at: At, key: &str, value: Option<T>, owner: &str, found: &mut Findings) -> Option<T> {
    if value.is_none() {
        found.error(at, format!("{owner} needs `{key}`"), format!("add `{key}`"));
    }
    value
}
