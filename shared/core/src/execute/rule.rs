//! The outcome table: what becomes of a command or an agent that someone has asked for.

use crate::catalogue::policy::Policy;
use crate::catalogue::{Approval, Bind, Builtin, Class, Command, Refusal, Task};
use crate::common::ids::{PersonId, RoleName};
use crate::common::limits::MAX_TURN_CHARS;
use crate::common::text::join;
use crate::config::Config;
use crate::log::Attribution;
use crate::request::{BUTTONS, Entrance, How};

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

pub(super) enum Way {
    Run,
    Offer,
    HandBack,
}

/// The table: what becomes of tasks that the requester's roles allow. `approval` is one that they need.
pub(super) fn way(
    tasks: &[Task],
    approval: Option<&Approval>,
    entrance: Entrance,
    how: How,
) -> Result<Way, Refusal> {
    use Class::*;
    use Entrance::*;
    let name = || join(tasks.iter().map(Task::name), ", ");
    // An approver must be shown all of an agent's words; a requester has written them.
    let hides_words = |task: &Task| matches!(task, Task::Agent { words, .. } if approval.is_some() && words.chars().count() > MAX_TURN_CHARS);
    let offer = || match serde_json::Value::from(signed_lines(tasks)).to_string().len() {
        bytes if bytes <= BUTTONS.line_bytes && !tasks.iter().any(hides_words) => Ok(Way::Offer),
        _ => Err(Refusal::TooLongToOffer { name: name() }),
    };
    let stops_a_run =
        tasks.iter().all(|task| task.command().and_then(Command::builtin) == Some(Builtin::RunsStop));
    match (approval, tasks.iter().map(Task::class).max().unwrap_or(Read), entrance, how) {
        (Some(_), _, Chat | Button, _) => offer(),
        (Some(approval), _, Prose | Line, _) => {
            Err(Refusal::NeedsApproval { name: name(), by: approval.by.clone() })
        }
        // The press of Stop is the click.
        (None, _, Button, _) if stops_a_run => Ok(Way::Run),
        (None, Exec, Button, _) | (None, Write | Destructive, Chat | Button, _) => offer(),
        (None, Read | Exec, _, _) | (None, Write | Destructive, Line, How::Typed) => Ok(Way::Run),
        (None, Write | Destructive, Prose, _) | (None, Write | Destructive, Line, How::Inferred) => {
            Ok(Way::HandBack)
        }
    }
}

/// What an offer signs: the tasks' lines, one under another.
pub(super) fn signed_lines(tasks: &[Task]) -> String {
    join(tasks.iter().map(Task::signed_line), "\n")
}

/// What becomes of one task, as far as roles and its own definition decide.
pub fn rule<'c>(
    policy: &Policy,
    held: &[RoleName],
    task: &Task<'c>,
    entrance: Entrance,
    how: How,
) -> Ruling<'c> {
    match (task.authorize(policy, held), way(std::slice::from_ref(task), task.approval(), entrance, how)) {
        (Err(refusal), _) | (_, Err(refusal)) => Ruling::Refuse(refusal),
        (Ok(role), Ok(Way::Run)) => Ruling::Run(Permit::new(task.clone(), role, None)),
        (Ok(_), Ok(Way::Offer)) => Ruling::Offer,
        (Ok(_), Ok(Way::HandBack)) => Ruling::HandBack,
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
