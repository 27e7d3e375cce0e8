//! The configuration as the page shows it, to one person in one channel.

use std::slice;

use serde_json::{Value, json};
use strum::IntoEnumIterator;
use usher_core::catalogue::line::{parse, usage};
use usher_core::catalogue::policy::{Grant, Policy};
use usher_core::catalogue::{Action, Class, Command, Param, Stakes, ValueKind};
use usher_core::common::ids::{ChannelId, PersonId, RoleName};
use usher_core::config::Config;
use usher_core::log::Outcome;
use usher_core::reply::door::about_param;
use usher_core::reply::label;
use usher_core::request::agent_pick;

use super::Playground;
use crate::commands::ask::local_person;
use crate::local::chat::{HOME_CHANNEL, people, place};

const SUGGESTED_READS: usize = 3;

impl Playground {
    /// A sentence is proposed only once there is a model to read it.
    fn suggestions(&self, config: &Config) -> Vec<String> {
        let Some(given) = self.suggestions.get() else { return simplest_reads(config) };
        given.iter().filter(|words| works_with(config, words)).cloned().collect()
    }

    /// Someone whom the roles no longer name gives way to whoever runs the door.
    pub(super) fn setup(&self, person: Option<PersonId>, channel: Option<ChannelId>) -> Value {
        // Read first: a reload in between then only makes the page ask again.
        let check = self.last_check.borrow().clone();
        let config = self.chat.runner.door().config.clone();
        let (everyone, channels) = (people::everyone(&config.policy), people::channels(&config.policy));
        let person = person.filter(|person| everyone.contains(person)).unwrap_or_else(local_person);
        let here = place(channel.unwrap_or_else(|| ChannelId::new(HOME_CHANNEL)), None);
        let roles_of = |id: &PersonId| config.policy.held_by(&people::identify(id), &here);
        let roles = roles_of(&person);

        let commands = config.catalogue.commands().map(|command| {
            let Command { name, description, stakes, params, .. } = command;
            let mut entry = entry(&config, &roles, name.as_str(), &usage(command), description, stakes);
            entry["params"] = params.iter().map(parameter).collect();
            entry
        });
        let agents = config.catalogue.agents().map(|agent| {
            let name = agent.name.label();
            entry(&config, &roles, &name, &format!("{name} <your words>"), &agent.description, &agent.stakes)
        });
        json!({
            "revision": check.revision,
            "notices": check.notices,
            "preparation": check.preparation,
            "outcomes": Vec::from_iter(Outcome::iter()),
            "model": config.model.as_ref().map(|model| &model.name),
            "person": person,
            "people": Value::from_iter(everyone.iter().map(|id| json!({"id": id, "roles": roles_of(id)}))),
            "channels": channels,
            "catalogue": Value::from_iter(commands.chain(agents)),
            "suggestions": self.suggestions(&config),
            "has_alert": self.alert_trigger.get().is_some_and(|trigger| config.triggers.contains_key(trigger)),
            "labels": {
                "run": label::RUN,
                "cancel": label::CANCEL,
                "confirm_title": label::CONFIRM_TITLE,
                "confirm_text": label::CONFIRM_TEXT,
                "confirm_no": label::CONFIRM_NO,
            },
        })
    }
}

pub fn works_with(config: &Config, words: &str) -> bool {
    config.model.is_some() || agent_pick(words).is_some() || parse(&config.catalogue, words).is_ok()
}

fn entry(
    config: &Config,
    roles: &[RoleName],
    name: &str,
    usage: &str,
    description: &str,
    stakes: &Stakes,
) -> Value {
    let destructive_when = stakes.destructive.as_ref().filter(|when| !when.0.is_empty());
    let approval = (stakes.approval.as_ref()).map(
        |approval| json!({"by": approval.by, "count": approval.count, "when": approval.when.to_string()}),
    );
    json!({
        "name": name,
        "usage": usage,
        "description": description,
        "class": stakes.base_class(),
        "destructive_when": destructive_when.map(ToString::to_string),
        "approval": approval,
        "allowed": config.policy.allows(roles, &stakes.action),
        "grants": grants(&config.policy, roles, &stakes.action),
        "params": [],
    })
}

/// Each role that allows the action, with its conditions and channels.
fn grants(policy: &Policy, held: &[RoleName], action: &Action) -> Vec<Value> {
    let mut found = Vec::new();
    for role in policy.roles().iter().filter(|role| role.has_people()) {
        let named = role.grants.iter().filter(|grant| grant.names(action));
        let allowing = named.filter(|_| policy.authorize(slice::from_ref(&role.name), action, None).is_ok());
        found.extend(allowing.map(|Grant { when, .. }| {
            let is_held = held.contains(&role.name);
            json!({"role": role.name, "held": is_held, "when": when.to_string(), "channels": role.channels})
        }));
    }
    found
}

fn parameter(param: &Param) -> Value {
    json!({
        "name": param.name,
        "about": about_param(param),
        "choices": param.choices(),
        "has_values": param.values.is_some(),
        "positional": param.positional,
        "takes_value": param.kind() != ValueKind::Boolean,
    })
}

fn simplest_reads(config: &Config) -> Vec<String> {
    let is_simple = |command: &&Command| {
        command.stakes.base_class() == Class::Read && command.params.iter().all(|param| !param.required)
    };
    let reads = config.catalogue.configured().filter(is_simple).take(SUGGESTED_READS);
    ["help".to_owned()].into_iter().chain(reads.map(|command| command.name.to_string())).collect()
}
