//! The operator's turn, and the guards between its answer and a proposal.

use super::citing::Citing;
use super::orders::Orders;
use super::proposal::Proposal;
use super::question::{is_new_request, with_answers};
use super::{Operation, Phase, StepContext, unverified};
use crate::catalogue::{Class, Command, InputError, Task};
use crate::common::limits::MAX_ORDERS;
use crate::common::redact::redact;
use crate::config::{Config, Forcing};
use crate::decide::dialogue::Reading;
use crate::decide::prompts::operator::{self, Choice, Move};
use crate::decide::provenance::{Doubt, Sources};
use crate::decide::{Decision, Question};
use crate::model::{Completion, Fault, ModelResponse, Purpose, Violation};
use crate::request::How;
use crate::request::thread::{Relation, Utterance};

/// What becomes of a move once the guards have seen it.
enum Guarded<'c> {
    Move(Move<'c>),
    Proposed(Box<Proposal>),
    Orders(Vec<Proposal>),
    Diverted(Box<Phase>),
}

impl Operation {
    pub(super) fn hear_operator(&mut self, heard: &ModelResponse, at: &mut StepContext) -> Phase {
        let config = at.config;
        let (mut dialogue, mut budget) = (self.operator.clone(), self.budget);
        let again = operator::again(&self.brief);
        let citing = self.citing.take();
        let parse = |answer: &Completion| {
            let chosen = match citing {
                // Without the words, the requester is asked.
                Some(citing) => citing.completed(&config.catalogue, answer).map_or(Move::Talk, Move::Command),
                None => operator::parse(config, &self.brief, answer)?,
            };
            self.guard(chosen, answer, config)
        };
        let reading = dialogue.read(&heard.answer, &mut budget, at.now, &again, parse);
        (self.operator, self.budget) = (dialogue, budget);
        at.attempt(Purpose::Operator, heard, reading.fault(), &budget);

        let answer = heard.answer.clone().unwrap_or_default();
        let guarded = match reading {
            Reading::Accepted(guarded) => guarded,
            Reading::Again(_) => return Phase::Operating,
            Reading::Fallback(fault) => match self.salvaged(&fault, &answer, config) {
                Some(guarded) => guarded,
                None => return self.operator_fallback(fault, at),
            },
        };
        match guarded {
            Guarded::Move(chosen) => self.make(chosen, answer, at),
            Guarded::Proposed(proposal) => self.advance(*proposal, at),
            Guarded::Orders(proposals) => {
                self.orders = Orders::of(proposals);
                match self.orders.next() {
                    Some(first) => self.advance(first, at),
                    None => Phase::Done(Decision::Question(Question::Several)),
                }
            }
            Guarded::Diverted(phase) => *phase,
        }
    }

    fn salvaged<'c>(
        &mut self,
        fault: &Fault,
        answer: &Completion,
        config: &'c Config,
    ) -> Option<Guarded<'c>> {
        let may = self.rejected.is_none() && matches!(fault, Fault::Violation(Violation::SeveralCalls(_)));
        self.guard(operator::salvage(config, &self.brief, answer).filter(|_| may)?, answer, config).ok()
    }

    fn guard<'c>(
        &mut self,
        chosen: Move<'c>,
        call: &Completion,
        config: &Config,
    ) -> Result<Guarded<'c>, Violation> {
        let is_shown = |command: &Command| {
            operator::shortlist(&config.catalogue, &self.brief, &self.found)
                .iter()
                .any(|it| it.name == command.name)
        };
        match chosen {
            Move::Lookup(_) | Move::Find(_) if !self.budget.allows_a_lookup() => Err(Violation::NoLookupLeft),
            Move::Missing { wanted, .. } if self.may_search(config) => Ok(Guarded::Move(Move::Find(wanted))),
            Move::Missing { nearest: Some(command), .. } if self.operator.exchanges().is_empty() => {
                Err(Violation::NearTool(operator::line_of(command)))
            }
            // The model has guessed the name of a command whose parameters it has not seen.
            Move::Command(Choice { command, input, .. })
                if input.is_empty()
                    && !command.params.is_empty()
                    && self.may_search(config)
                    && !is_shown(command) =>
            {
                Ok(Guarded::Move(Move::Find(command.name.to_string())))
            }
            Move::Command(_) if self.least_orders > 1 => Ok(Guarded::Move(Move::Several)),
            Move::Command(choice) => self.propose(choice, call, config),
            Move::Orders(choices) if (self.least_orders..=MAX_ORDERS).contains(&choices.len()) => {
                self.propose_all(choices, call, config)
            }
            Move::Orders(_) => Ok(Guarded::Move(Move::Several)),
            other => Ok(Guarded::Move(other)),
        }
    }

    /// A large catalogue may hold what its shortlist lacks, so the door searches it once for the model.
    fn may_search(&self, config: &Config) -> bool {
        config.catalogue.is_large() && !self.has_searched && self.budget.allows_a_lookup()
    }

    /// Whatever stops one order stops them all.
    fn propose_all<'c>(
        &mut self,
        choices: Vec<Choice>,
        call: &Completion,
        config: &Config,
    ) -> Result<Guarded<'c>, Violation> {
        let (count, mut proposals) = (choices.len(), Vec::new());
        for choice in choices {
            match self.propose(choice, call, config).inspect_err(|_| self.least_orders = count)? {
                Guarded::Proposed(proposal) => proposals.push(*proposal),
                other => return Ok(other),
            }
        }
        Ok(Guarded::Orders(proposals))
    }

    /// Everything that can stop a command without reading a list or spending a verdict on it.
    fn propose<'c>(
        &mut self,
        choice: Choice,
        call: &Completion,
        config: &Config,
    ) -> Result<Guarded<'c>, Violation> {
        let &Choice { command, ref cited, relation, .. } = &choice;
        let mut given = with_answers(&self.brief, command, choice.input.clone());
        let mut invalid = Vec::new();
        let input = loop {
            match command.complete(given.clone()) {
                Ok(input) => break input,
                Err(InputError::Invalid { param, why }) if given.shift_remove(&param).is_some() => {
                    invalid.push((param, why));
                }
                Err(error) => return Err(error.into()),
            }
        };
        let is_read = Task::Command { command, input: input.clone() }.class() == Class::Read;
        if let Some(steer) = self.steer(if is_read { Utterance::InferredRead } else { Utterance::Other }) {
            return Ok(Guarded::Diverted(Box::new(steer)));
        }
        self.brief.starts_anew |= is_new_request(&self.brief, command, &input);
        self.brief.corrects |= relation == Relation::Corrects;

        let sources = Sources::new(&self.brief, &self.lookups, command, &input);
        let mut traced = sources.trace(&input, cited);
        let is_required = |doubt: &Doubt| command.param(&doubt.param).is_some_and(|param| param.required);
        let is_schema = config.model.as_ref().is_some_and(|model| model.forcing() == Forcing::Schema);
        let citing = Citing::of(&choice, &traced.doubts, &self.brief.own_request())
            .filter(|_| is_schema && is_read && invalid.is_empty());
        let slip = match (invalid.first().cloned(), traced.doubts.first()) {
            (Some((param, why)), _) => Some(InputError::Invalid { param, why }.into()),
            (None, _) if citing.is_some() => citing.as_ref().map(Citing::violation),
            (None, Some(doubt)) if !traced.doubts.iter().any(is_required) => {
                Some(Violation::Unstated(doubt.param.clone()))
            }
            (None, _) => None,
        };
        let is_second_try = self.rejected.as_ref() == Some(&command.name) && traced.doubts.is_empty();
        let relapse = sources.relapse(&traced.input).filter(|_| is_second_try);
        for param in invalid.iter().filter_map(|(param, _)| command.param(param)).chain(relapse) {
            traced.input.shift_remove(&param.name);
            traced.doubts.push(Doubt::new(param, None));
        }
        let may_run = config.policy.allows(&self.brief.roles, &command.stakes.action);
        if let Some((said, guess)) = sources.near_miss(&traced.input, &self.lookups)
            && traced.doubts.is_empty()
            && may_run
        {
            let question = Decision::Question(Question::NearMiss { said, guess });
            return Ok(Guarded::Diverted(Box::new(Phase::Done(question))));
        }
        let proposal = Box::new(Proposal::inferred(command, traced, relation, call.clone()));
        // The model has one try at putting its own slip right. After that, the requester is asked.
        match (slip, self.doubted.take()) {
            (Some(violation), None) if may_run => {
                self.doubted = Some(proposal);
                self.citing = citing.map(Box::new);
                Err(violation)
            }
            _ => Ok(Guarded::Proposed(proposal)),
        }
    }

    fn make(&mut self, chosen: Move, call: Completion, at: &mut StepContext) -> Phase {
        let catalogue = &at.config.catalogue;
        let gives_up = matches!(
            chosen,
            Move::Fallback | Move::Talk | Move::Missing { .. } | Move::Decline(_) | Move::Several
        );
        if let Some(proposal) = self.doubted.take_if(|_| gives_up) {
            return self.advance(*proposal, at);
        }
        // The door's own question was about a command, so a message that leads to none does not answer it.
        let was_about_a_command = self.brief.open_question().is_some_and(|asked| asked.unfinished.is_some());
        if (gives_up || matches!(chosen, Move::Agent(_))) && was_about_a_command {
            self.brief.starts_anew |= !self.brief.is_plainly_an_answer();
        }
        Phase::Done(match chosen {
            // `guard` has turned it into a proposal.
            Move::Command(choice) => return unverified(choice.command.name.clone(), None),
            Move::Lookup(bind) => {
                self.budget.take_read();
                return Phase::Lookup { bind, call };
            }
            Move::Find(query) => {
                self.budget.take_read();
                let (feedback, mut found) = operator::found_commands(catalogue, &query);
                self.found.append(&mut found);
                self.has_searched = true;
                self.operator.answer(call, feedback, false);
                return Phase::Operating;
            }
            Move::Agent(agent) => return self.hand_to(agent, How::Inferred, at),
            Move::Fallback => return self.default_reader(None, at),
            Move::Talk | Move::Missing { .. } => return self.readers_route(None, at),
            Move::Ask(text) => Decision::Question(Question::of_model(
                redact(&text).into(),
                &self.brief,
                &self.lookups,
                catalogue,
            )),
            Move::Refrain => Decision::Refrain,
            Move::Withdraw => Decision::Withdraw,
            Move::Several | Move::Orders(_) => Decision::Question(Question::Several),
            Move::Decline(reason) => Decision::Decline { reason: Some(redact(&reason).into()) },
        })
    }

    pub(super) fn operator_fallback(&mut self, fault: Fault, at: &mut StepContext) -> Phase {
        let trouble = fault.trouble();
        if let Some(proposal) = self.doubted.take() {
            at.fall_back(Purpose::Operator, "question", fault);
            return self.advance(*proposal, at);
        }
        if let Some(rejected) = self.rejected.clone() {
            return unverified(rejected, trouble);
        }
        at.fall_back(Purpose::Operator, "non_decision", fault);
        self.readers_route(trouble, at)
    }
}
