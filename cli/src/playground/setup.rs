//! The configuration as the page shows it, to one person in one channel.

use serde_json::{Value, json};
use usher_core::catalogue::line::usage;
use usher_core::catalogue::{Class, Command, Stakes};
use usher_core::common::ids::{ChannelId, PersonId, RoleName};
use usher_core::common::limits::{READS, REPAIRS};
use usher_core::config::Config;
use usher_core::reply::label;

use super::Playground;
use crate::commands::ask::local_person;
use crate::local::chat::{HOME_CHANNEL, people, place};

const SUGGESTED_READS: usize = 3;

impl Playground {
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
            entry(
                &config,
                &roles,
                command.name.as_str(),
                &usage(command),
                &command.description,
                &command.stakes,
            )
        });
        let agents = config.catalogue.agents().map(|agent| {
            let name = agent.name.label();
            entry(&config, &roles, &name, &format!("{name} <your words>"), &agent.description, &agent.stakes)
        });
        json!({
            "revision": check.revision,
            "notices": check.notices,
            "model": config.model.as_ref().map(|model| &model.name),
            "person": person,
            "people": Value::from_iter(everyone.iter().map(|id| json!({"id": id, "roles": roles_of(id)}))),
            "channels": channels,
            "catalogue": Value::from_iter(commands.chain(agents)),
            "suggestions": self.suggestions.get().cloned().unwrap_or_else(|| simplest_reads(&config)),
            "has_alert": self.alert.get().is_some_and(|(trigger, _)| config.triggers.contains_key(trigger)),
            "budget": {"reads": READS, "repairs": REPAIRS},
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

fn entry(
    config: &Config,
    roles: &[RoleName],
    name: &str,
    usage: &str,
    description: &str,
    stakes: &Stakes,
) -> Value {
    let destructive_when = stakes.destructive.as_ref().filter(|when| !when.0.is_empty());
    let approval = stakes
        .approval
        .as_ref()
        .map(|approval| json!({"by": approval.by, "when": approval.when.to_string()}));
    json!({
        "name": name,
        "usage": usage,
        "description": description,
        "class": stakes.base_class(),
        "destructive_when": destructive_when.map(ToString::to_string),
        "approval": approval,
        "allowed": config.policy.authorize(roles, &stakes.action, None).is_ok(),
    })
}

fn simplest_reads(config: &Config) -> Vec<String> {
    let is_simple = |command: &&Command| {
        command.stakes.base_class() == Class::Read && command.params.iter().all(|param| !param.required)
    };
    let reads = config.catalogue.configured().filter(is_simple).take(SUGGESTED_READS);
    ["help".to_owned()].into_iter().chain(reads.map(|command| command.name.to_string())).collect()
}
