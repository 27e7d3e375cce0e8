//! The door's own `lock`, `freeze` and `access` commands.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::checks::{Checking, Unmet, blocked};
use super::facts::Known;
use super::locks::lock_name;
use super::{Execution, Write};
use crate::catalogue::policy::{ANY, Role};
use crate::catalogue::{Action, Builtin, Command, GuardCommand, Input, Task};
use crate::common::ids::{PersonId, RoleName};
use crate::common::time::parse_duration;
use crate::log::Outcome;
use crate::log::guards::{ChatFreeze, GuardState, Hold, HoldEnd, Lock, TemporaryRole};
use crate::reply::{Reply, guards};
use crate::request::Person;

const DAY: Duration = Duration::from_secs(24 * 3600);
const LONGEST_LOCK: Duration = DAY.saturating_mul(30);
const LONGEST_FREEZE: Duration = DAY.saturating_mul(365);
/// Each kind is stored as one item.
const MAX_CHAT_FREEZES: usize = 50;
const MAX_TEMPORARY_ROLES: usize = 500;

/// What is said, and what is changed.
type Change = (Reply, Option<Write>);

fn text<'a>(input: &'a Input, name: &str) -> &'a str {
    input.get(name).and_then(Value::as_str).unwrap_or_default()
}

fn invalid(reply: Reply) -> Unmet {
    blocked(Outcome::Invalid, reply)
}

impl<'c> Execution<'c> {
    /// Nothing for any other task.
    pub(super) fn change_guard(
        &self,
        task: &Task,
        person: &Person,
        approver: Option<&PersonId>,
    ) -> Checking<Option<Change>> {
        let Some(Builtin::Guard(command)) = task.command().and_then(Command::builtin) else {
            return Ok(None);
        };
        let input = &task.input();
        Ok(Some(match command {
            GuardCommand::LockList => (self.list_locks()?, None),
            GuardCommand::LockTake => self.take_by_hand(input, &person.id)?,
            GuardCommand::LockRelease => self.release_by_hand(input, person)?,
            GuardCommand::FreezeList => (guards::freezes(&self.all_freezes()?), None),
            GuardCommand::FreezeStart => self.start_freeze(input, &person.id)?,
            GuardCommand::FreezeEnd => {
                let stored = self.facts.freezes()?;
                let count = stored.value.iter().filter(|freeze| freeze.holds_at(self.now)).count();
                (
                    guards::freezes_ended(count),
                    Some(Write::Guard(GuardState::Freezes(Vec::new()), stored.version.clone())),
                )
            }
            GuardCommand::AccessList => {
                (guards::temporary_roles(&self.lent_roles()?.iter().collect::<Vec<_>>()), None)
            }
            GuardCommand::AccessRequest => self.lend_role(task, person, approver)?,
            GuardCommand::AccessRevoke => self.revoke_roles(input)?,
        }))
    }

    /// The end of what lasts as long as `--for` says.
    fn end_of(&self, input: &Input, longest: Duration) -> Checking<Timestamp> {
        let start = self.now.to_zoned_datetime(jiff::tz::TimeZone::UTC);
        let end = parse_duration(text(input, "for"))
            .and_then(|span| start.checked_add(span).ok())
            .map(|end| end.timestamp());
        end.filter(|end| self.now < *end && *end <= self.now + longest)
            .ok_or_else(|| invalid(guards::bad_duration(longest)))
    }

    fn list_locks(&self) -> Known<Reply> {
        let mut locks = Vec::new();
        for (name, lock) in self.facts.locks()? {
            locks.push((name, self.live_holds(lock)?));
        }
        let holds = locks.iter().flat_map(|(name, lock)| {
            lock.by_hand.iter().chain(&lock.running).map(|hold| (name.as_str(), hold))
        });
        Ok(guards::locks(&holds.collect::<Vec<_>>()))
    }

    fn take_by_hand(&self, input: &Input, person: &PersonId) -> Checking<Change> {
        let (name, end) = (lock_name(text(input, "name")), self.end_of(input, LONGEST_LOCK)?);
        let lock = self.live_holds(&self.facts.lock(&name)?.value)?;
        if let Some(hold) = lock.by_hand.iter().chain(&lock.running).find(|hold| hold.person != *person) {
            return Err(blocked(Outcome::Refused, guards::locked(&name, hold)));
        }
        let hold = Hold {
            person: person.clone(),
            request: self.request.clone(),
            purpose: text(input, "reason").to_owned(),
            since: lock.by_hand.as_ref().map_or(self.now, |hold| hold.since),
            until: HoldEnd::At(end),
        };
        Ok((
            guards::lock_taken(&name, end),
            Some(self.write_lock(&name, Lock { by_hand: Some(hold), ..lock })?),
        ))
    }

    fn release_by_hand(&self, input: &Input, person: &Person) -> Checking<Change> {
        let name = lock_name(text(input, "name"));
        let lock = self.live_holds(&self.facts.lock(&name)?.value)?;
        let roles = self.all_roles(person)?;
        let may_break = Action::parse(Action::BREAK_LOCK)
            .is_some_and(|action| self.config.policy.authorize(&roles, &action, Some(input)).is_ok());
        match (&lock.by_hand, &lock.running) {
            (Some(hold), _) if hold.person != person.id && !may_break => {
                Err(blocked(Outcome::Denied, guards::not_your_lock(&name, hold, Action::BREAK_LOCK)))
            }
            (Some(_), _) => Ok((
                guards::lock_released(&name),
                Some(self.write_lock(&name, Lock { by_hand: None, ..lock })?),
            )),
            (None, Some(hold)) => Err(blocked(Outcome::Refused, guards::lock_in_use(&name, hold))),
            (None, None) => Err(blocked(Outcome::Refused, guards::lock_not_held(&name))),
        }
    }

    fn start_freeze(&self, input: &Input, person: &PersonId) -> Checking<Change> {
        let until = input.contains_key("for").then(|| self.end_of(input, LONGEST_FREEZE)).transpose()?;
        let has_no_role = |end: &Command| {
            self.config
                .policy
                .authorize(&[], &end.stakes.action, None)
                .is_err_and(|denial| denial.roles.is_empty())
        };
        let mut reply = guards::freeze_started(until);
        if self.config.catalogue.named("freeze end").is_some_and(has_no_role) {
            reply = reply.then(guards::nobody_can_end());
        }
        let written = input
            .get("actions")
            .and_then(Value::as_array)
            .map_or(vec![ANY], |all| all.iter().filter_map(Value::as_str).collect());
        let action = |written: &str| {
            let pattern = Action::parse_pattern(written).filter(|pattern| self.config.has_write(pattern));
            pattern.ok_or_else(|| invalid(guards::no_such_action(written)))
        };
        let actions = written.into_iter().map(action).collect::<Result<_, _>>()?;
        let stored = self.facts.freezes()?;
        let mut freezes: Vec<_> =
            stored.value.iter().filter(|freeze| freeze.holds_at(self.now)).cloned().collect();
        if freezes.len() >= MAX_CHAT_FREEZES {
            return Err(blocked(Outcome::Refused, guards::too_many("freezes", MAX_CHAT_FREEZES)));
        }
        let reason = input.get("reason").and_then(Value::as_str).map(str::to_owned);
        freezes.push(ChatFreeze {
            request: self.request.clone(),
            by: person.clone(),
            actions,
            reason,
            until,
        });
        Ok((reply, Some(Write::Guard(GuardState::Freezes(freezes), stored.version.clone()))))
    }

    /// The role that an `access request` asks for.
    pub(super) fn requested_role(&self, task: &Task) -> Option<&'c Role> {
        task.command()
            .filter(|command| command.builtin() == Some(Builtin::Guard(GuardCommand::AccessRequest)))?;
        let input = task.input();
        self.config
            .policy
            .roles()
            .iter()
            .find(|role| role.name.as_str().eq_ignore_ascii_case(text(&input, "role")))
    }

    fn lent_roles(&self) -> Known<Vec<TemporaryRole>> {
        Ok(self.facts.temporary_roles()?.value.iter().filter(|lent| self.now < lent.until).cloned().collect())
    }

    fn write_roles(&self, roles: Vec<TemporaryRole>) -> Known<Option<Write>> {
        Ok(Some(Write::Guard(
            GuardState::TemporaryRoles(roles),
            self.facts.temporary_roles()?.version.clone(),
        )))
    }

    fn lend_role(&self, task: &Task, person: &Person, approver: Option<&PersonId>) -> Checking<Change> {
        let (input, policy) = (task.input(), &self.config.policy);
        let own = policy.held_by(person, self.place());
        let requestable: Vec<RoleName> = policy
            .roles()
            .iter()
            .filter(|role| role.may_be_lent_to(&own))
            .map(|role| role.name.clone())
            .collect();
        let asked = self.requested_role(task).filter(|role| requestable.contains(&role.name));
        let Some((role, request)) = asked.and_then(|role| Some((&role.name, role.request.as_ref()?))) else {
            return Err(blocked(
                Outcome::Denied,
                guards::not_requestable(text(&input, "role"), &requestable),
            ));
        };
        let lent = TemporaryRole {
            person: person.id.clone(),
            role: role.clone(),
            reason: text(&input, "reason").to_owned(),
            approver: approver.cloned(),
            until: self.end_of(&input, request.max)?,
        };
        let mut all = self.lent_roles()?;
        all.retain(|other| (&other.person, &other.role) != (&lent.person, &lent.role));
        if all.len() >= MAX_TEMPORARY_ROLES {
            return Err(blocked(Outcome::Refused, guards::too_many("temporary roles", MAX_TEMPORARY_ROLES)));
        }
        let reply = guards::role_lent(&lent);
        all.push(lent);
        Ok((reply, self.write_roles(all)?))
    }

    /// A person is named by their id, or by a mention of them.
    fn revoke_roles(&self, input: &Input) -> Checking<Change> {
        let (named, role) = (text(input, "person"), text(input, "role"));
        let is_named = |lent: &TemporaryRole| {
            let is_person =
                [lent.person.as_str(), lent.person.native()].contains(&named.trim_matches(['<', '@', '>']));
            is_person && (role.is_empty() || lent.role.as_str().eq_ignore_ascii_case(role))
        };
        let (revoked, kept): (Vec<_>, Vec<_>) = self.lent_roles()?.into_iter().partition(is_named);
        let reply = guards::roles_revoked(&revoked, named);
        if revoked.is_empty() {
            Err(blocked(Outcome::Refused, reply))
        } else {
            Ok((reply, self.write_roles(kept)?))
        }
    }
}
