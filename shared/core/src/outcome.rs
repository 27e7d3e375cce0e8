//! The outcome table: what becomes of a command or an agent that someone has asked for.

use crate::catalogue::{Agent, Approval, Bind, Builtin, Catalogue, Class, Command, Input, Stakes};
use crate::decision::{How, Refusal};
use crate::digest::short_digest;
use crate::ids::{Fingerprint, PersonId, RoleName};
use crate::limits::{MAX_OFFER_LINE_BYTES, MAX_TURN_CHARS};
use crate::line;
use crate::policy::Policy;
use crate::request::Entrance;

/// Something that could be invoked, as the running configuration defines it.
#[derive(Clone, Debug)]
pub enum Deed<'c> {
    Command { command: &'c Command, input: Input },
    Agent { agent: &'c Agent, words: String },
}

impl<'c> Deed<'c> {
    /// Types prove nothing across a queue, so a bind is checked again before it counts.
    pub fn of_bind(catalogue: &'c Catalogue, bind: &Bind) -> Result<Self, Refusal> {
        let command = catalogue
            .command(&bind.command)
            .filter(|command| command.bind(bind.input.clone()).as_ref() == Ok(bind));
        let deed = command.map(|command| Self::Command { command, input: bind.input.clone() });
        deed.ok_or_else(|| Refusal::Changed { name: bind.command.to_string() })
    }

    pub fn name(&self) -> String {
        match self {
            Self::Command { command, .. } => command.name.to_string(),
            Self::Agent { agent, .. } => agent.stakes.action.to_string(),
        }
    }

    pub fn stakes(&self) -> &'c Stakes {
        match self {
            Self::Command { command, .. } => &command.stakes,
            Self::Agent { agent, .. } => &agent.stakes,
        }
    }

    pub fn input(&self) -> Input {
        match self {
            Self::Command { input, .. } => input.clone(),
            Self::Agent { .. } => Input::new(),
        }
    }

    pub fn class(&self) -> Class {
        self.stakes().class(&self.input())
    }

    pub fn approval(&self) -> Option<&'c Approval> {
        self.stakes().approval_for(&self.input())
    }

    /// Whether it may be sent again after the door died with its outcome unknown.
    pub fn is_repeatable(&self) -> bool {
        matches!(self, Self::Command { command, .. } if command.idempotent || (self.class() == Class::Read && command.job.is_none()))
    }

    pub fn line(&self) -> String {
        match self {
            Self::Command { command, input } => line::canonical(command, input),
            Self::Agent { .. } => self.name(),
        }
    }

    /// What an offer signs. For an agent that is the digest of the person's message.
    pub fn signed_line(&self) -> String {
        match self {
            Self::Command { .. } => self.line(),
            Self::Agent { words, .. } => format!("{} {}", self.name(), short_digest(&[words], 32)),
        }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        match self {
            Self::Command { command, .. } => command.fingerprint(),
            Self::Agent { agent, .. } => agent.fingerprint(),
        }
    }

    /// The role that allows it. `help` needs none: it shows only what the person's roles allow.
    pub fn authorize(&self, policy: &Policy, held: &[RoleName]) -> Result<Option<RoleName>, Refusal> {
        if matches!(self, Self::Command { command, .. } if command.builtin() == Some(Builtin::Help)) {
            return Ok(None);
        }
        let allowed = policy.authorize(held, &self.stakes().action, Some(&self.input()));
        allowed.map(Some).map_err(|denial| Refusal::Denied { name: self.name(), denial })
    }
}

/// The right to invoke one deed, once. Only the table and a redeemed click can make one.
#[derive(Debug)]
pub struct Permit<'c> {
    deed: Deed<'c>,
    role: Option<RoleName>,
    approver: Option<(PersonId, RoleName)>,
}

impl<'c> Permit<'c> {
    pub(crate) fn new(
        deed: Deed<'c>,
        role: Option<RoleName>,
        approver: Option<(PersonId, RoleName)>,
    ) -> Self {
        Self { deed, role, approver }
    }

    pub fn deed(&self) -> &Deed<'c> {
        &self.deed
    }

    pub fn role(&self) -> Option<&RoleName> {
        self.role.as_ref()
    }

    pub fn approver(&self) -> Option<&(PersonId, RoleName)> {
        self.approver.as_ref()
    }
}

#[derive(Debug)]
pub enum Ruling<'c> {
    Run(Permit<'c>),
    /// To the requester, or to the approvers where the deed needs one.
    Offer,
    /// Nothing runs; the reply holds the line to type.
    HandBack,
    Refuse(Refusal),
}

pub fn rule<'c>(
    policy: &Policy,
    held: &[RoleName],
    deed: &Deed<'c>,
    entrance: Entrance,
    how: How,
) -> Ruling<'c> {
    use {Class::*, Entrance::*};
    let offer = || {
        // An approver must be shown all of an agent's words; a requester has written them.
        let hides_words = matches!(deed, Deed::Agent { words, .. } if deed.approval().is_some() && words.chars().count() > MAX_TURN_CHARS);
        match serde_json::Value::from(deed.signed_line()).to_string().len() {
            0..=MAX_OFFER_LINE_BYTES if !hides_words => Ruling::Offer,
            _ => Ruling::Refuse(Refusal::TooLongToOffer { name: deed.name() }),
        }
    };
    match (deed.authorize(policy, held), deed.approval(), deed.class(), entrance, how) {
        (Err(refusal), ..) => Ruling::Refuse(refusal),
        (Ok(_), Some(_), _, Chat, _) => offer(),
        (Ok(_), Some(approval), _, Prose | Line, _) => {
            Ruling::Refuse(Refusal::NeedsApproval { name: deed.name(), by: approval.by.clone() })
        }
        (Ok(role), None, Read | Exec, _, _) | (Ok(role), None, Write | Destructive, Line, How::Typed) => {
            Ruling::Run(Permit::new(deed.clone(), role, None))
        }
        (Ok(_), None, Write | Destructive, Chat, _) => offer(),
        (Ok(_), None, Write | Destructive, Prose, _)
        | (Ok(_), None, Write | Destructive, Line, How::Inferred) => Ruling::HandBack,
    }
}
