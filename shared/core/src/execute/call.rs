//! Starts a task, and reads its response. No effect starts before its audit entry is durable.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::checks::{Checked, Checking};
use super::conclusion::{Conclusion, Visibility};
use super::facts::Known;
use super::machine::{Judgement, Next, Phase};
use super::{Cause, Execution, Instruction, Permit, Progress, Write};
use crate::catalogue::call::{CallContext, Callback};
use crate::catalogue::response::{Done, Failure, Invoked};
use crate::catalogue::{Class, Command, Task};
use crate::common::ids::{RequestId, RunId};
use crate::log::run::{Reporter, Run, RunEnd, RunState};
use crate::log::{Attribution, Entry, Outcome};
use crate::reply::results::{self, Rendered};
use crate::reply::{Reply, label, plans, runs};
use crate::request::{LineButtons, Person};

/// A task that may run, with all that its ending will need.
#[derive(Clone)]
pub(super) struct Step<'c> {
    pub task: Task<'c>,
    pub kind: StepKind,
    pub attribution: Attribution,
    pub requester: Person,
    pub approver: Option<Person>,
    /// For a task that goes on after its call, and reports back.
    pub run: Option<(Run, Callback)>,
    /// Known once it is sent. Its reply sees the same `now` as its call did.
    pub began: Option<Timestamp>,
    pub preview: Option<Value>,
    /// Opens the reply: the line as it was understood, or who confirmed it.
    pub lead: Reply,
    pub after_failure: Reply,
    /// These land with the audit entry, or stop it.
    pub writes_before: Vec<Write>,
    pub writes_after: Vec<Write>,
}

#[derive(Clone)]
pub(super) enum StepKind {
    Start,
    Steer(RunId),
    /// The request would have started an agent, but the requester's own run has the thread.
    SteerInPlaceOfStart(RunId),
    /// Tells an agent that its run has been stopped.
    Stop(Box<Run>),
}

/// How a step's call ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepEnd {
    pub outcome: Outcome,
    pub reply: Reply,
    pub result: Option<Value>,
}

impl StepEnd {
    pub fn new(outcome: Outcome, reply: Reply) -> Self {
        Self { outcome, reply, result: None }
    }
}

/// On whose behalf a call is sent.
pub struct Sending {
    pub request: RequestId,
    pub requester: Person,
    pub approver: Option<Person>,
    pub run: Option<Callback>,
    /// When the effect first began. It is the same on every try.
    pub began: Timestamp,
}

impl Sending {
    pub fn context(&self) -> CallContext<'_> {
        CallContext {
            request: &self.request,
            requester: &self.requester,
            approver: self.approver.as_ref(),
            run: self.run.clone(),
            now: self.began,
        }
    }
}

impl<'c> Execution<'c> {
    pub(super) fn step_for(&self, permit: &Permit<'c>, requester: &Person) -> Step<'c> {
        Step {
            task: permit.task().clone(),
            kind: StepKind::Start,
            attribution: permit.attribute(Attribution::by(&requester.id, self.config)),
            requester: requester.clone(),
            approver: None,
            run: None,
            began: None,
            preview: None,
            lead: Reply::default(),
            after_failure: Reply::default(),
            writes_before: Vec::new(),
            writes_after: Vec::new(),
        }
    }

    /// What comes of tasks that have passed their checks, and need no click or have had it.
    pub(super) fn go_ahead(
        &self,
        checked: Checked<'c>,
        attribution: Attribution,
        approver: Option<&Person>,
    ) -> Checking<Judgement<'c>> {
        let is_plan = checked.permits.len() > 1
            || checked.tasks().iter().filter_map(Task::command).any(|it| it.steps().is_some());
        if is_plan {
            return Ok(self.start_plan(&checked, attribution)?.into());
        }
        let Some((permit, preview)) = checked.permits.into_iter().zip(checked.previews).next() else {
            return Ok(Judgement::Drop);
        };
        let mut step = Step {
            attribution,
            approver: approver.cloned(),
            preview,
            ..self.step_for(&permit, &checked.requester)
        };
        step.writes_before = self.take_locks_of(&step)?;
        Ok(Judgement::Run(permit, step.into()))
    }

    pub(super) fn take_locks_of(&self, step: &Step) -> Checking<Vec<Write>> {
        let is_job = step.task.command().is_some_and(|command| command.job.is_some());
        self.take_locks(
            std::slice::from_ref(&step.task),
            &step.requester.id,
            is_job.then(|| RunId::of(&self.request)),
        )
    }

    /// A step of a plan has none of its own. What a button says is stored, so a sensitive result is no part of it.
    fn undo_of(&self, step: &Step, result: Option<&Value>) -> Option<Result<String, String>> {
        let command = step
            .task
            .command()
            .filter(|command| command.undo.is_some() && !matches!(self.cause, Cause::Step(_)))?;
        let scope = self
            .sending(step)
            .context()
            .scope(&command.params, &step.task.input())
            .with("preview", &step.preview);
        self.undo_line(
            command,
            &result
                .filter(|_| !command.sensitive)
                .into_iter()
                .fold(scope, |scope, result| scope.with("result", result)),
        )
    }

    pub(super) fn begin(&self, permit: Permit<'c>, mut step: Step<'c>) -> Known<Next<'c>> {
        let mut writes = std::mem::take(&mut step.writes_before);
        if matches!(step.kind, StepKind::Start) {
            step.run = self.run_tokens(&step.task)?.into_iter().find_map(|token| self.run_for(&step, token));
            writes.extend(step.run.iter().flat_map(|(run, _)| opening(run)));
        }
        Ok(self.send(permit, step, writes))
    }

    /// Nothing where it is not safe to send the step a second time.
    pub(super) fn repeat(&self, permit: Permit<'c>, mut step: Step<'c>) -> Known<Option<Next<'c>>> {
        let is_repeatable = match step.kind {
            StepKind::Start => step.task.is_repeatable(),
            StepKind::Steer(_) | StepKind::Stop(_) => true,
            // The run may be the very one that this request started before it died.
            StepKind::SteerInPlaceOfStart(_) => false,
        };
        if !is_repeatable {
            return Ok(None);
        }
        if step.task.command().is_some_and(|command| command.job.is_some()) {
            let id = RunId::of(&self.request);
            let Some(state) = self.facts.run(&id)?.as_ref().filter(|state| state.is_live(self.now)) else {
                return Ok(None);
            };
            // The job may hold the first token, so no other may be sent.
            let mut runs =
                self.run_tokens(&step.task)?.into_iter().filter_map(|token| self.run_for(&step, token));
            let same = runs.find(|(run, _)| run.reporter == state.run.reporter);
            step.run = same.map(|(_, callback)| (state.run.clone(), callback));
            if step.run.is_none() || *self.facts.has_reported(&id)? {
                return Ok(None);
            }
        }
        Ok(Some(self.send(permit, step, Vec::new())))
    }

    fn send(&self, permit: Permit<'c>, mut step: Step<'c>, mut writes: Vec<Write>) -> Next<'c> {
        let sending = self.sending(&step);
        step.began = Some(sending.began);
        writes.push(Write::Begin(step.attribution.clone(), sending.began));
        writes.push(Write::Log(Entry::Started(step.attribution.clone())));
        let instruction = match (&step.kind, &step.task) {
            (_, Task::Command { command, .. }) if command.builtin().is_some() => {
                return Phase::Builtin(step.into()).after_writing(writes);
            }
            (StepKind::Steer(run) | StepKind::SteerInPlaceOfStart(run), Task::Agent { agent, words }) => {
                Instruction::Tell {
                    agent,
                    run: run.clone(),
                    request: sending.request,
                    from: sending.requester.id,
                    words: Some(words.clone()),
                }
            }
            _ => Instruction::Call(permit, sending.into()),
        };
        Next { writes, instruction, phase: Phase::Calling(step.into()) }
    }

    fn sending(&self, step: &Step) -> Sending {
        Sending {
            request: self.request.clone(),
            requester: step.requester.clone(),
            approver: step.approver.clone(),
            run: step.run.as_ref().map(|(_, callback)| callback.clone()),
            began: if let Progress::Begun(_, began) = self.progress {
                began
            } else {
                step.began.unwrap_or(self.now)
            },
        }
    }

    /// The tokens that this request's run could have, the one for a new run first. A job that may be
    /// started twice gets one that can be worked out again, because only its digest is stored.
    fn run_tokens(&self, task: &Task) -> Known<Vec<String>> {
        let may_start_twice =
            task.command().is_some_and(|command| command.job.is_some() && command.idempotent);
        let keys = if may_start_twice { self.facts.keys()?.as_ref().ok() } else { None };
        let derived = keys.into_iter().flat_map(|keys| keys.run_tokens(RunId::of(&self.request)));
        Ok(derived.chain([self.job.random.clone()]).collect())
    }

    fn run_for(&self, step: &Step, token: String) -> Option<(Run, Callback)> {
        let (agent, timeout, client) = match &step.task {
            Task::Agent { agent, .. } => (Some(agent.name.clone()), agent.endpoint()?.timeout, None),
            Task::Command { command: Command { job, .. }, .. } => {
                job.as_ref().map(|job| (None, job.timeout, job.client.clone()))?
            }
        };
        let id = RunId::of(&self.request);
        let url = self.config.door.url.clone().or(self.job.url.clone()).and_then(|mut url| {
            url.path_segments_mut().ok()?.pop_if_empty().extend(["v1", "runs", id.as_str(), "events"]);
            Some(url)
        });
        let (reporter, token) = match client {
            Some(client) => (Reporter::Client(client), None),
            None => (Reporter::holding(&token), Some(token)),
        };
        let run = Run {
            id: id.clone(),
            request: self.request.clone(),
            place: self.place().clone(),
            attribution: step.attribution.clone(),
            agent,
            reporter,
            timeout,
            started: self.now,
            plan: None,
            parent: if let Cause::Step(order) = &self.cause { Some(order.plan.id.clone()) } else { None },
            undo: self.undo_of(step, None),
        };
        Some((run, Callback { id, url, token }))
    }

    pub(super) fn read_response(&self, step: &Step, invoked: Invoked) -> StepEnd {
        let must_be_whole = matches!(&self.cause, Cause::Step(order) if order.needs_whole_result());
        match (&step.kind, invoked) {
            (StepKind::Start, Ok(Done::Partial(_))) if must_be_whole && step.task.class() == Class::Read => {
                StepEnd::new(Outcome::Failed, plans::only_first_pages(&step.task.name()))
            }
            (StepKind::Start, invoked) => {
                let Rendered { outcome, reply, result } = results::render(
                    &step.task,
                    &self.sending(step).context(),
                    &self.config.door.timezone,
                    invoked,
                );
                StepEnd { outcome, reply, result }
            }
            (StepKind::Stop(run), told) => {
                StepEnd::new(Outcome::Ran, runs::stopped(run, told.as_ref().err().map(Failure::text)))
            }
            (StepKind::Steer(run) | StepKind::SteerInPlaceOfStart(run), told) => match told {
                Ok(_) => StepEnd::new(Outcome::Steered, runs::steered(run)),
                Err(failure @ Failure::Unknown { .. }) => {
                    StepEnd::new(Outcome::Unknown, runs::steer_unconfirmed(run, failure.text()))
                }
                Err(failure) => StepEnd::new(Outcome::Failed, runs::steer_failed(run, failure.text())),
            },
        }
    }

    pub(super) fn conclude_step(&self, step: &Step, end: &StepEnd) -> Known<Conclusion> {
        let changes_nothing =
            step.task.class() == Class::Read && matches!(step.kind, StepKind::Start) && step.run.is_none();
        let mut conclusion = match (&self.progress, end.outcome, &step.run) {
            // A second try that fails says nothing about the first.
            (Progress::Begun(begun, _), Outcome::Failed, _) if !changes_nothing => {
                return self.interrupted(begun);
            }
            (_, Outcome::Ran, Some((run, _))) => started(&RunState::new(run.clone())),
            (_, _, Some((run, _))) => self.conclude_doubtful_start(run, end)?,
            (_, outcome, None) => Conclusion {
                result: end.result.clone(),
                ..Conclusion::new(outcome, step.attribution.clone(), end.reply.clone())
            },
        };
        // In place of an offer, a run's status names its line and its people itself.
        if conclusion.run.is_none() || self.place().private || !matches!(self.cause, Cause::Click(_)) {
            conclusion.lead = step.lead.clone();
        }
        if matches!(conclusion.outcome, Outcome::Failed | Outcome::Unknown) {
            conclusion.body = conclusion.body.then(step.after_failure.clone());
        }
        if conclusion.outcome == Outcome::Ran {
            let (undo, buttons) = self.offer_undo(vec![self.undo_of(step, end.result.as_ref())]);
            conclusion = conclusion.writing(buttons);
            conclusion.body = conclusion.body.then(undo);
        }
        let catalogue = &self.config.catalogue;
        if step.task.is_sensitive()
            || matches!(&self.cause, Cause::Step(order) if order.is_in_sensitive_runbook(catalogue))
        {
            conclusion.visibility = Visibility::Sensitive;
        }
        Ok(conclusion.writing(step.writes_after.clone()).writing(self.release_lock(&step.attribution)?))
    }

    /// The call that starts a run failed, or got no answer.
    fn conclude_doubtful_start(&self, run: &Run, end: &StepEnd) -> Known<Conclusion> {
        let state = self.facts.run(&run.id)?.as_deref();
        if let Some(conclusion) = self.started_after_all(state)? {
            return Ok(conclusion);
        }
        let conclusion = Conclusion::new(end.outcome, run.attribution.clone(), end.reply.clone());
        Ok(match state.filter(|state| state.end.is_none()) {
            None => conclusion,
            // It may have begun, so it stays open for a report until it is stopped or has been silent too long.
            Some(_) if end.outcome == Outcome::Unknown => {
                Conclusion { body: end.reply.clone().then(runs::may_still_report(&run.id)), ..conclusion }
            }
            Some(_) => conclusion.writing([Write::CloseRun(run.clone().into(), RunEnd::Failed)]),
        })
    }

    /// A run that has reported did start, whatever became of the call.
    fn started_after_all(&self, state: Option<&RunState>) -> Known<Option<Conclusion>> {
        let Some(state) = state else { return Ok(None) };
        Ok(self.facts.has_reported(&state.run.id)?.then(|| started(state)))
    }

    /// An earlier delivery began the effect and died, so the person is told just that.
    pub(super) fn interrupted(&self, begun: &Attribution) -> Known<Conclusion> {
        let state = self.facts.run(&RunId::of(&self.request))?.as_deref();
        if let Some(conclusion) = self.started_after_all(state)? {
            return Ok(conclusion);
        }
        let mut body = results::unknown(begun.line.as_deref().unwrap_or_default(), results::INTERRUPTED);
        if let Some(state) = state.filter(|state| state.is_live(self.now)) {
            body = body.then(runs::may_still_report(&state.run.id));
        }
        Ok(Conclusion::new(Outcome::Unknown, begun.clone(), body).writing(self.release_lock(begun)?))
    }
}

/// Stores a run, and what its Stop button says.
pub(super) fn opening(run: &Run) -> Vec<Write> {
    let stop = vec![(label::STOP.to_owned(), plans::stop_line(&run.id))];
    let button = Write::Buttons(LineButtons::new(run.stop_button(), &run.place, stop));
    run.has_stop_button().then_some(button).into_iter().chain([Write::OpenRun(run.clone().into())]).collect()
}

pub(super) fn started(state: &RunState) -> Conclusion {
    let conclusion = Conclusion::new(Outcome::Started, state.run.attribution.clone(), runs::status(state));
    Conclusion { run: Some(state.run.id.clone()), ..conclusion }
}
