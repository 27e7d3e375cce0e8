//! The answers of the door's own commands: `help` and `config`.

use super::{Reply, code, spans};
use crate::catalogue::line::usage;
use crate::catalogue::{Class, Command, Param, Stakes};
use crate::common::ids::RoleName;
use crate::common::text::join;
use crate::config::Config;
use crate::request::thread::{Setting, SettingScope, Settings};

const SEARCH_RESULTS: usize = 10;
/// With more commands than this, `help` lists their groups.
const LISTED_COMMANDS: usize = 40;
/// Keeps each block of a listing within what chat shows without shortening.
const COMMANDS_PER_BLOCK: usize = 14;

/// Only what the person may run.
pub fn help(config: &Config, roles: &[RoleName], topic: &str) -> Reply {
    let allowed = |stakes: &Stakes| config.policy.allows(roles, &stakes.action);
    let may_run = |command: &&Command| allowed(&command.stakes);
    let catalogue = &config.catalogue;
    if let Some(command) = catalogue.named(topic).filter(may_run) {
        return one_command(command);
    }
    if !topic.is_empty() {
        let found: Vec<_> = catalogue.search(topic).filter(may_run).take(SEARCH_RESULTS).collect();
        let none = || {
            Reply::saying(spans![
                "No command that you may run matches ",
                code(topic),
                ". Send ",
                code("help"),
                " for all of them."
            ])
        };
        return if found.is_empty() { none() } else { listing(&found) };
    }
    let commands: Vec<_> = catalogue.commands().filter(may_run).collect();
    let agents = catalogue
        .agents()
        .filter(|agent| allowed(&agent.stakes) && (config.model.is_some() || agent.endpoint().is_some()))
        .map(|agent| format!("agent:{}\n    {}", agent.name, agent.description));
    let agents = join(agents, "\n");
    if commands.is_empty() && agents.is_empty() {
        return Reply::saying(spans!["No role lets you run anything here."]);
    }
    let reply = Reply::saying(spans![
        match config.model {
            Some(_) => "Say what you want in a sentence, or type one of these. ",
            None => "Type one of these. ",
        },
        code("help <words>"),
        " searches."
    ]);
    let reply =
        reply.then(if commands.len() > LISTED_COMMANDS { groups(&commands) } else { listing(&commands) });
    if agents.is_empty() { reply } else { reply.block(agents) }
}

fn listing(commands: &[&Command]) -> Reply {
    let entry = |command: &&Command| format!("{}\n    {}", usage(command), command.description);
    commands
        .chunks(COMMANDS_PER_BLOCK)
        .fold(Reply::default(), |reply, some| reply.block(join(some.iter().map(entry), "\n")))
}

fn groups(commands: &[&Command]) -> Reply {
    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    for command in commands {
        *counts.entry(command.name.as_str().split(' ').next().unwrap_or_default()).or_default() += 1;
    }
    Reply::saying(spans![join(counts.iter().map(|(group, count)| format!("{group} ({count})")), ", ")])
}

/// The class, and the inputs that raise it.
pub fn class_of(stakes: &Stakes) -> String {
    let mut text = stakes.base_class().to_string();
    text.extend(
        stakes
            .destructive
            .iter()
            .filter(|_| stakes.base_class() == Class::Write)
            .map(|when| format!("; destructive when {when}")),
    );
    text.extend(stakes.approval.iter().map(|approval| {
        let when =
            if approval.when.0.is_empty() { String::new() } else { format!(" when {}", approval.when) };
        let count = if approval.count > 1 { format!("{} of ", approval.count) } else { String::new() };
        format!("; approved by {count}{}{when}", join(&approval.by, " or "))
    }));
    text
}

/// Its description, its range and its default.
pub fn about_param(param: &Param) -> String {
    let range = match (param.schema.get("minimum"), param.schema.get("maximum")) {
        (Some(least), Some(most)) => Some(format!("From {least} to {most}.")),
        (Some(least), None) => Some(format!("At least {least}.")),
        (None, Some(most)) => Some(format!("At most {most}.")),
        (None, None) => None,
    };
    let default = param.default().map(|default| format!("Default: {default}."));
    join(param.description().map(str::to_owned).into_iter().chain(range).chain(default), " ")
}

fn one_command(command: &Command) -> Reply {
    let about = format!("{} Class: {}", command.description, class_of(&command.stakes));
    let params = command.params.iter().filter_map(|param| {
        let about = about_param(param);
        (!about.is_empty()).then(|| format!("\n    {}: {about}", param.name))
    });
    Reply::default()
        .block(format!("{}{}", usage(command), params.collect::<String>()))
        .text(spans![format!("{about}.")])
}

/// `layers` are narrowest first.
pub fn settings(config: &Config, layers: &[(SettingScope, Settings)]) -> Reply {
    let source = |is_set: fn(&Settings) -> bool| match layers.iter().find(|(_, settings)| is_set(settings)) {
        Some((scope, _)) => format!("set for this {scope}"),
        None => "from the configuration".to_owned(),
    };
    let merged = layers.iter().fold(Settings::default(), |narrower, (_, wider)| narrower.or(wider.clone()));
    let agent = config.default_agent(&merged).map_or("none", |agent| agent.name.as_str());
    let intake = merged.intake.unwrap_or(config.door.intake);
    let (of_agent, of_intake) =
        (source(|settings| settings.agent.is_some()), source(|settings| settings.intake.is_some()));
    Reply::default().block(format!("agent: {agent} ({of_agent})\nintake: {intake} ({of_intake})"))
}

pub fn setting_changed(setting: Setting, scope: SettingScope, value: Option<&str>) -> Reply {
    Reply::saying(spans![match value {
        Some(value) => format!("The {setting} setting of this {scope} is now {value}."),
        None => format!("This {scope} no longer has an {setting} setting of its own."),
    }])
}

pub fn bad_setting(config: &Config, setting: Setting, value: &str) -> Reply {
    let known = match setting {
        Setting::Agent => {
            format!("a read agent ({})", join(config.catalogue.readers().map(|agent| &agent.name), ", "))
        }
        Setting::Intake => "an intake mode (mention, classify, always)".to_owned(),
    };
    Reply::saying(spans![code(value), format!(" is not {known}. Nothing was changed.")])
}

pub fn no_such_scope(scope: SettingScope) -> Reply {
    Reply::saying(spans![
        format!("There is no {scope} here. Use "),
        code("--scope person"),
        ", or send this in chat."
    ])
}

pub fn no_last_request() -> Reply {
    Reply::saying(spans!["You have no recent request to explain."])
}
