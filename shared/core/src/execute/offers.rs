//! Makes offers, and spends those that their requester has corrected or withdrawn.

use super::conclusion::{Conclusion, Visibility};
use super::facts::Known;
use super::{Audience, Cause, ChannelKind, Delivery, Execution, MissingKeys, Write};
use crate::catalogue::{Refusal, Task, line};
use crate::common::ids::{AgentName, MessageId, PersonId};
use crate::config::Config;
use crate::decide::Decision;
use crate::log::{Attribution, Ending, Entry, Outcome};
use crate::reply::{Buttons, Reply, clicks, decisions};
use crate::request::thread::{OpenOffer, Relation};
use crate::request::{Person, Terms, Verb};

/// The task that a signed line names. An agent's needs the `words` of its request, from the log.
pub(super) fn offered_task<'c>(config: &'c Config, signed: &str, words: Option<String>) -> Option<Task<'c>> {
    let task = match offered_agent(signed) {
        Some(name) => Task::Agent { agent: config.catalogue.agent(name.as_str())?, words: words? },
        None => Task::of_bind(&config.catalogue, &line::parse(&config.catalogue, signed).ok()?).ok()?,
    };
    (task.signed_line() == signed).then_some(task)
}

pub(super) fn offered_agent(signed: &str) -> Option<AgentName> {
    AgentName::of_label(signed.split(' ').next()?)
}

impl Execution<'_> {
    pub(super) fn offer(
        &self,
        task: &Task,
        requester: &Person,
        attribution: Attribution,
    ) -> Known<Conclusion> {
        let keys = match self.facts.keys()? {
            Ok(keys) => keys,
            Err(MissingKeys::Unreadable(cause) | MissingKeys::NotSetUp(cause)) => {
                return Ok(Conclusion::new(
                    Outcome::Failed,
                    attribution,
                    clicks::cannot_sign(&task.name(), cause),
                ));
            }
        };
        let approval = task.approval();
        if approval.is_some() && self.job.channel == ChannelKind::Direct {
            let refusal = Refusal::NoApproverHere { name: task.name() };
            return Ok(Conclusion::new(Outcome::Refused, attribution, decisions::refusal(&refusal)));
        }
        // The correction may have been decided sooner than the request that it corrects.
        let replaces_this = |later: &&OpenOffer| {
            later.asked > self.arrival.received
                && later.command == task.name()
                && later.relation != Relation::New
        };
        if self.open_offers()?.iter().any(replaces_this) {
            return Ok(Conclusion::new(Outcome::Cancelled, attribution, clicks::replaced(&task.line())));
        }

        let expires =
            self.now + approval.and_then(|approval| approval.ttl).unwrap_or(self.config.door.click_ttl);
        let terms = Terms {
            line: task.signed_line(),
            requester: attribution.person.clone(),
            place: self.place().clone(),
        };
        let offer = OpenOffer {
            id: self.request.clone(),
            command: task.name(),
            line: task.line(),
            relation: self.relation(),
            asked: self.arrival.received,
            expires,
            message: None,
        };
        let tokens = [Verb::Run, Verb::Cancel]
            .map(|verb| keys.mint(&self.request, expires, &task.fingerprint(), verb, &terms));
        let now = requester.local_time(self.now, &self.config.door.timezone);
        let body = clicks::offer(&self.config.policy, task, terms, &now, expires, tokens);
        // Approvers must see it, even where results are private.
        let visibility = if approval.is_some() { Visibility::Everyone } else { Visibility::AsThePlace };
        Ok(Conclusion {
            offer: Some(offer),
            ..Conclusion::new(Outcome::Offered, attribution, body).seen_by(visibility)
        })
    }

    pub(super) fn withdraw(&self) -> Known<Conclusion> {
        Ok(match self.replaced_by(None)?.len() {
            0 => Conclusion::new(Outcome::Declined, self.by_sender(), clicks::nothing_to_withdraw()),
            count => Conclusion::new(Outcome::Cancelled, self.by_sender(), clicks::withdrawn(count)),
        })
    }

    fn relation(&self) -> Relation {
        match &self.cause {
            Cause::Message { decision: Some(Decision::Command { relation, .. }), .. } => *relation,
            _ => Relation::Unmarked,
        }
    }

    /// The sender's own in this thread, oldest first.
    fn open_offers(&self) -> Known<Vec<&OpenOffer>> {
        let Some(here) = self.conversation() else { return Ok(Vec::new()) };
        Ok(self.facts.offers(&here, &self.arrival.sender.id)?.unexpired(self.now).collect())
    }

    /// The open offers that this message puts an end to, where it makes the offer `new`.
    fn replaced_by(&self, new: Option<&OpenOffer>) -> Known<Vec<&OpenOffer>> {
        let withdraws = matches!(self.cause, Cause::Message { decision: Some(Decision::Withdraw), .. });
        let relation = self.relation();
        if !withdraws && new.is_none() && relation != Relation::Corrects {
            return Ok(Vec::new());
        }
        let mut earlier = self.open_offers()?;
        earlier.retain(|offer| offer.asked <= self.arrival.received);
        let newest = earlier.last().map(|offer| offer.id.clone());
        earlier.retain(|offer| {
            let is_same_command = new.is_some_and(|new| new.command == offer.command);
            match relation {
                Relation::New => false,
                Relation::Unmarked => withdraws || is_same_command,
                Relation::Corrects => is_same_command || newest.as_ref() == Some(&offer.id),
            }
        });
        Ok(earlier)
    }

    /// Adds to the conclusion the spent marks of the offers that it replaces, so that both land together.
    /// Returns the edits of their messages.
    pub(super) fn replace_offers(&self, conclusion: &mut Conclusion) -> Known<Vec<Delivery>> {
        let (person, new) = (&self.arrival.sender.id, conclusion.offer.take());
        let replaced = self.replaced_by(new.as_ref())?;
        let Some(here) = self.conversation().filter(|_| new.is_some() || !replaced.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut edits = Vec::new();
        for offer in &replaced {
            let reply = match &new {
                Some(_) => clicks::replaced(&offer.line),
                None => clicks::cancelled(&offer.line, person),
            };
            let task = offered_task(self.config, &offer.line, None);
            let attribution = self.attribute_offer(person, &offer.line, task.as_ref());
            let attribution = Attribution { command: Some(offer.command.clone()), ..attribution };
            let entries = [
                Entry::Spent { by: person.clone(), verb: Verb::Cancel },
                Entry::Ended(Ending { outcome: Outcome::Cancelled, attribution, reply: reply.to_string() }),
            ];
            conclusion.writes.extend(entries.map(|entry| Write::LogIn(offer.id.clone(), entry)));
            match &offer.message {
                Some(message) => edits.push(Delivery {
                    to: person.clone(),
                    audience: Audience::Edit(message.clone()),
                    reply,
                }),
                // Its own message cannot say so. Its line is left out, since fewer people may have seen it.
                None if conclusion.outcome != Outcome::Cancelled => {
                    conclusion.lead = conclusion.lead.clone().then(clicks::replaces_earlier())
                }
                None => {}
            }
        }
        let stored = self.facts.offers(&here, person)?;
        let closed =
            replaced.into_iter().chain(stored.expired(self.now)).map(|offer| offer.id.clone()).collect();
        conclusion.writes.push(match new {
            Some(offer) => {
                Write::AddOffer { to: (here, person.clone()), offer, seen: stored.newest.clone(), closed }
            }
            None => Write::CloseOffers((here, person.clone()), closed),
        });
        Ok(edits)
    }

    /// The definition may have changed since the offer, and then only its line is known.
    pub(super) fn attribute_offer(
        &self,
        requester: &PersonId,
        line: &str,
        task: Option<&Task>,
    ) -> Attribution {
        let by = Attribution { line: Some(line.to_owned()), ..Attribution::by(requester, self.config) };
        task.into_iter().fold(by, Attribution::of)
    }

    /// Remembers which message holds an offer, so that a correction can edit it.
    pub(super) fn note_offer(&self, reply: &Reply, message: &MessageId) -> Option<Write> {
        let here = self.conversation().filter(|_| matches!(reply.buttons, Some(Buttons::Offer { .. })))?;
        Some(Write::OfferPosted(
            (here, self.arrival.sender.id.clone()),
            self.request.clone(),
            message.clone(),
        ))
    }
}
