//! An offer is stored nowhere: it lives in its message, under a signature.

use crate::catalogue::{Deed, Refusal};
use crate::common::ids::{PersonId, RoleName};
use crate::config::Config;
use crate::execute::{Opened, Permit};
use crate::reply::clicks::Rebuff;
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
pub fn offered_deed<'c>(config: &'c Config, line: &str, words: Option<String>) -> Option<Deed<'c>> {
    let deed = match offered_agent(line) {
        Some(name) => Deed::Agent { agent: config.catalogue.agent(name)?, words: words? },
        None => {
            Deed::of_bind(&config.catalogue, &crate::catalogue::line::parse(&config.catalogue, line).ok()?)
                .ok()?
        }
    };
    (deed.signed_line() == line).then_some(deed)
}

pub fn offered_agent(line: &str) -> Option<&str> {
    line.strip_prefix("agent:")?.split(' ').next()
}

/// Judges a click whose MAC and expiry are good: the clicker, the fingerprint, then the roles.
pub fn redeem<'c>(
    config: &'c Config,
    opened: &Opened,
    deed: Option<Deed<'c>>,
    requester: Party,
    clicker: Party,
) -> Result<Redeemed<'c>, Rebuff> {
    let is_own = clicker.id == requester.id;
    let approver = match (deed.as_ref().and_then(Deed::approval), opened.verb()) {
        (_, Verb::Cancel) | (None, Verb::Run) if is_own => None,
        (None, _) => return Err(Rebuff::NotYours { requester: requester.id.clone() }),
        (Some(approval), _) if is_own => return Err(Rebuff::OwnRequest { by: approval.by.clone() }),
        (Some(approval), _) => match approval.by.iter().find(|role| clicker.roles.contains(role)) {
            Some(role) => Some((clicker.id.clone(), role.clone())),
            None => return Err(Rebuff::NotAnApprover { by: approval.by.clone() }),
        },
    };
    if opened.verb() == Verb::Cancel {
        return Ok(Redeemed::Cancel);
    }
    let Some(deed) = deed.filter(|deed| opened.is_for(deed)) else {
        return Err(Rebuff::Refused(Refusal::Changed { name: opened.line().to_owned() }));
    };
    let role = deed.authorize(&config.policy, requester.roles).map_err(Rebuff::Refused)?;
    Ok(Redeemed::Run(Permit::new(deed, role, approver)))
}
