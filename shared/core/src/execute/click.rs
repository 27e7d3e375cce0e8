//! A press of Run or Cancel. No model is asked, and for a command no record of the offer is read.

use super::call::Step;
use super::conclusion::Conclusion;
use super::facts::Known;
use super::machine::{Judgement, Next, Phase};
use super::offers::{offered_agent, offered_task};
use super::{
    Audience, Cause, Delivery, Execution, Freshness, Guard, Instruction, Mail, MissingKeys, Opened, Permit,
    Write,
};
use crate::catalogue::{Refusal, Task};
use crate::common::ids::{PersonId, RoleName, RunId};
use crate::log::{ClaimKey, Ending, Entry, Outcome};
use crate::reply::clicks::{self, ClickRejection};
use crate::reply::{Reply, decisions};
use crate::request::thread::{Context, Conversation};
use crate::request::{Brief, Click, Entrance, Sender, Verb};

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
        let task = offered_task(self.config, opened.line(), words);
        let (clicker, clicker_roles) = self.identify(&self.arrival.sender, Freshness::Now)?;
        let (requester, roles) = match clicker.id == click.terms.requester {
            true => (clicker, clicker_roles.clone()),
            false => self.identify(&Sender::from(click.terms.requester.clone()), Freshness::Now)?,
        };
        let reject = |rejection: ClickRejection| {
            let is_about_roles =
                matches!(rejection, ClickRejection::Refused(_) | ClickRejection::NotAnApprover { .. });
            let is_in_doubt =
                is_about_roles && [requester, clicker].iter().any(|person| person.standing.is_in_doubt());
            let doubt = if is_in_doubt { decisions::unidentified() } else { Reply::default() };
            Ok(Judgement::Reject(rejection.outcome(), clicks::rejection(&rejection).then(doubt)))
        };
        let approver = match approver(task.as_ref(), click, &clicker.id, &clicker_roles) {
            Ok(approver) => approver,
            Err(rejection) => return reject(rejection),
        };

        let spent = Write::Log(Entry::Spent { by: clicker.id.clone(), verb: click.verb });
        let closed = Conversation::of(self.place(), &requester.id)
            .map(|here| Write::CloseOffers((here, requester.id.clone()), vec![self.request.clone()]));
        let spending = [spent].into_iter().chain(closed);
        if click.verb == Verb::Cancel {
            let attribution = self.attribute_offer(&requester.id, opened.line(), task.as_ref());
            let body = clicks::cancelled(attribution.line.as_deref().unwrap_or_default(), &clicker.id);
            return Ok(Conclusion::new(Outcome::Cancelled, attribution, body).writing(spending).into());
        }

        let Some(task) = task.filter(|task| opened.is_for(task)) else {
            return reject(ClickRejection::Refused(Refusal::Changed { name: opened.line().to_owned() }));
        };
        let permit = match task.authorize(&self.config.policy, &roles) {
            Ok(role) => Permit::new(task, role, approver),
            Err(refusal) => return reject(ClickRejection::Refused(refusal)),
        };
        let approver = permit.approver().map(|_| clicker.clone());
        let step = Step {
            lead: clicks::confirmed(
                &permit.task().line(),
                &requester.id,
                approver.as_ref().map(|who| &who.id),
            ),
            approver,
            writes_before: spending.collect(),
            ..self.step_for(&permit, requester)
        };
        Ok(Judgement::Run(permit, step.into()))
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
        if let (Cause::Click(click), false) = (&self.cause, outcome == Outcome::Ignored) {
            let brief = Brief::new(
                by.clone(),
                Vec::new(),
                Entrance::Chat,
                &clicks::pressed(click),
                Context::default(),
            );
            let own = [
                Entry::Request { place: self.place().clone(), brief: brief.into() },
                Entry::Ended(Ending { outcome, attribution: self.by_sender(), reply: said }),
            ];
            writes.extend(own.map(|entry| Write::LogIn(self.arrival.id.clone(), entry)));
        }
        let deliveries = vec![Delivery { to: by, audience: Audience::Alone, reply }];
        self.post(writes, deliveries.clone(), Mail { deliveries, status_of: None })
    }
}

fn rejected<'c>(rejection: &ClickRejection) -> Judgement<'c> {
    Judgement::Reject(rejection.outcome(), clicks::rejection(rejection))
}

/// Whether this person may press this button, and if they press it as an approver, under which role.
fn approver(
    task: Option<&Task>,
    click: &Click,
    clicker: &PersonId,
    roles: &[RoleName],
) -> Result<Option<(PersonId, RoleName)>, ClickRejection> {
    let is_own = *clicker == click.terms.requester;
    match (task.and_then(Task::approval), click.verb) {
        (_, Verb::Cancel) | (None, Verb::Run) if is_own => Ok(None),
        (None, _) => Err(ClickRejection::NotYours { requester: click.terms.requester.clone() }),
        (Some(approval), _) if is_own => Err(ClickRejection::OwnRequest { by: approval.by.clone() }),
        (Some(approval), _) => match approval.by.iter().find(|role| roles.contains(role)) {
            Some(role) => Ok(Some((clicker.clone(), role.clone()))),
            None => Err(ClickRejection::NotAnApprover { by: approval.by.clone() }),
        },
    }
}
