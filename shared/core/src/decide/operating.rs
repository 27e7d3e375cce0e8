//! The operator's turn, and the guards between its answer and a verdict.

use super::{Operation, Phase, StepContext, unverified};
use crate::catalogue::{Bind, Class, Command, Refusal, Task};
use crate::config::Config;
use crate::decide::dialogue::{Dialogue, Reading};
use crate::decide::prompts::operator::{self, Move};
use crate::decide::provenance::{Doubt, Sources};
use crate::decide::{Decision, Question};
use crate::model::{Completion, Fault, ModelResponse, Purpose, Violation};
use crate::request::How;
use crate::request::thread::Utterance;

/// A move that has passed the guards, or the phase that they led to instead.
enum Weighed<'c> {
    Move(Move<'c>),
    Diverted(Box<Phase>),
}

impl Operation {
    pub(super) fn hear_operator(&mut self, heard: &ModelResponse, at: &mut StepContext) -> Phase {
        let config = at.config;
        let (mut dialogue, mut budget) = (std::mem::take(&mut self.operator), self.budget);
        let parse = |answer: &Completion| self.weigh(operator::parse(config, &self.brief, answer)?, config);
        let reading = dialogue.read(&heard.answer, &mut budget, at.now, &operator::again(&self.brief), parse);
        (self.operator, self.budget) = (dialogue, budget);
        at.attempt(Purpose::Operator, heard, reading.fault(), &budget);

        let answer = heard.answer.clone().unwrap_or_default();
        let weighed = match reading {
            Reading::Accepted(weighed) => weighed,
            Reading::Again(_) => return Phase::Operating,
            Reading::Fallback(fault) => match self.salvaged(&fault, &answer, config) {
                Some(weighed) => weighed,
                None => return self.operator_fallback(fault, at),
            },
        };
        match weighed {
            Weighed::Move(chosen) => self.make(chosen, answer, at),
            Weighed::Diverted(phase) => *phase,
        }
    }

    fn salvaged<'c>(&self, fault: &Fault, answer: &Completion, config: &'c Config) -> Option<Weighed<'c>> {
        let may = self.rejected.is_none() && matches!(fault, Fault::Violation(Violation::SeveralCalls(_)));
        self.weigh(operator::salvage(config, &self.brief, answer).filter(|_| may)?, config).ok()
    }

    fn sources(&self) -> Sources<'_> {
        Sources::new(&self.brief, &self.lookups)
    }

    fn weigh<'c>(&self, chosen: Move<'c>, config: &Config) -> Result<Weighed<'c>, Violation> {
        match chosen {
            Move::Lookup(_) | Move::Find(_) if !self.budget.allows_a_lookup() => Err(Violation::NoLookupLeft),
            Move::Command(command, bind, relation) => {
                let sources = self.sources().split_for(command, &bind.input);
                let bind = command.bind(sources.respelt(command, bind.input))?;
                Ok(match self.guard(command, &bind, &sources, config)? {
                    Some(phase) => Weighed::Diverted(Box::new(phase)),
                    None => Weighed::Move(Move::Command(command, bind, relation)),
                })
            }
            other => Ok(Weighed::Move(other)),
        }
    }

    /// Everything that can stop a bind without spending a verdict on it.
    fn guard(
        &self,
        command: &Command,
        bind: &Bind,
        sources: &Sources,
        config: &Config,
    ) -> Result<Option<Phase>, Violation> {
        let task = Task::Command { command, input: bind.input.clone() };
        if let Some(steer) =
            self.steer(if task.class() == Class::Read { Utterance::InferredRead } else { Utterance::Other })
        {
            return Ok(Some(steer));
        }
        let refusal = task.authorize(&config.policy, &self.brief.roles).err();
        // A value that the model made up should not earn a refusal, unless no value would be allowed.
        let is_hopeless =
            |_: &Refusal| config.policy.authorize(&self.brief.roles, &command.stakes.action, None).is_err();
        let is_second_try = self.rejected.as_ref() == Some(&command.name);
        let relapse = || sources.relapse(command, &bind.input).filter(|_| is_second_try).map(Doubt::Ask);
        let decision = match (sources.doubt(command, &bind.input).or_else(relapse), refusal) {
            (doubt, Some(refusal)) if doubt.is_none() || is_hopeless(&refusal) => Decision::Refuse(refusal),
            (Some(Doubt::Ask(question)), _) => Decision::Question(question),
            (Some(Doubt::Unstated(param)), _) => return Err(Violation::Unstated(param)),
            (None, _) => return Ok(None),
        };
        Ok(Some(Phase::Done(decision)))
    }

    fn make(&mut self, chosen: Move, call: Completion, at: &mut StepContext) -> Phase {
        let catalogue = &at.config.catalogue;
        Phase::Done(match chosen {
            Move::Command(_, bind, relation) if self.budget.take_read() => {
                return Phase::Verifying { bind, relation, call, dialogue: Dialogue::default() };
            }
            Move::Command(_, bind, _) => return unverified(bind.command, None),
            Move::Lookup(bind) => {
                self.budget.take_read();
                return Phase::Lookup { bind, call };
            }
            Move::Find(query) => {
                self.budget.take_read();
                let (feedback, mut found) = operator::found_commands(catalogue, &query);
                self.found.append(&mut found);
                self.operator.answer(call, feedback, false);
                return Phase::Operating;
            }
            Move::Agent(agent) => return self.hand_to(agent, How::Inferred, at),
            Move::Fallback => return self.default_reader(None, at),
            Move::Talk => return self.readers_route(None, at),
            Move::Ask(text) => Decision::Question(
                self.sources().open_question(catalogue, crate::common::redact::redact(&text).into()),
            ),
            Move::Refrain => Decision::Refrain,
            Move::Withdraw => Decision::Withdraw,
            Move::Several => Decision::Question(Question::Several),
            Move::Decline(reason) => {
                Decision::Decline { reason: Some(crate::common::redact::redact(&reason).into()) }
            }
        })
    }

    pub(super) fn operator_fallback(&mut self, fault: Fault, at: &mut StepContext) -> Phase {
        let trouble = fault.trouble();
        if let Some(rejected) = self.rejected.clone() {
            return unverified(rejected, trouble);
        }
        at.fall_back(Purpose::Operator, "non_decision", fault);
        self.readers_route(trouble, at)
    }
}
