//! Decides one request, and runs nothing.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use usher_adapters::model::Model;
use usher_core::catalogue::{Bind, Task};
use usher_core::config::Config;
use usher_core::decide::{Decision, Event, Instruction, Listed, Listing, Operation};
use usher_core::execute::{Ruling, rule};
use usher_core::log::{Attempt, Decided, Entry, Lookup, Verdict};
use usher_core::model::{Completion, ModelResponse, Purpose, Trouble};
use usher_core::request::Brief;

use crate::{BoundCommand, Prefixes, same_value};

/// What a lookup finds when no result was given for it.
const NOTHING_FOUND: &str = "[]";

/// It has no backend, chat platform or queue, so nothing that it decides can run or be said to anyone.
#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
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
pub struct Evaluation {
    /// What would run or be offered.
    pub got: Option<BoundCommand>,
    /// Absent when the evaluation stopped short of one.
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

impl Evaluator<'_> {
    pub async fn decide(self, brief: &Brief, lookups: &[Lookup], until: Until) -> Evaluation {
        // Time passes only while the model answers, so a remembered answer meets the same deadline.
        let mut now = Timestamp::UNIX_EPOCH;
        let mut operation = Operation::new(brief.clone(), self.config, now);
        let (mut evaluation, mut event) = (Evaluation::default(), Event::Resume);
        loop {
            let step = operation.step(event, self.config, now);
            step.records.into_iter().for_each(|entry| evaluation.note(entry));
            event = match step.instruction {
                Instruction::Conclude(decision) => return self.conclude(evaluation, brief, &decision),
                Instruction::Ask(caller) if until == Until::Gate && caller != Purpose::Intake => {
                    return evaluation;
                }
                Instruction::Lookup(bind) => {
                    Event::LookedUp(result_of(&bind, lookups).unwrap_or(Ok(NOTHING_FOUND.to_owned())))
                }
                Instruction::List(listing) => Event::Listed(names_for(&listing, lookups)),
                // No agent is asked here, so none asks for reads.
                Instruction::Read(..) => Event::Read(Vec::new()),
                // The choice of an agent is the decision. Its words would cost time and are not scored.
                Instruction::Ask(Purpose::Agent) => {
                    at_once(Ok(Completion { text: "…".to_owned(), ..Completion::default() }))
                }
                Instruction::Ask(_) => match operation.prompt(self.config, now) {
                    Some(prompt) => {
                        evaluation.prefixes.add(&prompt);
                        let heard = self.model.hear(&prompt).await;
                        now += heard.latency;
                        Event::ModelResponse(heard)
                    }
                    None => at_once(Err(Trouble::Unreachable)),
                },
            };
        }
    }

    fn conclude(self, mut evaluation: Evaluation, brief: &Brief, decision: &Decision) -> Evaluation {
        match decision {
            Decision::Command { bind, then, how, .. } => {
                let Config { catalogue, policy, .. } = self.config;
                let goes_ahead = [bind].into_iter().chain(then).all(|bind| {
                    Task::of_bind(catalogue, bind).is_ok_and(|task| {
                        !matches!(rule(policy, &brief.roles, &task, brief.entrance, *how), Ruling::Refuse(_))
                    })
                });
                let then = then.iter().cloned().map(Into::into).collect();
                evaluation.got = goes_ahead.then(|| BoundCommand { then, ..bind.clone().into() });
            }
            Decision::Unverified { trouble, .. } => evaluation.outage = evaluation.outage.or(*trouble),
            _ => {}
        }
        evaluation
    }
}

impl Evaluation {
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
fn result_of(bind: &Bind, given: &[Lookup]) -> Option<Result<String, String>> {
    let fits = |lookup: &&Lookup| {
        let is_asked = |(name, value)| bind.input.get(name).is_some_and(|asked| same_value(asked, value));
        lookup.command == bind.command && lookup.input.iter().all(is_asked)
    };
    let lookup = given.iter().filter(fits).max_by_key(|lookup| lookup.input.len())?;
    Some(if lookup.ok { Ok(lookup.text.clone()) } else { Err(lookup.text.clone()) })
}

/// A list of strings is the names themselves, which is how the log keeps them.
fn names_for(listing: &Listing, given: &[Lookup]) -> Listed {
    let Some(result) = result_of(&listing.bind, given) else { return Listed::Skipped };
    let names = result.as_ref().ok().and_then(|text| serde_json::from_str(text).ok());
    names.map_or_else(|| listing.read(result), Listed::Fresh)
}
