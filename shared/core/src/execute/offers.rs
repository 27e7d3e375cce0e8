//! Makes offers, and spends those that their requester has corrected or withdrawn.

use jiff::Timestamp;

use super::checks::{Checked, Checking, InForce, Requirements, blocked};
use super::conclusion::{Conclusion, Visibility};
use super::facts::Known;
use super::rule::signed_lines;
use super::{Audience, Cause, ChannelKind, Delivery, Execution, MissingKeys, Write};
use crate::catalogue::{Refusal, Task, line};
use crate::common::digest::short_digest;
use crate::common::ids::{AgentName, Fingerprint, MessageId, PersonId};
use crate::common::text::join;
use crate::config::Config;
use crate::decide::Decision;
use crate::log::{Attribution, Ending, Entry, Outcome};
use crate::reply::clicks::Offer;
use crate::reply::{Buttons, Reply, clicks, guards};
use crate::request::thread::{OpenOffer, Relation};
use crate::request::{Terms, Verb};

/// The tasks that signed lines name, or none if one is no longer valid. An agent's needs the `words` of its request.
pub(super) fn offered_tasks<'c>(config: &'c Config, signed: &str, words: Option<String>) -> Vec<Task<'c>> {
    let catalogue = &config.catalogue;
    let read = |text: &str| match offered_agent(text) {
        Some(name) => Some(Task::Agent { agent: catalogue.agent(name.as_str())?, words: words.clone()? }),
        None => Task::of_bind(catalogue, &line::parse(catalogue, text).ok()?).ok(),
    };
    // A quoted value may hold a line break, and up to that break its line does not parse.
    let (mut tasks, mut start) = (Vec::new(), 0);
    for end in signed.match_indices('\n').map(|(end, _)| end).chain([signed.len()]) {
        let text = &signed[start..end];
        if let Some(task) = read(text).filter(|task| task.signed_line() == text) {
            tasks.push(task);
            start = end + 1;
        }
    }
    if start > signed.len() { tasks } else { Vec::new() }
}

/// Of the tasks' definitions.
pub(super) fn fingerprint(tasks: &[Task]) -> String {
    match tasks {
        [only] => only.fingerprint().to_string(),
        several => short_digest(&[&join(several.iter().map(Task::fingerprint), " ")], 10),
    }
}

pub(super) fn offered_agent(signed: &str) -> Option<AgentName> {
    AgentName::of_label(signed.split(' ').next()?)
}

impl<'c> Execution<'c> {
    pub(super) fn offer(&self, checked: &Checked<'c>) -> Checking<Conclusion> {
        let (attribution, approvals) =
            (self.by_sender().of_all(&checked.tasks()), &checked.requirements.approvals);
        let (command, line) =
            (attribution.command.clone().unwrap_or_default(), attribution.line.clone().unwrap_or_default());
        // The correction may have been decided sooner than the request that it corrects.
        let replaces_this = |later: &&OpenOffer| {
            later.asked > self.arrival.received && later.command == command && later.relation != Relation::New
        };
        if self.open_offers()?.iter().any(replaces_this) {
            return Ok(Conclusion::new(Outcome::Cancelled, attribution, clicks::replaced(&line)));
        }

        let expires = self.now
            + approvals
                .iter()
                .filter_map(|approval| approval.ttl)
                .min()
                .unwrap_or(self.config.door.click_ttl);
        let offer = OpenOffer {
            id: self.request.clone(),
            command,
            line,
            relation: self.relation(),
            asked: self.arrival.received,
            expires,
            message: None,
        };
        let body = self.sign(checked, Vec::new(), expires, Reply::default())?;
        // Approvers must see it, even where results are private.
        let visibility = if approvals.is_empty() { Visibility::AsThePlace } else { Visibility::Everyone };
        Ok(Conclusion {
            offer: Some(offer),
            ..Conclusion::new(Outcome::Offered, attribution, body).seen_by(visibility)
        })
    }

    /// An offer's message, whose buttons sign all that it says.
    pub(super) fn sign(
        &self,
        checked: &Checked<'c>,
        approvers: Vec<PersonId>,
        expires: Timestamp,
        remark: Reply,
    ) -> Checking<Reply> {
        let (tasks, Requirements { approvals, freezes }) = (checked.tasks(), &checked.requirements);
        let name = join(tasks.iter().map(Task::name), ", ");
        let keys = self.facts.keys()?.as_ref().map_err(
            |(MissingKeys::Unreadable(cause) | MissingKeys::NotSetUp(cause))| {
                blocked(Outcome::Failed, clicks::cannot_sign(&name, cause))
            },
        )?;
        if !approvals.is_empty() && self.job.channel == ChannelKind::Direct {
            return Err(freezes
                .first()
                .map_or_else(|| Refusal::NoApproverHere { name }.into(), InForce::refusal));
        }
        let is_public =
            self.job.channel == ChannelKind::Foreign || (self.place().private && !approvals.is_empty());
        if is_public && checked.previews.iter().any(Option::is_some) {
            return Err(blocked(Outcome::Refused, guards::preview_is_private(&name)));
        }
        // A token keeps whole seconds, and the click must work out the same conditions from it.
        let expires = Timestamp::from_second(expires.as_second()).unwrap_or(expires);
        let signed = Fingerprint::new(fingerprint(&tasks) + &self.conditions(checked, expires)?);
        let terms = Terms {
            line: signed_lines(&tasks),
            requester: checked.requester.id.clone(),
            place: self.place_for_people(),
            approvers,
        };
        let tokens =
            [Verb::Run, Verb::Cancel].map(|verb| keys.mint(&self.request, expires, &signed, verb, &terms));
        let offer = Offer {
            tasks: &tasks,
            details: &self.details(checked, self.now)?,
            remarks: freezes
                .iter()
                .fold(remark, |remarks, it| remarks.then(guards::overriding(&it.freeze, it.until))),
            approvals,
            terms,
            now: checked.requester.local_time(self.now, &self.config.door.timezone),
            expires,
        };
        Ok(clicks::offer(&self.config.policy, offer, tokens))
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
            Cause::Message { brief, .. } if brief.corrects => Relation::Corrects,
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
            let tasks = offered_tasks(self.config, &offer.line, None);
            let attribution = self.attribute_offer(person, &offer.line, &tasks);
            let attribution = Attribution {
                command: Some(offer.command.clone()).filter(|name| !name.is_empty()),
                ..attribution
            };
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
    pub(super) fn attribute_offer(&self, requester: &PersonId, line: &str, tasks: &[Task]) -> Attribution {
        let by = Attribution { line: Some(line.to_owned()), ..Attribution::by(requester, self.config) };
        by.of_all(tasks)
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
