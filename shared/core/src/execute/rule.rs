//! The outcome table: what becomes of a command or an agent that someone has asked for.

use crate::catalogue::policy::Policy;
use crate::catalogue::{Bind, Class, Refusal, Task};
use crate::common::ids::{PersonId, RoleName};
use crate::common::limits::{MAX_OFFER_LINE_BYTES, MAX_TURN_CHARS};
use crate::config::Config;
use crate::log::Attribution;
use crate::request::{Entrance, How};

/// The right to invoke one deed, once. Only the table and a redeemed click can make one.
#[derive(Debug)]
pub struct Permit<'c> {
    task: Task<'c>,
    role: Option<RoleName>,
    approver: Option<(PersonId, RoleName)>,
}

impl<'c> Permit<'c> {
    pub(super) fn new(
        task: Task<'c>,
        role: Option<RoleName>,
        approver: Option<(PersonId, RoleName)>,
    ) -> Self {
        Self { task, role, approver }
    }

    pub fn task(&self) -> &Task<'c> {
        &self.task
    }

    /// `act` with what this allows, under which role and on whose approval.
    pub fn attribute(&self, attribution: Attribution) -> Attribution {
        let (approver, approver_role) = self.approver.clone().unzip();
        Attribution { role: self.role.clone(), approver, approver_role, ..attribution.of(&self.task) }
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
    task: &Task<'c>,
    entrance: Entrance,
    how: How,
) -> Ruling<'c> {
    use Class::*;
    use Entrance::*;
    let offer = || {
        // An approver must be shown all of an agent's words; a requester has written them.
        let hides_words = matches!(task, Task::Agent { words, .. } if task.approval().is_some() && words.chars().count() > MAX_TURN_CHARS);
        match serde_json::Value::from(task.signed_line()).to_string().len() {
            0..=MAX_OFFER_LINE_BYTES if !hides_words => Ruling::Offer,
            _ => Ruling::Refuse(Refusal::TooLongToOffer { name: task.name() }),
        }
    };
    match (task.authorize(policy, held), task.approval(), task.class(), entrance, how) {
        (Err(refusal), ..) => Ruling::Refuse(refusal),
        (Ok(_), Some(_), _, Chat, _) => offer(),
        (Ok(_), Some(approval), _, Prose | Line, _) => {
            Ruling::Refuse(Refusal::NeedsApproval { name: task.name(), by: approval.by.clone() })
        }
        (Ok(role), None, Read | Exec, _, _) | (Ok(role), None, Write | Destructive, Line, How::Typed) => {
            Ruling::Run(Permit::new(task.clone(), role, None))
        }
        (Ok(_), None, Write | Destructive, Chat, _) => offer(),
        (Ok(_), None, Write | Destructive, Prose, _)
        | (Ok(_), None, Write | Destructive, Line, How::Inferred) => Ruling::HandBack,
    }
}

/// The right to run a read on the model's behalf, or why there is none.
pub fn permit_lookup<'c>(config: &'c Config, held: &[RoleName], bind: &Bind) -> Result<Permit<'c>, Refusal> {
    let task = Task::of_bind(&config.catalogue, bind)?;
    let is_lookup = |command: &crate::catalogue::Command| {
        command.lookup || (command.is_plain_read() && config.catalogue.is_value_source(&command.name))
    };
    match rule(&config.policy, held, &task, Entrance::Prose, How::Inferred) {
        Ruling::Run(permit) if task.command().is_some_and(is_lookup) => Ok(permit),
        Ruling::Refuse(refusal) => Err(refusal),
        Ruling::Run(_) | Ruling::Offer | Ruling::HandBack => Err(Refusal::Changed { name: task.name() }),
    }
}
