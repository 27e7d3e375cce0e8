//! One step of a plan, or a preview, as an execution of its own. It answers its parent and nobody else.

use crate::catalogue::{Bind, Catalogue, Class, Refusal, Task};
use crate::common::limits::MAX_PLAN_TIME;
use crate::execute::call::Step;
use crate::execute::checks::{Checking, InForce, Obstacle, blocked, or_else};
use crate::execute::conclusion::{Conclusion, Visibility};
use crate::execute::facts::Known;
use crate::execute::machine::{Judgement, Next, Phase};
use crate::execute::{Cause, Execution, Freshness, Guard, Outbox, Permit, StepEnd, Write};
use crate::log::guards::GuardState;
use crate::log::run::Run;
use crate::log::{Attribution, Entry, Outcome};
use crate::reply::{Reply, alerts, decisions, plans, results};
use crate::request::thread::Context;
use crate::request::{Brief, Entrance, Sender};

/// What a plan asks of one of its steps.
#[derive(Clone, Debug)]
pub struct StepOrder {
    pub plan: Run,
    /// Absent when a definition has changed, and then it can only say how far it had come.
    pub(super) binds: Option<Binds>,
    pub(super) keep: Keep,
}

#[derive(Clone, Debug)]
pub(super) struct Binds {
    /// What was confirmed.
    pub order: Bind,
    /// The runbooks in between, whose guards hold for their steps too.
    pub within: Vec<Bind>,
    pub call: Bind,
}

/// What is stored of a step that succeeds. A failure's words always are.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Keep {
    pub result: bool,
    pub reply: bool,
    /// The plan goes by the result, so the first pages of a list would mislead it.
    pub must_be_whole: bool,
}

impl StepOrder {
    pub(in crate::execute) fn is_in_sensitive_runbook(&self, catalogue: &Catalogue) -> bool {
        let mut around = self.binds.iter().flat_map(|binds| binds.within.iter().chain([&binds.order]));
        around.any(|bind| catalogue.command(&bind.command).is_some_and(|command| command.sensitive))
    }

    pub(in crate::execute) fn needs_whole_result(&self) -> bool {
        self.keep.must_be_whole
    }
}

impl Keep {
    pub fn of(self, end: &StepEnd) -> StepEnd {
        StepEnd {
            outcome: end.outcome,
            reply: if self.reply || end.outcome != Outcome::Ran {
                end.reply.clone()
            } else {
                Reply::default()
            },
            result: end.result.as_ref().filter(|_| self.result).cloned(),
        }
    }
}

impl<'c> Execution<'c> {
    pub(in crate::execute) fn judge_step(&self, order: &StepOrder) -> Known<Judgement<'c>> {
        if self.conflicts.contains(&Guard::Stop) {
            return Ok(Judgement::Drop);
        }
        self.judge_inner(self.check_step(order))
    }

    pub(in crate::execute) fn judge_preview(&self, bind: &Bind) -> Known<Judgement<'c>> {
        self.judge_inner((|| {
            let (person, _) = self.identify(&self.arrival.sender, Freshness::Recent)?;
            let permit = self.authorize(&Task::of_bind(&self.config.catalogue, bind)?, person)?;
            let step = self.step_for(&permit, person);
            Ok(Judgement::Run(permit, step.into()))
        })())
    }

    fn judge_inner(&self, checking: Checking<Judgement<'c>>) -> Known<Judgement<'c>> {
        or_else(checking, |obstacle| {
            let (outcome, reply) = match obstacle {
                // Its usual words say that nothing ran, and earlier steps have.
                Obstacle::Refusal(Refusal::Changed { .. }) if matches!(self.cause, Cause::Step(_)) => {
                    (Outcome::Refused, plans::changed())
                }
                Obstacle::Refusal(refusal) => ((&refusal).into(), decisions::refusal(&refusal)),
                Obstacle::Guard(outcome, reply) => (outcome, reply),
            };
            Ok(Conclusion::new(outcome, self.by_sender(), reply).into())
        })
    }

    /// Roles, freezes and locks may all have changed since the click.
    fn check_step(&self, StepOrder { plan: run, binds, .. }: &StepOrder) -> Checking<Judgement<'c>> {
        let changed = || Refusal::Changed { name: run.attribution.line.clone().unwrap_or_default() };
        let Binds { order, within, call } = binds.as_ref().ok_or_else(changed)?;
        let (order, task) =
            (Task::of_bind(&self.config.catalogue, order)?, Task::of_bind(&self.config.catalogue, call)?);
        let within = within.iter().map(|bind| Task::of_bind(&self.config.catalogue, bind));
        let within = within.collect::<Result<Vec<_>, _>>()?;
        let unfit = |cause: &str| Err(blocked(Outcome::Refused, plans::bad_step(&task.line(), cause)));
        if run.started + MAX_PLAN_TIME < self.now {
            return unfit(&plans::too_long());
        }
        let is_confirmed = |part: &Task| {
            part.class() <= order.class()
                && part
                    .approval()
                    .is_none_or(|its| order.approval().is_some_and(|given| given.satisfies(its)))
        };
        if !within.iter().chain([&task]).all(is_confirmed) {
            return unfit(plans::RISKIER_THAN_OFFERED);
        }
        let (requester, _) = self.identify(&self.arrival.sender, Freshness::Recent)?;
        let role = self.authorize(&order, requester)?.attribute(self.by_sender()).role;
        if task.class() != Class::Read {
            let freezes = self.all_freezes()?.into_iter().filter_map(|(freeze, end)| Some((freeze, end?)));
            let is_overridden = |name: &String| run.plan.iter().any(|plan| plan.overridden.contains(name));
            let mut freezes = freezes.filter(|(freeze, _)| {
                !is_overridden(&freeze.name)
                    && within.iter().chain([&task, &order]).any(|part| freeze.covers(part))
            });
            if let Some((freeze, until)) = freezes.next() {
                return Err(InForce { freeze, until, command: task.name() }.refusal());
            }
        }

        let Attribution { approver, approver_role, .. } = run.attribution.clone();
        let permit = Permit::new(task, role, approver.clone().zip(approver_role));
        let approver = approver.map(|id| self.identify(&Sender::from(id), Freshness::Recent)).transpose()?;
        let mut step = Step {
            approver: approver.map(|(person, _)| person.clone()),
            ..self.step_for(&permit, requester)
        };
        step.writes_before = self.take_locks(&within, &requester.id, Some(run.id.clone()))?;
        let own = self.lock_for(&step.task, &requester.id)?.map(|(name, _)| name);
        let is_taken = |write: &Write| matches!(write, Write::Guard(GuardState::Lock(name, _), _) if Some(name) == own.as_ref());
        if !step.writes_before.iter().any(is_taken) {
            step.writes_before.extend(self.take_locks_of(&step)?);
        }
        step.writes_before.push(Write::NotStopped(run.id.clone()));
        Ok(Judgement::Run(permit, step.into()))
    }

    /// `writes` hold its ending. It is listed in the log as a request of its own, which names its parent.
    pub(in crate::execute) fn answer_parent(
        &self,
        conclusion: Conclusion,
        mut writes: Vec<Write>,
    ) -> Next<'c> {
        let Conclusion { outcome, attribution, body, result, visibility, .. } = conclusion;
        let (keep, about) = match &self.cause {
            Cause::Step(order) => (order.keep, plans::step_of(&order.plan.id)),
            _ if attribution.person.is_trigger() => (Keep::default(), alerts::READ.to_owned()),
            _ => (Keep::default(), plans::PREVIEW.to_owned()),
        };
        let brief = Brief::new(attribution.person, Vec::new(), Entrance::Line, &about, Context::default());
        let end = StepEnd { outcome, reply: body, result };
        // Later steps of a sensitive runbook need the results of its ordinary ones.
        let name = attribution.command.as_deref().unwrap_or_default();
        let is_ordinary = self.config.catalogue.named(name).is_some_and(|command| !command.sensitive);
        let stored = match visibility {
            Visibility::Sensitive if !is_ordinary => withheld(name, outcome),
            _ => keep.of(&end),
        };
        writes.push(Write::Log(Entry::Request { place: self.place().clone(), brief: brief.into() }));
        writes.push(Write::End(Outbox::Step(stored.into())));
        Phase::Answered(end.into()).after_writing(writes)
    }
}

pub(super) fn withheld(command: &str, outcome: Outcome) -> StepEnd {
    StepEnd::new(outcome, results::withheld(command, outcome))
}
