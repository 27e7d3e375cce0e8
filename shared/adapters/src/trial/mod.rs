//! Deciding requests without consequence, for evaluation and replay.
//!
//! A [`Bench`] holds a model and a configuration. It has no backend, chat platform or queue, so
//! nothing that it decides can run or be said to anyone.

mod action;
mod baseline;
mod cost;
mod recorded;
mod replay;
mod schedule;
mod summary;

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use usher_core::catalogue::{Bind, Task};
use usher_core::config::Config;
use usher_core::decide::{Decision, Event, Instruction, Operation};
use usher_core::execute::{Ruling, rule};
use usher_core::log::{Attempt, Decided, Entry, Lookup, Verdict};
use usher_core::model::{Completion, ModelResponse, Purpose, Trouble};
use usher_core::request::Brief;

pub use action::{BoundCommand, same_value};
pub use cost::{Cost, Prefixes};
pub use recorded::{Finding, Recorded};
pub use replay::{Caps, Replay, stories};
pub use schedule::{ScheduleError, replay_on_schedule, serve_schedule};
pub use summary::{Change, Stop, Summary};

use crate::model::Model;

/// What a lookup finds when no result was given for it.
const NOTHING_FOUND: &str = "[]";

#[derive(Clone, Copy)]
pub struct Bench<'a> {
    pub config: &'a Config,
    pub model: &'a dyn Model,
}

/// How far to take a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    Gate,
    Decision,
}

/// What came of one request.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tried {
    /// What would run or be offered.
    pub got: Option<BoundCommand>,
    /// Absent when the trial stopped short of one.
    pub decision: Option<Decided>,
    /// With this set, the rest says nothing about judgement.
    pub outage: Option<Trouble>,
    pub attempts: Vec<Attempt>,
    pub verdicts: Vec<Verdict>,
    #[serde(rename = "floors")]
    pub fallbacks: Vec<Purpose>,
    #[serde(skip)]
    pub prefixes: Prefixes,
}

impl Bench<'_> {
    pub async fn decide(self, brief: &Brief, lookups: &[Lookup], until: Until) -> Tried {
        // Time passes only while the model answers, so a remembered answer meets the same deadline.
        let mut now = Timestamp::UNIX_EPOCH;
        let mut operation = Operation::new(brief.clone(), self.config, now);
        let (mut tried, mut event) = (Tried::default(), Event::Resume);
        loop {
            let step = operation.step(event, self.config, now);
            step.records.into_iter().for_each(|entry| tried.note(entry));
            event = match step.instruction {
                Instruction::Conclude(decision) => return self.conclude(tried, brief, &decision),
                Instruction::Ask(caller) if until == Until::Gate && caller != Purpose::Intake => {
                    return tried;
                }
                Instruction::Lookup(bind) => Event::LookedUp(result_of(&bind, lookups)),
                // The choice of an agent is the decision. Its words would cost time and are not scored.
                Instruction::Ask(Purpose::Agent) => {
                    at_once(Ok(Completion { text: "…".to_owned(), ..Completion::default() }))
                }
                Instruction::Ask(_) => match operation.prompt(self.config, now) {
                    Some(prompt) => {
                        tried.prefixes.add(&prompt);
                        let heard = self.model.hear(&prompt).await;
                        now += heard.latency;
                        Event::ModelResponse(heard)
                    }
                    None => at_once(Err(Trouble::Unreachable)),
                },
            };
        }
    }

    fn conclude(self, mut tried: Tried, brief: &Brief, decision: &Decision) -> Tried {
        match decision {
            Decision::Command { bind, how, .. } => {
                let Config { catalogue, policy, .. } = self.config;
                let goes_ahead = Task::of_bind(catalogue, bind).is_ok_and(|task| {
                    !matches!(rule(policy, &brief.roles, &task, brief.entrance, *how), Ruling::Refuse(_))
                });
                tried.got = goes_ahead.then(|| bind.clone().into());
            }
            Decision::Unverified { trouble, .. } => tried.outage = tried.outage.or(*trouble),
            _ => {}
        }
        tried
    }
}

impl Tried {
    fn note(&mut self, entry: Entry) {
        match entry {
            Entry::Attempt(attempt) if attempt.caller != Purpose::Agent => self.attempts.push(attempt),
            Entry::Verdict(verdict) => self.verdicts.push(verdict),
            Entry::Fallback { caller, fault, .. } => {
                self.outage = self.outage.or(fault.trouble());
                self.fallbacks.push(caller);
            }
            Entry::Decision(decided) => self.decision = Some(decided),
            _ => {}
        }
    }
}

fn at_once(answer: Result<Completion, Trouble>) -> Event {
    Event::ModelResponse(ModelResponse { answer, latency: Duration::ZERO })
}

/// A given lookup answers each call of its command that has the values it names.
fn result_of(bind: &Bind, given: &[Lookup]) -> Result<String, String> {
    let fits = |lookup: &&Lookup| {
        let is_asked = |(name, value)| bind.input.get(name).is_some_and(|asked| same_value(asked, value));
        lookup.command == bind.command && lookup.input.iter().all(is_asked)
    };
    match given.iter().filter(fits).max_by_key(|lookup| lookup.input.len()) {
        Some(lookup) if lookup.ok => Ok(lookup.text.clone()),
        Some(lookup) => Err(lookup.text.clone()),
        None => Ok(NOTHING_FOUND.to_owned()),
    }
}
