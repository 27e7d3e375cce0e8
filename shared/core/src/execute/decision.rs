//! Acts on a message's decision. Nothing in the job is trusted: roles and input are checked again.

use super::call::{Step, StepKind};
use super::checks::{Checking, Obstacle, or_else};
use super::conclusion::{Conclusion, Visibility};
use super::facts::Known;
use super::machine::{Judgement, Next, Phase};
use super::rule::{Way, way};
use super::{Execution, Freshness, Instruction, Permit, Progress, Query, Write};
use crate::catalogue::{Class, Refusal, Task};
use crate::common::ids::{AgentName, RunId};
use crate::decide::{Decision, Question, Rewording};
use crate::log::{Attribution, ClaimKey, Entry, Outcome};
use crate::reply::{Reply, decisions, questions, results, runs};
use crate::request::thread::{Owner, Utterance, steers};
use crate::request::{Brief, How};

impl<'c> Execution<'c> {
    pub(super) fn claim_ending(&self, decision: Option<&Decision>) -> Next<'c> {
        let sender = &self.arrival.sender;
        let may_offer = match decision {
            Some(Decision::Command { bind, .. }) => {
                self.config.catalogue.command(&bind.command).is_some_and(|command| {
                    matches!(command.stakes.base_class(), Class::Write | Class::Destructive)
                })
            }
            _ => false,
        };
        let offers =
            self.conversation().filter(|_| may_offer).map(|here| Query::Offers(here, sender.id.clone()));
        let person = Query::Person(sender.clone(), self.place().clone(), Freshness::Recent);
        let needed = [person].into_iter().chain(offers).collect();
        Phase::Claiming.after(Instruction::Claim(self.arrival.id.clone(), ClaimKey::Ending, needed))
    }

    pub(super) fn judge_decision(&self, brief: &Brief, decision: Option<&Decision>) -> Known<Judgement<'c>> {
        let Some(decision) = decision.filter(|_| !self.is_dead_letter()) else {
            return Ok(self.give_up(brief)?.into());
        };
        let config = self.config;
        let (outcome, body) = match decision {
            Decision::Command { .. } | Decision::Agent { .. } | Decision::Steer(_) if self.is_too_old() => {
                return self.refuse(self.by_sender(), &Refusal::TooOld);
            }
            Decision::Command { bind, then, how, rewordings, .. } => {
                let tasks = [bind].into_iter().chain(then).map(|bind| Task::of_bind(&config.catalogue, bind));
                return match tasks.collect::<Result<Vec<_>, _>>() {
                    Ok(tasks) => self.judge_tasks(brief, &tasks, *how, rewordings),
                    Err(refusal) => self.refuse(self.by_sender(), &refusal),
                };
            }
            Decision::Agent { name, how } => return self.judge_agent(brief, name, *how),
            Decision::Steer(owner) => return self.judge_steer(brief, owner, StepKind::Steer),
            Decision::Question(question) => return Ok(self.ask(brief, question).into()),
            Decision::Refuse(refusal) => return self.refuse(self.by_sender(), refusal),
            Decision::Withdraw => return Ok(self.withdraw()?.into()),
            Decision::Words { agent, text } => {
                let attribution = Attribution { command: Some(agent.label()), ..self.by_sender() };
                return Ok(
                    Conclusion::new(Outcome::Answered, attribution, decisions::words(agent, text)).into()
                );
            }
            Decision::Findings(found) => return Ok(self.report(found).into()),
            Decision::Ignore => {
                let silence = Conclusion::new(Outcome::Ignored, self.by_sender(), Reply::default());
                return Ok(silence.seen_by(Visibility::Nobody).into());
            }
            Decision::Decline { reason } => {
                (Outcome::Declined, decisions::declined(config, brief, reason.as_deref()))
            }
            Decision::Unverified { nearest, trouble } => (
                if trouble.is_some() { Outcome::Unavailable } else { Outcome::Declined },
                decisions::unverified(config, brief, nearest, *trouble, self.place()),
            ),
            Decision::Unchecked { param, source, cause, .. } => {
                (Outcome::Failed, questions::unchecked(param, source, cause))
            }
            Decision::Refrain => (Outcome::Declined, decisions::refrained()),
            Decision::Trouble(trouble) => (Outcome::Unavailable, decisions::trouble(*trouble)),
            Decision::Mistake(mistake) => (Outcome::Invalid, decisions::mistake(config, brief, mistake)),
            Decision::NoModel(mistake) => (Outcome::Invalid, decisions::no_model(config, brief, mistake)),
        };
        Ok(Conclusion::new(outcome, self.by_sender(), body).into())
    }

    fn give_up(&self, brief: &Brief) -> Known<Conclusion> {
        let is_logged = self.facts.story(&self.request)?.as_ref().is_some_and(|story| story.brief.is_some());
        let request = Entry::Request { place: self.place().clone(), brief: Box::new(brief.clone()) };
        let conclusion = Conclusion::new(Outcome::Failed, self.by_sender(), decisions::abandoned());
        Ok(conclusion.writing((!is_logged).then_some(Write::Log(request))))
    }

    pub(super) fn refuse(&self, attribution: Attribution, refusal: &Refusal) -> Known<Judgement<'c>> {
        let (person, _) = self.identify(&self.arrival.sender, Freshness::Recent)?;
        let named = if let Refusal::Denied { name, .. } = refusal { Some(name.clone()) } else { None };
        let attribution = Attribution { command: attribution.command.or(named), ..attribution };
        let mut conclusion = Conclusion::new(refusal.into(), attribution, decisions::refusal(refusal));
        if conclusion.outcome == Outcome::Denied && person.standing.is_in_doubt() {
            conclusion.body = conclusion.body.then(decisions::unidentified());
        }
        if *refusal == Refusal::ClosedQuestion {
            conclusion.visibility = Visibility::Requester;
        }
        Ok(conclusion.into())
    }

    fn ask(&self, brief: &Brief, question: &Question) -> Conclusion {
        let open = question.opened(self.request.clone(), brief);
        let body = questions::question(&self.request, question);
        Conclusion { question: Some(open), ..Conclusion::new(Outcome::Asked, self.by_sender(), body) }
    }

    /// The thread may have gained an owner since the decision, or gain one in the very race to start.
    fn judge_agent(&self, brief: &Brief, name: &AgentName, how: How) -> Known<Judgement<'c>> {
        let Some(agent) = self.config.catalogue.agent(name.as_str()) else {
            return self.refuse(self.by_sender(), &Refusal::Changed { name: name.label() });
        };
        let task = Task::Agent { agent, words: brief.request() };
        let owner =
            self.conversation().map(|here| self.facts.owner(&here)).transpose()?.and_then(Option::as_ref);
        match (steers(owner, &brief.requester, Utterance::Other), owner) {
            (Some(own), _) => self.judge_steer(brief, own, StepKind::SteerInPlaceOfStart),
            (None, Some(other)) => {
                self.refuse(self.by_sender().of(&task), &Refusal::ThreadBusy { run: other.run.clone() })
            }
            (None, None) => self.judge_tasks(brief, &[task], how, &[]),
        }
    }

    /// A steer stays a steer: if the run has ended meanwhile, nothing else is made of the message.
    fn judge_steer(&self, brief: &Brief, owner: &Owner, kind: fn(RunId) -> StepKind) -> Known<Judgement<'c>> {
        let Some(agent) = self.config.catalogue.agent(owner.agent.as_str()) else {
            return self.refuse(self.by_sender(), &Refusal::Changed { name: owner.agent.label() });
        };
        let (person, roles) = self.identify(&self.arrival.sender, Freshness::Recent)?;
        let task = Task::Agent { agent, words: brief.request() };
        let permit = match task.authorize(&self.config.policy, &roles) {
            Ok(role) => Permit::new(task, role, None),
            Err(refusal) => return self.refuse(self.by_sender(), &refusal),
        };
        let step = Step { kind: kind(owner.run.clone()), ..self.step_for(&permit, person) };
        if !self.facts.run(&owner.run)?.as_ref().is_some_and(|state| state.is_live(self.now)) {
            return Ok(
                Conclusion::new(Outcome::Refused, step.attribution, runs::steer_too_late(&owner.run)).into()
            );
        }
        Ok(Judgement::Run(permit, step.into()))
    }

    /// If one of several orders may not run, none is offered.
    fn judge_tasks(
        &self,
        brief: &Brief,
        tasks: &[Task<'c>],
        how: How,
        rewordings: &[Rewording],
    ) -> Known<Judgement<'c>> {
        let attribution = self.by_sender().of_all(tasks);
        or_else(self.run_or_offer(brief, tasks, how, rewordings), |obstacle| match obstacle {
            Obstacle::Refusal(refusal) => self.refuse(attribution, &refusal),
            guard @ Obstacle::Guard(..) => {
                let (outcome, reply) = guard.said();
                Ok(Conclusion::new(outcome, attribution, reply).into())
            }
        })
    }

    fn run_or_offer(
        &self,
        brief: &Brief,
        tasks: &[Task<'c>],
        how: How,
        rewordings: &[Rewording],
    ) -> Checking<Judgement<'c>> {
        let (person, _) = self.identify(&self.arrival.sender, Freshness::Recent)?;
        let permits = tasks.iter().map(|task| self.authorize(task, person)).collect::<Result<Vec<_>, _>>()?;
        let requirements = self.requirements(tasks)?;
        let entrance = self.entrance_for(tasks, &requirements.approvals, brief.entrance)?;
        let way = way(tasks, requirements.approvals.first(), entrance, how);
        if let Some(freeze) = requirements.freezes.first().filter(|_| !matches!(way, Ok(Way::Offer))) {
            return Err(freeze.refusal());
        }
        let (remembered, read_as) = (self.checkpoint(brief, tasks), questions::rewordings(rewordings));
        Ok(match way? {
            Way::HandBack => {
                let lines =
                    tasks.iter().fold(Reply::default(), |reply, task| reply.then(decisions::hand_back(task)));
                Conclusion::new(Outcome::HandedBack, self.by_sender().of_all(tasks), lines.then(read_as))
                    .into()
            }
            Way::Offer => {
                let offer = self.offer(&self.check(permits, person, requirements)?)?.writing(remembered);
                Conclusion { body: offer.body.then(read_as), ..offer }.into()
            }
            Way::Run => {
                let checked = self.check(permits, person, requirements)?;
                let attribution = self.attribute(&checked);
                let receipt = results::receipt(attribution.line.as_deref().unwrap_or_default());
                match self.go_ahead(checked, attribution, None)? {
                    Judgement::Run(permit, mut step) => {
                        // Beside a read's audit entry, the checkpoint needs no transaction. If that try dies,
                        // the next one stores it with its ending.
                        match (step.task.class(), &self.progress) {
                            (Class::Read, Progress::NotBegun) => step.writes_before.extend(remembered),
                            _ => step.writes_after.extend(remembered),
                        }
                        if how == How::Inferred {
                            step.lead = receipt;
                            step.after_failure =
                                decisions::footer(self.config, &brief.context.settings, self.place());
                        }
                        step.lead = step.lead.then(read_as);
                        Judgement::Run(permit, step)
                    }
                    Judgement::Conclude(plan) => {
                        Conclusion { lead: read_as, ..plan.writing(remembered) }.into()
                    }
                    other => other,
                }
            }
        })
    }

    /// Remembers what the task names, for the requester's later sentences in this thread.
    fn checkpoint(&self, brief: &Brief, tasks: &[Task]) -> Option<Write> {
        let mut checkpoint = brief.context.checkpoint.clone();
        for task in tasks {
            task.command()?.remember_in(&mut checkpoint, &task.input());
        }
        let conversation = self.conversation().filter(|_| checkpoint != brief.context.checkpoint)?;
        Some(Write::Checkpoint(conversation, brief.requester.clone(), checkpoint))
    }
}
