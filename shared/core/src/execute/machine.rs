//! The phases of an execution, and its recovery from an earlier one that died.

use std::time::Duration;

use jiff::Timestamp;

use super::alerts::Alerting;
use super::call::{Step, StepEnd};
use super::conclusion::Conclusion;
use super::delivery::{Audience, Delivery, Outgoing};
use super::facts::{Facts, Known};
use super::plan::Pace;
use super::{
    Cause, DeliveryError, Event, Fact, Freshness, Guard, Instruction, JobContext, JobSource, Outbox, Permit,
    Progress, Query, Transition, WorkSign, Write,
};
use crate::catalogue::Refusal;
use crate::common::ids::{PersonId, RequestId, RoleName, RunId};
use crate::config::Config;
use crate::log::run::Run;
use crate::log::{Attribution, ClaimKey, Outcome};
use crate::reply::{Reply, clicks};
use crate::request::thread::Conversation;
use crate::request::{Arrival, Origin, Person, Place, Sender};

/// Each conflict means that someone else made progress, so a few suffice. Then the queue spaces the tries.
const MAX_CONFLICTS: usize = 8;
/// A reply that comes sooner needs no sign of work.
const SLOW: Duration = Duration::from_millis(500);

pub struct Execution<'c> {
    pub(super) config: &'c Config,
    /// Who asks, and where the answer goes.
    pub(super) arrival: Arrival,
    pub(super) cause: Cause,
    pub(super) job: JobContext,
    pub(super) now: Timestamp,
    pub(super) facts: Facts,
    /// The request whose log this execution adds to. For a click, it is the one that made the offer.
    pub(super) request: RequestId,
    pub(super) progress: Progress,
    pub(super) conflicts: Vec<Guard>,
    phase: Phase<'c>,
    /// Where to go back to if the last writes do not land.
    before_writes: Phase<'c>,
}

#[derive(Default)]
pub(super) enum Phase<'c> {
    /// Works out which claim to take.
    Opening,
    Claiming,
    Judging,
    /// The audit entry is durable, and the backend or the agent has been called.
    Calling(Box<Step<'c>>),
    Called(Box<Step<'c>>, Box<StepEnd>),
    /// The audit entry of one of the door's own commands is durable.
    Builtin(Box<Step<'c>>),
    /// `runs stop` has ended the run, whose agent is yet to be told.
    Stopped(Box<Step<'c>>, Box<Run>),
    Delivering(Outgoing),
    /// Edits a run's status message until it shows what is stored. The reply is what it shows now.
    Updating(RunId, Option<Reply>),
    Retrying(String),
    /// A plan has been opened and its first reply is out, so its steps begin.
    Launching(RunId),
    Planning(Pace),
    Waiting(Pace, Timestamp),
    Suspending,
    Alerting(Alerting),
    /// The preview is being read, and then this phase goes on.
    Previewing(Box<Query>, Box<Phase<'c>>),
    /// A step has recorded its answer for its parent.
    Answered(Box<StepEnd>),
    Closing,
    #[default]
    Done,
}

/// What a cause leads to, if nothing of it has begun.
pub(super) enum Judgement<'c> {
    Run(Permit<'c>, Box<Step<'c>>),
    Conclude(Box<Conclusion>),
    /// A click does nothing, and leaves its offer as it was.
    Reject(Outcome, Reply),
    /// A click changes its offer, which is then this.
    Revise(Reply, Vec<PersonId>),
    /// A plan goes on from where its journal ends.
    Plan,
    /// Something else has had the last word.
    Drop,
}

impl From<Conclusion> for Judgement<'_> {
    fn from(conclusion: Conclusion) -> Self {
        Self::Conclude(conclusion.into())
    }
}

/// A transition, and the phase after it.
pub(super) struct Next<'c> {
    pub writes: Vec<Write>,
    pub instruction: Instruction<'c>,
    pub phase: Phase<'c>,
}

impl<'c> Phase<'c> {
    pub(super) fn after(self, instruction: Instruction<'c>) -> Next<'c> {
        Next { writes: Vec::new(), instruction, phase: self }
    }

    pub(super) fn after_writing(self, writes: Vec<Write>) -> Next<'c> {
        Next { writes, instruction: Instruction::Continue, phase: self }
    }

    pub(super) fn at_once(self) -> Next<'c> {
        self.after(Instruction::Continue)
    }
}

impl<'c> Execution<'c> {
    pub fn new(config: &'c Config, arrival: Arrival, cause: Cause, job: JobContext) -> Self {
        Self {
            config,
            now: arrival.received,
            request: arrival.id.clone(),
            arrival,
            cause,
            job,
            facts: Facts::default(),
            progress: Progress::NotBegun,
            conflicts: Vec::new(),
            phase: Phase::Opening,
            before_writes: Phase::Done,
        }
    }

    pub fn step(&mut self, event: Event, now: Timestamp) -> Transition<'c> {
        self.now = now;
        self.phase = self.take_in(event);
        let Next { writes, instruction, phase } = match self.next() {
            Ok(next) => next,
            Err(query) => return Transition { writes: Vec::new(), instruction: self.get(*query) },
        };
        for write in &writes {
            if let Write::PlanEntry(.., entry) = write {
                self.facts.add_to_journal(entry);
            }
        }
        if let Instruction::Claim(request, ..) = &instruction {
            self.request = request.clone();
        }
        self.facts.forget_stored();
        self.before_writes = std::mem::replace(&mut self.phase, phase);
        Transition { writes, instruction }
    }

    /// What to deliver if the pending call is slow, so that a confirmed offer does not look open.
    pub fn notice_of_call(&self) -> Option<(Origin, Delivery)> {
        let (Cause::Click(_), Phase::Calling(step)) = (&self.cause, &self.phase) else { return None };
        let (to, reply) = (step.attribution.person.clone(), clicks::running(&step.attribution));
        Some((self.arrival.origin.clone(), Delivery { to, audience: Audience::Clicked, reply }))
    }

    /// Where a sign of work goes, and how long after the claim, unless the request has ended by then.
    pub fn sign_if_slow(&self) -> Option<(&Origin, Duration)> {
        matches!(self.cause, Cause::Message { sign: WorkSign::Absent, .. })
            .then_some((&self.arrival.origin, SLOW))
    }

    fn get(&mut self, query: Query) -> Instruction<'c> {
        let Query::Preview(requester, read) = &query else { return Instruction::Load(query) };
        let sender = if *requester == self.arrival.sender.id {
            self.arrival.sender.clone()
        } else {
            requester.clone().into()
        };
        let arrival = Arrival {
            id: self.fresh_id(&format!("{read:?}")),
            received: self.now,
            sender,
            origin: self.arrival.origin.clone(),
        };
        let instruction = Instruction::Execute(arrival.into(), Cause::Preview(read.clone()));
        self.phase = Phase::Previewing(query.into(), std::mem::take(&mut self.phase).into());
        instruction
    }

    /// For a read that must be made anew, whatever an earlier delivery did.
    pub(super) fn fresh_id(&self, what: &str) -> RequestId {
        RequestId::derive(&["read", &self.job.random, what])
    }

    fn take_in(&mut self, event: Event) -> Phase<'c> {
        match (std::mem::take(&mut self.phase), event) {
            (_, Event::Conflict(guard)) => {
                self.conflicts.push(guard);
                std::mem::take(&mut self.before_writes)
            }
            (phase, Event::Loaded(facts)) => {
                self.facts.add(facts);
                phase
            }
            (Phase::Claiming, Event::Claimed(progress, facts)) => {
                self.facts.add(facts);
                self.progress = progress;
                Phase::Judging
            }
            (Phase::Previewing(query, phase), Event::Executed(Some(end))) => {
                self.facts.add(vec![(*query, Fact::Preview(end))]);
                *phase
            }
            (Phase::Alerting(alerting), event) => Phase::Alerting(alerting.after(event)),
            (Phase::Planning(pace), Event::Executed(end)) => Phase::Planning(pace.answered(end)),
            (Phase::Calling(step), Event::Responded(invoked)) => {
                let end = self.read_response(&step, invoked);
                Phase::Called(step, end.into())
            }
            (Phase::Delivering(outgoing), Event::Delivered(result)) => {
                Phase::Delivering(outgoing.after(result))
            }
            (Phase::Updating(..), Event::Delivered(Err(DeliveryError::Passing(cause)))) => {
                Phase::Retrying(cause)
            }
            (Phase::Updating(..), Event::Delivered(Err(DeliveryError::Lasting(_)))) => Phase::Closing,
            (
                phase,
                Event::Continue
                | Event::Claimed(..)
                | Event::Responded(_)
                | Event::Executed(_)
                | Event::Delivered(_),
            ) => phase,
        }
    }

    fn next(&self) -> Known<Next<'c>> {
        let retry = |cause: &str| Ok(Phase::Done.after(Instruction::Retry(cause.to_owned())));
        match &self.phase {
            _ if self.conflicts.len() > MAX_CONFLICTS => retry("other requests kept getting in its way"),
            Phase::Opening => match &self.cause {
                Cause::Message { decision, .. } => Ok(self.claim_ending(decision.as_ref())),
                Cause::Click(click) => self.claim_click(click),
                Cause::Expiry(offer) => Ok(self.claim_expiry(offer)),
                Cause::Run(state, news) => Ok(self.open_news(state, news)),
                Cause::Step(_) | Cause::Preview(_) | Cause::Trigger(..) => Ok(Phase::Claiming
                    .after(Instruction::Claim(self.request.clone(), ClaimKey::Ending, Vec::new()))),
            },
            Phase::Claiming | Phase::Calling(_) | Phase::Previewing(..) => {
                retry("an instruction was left without its result")
            }
            Phase::Retrying(cause) => retry(cause),
            Phase::Judging => match &self.cause {
                Cause::Trigger(trigger, news) => self.take_trigger_news(trigger, news),
                Cause::Expiry(offer) => self.expire(offer),
                _ => self.recover(),
            },
            Phase::Alerting(alerting) => Ok(self.go_on_alerting(alerting)),
            Phase::Called(step, end) => self.conclude(self.conclude_step(step, end)?),
            Phase::Builtin(step) => self.run_builtin(step),
            Phase::Stopped(step, run) => Ok(self.tell_of_stop(step, run)),
            Phase::Delivering(outgoing) => Ok(self.deliver(outgoing)),
            Phase::Updating(run, shown) => self.update_status(run, shown.as_ref()),
            Phase::Closing => Ok(match &self.cause {
                Cause::Message { .. } => {
                    Phase::Done.after(Instruction::ClearSign(self.arrival.origin.clone()))
                }
                Cause::Run(state, _) => Phase::Done
                    .after(state.run.parent.clone().map_or(Instruction::Continue, Instruction::Wake)),
                Cause::Click(_)
                | Cause::Expiry(_)
                | Cause::Step(_)
                | Cause::Preview(_)
                | Cause::Trigger(..) => Phase::Done.at_once(),
            }),
            Phase::Launching(run) => self.launch(run),
            Phase::Planning(pace) => self.advance_plan(pace),
            Phase::Waiting(pace, until) => Ok(Phase::Planning(pace.clone()).after(Instruction::Wait(*until))),
            Phase::Suspending => Ok(Phase::Done.after_writing(vec![Write::Suspend])),
            Phase::Answered(end) => Ok(Phase::Done.after(Instruction::Finish(Some(end.clone())))),
            Phase::Done => Ok(Phase::Done.after(Instruction::Finish(None))),
        }
    }

    /// An effect is attempted once, unless it is safe to repeat, and an ending is written once.
    fn recover(&self) -> Known<Next<'c>> {
        let begun = match &self.progress {
            Progress::Ended(outbox) => return Ok(self.deliver_again(outbox)),
            Progress::Begun(attribution, _) => Some(attribution),
            Progress::NotBegun => None,
        };
        match (begun, self.judge()?) {
            (None, Judgement::Run(permit, step)) => self.begin(permit, *step),
            (None, Judgement::Conclude(conclusion)) => self.conclude(*conclusion),
            (None, Judgement::Reject(outcome, reply)) => Ok(self.reject(outcome, reply)),
            (None, Judgement::Plan) => Ok(Phase::Planning(Pace::default()).at_once()),
            (None, Judgement::Revise(offer, approvers)) => Ok(self.revise(offer, approvers)),
            (None, Judgement::Drop) => Ok(Phase::Done.after_writing(vec![Write::End(Outbox::Empty)])),
            (Some(begun), Judgement::Run(permit, step)) => match self.repeat(permit, *step)? {
                Some(next) => Ok(next),
                None => self.conclude(self.interrupted(begun)?),
            },
            // Any other ending would hide that the effect may have happened.
            (
                Some(begun),
                Judgement::Conclude(_)
                | Judgement::Reject(..)
                | Judgement::Revise(..)
                | Judgement::Plan
                | Judgement::Drop,
            ) => self.conclude(self.interrupted(begun)?),
        }
    }

    fn judge(&self) -> Known<Judgement<'c>> {
        match &self.cause {
            Cause::Message { brief, decision, .. } => self.judge_decision(brief, decision.as_ref()),
            Cause::Click(click) => self.judge_click(click),
            Cause::Run(state, _) if state.run.plan.is_some() => Ok(Judgement::Plan),
            Cause::Run(state, news) => {
                Ok(self.end_run(state, news)?.map_or(Judgement::Drop, Judgement::from))
            }
            Cause::Step(order) => self.judge_step(order),
            Cause::Preview(read) => self.judge_preview(read),
            // These start nothing. Each read of a trigger is an execution of its own.
            Cause::Trigger(..) | Cause::Expiry(_) => Ok(Judgement::Drop),
        }
    }

    pub(super) fn place(&self) -> &Place {
        &self.arrival.origin.place
    }

    pub(super) fn conversation(&self) -> Option<Conversation> {
        Conversation::of(self.place(), &self.arrival.sender.id)
    }

    /// For a request that has named nothing to run.
    pub(super) fn by_sender(&self) -> Attribution {
        Attribution::by(&self.arrival.sender.id, self.config)
    }

    pub(super) fn identify(&self, sender: &Sender, freshness: Freshness) -> Known<(&Person, Vec<RoleName>)> {
        let person = self.facts.person(sender, self.place(), &freshness)?;
        Ok((person, self.config.policy.held_by(person, self.place())))
    }

    pub(super) fn is_dead_letter(&self) -> bool {
        self.job.source == JobSource::DeadLetter
    }

    pub(super) fn is_too_old(&self) -> bool {
        Refusal::for_age(&self.arrival, self.now).is_some()
    }
}
