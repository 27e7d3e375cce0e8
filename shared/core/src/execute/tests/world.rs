//! Several executions at once, each of which may die between any two things that it does.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::store::{Claimed, Store};
use crate::catalogue::response::{Done, Failure};
use crate::catalogue::{Class, line};
use crate::common::ids::{MessageId, PersonId, RequestId, RunId};
use crate::config::Config;
use crate::decide::Decision;
use crate::execute::*;
use crate::fixtures::slack_thread;
use crate::log::Entry;
use crate::reply::{Buttons, Reply};
use crate::request::thread::Context;
use crate::request::{Arrival, Brief, Click, Entrance, How, Origin, Verb};

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
pub const REQUESTER: &str = "slack:ana";

#[derive(Clone)]
pub enum Job {
    Given(Box<Arrival>, Cause),
    Timer(RunId),
}

/// A call that a backend took, with what was true at that moment.
#[derive(Debug)]
pub struct Effect {
    pub key: RequestId,
    /// The request that it is part of.
    pub of: RequestId,
    pub line: String,
    pub is_write: bool,
    pub has_failed: bool,
    pub was_audited: bool,
    pub lock_holder: Option<RequestId>,
}

struct Frame<'c> {
    execution: Execution<'c>,
    claimed: Option<Claimed>,
    next: Result<Event, Instruction<'c>>,
}

/// One delivery of a job. The last frame is the innermost execution.
struct Worker<'c> {
    job: Job,
    frames: Vec<Frame<'c>>,
}

pub struct World<'c> {
    config: &'c Config,
    /// Every choice that chance makes. Once they run out, nothing more goes wrong.
    dice: std::vec::IntoIter<u8>,
    workers: Vec<Worker<'c>>,
    queue: Vec<Job>,
    ids: usize,
    pub store: Store,
    pub effects: Vec<Effect>,
    /// Each press, with the offer that it was on.
    pub presses: Vec<(RequestId, PersonId, Verb)>,
    /// The messages and clicks that were queued, and those that were answered.
    pub asked: Vec<RequestId>,
    pub answered: Vec<RequestId>,
    /// The plans of which a step began after they were stopped.
    pub late_starts: Vec<RequestId>,
}

impl<'c> World<'c> {
    pub fn new(config: &'c Config, dice: Vec<u8>) -> Self {
        let (workers, queue, store, effects, presses, asked, answered, late_starts) = Default::default();
        Self {
            config,
            dice: dice.into_iter(),
            workers,
            queue,
            ids: 0,
            store,
            effects,
            presses,
            asked,
            answered,
            late_starts,
        }
    }

    fn roll(&mut self, sides: usize) -> usize {
        self.dice.next().map_or(0, |roll| usize::from(roll) % sides)
    }

    fn one_in(&mut self, chances: usize) -> bool {
        self.roll(chances) == chances - 1
    }

    fn queue(&mut self, who: &str, cause: Cause) {
        self.ids += 1;
        let id = RequestId::derive(&[&self.ids.to_string()]);
        let origin =
            Origin { place: slack_thread(), message: Some(MessageId::new(id.as_str())), handle: None };
        let received = NOW + Duration::from_millis(self.ids as u64);
        self.asked.push(id.clone());
        self.queue.push(Job::Given(
            Arrival { id, received, origin, sender: PersonId::new(who).into() }.into(),
            cause,
        ));
    }

    pub fn say(&mut self, text: &str, entrance: Entrance) {
        let decision = match line::parse(&self.config.catalogue, text) {
            Ok(bind) => Decision::Command {
                then: Vec::new(),
                bind,
                how: How::Typed,
                relation: Default::default(),
                rewordings: Vec::new(),
            },
            Err(_) => Decision::Withdraw,
        };
        let brief = Brief::new(PersonId::new(REQUESTER), Vec::new(), entrance, text, Context::default());
        self.queue(
            REQUESTER,
            Cause::Message {
                brief: brief.into(),
                decision: Some(decision),
                turn: None,
                sign: crate::execute::WorkSign::Shown,
            },
        );
    }

    /// People press what they are shown, some of them twice, and some what is not theirs.
    fn react(&mut self, reply: &Reply) {
        if let Some(Buttons::Offer { terms, run, cancel, .. }) = &reply.buttons {
            let mut people = vec![REQUESTER, "slack:ben", "slack:cal"];
            people.extend(self.one_in(2).then_some(REQUESTER));
            for who in people {
                let (verb, token) = if self.one_in(12) { (Verb::Cancel, cancel) } else { (Verb::Run, run) };
                self.presses.push((token.offer().unwrap(), PersonId::new(who), verb));
                self.queue(who, Cause::Click(Click { token: token.clone(), verb, terms: terms.clone() }));
            }
        }
        let open = self
            .store
            .runs
            .values()
            .filter(|state| state.end.is_none())
            .map(|state| state.run.id.clone())
            .min();
        if let Some(run) = open.filter(|_| self.one_in(8)) {
            self.say(&format!("runs stop {run}"), Entrance::Button);
        }
    }

    pub fn run(&mut self) {
        for _ in 0..100_000 {
            // The schedule wakes what is left open.
            if self.queue.is_empty() && self.workers.is_empty() {
                let open = self.store.runs.values().filter(|state| state.end.is_none());
                let Some(run) = open.map(|state| state.run.id.clone()).min() else { return };
                self.queue.push(Job::Timer(run));
            }
            if !self.queue.is_empty() && (self.workers.is_empty() || self.one_in(6)) {
                self.take_job();
            }
            let position = self.roll(self.workers.len());
            let mut worker = self.workers.remove(position);
            let lives = !self.one_in(40) && self.advance(&mut worker).is_some();
            if !lives {
                worker
                    .frames
                    .iter()
                    .filter_map(|frame| frame.claimed.as_ref())
                    .for_each(|it| self.store.claim_of(it).is_held = false);
                self.queue.push(worker.job);
            } else if !worker.frames.is_empty() {
                self.workers.insert(position, worker);
            }
        }
        panic!("the work never ends");
    }

    fn take_job(&mut self) {
        let position = self.roll(self.queue.len());
        let job = if self.one_in(6) { self.queue[position].clone() } else { self.queue.remove(position) };
        let frame = match job.clone() {
            Job::Given(arrival, cause) => self.frame(*arrival, cause),
            Job::Timer(run) => {
                let state = self.store.runs[&run].clone();
                self.frame(state.arrival(NOW), Cause::Run(state.into(), News::Timer))
            }
        };
        self.workers.push(Worker { job, frames: vec![frame] });
    }

    fn frame(&mut self, arrival: Arrival, cause: Cause) -> Frame<'c> {
        self.ids += 1;
        let source = if self.one_in(30) { JobSource::DeadLetter } else { JobSource::Queue };
        let until = NOW + Duration::from_secs(if self.one_in(4) { 10 } else { 100 });
        let job =
            JobContext { source, channel: ChannelKind::Team, url: None, random: self.ids.to_string(), until };
        Frame {
            execution: Execution::new(self.config, arrival, cause, job),
            claimed: None,
            next: Ok(Event::Continue),
        }
    }

    /// Commits one transition, or performs one instruction. Nothing where the job fails.
    fn advance(&mut self, worker: &mut Worker<'c>) -> Option<()> {
        let of = worker
            .frames
            .iter()
            .rev()
            .find(|frame| !matches!(frame.execution.cause, Cause::Step(_)))?
            .execution
            .request
            .clone();
        let frame = worker.frames.last_mut()?;
        let instruction = match std::mem::replace(&mut frame.next, Ok(Event::Continue)) {
            Err(instruction) => instruction,
            Ok(event) => {
                let Transition { writes, instruction } =
                    frame.execution.step(event, NOW + Duration::from_secs(1));
                let is_first_start = matches!(frame.execution.progress, Progress::NotBegun)
                    && matches!(instruction, Instruction::Call(..));
                let is_stopped =
                    self.store.runs.get(&RunId::of(&of)).is_some_and(|state| state.stopped_by.is_some());
                frame.next = match self.store.commit(frame.claimed.as_ref(), writes) {
                    Ok(()) => {
                        self.late_starts.extend((is_first_start && is_stopped).then_some(of));
                        Err(instruction)
                    }
                    Err(guard) => Ok(Event::Conflict(guard)),
                };
                // A lease that has been given up may be someone else's by the time this worker dies.
                frame.claimed.take_if(|claimed| !self.store.claim_of(claimed).is_held);
                return Some(());
            }
        };
        frame.next = Ok(match instruction {
            Instruction::Load(query) => Event::Loaded(vec![self.store.load(query)]),
            Instruction::Claim(request, key, queries) => {
                let progress = self.store.claim(&(request.clone(), key.clone()))?;
                frame.claimed = Some((request, key));
                Event::Claimed(progress, queries.into_iter().map(|query| self.store.load(query)).collect())
            }
            Instruction::Call(permit, sending) => {
                let (line, result) = (permit.task().line(), self.roll(10));
                self.effects.push(Effect {
                    was_audited: self
                        .store
                        .entries(&sending.request)
                        .any(|entry| matches!(entry, Entry::Started(it) if it.line.as_ref() == Some(&line))),
                    lock_holder: self.store.lock.value.running.as_ref().map(|hold| hold.request.clone()),
                    is_write: permit.task().class() != Class::Read,
                    has_failed: result == 9,
                    key: sending.request.clone(),
                    of,
                    line,
                });
                Event::Responded(match result {
                    9 => Err(Failure::lasting("no")),
                    8 => Err(Failure::Unknown { cause: "silence".into() }),
                    _ => Ok(Done::Whole(json!(["a", "b"]))),
                })
            }
            Instruction::Deliver(_, _) if self.one_in(10) => {
                Event::Delivered(Err(DeliveryError::Passing("later".into())))
            }
            Instruction::Deliver(_, delivery) => {
                self.answered.push(frame.execution.arrival.id.clone());
                self.react(&delivery.reply);
                Event::Delivered(Ok(Some(MessageId::new("posted"))))
            }
            Instruction::TryToWrite(writes) => {
                self.store.commit(frame.claimed.take().as_ref(), writes).unwrap();
                Event::Continue
            }
            Instruction::Wake(run) => {
                self.queue.push(Job::Timer(run));
                Event::Continue
            }
            Instruction::Execute(arrival, cause) => {
                let inner = self.frame(*arrival, cause);
                worker.frames.push(inner);
                return Some(());
            }
            Instruction::Finish(answer) => {
                worker.frames.pop();
                worker
                    .frames
                    .last_mut()
                    .into_iter()
                    .for_each(|outer| outer.next = Ok(Event::Executed(answer.clone())));
                return Some(());
            }
            Instruction::Retry(_) => return None,
            Instruction::Continue
            | Instruction::Wait(_)
            | Instruction::ClearSign(_)
            | Instruction::Tell { .. } => Event::Continue,
        });
        Some(())
    }
}
