//! An offer is stored nowhere: it lives in its message, under a signature.

mod token;

use serde::{Deserialize, Serialize};

pub use token::{ClickKeys, KeyError, MAX_TOKEN_CHARS, Opened, Token};

use crate::config::Config;
use crate::decision::Refusal;
use crate::ids::{PersonId, RoleName};
use crate::outcome::{Deed, Permit};
use crate::request::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Run,
    Cancel,
}

/// What travels beside a token, and is covered by its MAC.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub line: String,
    pub requester: PersonId,
    /// At a click, the surface, workspace and channel are those of the click itself.
    pub place: Place,
}

/// A press of Run or Cancel, as the platform reported it. Nothing in it is trusted yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Click {
    pub token: Token,
    /// That of the button, which must also be the token's.
    pub verb: Verb,
    pub terms: Terms,
}

/// Why a click did nothing. None of these spends the offer.
#[derive(Clone, Debug, PartialEq)]
pub enum Rebuff {
    Forged,
    Expired,
    NotYours { requester: PersonId },
    NotAnApprover { by: Vec<RoleName> },
    OwnRequest { by: Vec<RoleName> },
    Refused(Refusal),
    Spent,
}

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
        None => Deed::of_bind(&config.catalogue, &crate::line::parse(&config.catalogue, line).ok()?).ok()?,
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
