//! Decisions in which nothing is invoked.

use super::{Reply, Span, code, spans};
use crate::catalogue::line::{Mistake, Slip, usage};
use crate::catalogue::policy::Confined;
use crate::catalogue::{Command, Refusal, Task};
use crate::common::ids::{AgentName, CommandName, RoleName};
use crate::common::limits::{MAX_JOB_AGE, MAX_MESSAGE_CHARS};
use crate::common::text::join;
use crate::config::Config;
use crate::model::Trouble;
use crate::request::thread::Settings;
use crate::request::{Brief, Place};

const NEAREST: usize = 3;

pub(super) fn any_of(roles: &[RoleName]) -> String {
    match roles {
        [only] => format!("the role {only}"),
        several => format!("one of the roles {}", join(several, ", ")),
    }
}

/// Someone may well have one of these roles, in another channel.
pub(super) fn any_of_where_they_hold(roles: &[RoleName], confined: &Confined) -> String {
    let placed = |role: &RoleName| match confined.get(role) {
        Some(channels) if !channels.is_empty() => {
            RoleName::new(format!("{role} (in {})", channels.join(" or ")))
        }
        _ => role.clone(),
    };
    any_of(&roles.iter().map(placed).collect::<Vec<_>>())
}

pub fn footer(config: &Config, settings: &Settings, place: &Place) -> Reply {
    let how = if place.takes_only_slash() { ", with /usher" } else { "" };
    let agent = config.default_agent(settings).or(config.catalogue.agents().next());
    agent
        .map(|agent| {
            Reply::default().note(spans![format!("reply {} to run it another way{how}", agent.name.label())])
        })
        .unwrap_or_default()
}

pub fn words(agent: &AgentName, text: &str) -> Reply {
    Reply::saying(spans![text]).note(spans![format!("agent:{agent} answered in words; nothing ran")])
}

pub fn hand_back(task: &Task) -> Reply {
    let line = match task {
        Task::Command { .. } => task.line(),
        Task::Agent { words, .. } if crate::request::agent_pick(words).is_some_and(|(_, opens)| opens) => {
            words.clone()
        }
        Task::Agent { words, .. } => crate::catalogue::line::from_arguments(&[task.name(), words.clone()]),
    };
    Reply::saying(spans!["To run this: ", code(line)])
}

/// The commands closest to a request, among those that the person may run.
fn nearest(config: &Config, brief: &Brief, first: Option<&CommandName>) -> Reply {
    let catalogue = &config.catalogue;
    let matches = catalogue
        .search(&brief.own_request())
        .filter(|command| Some(&command.name) != first && command.builtin().is_none());
    let may_run = |command: &&Command| config.policy.allows(&brief.roles, &command.stakes.action);
    let commands = first.and_then(|name| catalogue.command(name)).into_iter().chain(matches).filter(may_run);
    match join(commands.take(NEAREST).map(usage), "\n") {
        none if none.is_empty() => see_help(),
        usages => Reply::saying(spans!["The nearest commands:"]).block(usages),
    }
}

fn see_help() -> Reply {
    Reply::saying(spans!["Send ", code("help"), " for the commands that you may run."])
}

pub fn declined(config: &Config, brief: &Brief, reason: Option<&str>) -> Reply {
    Reply::saying(spans![format!("Nothing ran. {}", reason.unwrap_or("No command does that."))])
        .then(nearest(config, brief, None))
}

pub fn refrained() -> Reply {
    Reply::saying(spans![
        "Nothing ran. This does not stop anything that has started, or that others ask for."
    ])
}

pub fn unverified(
    config: &Config,
    brief: &Brief,
    command: &CommandName,
    trouble: Option<Trouble>,
    place: &Place,
) -> Reply {
    let cause = match trouble {
        Some(trouble) => {
            format!("The model provider {trouble}, so no command could be checked and nothing ran.")
        }
        None => "I found no command that does just what you asked, so nothing ran.".to_owned(),
    };
    Reply::saying(spans![cause]).then(nearest(config, brief, Some(command))).then(footer(
        config,
        &brief.context.settings,
        place,
    ))
}

pub fn trouble(trouble: Trouble) -> Reply {
    Reply::saying(spans![format!("The model provider {trouble}, so nothing ran; typed commands still work.")])
}

pub fn mistake(config: &Config, brief: &Brief, mistake: &Mistake) -> Reply {
    let command = mistake.command.as_ref().and_then(|name| config.catalogue.command(name));
    let what = match (&mistake.slip, command) {
        (Slip::UnknownCommand, Some(command)) => {
            spans!["There is no such command. Did you mean ", code(&command.name), "?"]
        }
        (Slip::UnknownCommand, None) => spans!["There is no such command."],
        (Slip::UnclosedQuote, _) => spans!["A quote is opened and never closed."],
        (Slip::UnknownFlag { flag, nearest: None }, _) => {
            spans!["There is no flag ", code(format!("--{flag}")), "."]
        }
        (Slip::UnknownFlag { flag, nearest: Some(near) }, _) => {
            spans![
                "There is no flag ",
                code(format!("--{flag}")),
                ". Did you mean ",
                code(format!("--{near}")),
                "?"
            ]
        }
        (Slip::NoValue(flag), _) => spans![code(format!("--{flag}")), " needs a value."],
        (Slip::Repeated(flag), _) => spans![code(format!("--{flag}")), " is given twice."],
        (Slip::Extra(word), _) => {
            spans![code(word), " is one word too many; put a value with spaces in quotes."]
        }
        (Slip::Invisible(character), _) => spans![format!(
            "Nothing ran: the line holds the invisible character U+{:04X}.",
            u32::from(*character)
        )],
        (Slip::Input(error), Some(command)) => spans![code(&command.name), format!(" did not run: {error}.")],
        (Slip::Input(error), None) => spans![format!("Nothing ran: {error}.")],
    };
    Reply::saying(what).then(command.map_or_else(
        || nearest(config, brief, None),
        |command| Reply::saying(spans!["Usage: ", code(usage(command))]),
    ))
}

pub fn no_model(config: &Config, brief: &Brief, slip: &Mistake) -> Reply {
    let advice =
        if slip.command.is_some() { mistake(config, brief, slip) } else { nearest(config, brief, None) };
    Reply::saying(spans!["No model is set up here, so only typed lines work."]).then(advice)
}

pub fn refusal(refusal: &Refusal) -> Reply {
    let minutes = MAX_JOB_AGE.as_secs() / 60;
    let spans: Vec<Span> = match refusal {
        Refusal::Denied { name, denial } if denial.roles.is_empty() => {
            spans!["You may not run ", code(name), ": no role allows ", code(&denial.action), " like this."]
        }
        Refusal::Denied { name, denial } if !denial.channels.is_empty() => {
            let (roles, channels) = (any_of(&denial.roles), denial.channels.join(" or "));
            spans!["You may not run ", code(name), format!(" like this: it takes {roles}, in {channels}.")]
        }
        Refusal::Denied { name, denial } => {
            let roles = any_of_where_they_hold(&denial.roles, &denial.confined);
            spans!["You may not run ", code(name), format!(" like this: it takes {roles}.")]
        }
        Refusal::NoRole { roles, .. } if roles.is_empty() => {
            spans!["Nothing ran: no role has been set up yet."]
        }
        Refusal::NoRole { roles, confined } => {
            spans![format!(
                "You may not use this door here: it takes {}.",
                any_of_where_they_hold(roles, confined)
            )]
        }
        Refusal::NeedsApproval { name, by } => {
            spans![
                code(name),
                format!(
                    " needs the approval of {}, which can only be given in chat. Nothing ran.",
                    any_of(by)
                )
            ]
        }
        Refusal::NoApproverHere { name } => {
            spans![code(name), " needs a second person's approval, so ask for it in a channel. Nothing ran."]
        }
        Refusal::TooLongToOffer { name } => {
            spans![code(name), " was not offered: its line is too long to show whole. Nothing ran."]
        }
        Refusal::Changed { name } => spans![
            "The definition of ",
            code(name),
            " has changed since you asked, so nothing ran. Please ask again."
        ],
        Refusal::ThreadBusy { run } => spans![
            "Run ",
            code(run),
            " is still working in this thread, so no other was started. Use a new thread."
        ],
        Refusal::UnknownAgent { name } => spans![
            "There is no ",
            code(format!("agent:{name}")),
            ". Send ",
            code("help"),
            " for those that you may use."
        ],
        Refusal::MessageTooLong => spans![format!(
            "That message is over the limit of {MAX_MESSAGE_CHARS} characters, so nothing ran."
        )],
        Refusal::Throttled { per_hour } => spans![format!(
            "You have reached the limit of {per_hour} sentences an hour. Typed commands still work."
        )],
        Refusal::ClosedQuestion => {
            spans!["That question is not open for you. Say what you want in a new message."]
        }
        Refusal::TooOld => spans![format!(
            "This request waited more than {minutes} minutes, so nothing ran. Send it again if you still want it."
        )],
    };
    Reply::saying(spans)
}

pub fn unidentified() -> Reply {
    Reply::default().note(spans!["The platform did not say who you are or which groups you are in, so roles that depend on that did not count."])
}

pub fn abandoned() -> Reply {
    Reply::saying(spans!["Something kept failing on our side, and this request was given up. Nothing ran."])
}
