//! The checks of `[triggers]`. A trigger never writes: it shows plain reads, and suggests the rest.

use jiff::Timestamp;

use super::Config;
use super::build::{check_secret_name, forbid};
use super::diagnostic::{At, Findings};
use super::runbooks::called;
use super::templates::{check_expression, check_template};
use crate::catalogue::{Reference, Trigger, TriggerRule};
use crate::common::ids::{ChannelId, PersonId, TriggerName, WorkspaceId};
use crate::common::limits::MAX_SHOWN_READS;
use crate::request::alert::TriggerKind;
use crate::request::{BUTTONS, Member, Person, Place, Standing, Surface};

const MAX_NAME: usize = 32;
const VISIBLE: &[&str] = &["now", "event", "alert.name", "alert.summary", "alert.labels", "alert.url"];

impl Config {
    /// The triggers that only a stack's own EventBridge rule reaches.
    pub fn alarm_triggers(&self) -> impl Iterator<Item = &TriggerName> {
        let is_in_stack =
            |trigger: &Trigger| trigger.kind == TriggerKind::CloudWatch && trigger.token.is_none();
        self.triggers.iter().filter(move |(_, trigger)| is_in_stack(trigger)).map(|(name, _)| name)
    }

    /// The top of a channel that is written as `slack:C0OPS`, if its platform is configured.
    pub fn channel(&self, name: &str) -> Option<Place> {
        let is_id =
            |id: &str| !id.is_empty() && !id.contains(|c: char| c.is_whitespace() || "*#%".contains(c));
        let (platform, id) = name.split_once(':').filter(|(_, id)| is_id(id))?;
        let (surface, workspace, channel) = match platform {
            "slack" => (Surface::Slack, self.slack.as_ref()?.team.clone(), id),
            "discord" => (Surface::Discord, self.discord.as_ref()?.guild.clone(), id),
            "teams" => (Surface::Teams, WorkspaceId::new(self.teams.as_ref()?.tenant.as_str()), id),
            "local" => (Surface::Local, WorkspaceId::default(), name),
            _ => return None,
        };
        Some(Place { workspace, channel: ChannelId::new(channel), ..Place::typed(surface) })
    }
}

pub fn check_channel(at: At, name: &str, config: &Config, found: &mut Findings) -> Option<Place> {
    let place = config.channel(name);
    if place.is_none() {
        let fix =
            "write its id after its platform's name, such as \"slack:C0OPS\", and add that platform's table";
        found.error(at, format!("`{name}` is not a channel that the door can post in"), fix);
    }
    place
}

/// What must hold for the door to run safely, so it is checked at every start.
pub fn check_structure(config: &Config, found: &mut Findings) {
    let (triggers, roles) = (At::table("triggers"), At::table("roles"));
    for (name, trigger) in &config.triggers {
        let at = triggers.key(name.as_str());
        let is_word =
            name.as_str().chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
        if !is_word || !(1..=MAX_NAME).contains(&name.as_str().len()) {
            found.error(
                at,
                format!("`{name}` cannot name a trigger"),
                format!("use up to {MAX_NAME} lower-case letters, digits and hyphens"),
            );
        }
        check_sender(at, trigger, found);
        let Some(place) = check_channel(at.key("channel"), &trigger.channel, config, found) else { continue };
        for (position, rule) in trigger.rules.iter().enumerate() {
            check_rule(at.key("rules").key(&position.to_string()), rule, (name, &place), config, found);
        }
    }
    if let Some(second) = config.alarm_triggers().nth(1) {
        let message = "only one `cloudwatch` trigger can go without a `token`";
        found.error(triggers.key(second.as_str()), message, "merge their rules, or add `token`");
    }
    for role in config.policy.roles() {
        let named =
            role.members.iter().filter_map(Member::person).filter(|id| id.is_trigger()).map(PersonId::native);
        for name in named.filter(|name| !config.triggers.contains_key(&TriggerName::new(*name))) {
            let fix = found.suggest(
                name,
                config.triggers.keys().map(TriggerName::as_str),
                &format!("add [triggers.{name}]"),
            );
            found.error(
                roles.key(role.name.as_str()).key("members"),
                format!("there is no trigger `{name}`"),
                fix,
            );
        }
    }
}

fn check_sender(at: At, trigger: &Trigger, found: &mut Findings) {
    let owner = format!("a trigger of the kind `{}`", trigger.kind);
    let [token, signing_secret, cron] = [
        ("token", trigger.token.is_some()),
        ("signing_secret", trigger.signing_secret.is_some()),
        ("cron", trigger.cron.is_some()),
    ];
    let (needs_one_of, unused) = match trigger.kind {
        TriggerKind::Alertmanager | TriggerKind::Webhook => (vec![token], vec![signing_secret, cron]),
        TriggerKind::Grafana | TriggerKind::PagerDuty => (vec![token, signing_secret], vec![cron]),
        // Without a token, only the stack's own EventBridge rule reaches it.
        TriggerKind::CloudWatch => (vec![], vec![signing_secret, cron]),
        TriggerKind::Schedule => (vec![cron], vec![token, signing_secret]),
    };
    forbid(at, &unused, &owner, found);
    if !needs_one_of.is_empty() && !needs_one_of.iter().any(|(_, is_set)| *is_set) {
        let keys = crate::common::text::join(needs_one_of.iter().map(|(key, _)| format!("`{key}`")), " or ");
        found.error(at, format!("{owner} needs {keys}"), "add it");
    }
    for (key, secret) in [("token", &trigger.token), ("signing_secret", &trigger.signing_secret)] {
        secret.iter().for_each(|secret| check_secret_name(at.key(key), secret, found));
    }
}

fn check_rule(
    at: At,
    rule: &TriggerRule,
    (name, place): (&TriggerName, &Place),
    config: &Config,
    found: &mut Findings,
) {
    for (key, references, limit) in
        [("show", &rule.show, MAX_SHOWN_READS), ("suggest", &rule.suggest, BUTTONS.per_message)]
    {
        if references.len() > limit {
            found.error(
                at.key(key),
                format!("`{key}` has {} commands, and the limit is {limit}", references.len()),
                "keep the most useful",
            );
        }
    }
    for (position, reference) in rule.suggest.iter().enumerate() {
        called(at.key("suggest").key(&position.to_string()), reference, &config.catalogue, found);
    }
    let member = Person::new(PersonId::of_trigger(name), Standing::Member);
    let roles = config.policy.held_by(&member, place);
    for (position, reference) in rule.show.iter().enumerate() {
        let (show, position) = (at.key("show"), position.to_string());
        let at = show.key(&position);
        let Some(read) = called(at, reference, &config.catalogue, found) else { continue };
        if !read.is_plain_read() || read.stakes.approval.is_some() {
            let message = format!(
                "a trigger shows only plain reads, and `{}` writes, is sensitive, is async, has steps or needs an approval",
                read.name
            );
            found.error(at, message, "move it to `suggest`");
        } else if !config.policy.allows(&roles, &read.stakes.action) {
            let fix = format!(
                "add \"{}\" to the members of a role that allows `{}` in its channel",
                member.id, read.stakes.action
            );
            found.error(at, format!("no role lets `{}` run `{}`", member.id, read.name), fix);
        }
    }
}

/// The checks that compile templates.
pub fn review(config: &Config, found: &mut Findings) {
    let triggers = At::table("triggers");
    // Which labels there are is up to the sender.
    let visible = |names: Option<std::collections::HashSet<String>>| {
        let labels = names.into_iter().flatten().filter(|name| name.starts_with("alert.labels."));
        VISIBLE.iter().map(|name| name.to_string()).chain(labels).collect::<Vec<_>>()
    };
    for (name, trigger) in &config.triggers {
        let at = triggers.key(name.as_str());
        if trigger
            .cron
            .as_ref()
            .is_some_and(|cron| cron.next_after(Timestamp::UNIX_EPOCH, &config.door.timezone).is_none())
        {
            found.error(at.key("cron"), "this time never comes", "check its day and month");
        }
        for (position, rule) in trigger.rules.iter().enumerate() {
            let (rules, position) = (at.key("rules"), position.to_string());
            let at = rules.key(&position);
            if let Some(when) = &rule.when {
                let names = visible(when.names().ok());
                check_expression(
                    at.key("when"),
                    when,
                    &[],
                    &Vec::from_iter(names.iter().map(String::as_str)),
                    found,
                );
            }
            for (key, references) in [("show", &rule.show), ("suggest", &rule.suggest)] {
                for template in references.iter().flat_map(Reference::templates) {
                    let names = visible(template.names().ok());
                    check_template(
                        at.key(key),
                        &template,
                        &[],
                        &Vec::from_iter(names.iter().map(String::as_str)),
                        found,
                    );
                }
            }
        }
    }
}
