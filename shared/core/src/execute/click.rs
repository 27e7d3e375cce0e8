//! A press of Run or Cancel. No model is asked, and for a command no record of the offer is read.

use std::time::Duration;

use super::call::Step;
use super::checks::{Checking, Obstacle, Requirements, or_else};
use super::conclusion::Conclusion;
use super::facts::Known;
use super::machine::{Judgement, Next, Phase};
use super::offers::{fingerprint, offered_agent, offered_tasks};
use super::{
    Audience, Cause, Delivery, Execution, Freshness, Guard, Instruction, Mail, MissingKeys, Opened, Write,
};
use crate::catalogue::{Approval, Refusal, Task};
use crate::common::digest::short_digest;
use crate::common::ids::{PersonId, RoleName, RunId};
use crate::common::limits::MAX_RECORDED_CHARS;
use crate::common::text::clip;
use crate::log::{Attribution, ClaimKey, Ending, Entry, Outcome};
use crate::reply::clicks::{self, ClickRejection};
use crate::reply::{Reply, decisions};
use crate::request::thread::{Context, Conversation};
use crate::request::{Brief, Click, Entrance, Person, Sender, Verb};

impl<'c> Execution<'c> {
    pub(super) fn claim_click(&self, click: &Click) -> Known<Next<'c>> {
        let key = ClaimKey::Click(self.arrival.id.clone());
        let request = match (self.facts.keys()?, self.open(click)?, click.token.offer()) {
            (_, Ok(opened), _) => opened.offer().clone(),
            (Err(MissingKeys::Unreadable(cause)), ..) if !self.is_dead_letter() => {
                return Ok(Phase::Done.after(Instruction::Retry(cause.clone())));
            }
            // Only an earlier delivery that could still check the signature can have claimed this.
            (_, Err(_), Some(offer)) if *self.facts.was_claimed(&offer, &key)? => offer,
            // Without a good signature, the offer's id is only something that the clicker said.
            (_, Err(_), _) => self.arrival.id.clone(),
        };
        Ok(Phase::Claiming.after(Instruction::Claim(request, key, Vec::new())))
    }

    fn open(&self, click: &Click) -> Known<Result<Opened, ClickRejection>> {
        let keys = self.facts.keys()?.as_ref().map_err(|_| ClickRejection::Unchecked);
        Ok(keys.and_then(|keys| keys.open(click, self.arrival.received)))
    }

    pub(super) fn judge_click(&self, click: &Click) -> Known<Judgement<'c>> {
        let opened = match self.open(click)? {
            Ok(_) | Err(ClickRejection::Unchecked) if self.is_dead_letter() || self.is_too_old() => {
                return self.give_up_click(click);
            }
            Ok(_) if self.conflicts.contains(&Guard::Offer) => return Ok(rejected(&ClickRejection::Spent)),
            Ok(_) if self.conflicts.contains(&Guard::Thread) => return self.reject_as_busy(click),
            Ok(_) if self.conflicts.contains(&Guard::Revision) => {
                return Ok(rejected(&ClickRejection::Overtaken));
            }
            Ok(opened) => opened,
            Err(rejection) => return Ok(rejected(&rejection)),
        };
        let words = match offered_agent(opened.line()) {
            Some(_) => self
                .facts
                .story(opened.offer())?
                .as_ref()
                .and_then(|story| Some(story.brief.as_ref()?.request())),
            None => None,
        };
        let tasks = offered_tasks(self.config, opened.line(), words);
        let (clicker, _) = self.identify(&self.arrival.sender, Freshness::Now)?;
        let requester = self.person_now(&click.terms.requester)?;
        let reject = |rejection: ClickRejection| {
            let is_about_roles =
                matches!(rejection, ClickRejection::Refused(_) | ClickRejection::NotAnApprover { .. });
            let is_in_doubt =
                is_about_roles && [requester, clicker].iter().any(|person| person.standing.is_in_doubt());
            let doubt = if is_in_doubt { decisions::unidentified() } else { Reply::default() };
            Ok(Judgement::Reject(rejection.outcome(), clicks::rejection(&rejection).then(doubt)))
        };
        let requirements = self.requirements(&tasks)?;
        let is_approver =
            requirements.approvals.iter().any(|approval| self.approving_role(approval, clicker).is_some());
        if clicker.id != requester.id && !is_approver {
            return reject(match requirements.approvals.first() {
                Some(approval) => ClickRejection::not_an_approver(&self.config.policy, &approval.by),
                None => ClickRejection::NotYours { requester: requester.id.clone() },
            });
        }
        if click.verb == Verb::Cancel {
            let attribution = self.attribute_offer(&requester.id, opened.line(), &tasks);
            let body = clicks::cancelled(attribution.line.as_deref().unwrap_or_default(), &clicker.id);
            return Ok(Conclusion::new(Outcome::Cancelled, attribution, body)
                .writing(self.spending(click))
                .into());
        }
        let judged = self.judge_run(click, &opened, &tasks, requirements);
        match or_else(judged.map(Ok), |obstacle| Ok(Err(obstacle)))? {
            Ok(Ok(judgement)) => Ok(judgement),
            Ok(Err(rejection)) => reject(rejection),
            // Once the offer has run, it is its own lock or its own change that would seem to stand in the way.
            Err(Obstacle::Guard(..)) if self.is_spent()? => reject(ClickRejection::Spent),
            Err(Obstacle::Refusal(refusal)) => reject(ClickRejection::Refused(refusal)),
            Err(guard) => {
                let (outcome, reply) = guard.said();
                Ok(Judgement::Reject(outcome, reply))
            }
        }
    }

    /// The definitions, the roles, the guards, what the offer said, and then the approvals.
    fn judge_run(
        &self,
        click: &Click,
        opened: &Opened,
        tasks: &[Task<'c>],
        requirements: Requirements,
    ) -> Checking<Result<Judgement<'c>, ClickRejection>> {
        let conditions = opened.conditions_after(&fingerprint(tasks)).filter(|_| !tasks.is_empty());
        let conditions = conditions.ok_or_else(|| Refusal::Changed { name: opened.line().to_owned() })?;
        let (clicker, requester) =
            (self.person_now(&self.arrival.sender.id)?, self.person_now(&click.terms.requester)?);
        let permits =
            tasks.iter().map(|task| self.authorize(task, requester)).collect::<Result<Vec<_>, _>>()?;
        let checked = self.check(permits, requester, requirements)?;
        let revise = |approvers: Vec<PersonId>, expires, remark| -> Checking<_> {
            Ok(match self.is_spent()? {
                true => Err(ClickRejection::Spent),
                false => {
                    Ok(Judgement::Revise(self.sign(&checked, approvers.clone(), expires, remark)?, approvers))
                }
            })
        };
        // Each version expires a second sooner, so that no two have the same token.
        let sooner = opened.expires() - Duration::from_secs(1);
        if self.conditions(&checked, opened.expires())? != conditions {
            return revise(Vec::new(), sooner, clicks::remade());
        }

        // Everyone who has approved is checked again, and a temporary role counts for none of them.
        let approvals = &checked.requirements.approvals;
        let mut approvers = Vec::new();
        for id in &click.terms.approvers {
            let person = self.person_now(id)?;
            approvers.extend(
                approvals
                    .iter()
                    .any(|approval| self.approving_role(approval, person).is_some())
                    .then_some(person),
            );
        }
        let is_open = |approval: &&Approval, approvers: &[&Person]| {
            approvers.iter().filter(|person| self.approving_role(approval, person).is_some()).count()
                < approval.count.into()
        };
        let open: Vec<_> = approvals.iter().filter(|approval| is_open(approval, &approvers)).collect();
        let role = open
            .iter()
            .copied()
            .chain(approvals.iter().filter(|_| open.is_empty()))
            .find_map(|it| self.approving_role(it, clicker));
        match open.first().copied().or(approvals.first()) {
            Some(approval) if clicker.id == requester.id => {
                return Ok(Err(ClickRejection::OwnRequest { by: approval.by.clone() }));
            }
            Some(_) if click.terms.approvers.contains(&clicker.id) => {
                return Ok(Err(ClickRejection::ApprovedAlready));
            }
            Some(approval) if role.is_none() => {
                return Ok(Err(ClickRejection::not_an_approver(&self.config.policy, &approval.by)));
            }
            Some(_) | None => {}
        }
        let earlier_approvers: Vec<_> = approvers.iter().map(|person| person.id.clone()).collect();
        approvers.push(clicker);
        if approvals.iter().any(|approval| is_open(&approval, &approvers)) {
            return revise([earlier_approvers, vec![clicker.id.clone()]].concat(), sooner, Reply::default());
        }

        let approver = role.is_some().then_some(clicker);
        let attribution = Attribution {
            approver: approver.map(|it| it.id.clone()),
            approver_role: role,
            earlier_approvers,
            ..self.attribute(&checked)
        };
        let lead = clicks::confirmed(&attribution);
        Ok(Ok(match self.go_ahead(checked, attribution, approver)? {
            Judgement::Run(permit, mut step) => {
                step.writes_before.splice(0..0, self.spending(click));
                Judgement::Run(permit, Step { lead, ..*step }.into())
            }
            Judgement::Conclude(mut plan) => {
                plan.writes.splice(0..0, self.spending(click));
                plan.lead = if self.place().private { lead } else { Reply::default() };
                Judgement::Conclude(plan)
            }
            other => other,
        }))
    }

    fn person_now(&self, id: &PersonId) -> Known<&Person> {
        let sender = if *id == self.arrival.sender.id {
            self.arrival.sender.clone()
        } else {
            Sender::from(id.clone())
        };
        Ok(self.identify(&sender, Freshness::Now)?.0)
    }

    fn approving_role(&self, approval: &Approval, person: &Person) -> Option<RoleName> {
        self.config.policy.held_by(person, self.place()).into_iter().find(|role| approval.by.contains(role))
    }

    pub(super) fn is_spent(&self) -> Known<bool> {
        Ok(self.facts.story(&self.request)?.as_ref().is_some_and(|story| story.click.is_some()))
    }

    /// The offer's spent mark, which can be written once.
    fn spending(&self, Click { verb, terms, .. }: &Click) -> Vec<Write> {
        let spent = Write::Log(Entry::Spent { by: self.arrival.sender.id.clone(), verb: *verb });
        let closed = Conversation::of(self.place(), &terms.requester)
            .map(|here| Write::CloseOffers((here, terms.requester.clone()), vec![self.request.clone()]));
        [spent].into_iter().chain(closed).collect()
    }

    /// The new version takes the place of the message that was clicked.
    pub(super) fn revise(&self, reply: Reply, approvers: Vec<PersonId>) -> Next<'c> {
        let Cause::Click(click) = &self.cause else { return Phase::Done.at_once() };
        let (by, version) = (self.arrival.sender.id.clone(), short_digest(&[&click.token.0], 24));
        let mut writes = vec![Write::Log(Entry::Revised { by: by.clone(), version, approvers })];
        writes.extend(self.listing(Outcome::Offered, reply.to_string()));
        let deliveries = vec![Delivery { to: by, audience: Audience::Clicked, reply }];
        self.post(writes, deliveries.clone(), Mail { deliveries, ..Mail::default() })
    }

    /// Lists a click that did not spend its offer, as a request of the clicker's.
    fn listing(&self, outcome: Outcome, reply: String) -> Vec<Write> {
        let Cause::Click(click) = &self.cause else { return Vec::new() };
        let brief = Brief::new(
            self.arrival.sender.id.clone(),
            Vec::new(),
            Entrance::Chat,
            &clicks::pressed(click),
            Context::default(),
        );
        let entries = [
            Entry::Request { place: self.place().clone(), brief: brief.into() },
            Entry::Ended(Ending {
                outcome,
                attribution: self.by_sender(),
                reply: clip(&reply, MAX_RECORDED_CHARS),
            }),
        ];
        entries.map(|entry| Write::LogIn(self.arrival.id.clone(), entry)).into()
    }

    /// "Nothing ran" would invite a second run of what another click has run.
    fn give_up_click(&self, click: &Click) -> Known<Judgement<'c>> {
        let story = click.token.offer().map(|offer| self.facts.story(&offer)).transpose()?;
        Ok(match story.and_then(Option::as_ref).and_then(|story| story.click.as_ref()) {
            Some(_) => rejected(&ClickRejection::Spent),
            None if self.is_dead_letter() => Judgement::Reject(Outcome::Failed, decisions::abandoned()),
            None => Judgement::Reject(Outcome::Refused, decisions::refusal(&Refusal::TooOld)),
        })
    }

    fn reject_as_busy(&self, click: &Click) -> Known<Judgement<'c>> {
        let conversation = Conversation::of(self.place(), &click.terms.requester);
        let owner = conversation.map(|here| self.facts.owner(&here)).transpose()?.and_then(Option::as_ref);
        let run = owner.map_or_else(RunId::default, |owner| owner.run.clone());
        Ok(Judgement::Reject(Outcome::Refused, decisions::refusal(&Refusal::ThreadBusy { run })))
    }

    /// Tells the clicker alone. The click is noted on its offer, and listed as a request of the clicker's.
    pub(super) fn reject(&self, outcome: Outcome, reply: Reply) -> Next<'c> {
        let (by, said) = (self.arrival.sender.id.clone(), reply.to_string());
        let mut writes = vec![Write::Log(Entry::ClickRejected { by: by.clone(), reply: said.clone() })];
        // A second press of a spent offer is only a double click.
        if outcome != Outcome::Ignored {
            writes.extend(self.listing(outcome, said));
        }
        let deliveries = vec![Delivery { to: by, audience: Audience::Alone, reply }];
        self.post(writes, deliveries.clone(), Mail { deliveries, ..Mail::default() })
    }
}

fn rejected<'c>(rejection: &ClickRejection) -> Judgement<'c> {
    Judgement::Reject(rejection.outcome(), clicks::rejection(rejection))
}
