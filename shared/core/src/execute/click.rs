//! An offer is stored nowhere: it lives in its message, under a signature.

use crate::catalogue::{Refusal, Task};
use crate::common::ids::{PersonId, RoleName};
use crate::config::Config;
use crate::execute::{Opened, Permit};
use crate::reply::clicks::ClickRejection;
use crate::request::Verb;

pub enum Redeemed<'c> {
    Run(Permit<'c>),
    Cancel,
}

/// Someone, with the roles that they hold at the click.
pub struct Party<'a> {
    pub id: &'a PersonId,
    pub roles: &'a [RoleName],
}

/// The deed that a signed line names. An agent's needs the `words` of its request, from the log.
pub fn offered_task<'c>(config: &'c Config, line: &str, words: Option<String>) -> Option<Task<'c>> {
    let task = match offered_agent(line) {
        Some(name) => Task::Agent { agent: config.catalogue.agent(name)?, words: words? },
        None => {
            Task::of_bind(&config.catalogue, &crate::catalogue::line::parse(&config.catalogue, line).ok()?)
                .ok()?
        }
    };
    (task.signed_line() == line).then_some(task)
}

pub fn offered_agent(line: &str) -> Option<&str> {
    line.strip_prefix("agent:")?.split(' ').next()
}

/// Judges a click whose MAC and expiry are good: the clicker, the fingerprint, then the roles.
pub fn redeem<'c>(
    config: &'c Config,
    opened: &Opened,
    task: Option<Task<'c>>,
    requester: Party,
    clicker: Party,
) -> Result<Redeemed<'c>, ClickRejection> {
    let is_own = clicker.id == requester.id;
    let approver = match (task.as_ref().and_then(Task::approval), opened.verb()) {
        (_, Verb::Cancel) | (None, Verb::Run) if is_own => None,
        (None, _) => return Err(ClickRejection::NotYours { requester: requester.id.clone() }),
        (Some(approval), _) if is_own => return Err(ClickRejection::OwnRequest { by: approval.by.clone() }),
        (Some(approval), _) => match approval.by.iter().find(|role| clicker.roles.contains(role)) {
            Some(role) => Some((clicker.id.clone(), role.clone())),
            None => return Err(ClickRejection::NotAnApprover { by: approval.by.clone() }),
        },
    };
    if opened.verb() == Verb::Cancel {
        return Ok(Redeemed::Cancel);
    }
    let Some(task) = task.filter(|task| opened.is_for(task)) else {
        return Err(ClickRejection::Refused(Refusal::Changed { name: opened.line().to_owned() }));
    };
    let role = task.authorize(&config.policy, requester.roles).map_err(ClickRejection::Refused)?;
    Ok(Redeemed::Run(Permit::new(task, role, approver)))
}
