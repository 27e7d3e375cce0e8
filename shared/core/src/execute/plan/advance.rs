//! Takes a plan one step further, shows how far it is, and lets it wait.

use std::time::Duration;

use jiff::Timestamp;

use super::start::WAKE_AFTER;
use super::step::{Binds, Keep, withheld};
use super::walk::{Ahead, Frame, Pending, Repetition, Walk};
use super::{PlanEntry, StepOrder};
use crate::catalogue::template::Scope;
use crate::catalogue::{RunbookStep, Task};
use crate::common::ids::{RequestId, RunId};
use crate::common::limits::{MAX_PLAN_CALLS, MAX_PLAN_TIME};
use crate::execute::facts::Known;
use crate::execute::machine::{Next, Phase};
use crate::execute::{Audience, Cause, Delivery, Execution, Freshness, Instruction, StepEnd, Write};
use crate::log::Outcome;
use crate::log::run::{Plan, RunState};
use crate::reply::plans::{self, RowState};
use crate::reply::{Reply, runs};
use crate::request::{Arrival, Sender};

/// A step starts only while its function has this long left. Otherwise the schedule wakes the plan.
const TIME_FOR_A_STEP: Duration = Duration::from_secs(60);
/// A longer wait costs no running function.
const LONGEST_WAIT_HERE: Duration = Duration::from_secs(30);
/// Chat platforms limit edits, so a row's count is shown no more often.
const BETWEEN_EDITS: Duration = Duration::from_secs(2);
/// A job's end wakes its plan at once. This is for a wake that gets lost.
const BETWEEN_LOOKS_AT_A_JOB: Duration = Duration::from_secs(60);

/// What this one execution has done for its plan so far.
#[derive(Clone, Default)]
pub(in crate::execute) struct Pace {
    /// The rows that it last showed, the row then at work, and when.
    shown: Option<(String, usize, Timestamp)>,
    calls: usize,
    /// What the last step answered. The inner `None` is a step that did not start because the plan was stopped.
    answer: Option<Option<Box<StepEnd>>>,
}

impl Pace {
    pub fn answered(self, end: Option<Box<StepEnd>>) -> Self {
        Self { answer: Some(end), ..self }
    }
}

/// A plan as it stands.
pub(super) struct PlanState<'a> {
    pub state: &'a RunState,
    pub plan: &'a Plan,
    pub walk: Walk<'a>,
    /// The journal's length, which also names the next step.
    pub position: usize,
    pace: Pace,
}

impl<'c> Execution<'c> {
    pub(in crate::execute) fn advance_plan(&self, pace: &Pace) -> Known<Next<'c>> {
        let Cause::Run(state, _) = &self.cause else { return Ok(Phase::Done.at_once()) };
        let Some(plan) = &state.run.plan else { return Ok(Phase::Done.at_once()) };
        let (catalogue, journal) = (&self.config.catalogue, self.facts.journal(&state.run.id)?);
        let (walk, ahead) = Walk::through(catalogue, plan, journal);
        let is_as_confirmed = plan.orders.iter().all(|bind| {
            catalogue.command(&bind.command).is_some_and(|it| it.fingerprint() == bind.fingerprint)
        });
        let ahead = if is_as_confirmed { ahead } else { Ahead::Changed };
        let at = PlanState {
            state,
            plan,
            walk,
            position: journal.len(),
            pace: Pace { answer: None, ..pace.clone() },
        };
        match (ahead, &pace.answer) {
            (Ahead::Step(frame, step), _) => Ok(self.record(&at, self.work_out(&at, &frame, step)?)),
            (Ahead::Call(pending), None) => Ok(self.start_step(at, &pending)),
            (Ahead::Call(pending), Some(end)) => self.after_step(at, &pending, end.as_deref()),
            (Ahead::Halted(end), _) => self.end_plan(&at, Some(end)),
            (Ahead::Done, _) => self.end_plan(&at, None),
            // The next step may have begun before the change, and only its claim can tell.
            (Ahead::Changed, None) => Ok(self.execute_step(&at, self.step_id(&at), None, Keep::default())),
            (Ahead::Changed, Some(end)) => self.end_changed_plan(&at, end.as_deref()),
        }
    }

    fn record(&self, at: &PlanState, entry: PlanEntry) -> Next<'c> {
        Phase::Planning(at.pace.clone()).after_writing(vec![Write::PlanEntry(
            at.state.run.id.clone(),
            at.position,
            entry,
        )])
    }

    pub(super) fn scope_of(&self, at: &PlanState, frame: &Frame) -> Known<Scope> {
        let (requester, _) = self.identify(&self.arrival.sender, Freshness::Recent)?;
        let approver = at.state.run.attribution.approver.clone().map(Sender::from);
        let approver = approver.map(|sender| self.identify(&sender, Freshness::Recent)).transpose()?;
        let scope = Scope::of_params(&frame.command.params, &frame.bind.input)
            .with_now(self.now)
            .with_person("requester", Some(requester))
            .with_person("approver", approver.map(|(person, _)| person));
        Ok(frame.preview.iter().fold(scope, |scope, preview| scope.with("preview", preview)))
    }

    /// For what will be sent. Where `hide` may have removed something, a mark stands that no input may hold.
    fn scope_for_calls(&self, at: &PlanState, frame: &Frame) -> Known<Scope> {
        let mut steps = serde_json::to_value(&frame.steps).unwrap_or_default();
        for step in frame.command.steps().into_iter().flatten() {
            let result = step.id.as_ref().and_then(|id| steps.get_mut(id));
            if let Some((result, command)) = result.zip(self.config.catalogue.command(&step.command)) {
                command.hide.iter().for_each(|path| path.mark_in(result));
            }
        }
        Ok(self.scope_of(at, frame)?.with("steps", steps))
    }

    fn work_out(&self, at: &PlanState, frame: &Frame, step: &RunbookStep) -> Known<PlanEntry> {
        let cause = match step.calls(&self.config.catalogue, &self.scope_for_calls(at, frame)?) {
            Ok(calls) if at.walk.calls() + calls.len() <= MAX_PLAN_CALLS => {
                return Ok(PlanEntry::Calls(calls));
            }
            Ok(_) => plans::too_many_calls(),
            Err(error) => error.to_string(),
        };
        let name = step.command.to_string();
        Ok(PlanEntry::ended(name.clone(), StepEnd::new(Outcome::Failed, plans::bad_step(&name, cause))))
    }

    fn step_id(&self, at: &PlanState) -> RequestId {
        RequestId::derive(&["step", self.request.as_str(), &at.position.to_string()])
    }

    fn start_step(&self, at: PlanState, pending: &Pending) -> Next<'c> {
        let (id, keep, state) = match &pending.repetition {
            None => (self.step_id(&at), pending.keep, RowState::Running),
            Some(Repetition { since: None, .. }) => return self.record(&at, PlanEntry::Waiting(self.now)),
            // A read that is repeated has nothing to recover, so each try is new.
            Some(_) => (
                self.fresh_id(&at.pace.calls.to_string()),
                Keep { must_be_whole: true, ..Keep::default() },
                RowState::Waiting,
            ),
        };
        if at.pace.calls > 0 && self.job.until < self.now + TIME_FOR_A_STEP {
            return self.pause(at, RowState::Waiting, self.now);
        }
        let is_due = |(_, row, when): &(String, usize, Timestamp)| {
            *row != at.walk.row() || *when + BETWEEN_EDITS <= self.now
        };
        if at.pace.shown.as_ref().is_none_or(is_due) {
            return self.show(at, state, self.now + WAKE_AFTER, Phase::Planning);
        }
        let order = at.plan.orders.get(at.walk.done.len()).cloned();
        let within = pending.within.iter().copied().cloned().collect();
        self.execute_step(
            &at,
            id,
            order.map(|order| Binds { order, within, call: pending.bind.clone() }),
            keep,
        )
    }

    fn execute_step(&self, at: &PlanState, id: RequestId, binds: Option<Binds>, keep: Keep) -> Next<'c> {
        let arrival = Arrival { id, ..at.state.run.arrival(self.now) };
        let cause = Cause::Step(StepOrder { plan: at.state.run.clone(), binds, keep }.into());
        let pace = Pace { calls: at.pace.calls + 1, ..at.pace.clone() };
        Phase::Planning(pace).after(Instruction::Execute(arrival.into(), cause))
    }

    fn after_step(&self, at: PlanState, pending: &Pending, end: Option<&StepEnd>) -> Known<Next<'c>> {
        let task = Task::of_bind(&self.config.catalogue, pending.bind).ok();
        let line = task.as_ref().map_or_else(|| pending.bind.command.to_string(), Task::line);
        let halt = |outcome, reply: Reply| {
            Ok(self.record(&at, PlanEntry::ended(line.clone(), StepEnd::new(outcome, reply))))
        };
        let end = match (end, &pending.repetition) {
            (None, None) => return halt(Outcome::Stopped, plans::stopped_before(&line)),
            (None, Some(_)) => return halt(Outcome::Stopped, plans::stopped_waiting(&line, None)),
            (Some(end), _) => end,
        };
        if end.outcome == Outcome::Started {
            let job = RunId::of(&self.step_id(&at));
            return match self.facts.run(&job)?.as_ref().and_then(|state| state.end) {
                Some(end) => {
                    let said = self
                        .facts
                        .story(&self.step_id(&at))?
                        .as_ref()
                        .map(|story| plans::summary(&story.reply));
                    halt(end.into(), said.unwrap_or_default())
                }
                None if self
                    .facts
                    .run(&at.state.run.id)?
                    .as_ref()
                    .is_some_and(|state| state.stopped_by.is_some()) =>
                {
                    halt(Outcome::Stopped, plans::stopped_waiting(&line, Some(&job)))
                }
                None if at.state.run.started + MAX_PLAN_TIME < self.now => {
                    halt(Outcome::Unknown, plans::gave_up_waiting(&line, &job))
                }
                None => Ok(self.pause(at, RowState::Waiting, self.now + BETWEEN_LOOKS_AT_A_JOB)),
            };
        }
        if let Some(Repetition { frame, step, item, since }) =
            pending.repetition.as_ref().filter(|_| end.outcome == Outcome::Ran)
        {
            let scope = self
                .scope_of(&at, frame)?
                .with("steps", &frame.steps)
                .with("item", item)
                .with("result", &end.result);
            let timeout = step.timeout.unwrap_or_default();
            let deadline = since.unwrap_or(self.now) + timeout;
            if let Some(until) = &step.until {
                match until.holds_strictly(&scope) {
                    Ok(true) => {}
                    Ok(false) if self.now < deadline => {
                        return Ok(self.pause(at, RowState::Waiting, deadline.min(self.now + step.pause())));
                    }
                    Ok(false) => return halt(Outcome::Failed, plans::timed_out(&line, &until.0, timeout)),
                    Err(error) => return halt(Outcome::Failed, plans::bad_step(&line, error)),
                }
            }
        }
        let (end, secret) = match task.filter(Task::is_sensitive) {
            Some(task) => (withheld(&task.name(), end.outcome), Some(end.clone().into())),
            None => (pending.keep.of(end), None),
        };
        Ok(self.record(&at, PlanEntry::Ended { line, end, secret }))
    }

    /// Stores the rows with the time at which to wake the plan, and edits its message if they have changed.
    fn show(
        &self,
        at: PlanState,
        state: RowState,
        wake: Timestamp,
        then: impl FnOnce(Pace) -> Phase<'c>,
    ) -> Next<'c> {
        let rows = plans::rows(&at.walk.rows(Some(state)));
        let before = at
            .pace
            .shown
            .as_ref()
            .map_or_else(|| runs::progress(at.state).unwrap_or_default(), |(rows, ..)| rows.clone());
        let edit = at.state.status_message.clone().filter(|_| rows != before).map(|message| {
            let reply = runs::status(&RunState { progress: Some(rows.clone()), ..at.state.clone() });
            self.send_reply(Delivery {
                to: self.arrival.sender.id.clone(),
                audience: Audience::Edit(message),
                reply,
            })
        });
        Next {
            writes: vec![Write::PlanProgress(at.state.run.id.clone(), rows.clone(), wake)],
            instruction: edit.unwrap_or(Instruction::Continue),
            phase: then(Pace { shown: Some((rows, at.walk.row(), self.now)), ..at.pace }),
        }
    }

    fn pause(&self, at: PlanState, state: RowState, until: Timestamp) -> Next<'c> {
        match until <= self.now + LONGEST_WAIT_HERE && until + TIME_FOR_A_STEP <= self.job.until {
            true => self.show(at, state, until + WAKE_AFTER, |pace| Phase::Waiting(pace, until)),
            false => self.show(at, state, until, |_| Phase::Suspending),
        }
    }
}
