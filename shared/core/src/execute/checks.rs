//! What stands between tasks and their start: roles, approvals, freezes, locks and previews.
//!
//! The same checks are made at the offer and at the click, on every surface.

use jiff::Timestamp;
use serde_json::Value;

use super::facts::Known;
use super::{Execution, Permit, Query};
use crate::catalogue::template::Scope;
use crate::catalogue::{
    Approval, Builtin, Class, Command, Effect, Freeze, Refusal, StepCall, StepError, Task, line,
};
use crate::common::digest::short_digest;
use crate::common::ids::{RoleName, RunId};
use crate::common::limits::MAX_PLAN_CALLS;
use crate::log::guards::{all_freezes, lent_to};
use crate::log::{Attribution, Outcome};
use crate::reply::clicks::Details;
use crate::reply::{Reply, decisions, guards, plans};
use crate::request::Person;

/// Of the locks of a runbook's steps, this many are looked at before it starts. Each costs a read.
const LOCKS_AHEAD: usize = 20;

/// Why tasks may not go ahead.
pub(super) enum Obstacle {
    Refusal(Refusal),
    Guard(Outcome, Reply),
}

impl Obstacle {
    /// For a request of which nothing has run.
    pub fn said(self) -> (Outcome, Reply) {
        match self {
            Self::Refusal(refusal) => ((&refusal).into(), decisions::refusal(&refusal)),
            Self::Guard(outcome, reply) => (outcome, guards::nothing_ran(reply)),
        }
    }
}

/// What keeps a check from passing: an obstacle, or a fact that is not loaded yet.
pub(super) enum Unmet {
    Obstacle(Box<Obstacle>),
    Fact(Box<Query>),
}

pub(super) type Checking<T> = Result<T, Unmet>;

impl From<Box<Query>> for Unmet {
    fn from(query: Box<Query>) -> Self {
        Self::Fact(query)
    }
}

impl From<Refusal> for Unmet {
    fn from(refusal: Refusal) -> Self {
        Self::Obstacle(Obstacle::Refusal(refusal).into())
    }
}

pub(super) fn blocked(outcome: Outcome, reply: Reply) -> Unmet {
    Unmet::Obstacle(Obstacle::Guard(outcome, reply).into())
}

/// The result of the checks, or what `otherwise` makes of their obstacle.
pub(super) fn or_else<T>(checking: Checking<T>, otherwise: impl FnOnce(Obstacle) -> Known<T>) -> Known<T> {
    match checking {
        Ok(value) => Ok(value),
        Err(Unmet::Fact(query)) => Err(query),
        Err(Unmet::Obstacle(obstacle)) => otherwise(*obstacle),
    }
}

/// A freeze that holds now, and covers a task.
pub(super) struct InForce {
    pub freeze: Freeze,
    pub until: Option<Timestamp>,
    pub command: String,
}

impl InForce {
    pub fn refusal(&self) -> Unmet {
        blocked(Outcome::Refused, guards::frozen(&self.command, &self.freeze, self.until))
    }
}

/// The people whose consent tasks need.
pub(super) struct Requirements {
    /// Each must be met. One person's approval counts for all that they have a role in.
    pub approvals: Vec<Approval>,
    pub freezes: Vec<InForce>,
}

/// Tasks that nothing stands in the way of, but for a click.
pub(super) struct Checked<'c> {
    pub permits: Vec<Permit<'c>>,
    pub requester: Person,
    pub requirements: Requirements,
    /// One for each task.
    pub previews: Vec<Option<Value>>,
}

impl<'c> Checked<'c> {
    pub fn tasks(&self) -> Vec<Task<'c>> {
        self.permits.iter().map(|permit| permit.task().clone()).collect()
    }
}

impl<'c> Execution<'c> {
    /// Temporary roles are loaded only for someone whose own roles fall short.
    pub(super) fn authorize(&self, task: &Task<'c>, person: &Person) -> Checking<Permit<'c>> {
        let policy = &self.config.policy;
        let role = match task.authorize(policy, &policy.held_by(person, self.place())) {
            Ok(role) => role,
            Err(_) if self.stops_own_plan(task, person)? => None,
            Err(_) => task.authorize(policy, &self.all_roles(person)?)?,
        };
        Ok(Permit::new(task.clone(), role, None))
    }

    pub(super) fn all_roles(&self, person: &Person) -> Known<Vec<RoleName>> {
        let policy = &self.config.policy;
        let lent = if policy.lends_roles() { self.facts.temporary_roles()?.value.as_slice() } else { &[] };
        Ok(policy.held_with(person, self.place(), lent_to(lent, &person.id, self.now)))
    }

    /// Whoever asked for a plan or approved it may stop it.
    fn stops_own_plan(&self, task: &Task, person: &Person) -> Known<bool> {
        if task.command().and_then(Command::builtin) != Some(Builtin::RunsStop) {
            return Ok(false);
        }
        let id =
            RunId::new(task.input().get("id").and_then(Value::as_str).unwrap_or_default().to_lowercase());
        Ok(self
            .facts
            .run(&id)?
            .as_ref()
            .is_some_and(|state| state.run.plan.is_some() && state.run.attribution.involves(&person.id)))
    }

    pub(super) fn requirements(&self, tasks: &[Task<'c>]) -> Known<Requirements> {
        let freezes = self.freezes_of(tasks)?;
        let overrides = freezes.iter().map(|it| &it.freeze.overriders).filter(|roles| !roles.is_empty());
        let lenders = tasks
            .iter()
            .filter_map(|task| self.requested_role(task)?.request.as_ref())
            .map(|request| &request.by);
        let mut approvals: Vec<Approval> = Vec::new();
        for approval in tasks
            .iter()
            .filter_map(Task::approval)
            .cloned()
            .chain(overrides.chain(lenders).map(|by| Approval::by_one_of(by)))
            .chain(self.confirmation_of(tasks))
        {
            if !approvals.iter().any(|known| known.satisfies(&approval)) {
                approvals.push(approval);
            }
        }
        Ok(Requirements { approvals, freezes })
    }

    /// Every freeze of the file and of chat, with its end if it holds now.
    pub(super) fn all_freezes(&self) -> Known<Vec<(Freeze, Option<Option<Timestamp>>)>> {
        if self.config.freezes.is_none() {
            return Ok(Vec::new());
        }
        Ok(all_freezes(self.config, &self.facts.freezes()?.value, self.now))
    }

    /// A runbook is frozen from the start if one of its steps is known to be.
    pub(super) fn freezes_of(&self, tasks: &[Task<'c>]) -> Known<Vec<InForce>> {
        let can_freeze =
            |task: &Task| task.class() != Class::Read && task.command().and_then(Command::builtin).is_none();
        if !tasks.iter().any(can_freeze) {
            return Ok(Vec::new());
        }
        let catalogue = &self.config.catalogue;
        let covers = |freeze: &Freeze, task: &Task| {
            let parts = task.command().map(|command| catalogue.parts_of(command)).unwrap_or_default();
            let is_always = |part: &&Command| {
                part.stakes.effect == Effect::Write
                    && freeze.when.0.is_empty()
                    && freeze.names(&part.stakes.action)
            };
            freeze.covers(task)
                || parts.iter().any(is_always)
                || self.known_steps(task).iter().any(|step| freeze.covers(step))
        };
        let in_force = |(freeze, end): (Freeze, Option<_>)| {
            let until = end?;
            let command = tasks.iter().find(|task| covers(&freeze, task))?.name();
            Some(InForce { freeze, until, command })
        };
        Ok(self.all_freezes()?.into_iter().filter_map(in_force).collect())
    }

    /// The steps of a runbook, and of those within it, that depend on no earlier result.
    fn known_steps(&self, task: &Task<'c>) -> Vec<Task<'c>> {
        let steps_of = |task: &Task| -> Vec<_> {
            let calls = self.foresee(task, &task.scope(self.now)).into_iter().flatten().flatten().flatten();
            calls.filter_map(|call| Task::of_bind(&self.config.catalogue, &call.bind).ok()).collect()
        };
        let (mut known, mut next) = (steps_of(task), 0);
        while next < known.len() && known.len() <= MAX_PLAN_CALLS {
            known.extend(steps_of(&known[next]));
            next += 1;
        }
        known
    }

    /// The calls of each step of a runbook, where they depend on no earlier result.
    fn foresee(&self, task: &Task, scope: &Scope) -> Vec<Option<Result<Vec<StepCall>, StepError>>> {
        let steps = task.command().and_then(Command::steps).into_iter().flatten();
        steps.map(|step| step.can_be_foreseen().then(|| step.calls(&self.config.catalogue, scope))).collect()
    }

    pub(super) fn check(
        &self,
        permits: Vec<Permit<'c>>,
        requester: &Person,
        requirements: Requirements,
    ) -> Checking<Checked<'c>> {
        if let Some(freeze) = requirements.freezes.iter().find(|it| it.freeze.overriders.is_empty()) {
            return Err(freeze.refusal());
        }
        let mut previews = Vec::new();
        for task in permits.iter().map(Permit::task) {
            self.lock_for(task, &requester.id)?;
            let has_lock = |step: &Task| step.command().is_some_and(|command| command.lock.is_some());
            for step in self.known_steps(task).into_iter().filter(has_lock).take(LOCKS_AHEAD) {
                self.lock_for(&step, &requester.id)?;
            }
            // One of the door's own changes that could not be made is not offered either.
            self.change_guard(task, requester, None)?;
            previews.push(self.preview(task, requester)?);
        }
        let checked = Checked { permits, requester: requester.clone(), requirements, previews };
        self.details(&checked, self.now)?;
        Ok(checked)
    }

    fn preview(&self, task: &Task<'c>, requester: &Person) -> Checking<Option<Value>> {
        let Some(reference) = task.command().and_then(|command| command.preview.as_ref()) else {
            return Ok(None);
        };
        let unread = |outcome, cause| blocked(outcome, guards::no_preview(&task.name(), cause));
        let bind = reference.bind(&self.config.catalogue, &task.scope(self.arrival.received));
        let bind = bind.map_err(|error| unread(Outcome::Failed, guards::cause(error)))?;
        let end = self.facts.preview(&requester.id, &bind)?;
        match end.outcome {
            Outcome::Ran => Ok(Some(end.result.clone().unwrap_or_default())),
            outcome => Err(unread(outcome, end.reply.clone())),
        }
    }

    /// What an offer made at `now` says of each task.
    pub(super) fn details(&self, checked: &Checked<'c>, now: Timestamp) -> Checking<Vec<Details>> {
        let (mut all, mut count) = (Vec::new(), 0);
        let unfit = |name: &str, cause: String| blocked(Outcome::Refused, plans::bad_step(name, cause));
        for (task, preview) in checked.permits.iter().map(Permit::task).zip(&checked.previews) {
            let scope = preview.iter().fold(task.scope(now), |scope, preview| scope.with("preview", preview));
            let risk = match (&task.stakes().risk, preview) {
                // A blank where the preview should be would hide what the click does.
                (Some(risk), Some(_)) => Some(risk.render_strictly(&scope).map_err(|error| {
                    blocked(Outcome::Failed, guards::no_preview(&task.name(), guards::cause(error)))
                })?),
                _ => task.stakes().risk_of(&scope),
            };
            let mut steps = Vec::new();
            for (step, calls) in
                task.command().and_then(Command::steps).into_iter().flatten().zip(self.foresee(task, &scope))
            {
                let calls =
                    calls.transpose().map_err(|error| unfit(step.command.as_str(), error.to_string()))?;
                count += calls.as_ref().map_or(0, Vec::len);
                if count > MAX_PLAN_CALLS {
                    return Err(unfit(step.command.as_str(), plans::too_many_calls()));
                }
                let line = |call: &StepCall| {
                    Some(line::canonical(
                        self.config.catalogue.command(&call.bind.command)?,
                        &call.bind.input,
                    ))
                };
                steps.push(match calls {
                    Some(calls) => {
                        plans::describe_known(step, &calls.iter().filter_map(line).collect::<Vec<_>>())
                    }
                    None => plans::describe(step),
                });
            }
            all.push(Details { risk, steps });
        }
        Ok(all)
    }

    /// A digest of what an offer says that can change while it waits: previews, and the freezes that it overrides.
    /// It is empty where there is neither. `expires` stands in for `now`, which would never read the same twice.
    pub(super) fn conditions(&self, checked: &Checked<'c>, expires: Timestamp) -> Checking<String> {
        let previewed = self
            .details(checked, expires)?
            .into_iter()
            .zip(&checked.previews)
            .filter(|(_, preview)| preview.is_some());
        let said = previewed.flat_map(|(details, _)| details.risk.into_iter().chain(details.steps));
        let all: Vec<_> =
            said.chain(checked.requirements.freezes.iter().map(|it| it.freeze.name.clone())).collect();
        Ok(if all.is_empty() {
            String::new()
        } else {
            short_digest(&all.iter().map(String::as_str).collect::<Vec<_>>(), 12)
        })
    }

    pub(super) fn attribute(&self, checked: &Checked<'c>) -> Attribution {
        let by = Attribution::by(&checked.requester.id, self.config);
        checked
            .permits
            .first()
            .into_iter()
            .fold(by, |by, permit| permit.attribute(by))
            .of_all(&checked.tasks())
    }
}
