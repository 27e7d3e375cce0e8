//! Locks: one holder at a time, and none that outlives its work.

use std::time::Duration;

use super::checks::{Checking, blocked};
use super::facts::Known;
use super::{Cause, Execution, Write};
use crate::catalogue::template::Scope;
use crate::catalogue::{Command, Input, Task};
use crate::common::ids::{CommandName, PersonId, RunId};
use crate::common::text::clip;
use crate::log::guards::{GuardState, Hold, HoldEnd, Lock};
use crate::log::{Attribution, Outcome};
use crate::reply::guards;

/// Longer than any function waits for a call, and than its queue takes to deliver the job again.
const LONGEST_CALL: Duration = Duration::from_secs(10 * 60);
const MAX_NAME_CHARS: usize = 200;

/// Backends often take a name in any letter case, so locks do too.
pub(super) fn lock_name(written: &str) -> String {
    clip(&written.trim().to_lowercase(), MAX_NAME_CHARS)
}

fn name_of(command: &Command, input: &Input) -> Option<Result<String, String>> {
    let name = command.lock.as_ref()?.render(&Scope::of_params(&command.params, input));
    Some(name.map(|name| lock_name(&name)).map_err(|error| error.to_string()))
}

impl Execution<'_> {
    /// The lock without the holds that have ended.
    pub(super) fn live_holds(&self, lock: &Lock) -> Known<Lock> {
        let live = |hold: &Option<Hold>| -> Known<Option<Hold>> {
            let is_live = match hold.as_ref().map(|hold| &hold.until) {
                Some(HoldEnd::At(end)) => self.now < *end,
                Some(HoldEnd::With(run)) => {
                    self.facts.run(run)?.as_ref().is_some_and(|state| state.is_live(self.now))
                }
                None => false,
            };
            Ok(hold.clone().filter(|_| is_live))
        };
        Ok(Lock { by_hand: live(&lock.by_hand)?, running: live(&lock.running)? })
    }

    /// The name of the task's lock and its live holds, if this request has yet to take it and may.
    pub(super) fn lock_for(&self, task: &Task, person: &PersonId) -> Checking<Option<(String, Lock)>> {
        let Some(name) = task.command().and_then(|command| name_of(command, &task.input())) else {
            return Ok(None);
        };
        let name =
            name.map_err(|cause| blocked(Outcome::Failed, guards::no_lock_name(&task.name(), &cause)))?;
        let lock = self.live_holds(&self.facts.lock(&name)?.value)?;
        let plan = if let Cause::Step(order) = &self.cause { Some(&order.plan.request) } else { None };
        match (&lock.running, &lock.by_hand) {
            (Some(hold), _) if hold.request == self.request || Some(&hold.request) == plan => Ok(None),
            (Some(hold), _) => Err(blocked(Outcome::Refused, guards::locked(&name, hold))),
            (None, Some(hold)) if hold.person != *person => {
                Err(blocked(Outcome::Refused, guards::locked(&name, hold)))
            }
            (None, _) => Ok(Some((name, lock))),
        }
    }

    /// These writes land with the audit entry. With a `run`, the locks are held until it ends.
    pub(super) fn take_locks(
        &self,
        tasks: &[Task],
        person: &PersonId,
        run: Option<RunId>,
    ) -> Checking<Vec<Write>> {
        let (mut writes, mut taken) = (Vec::new(), Vec::new());
        let request = match &self.cause {
            Cause::Step(order) if run.as_ref() == Some(&order.plan.id) => &order.plan.request,
            _ => &self.request,
        };
        for task in tasks {
            let Some((name, lock)) = self.lock_for(task, person)?.filter(|(name, _)| !taken.contains(name))
            else {
                continue;
            };
            let hold = Hold {
                person: person.clone(),
                request: request.clone(),
                // It is told to anyone who needs the lock, wherever they ask.
                purpose: task.name(),
                since: self.now,
                until: run.clone().map_or(HoldEnd::At(self.now + LONGEST_CALL), HoldEnd::With),
            };
            writes.push(self.write_lock(&name, Lock { running: Some(hold), ..lock })?);
            taken.push(name);
        }
        Ok(writes)
    }

    /// Frees what a single call has held. A run's hold ends with the run.
    pub(super) fn release_lock(&self, done: &Attribution) -> Known<Option<Write>> {
        let command =
            done.command.as_ref().and_then(|name| self.config.catalogue.command(&CommandName::new(name)));
        let Some(Ok(name)) =
            command.zip(done.input.as_ref()).and_then(|(command, input)| name_of(command, input))
        else {
            return Ok(None);
        };
        let lock = &self.facts.lock(&name)?.value;
        let is_ours = lock
            .running
            .as_ref()
            .is_some_and(|hold| hold.request == self.request && matches!(hold.until, HoldEnd::At(_)));
        is_ours.then(|| self.write_lock(&name, Lock { running: None, ..lock.clone() })).transpose()
    }

    pub(super) fn write_lock(&self, name: &String, lock: Lock) -> Known<Write> {
        Ok(Write::Guard(GuardState::Lock(name.clone(), lock), self.facts.lock(name)?.version.clone()))
    }
}
