//! A client's write, as an offer in the channel that its `confirm` names.
//!
//! The client has no answer until the offer is run, cancelled or expired, and each of those spends it.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::checks::{Checking, blocked};
use super::conclusion::Conclusion;
use super::facts::Known;
use super::machine::{Next, Phase};
use super::{Audience, Cause, Delivery, Execution, Instruction, Mail, Outbox, Progress, Write};
use crate::catalogue::{Approval, Class, Task};
use crate::common::ids::{MessageId, RequestId};
use crate::common::limits::MAX_RECORDED_CHARS;
use crate::common::redact::redact;
use crate::common::text::clip;
use crate::config::Confirm;
use crate::log::{Attribution, ClaimKey, Ending, Entry, Outcome};
use crate::reply::confirmations;
use crate::request::{Arrival, Entrance, Origin, Place, Verb};

/// A click that came in time may still be in the queue.
const EXPIRY_MARGIN: Duration = Duration::from_secs(30);

/// A client's offer that may still be open. This is enough to spend it, and not to run it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unconfirmed {
    pub request: RequestId,
    attribution: Attribution,
    place: Place,
    expires: Timestamp,
    pub message: Option<MessageId>,
}

impl Unconfirmed {
    /// The execution that ends it, once its time is up.
    pub fn expiry(self, now: Timestamp) -> Option<(Arrival, Cause)> {
        let origin = Origin { place: self.place.clone(), message: None, handle: None };
        let id = RequestId::derive(&["expiry", self.request.as_str()]);
        let arrival = Arrival { id, received: now, origin, sender: self.attribution.person.clone().into() };
        (self.expires + EXPIRY_MARGIN < now).then(|| (arrival, Cause::Expiry(self.into())))
    }
}

#[derive(Clone, Debug)]
pub enum ConfirmationWrite {
    Open(Box<Unconfirmed>),
    /// With what the client is told while it waits.
    Posted(RequestId, MessageId, String),
    Forget(RequestId),
}

impl<'c> Execution<'c> {
    /// A sentence over HTTP never writes, so only a line and its click have one.
    pub(super) fn confirm(&self) -> Option<&'c Confirm> {
        let requester = match &self.cause {
            Cause::Click(click) => &click.terms.requester,
            Cause::Message { brief, .. } if brief.entrance == Entrance::Line => &self.arrival.sender.id,
            _ => return None,
        };
        self.config.clients.get(&requester.client()?)?.confirm.as_ref()
    }

    pub(super) fn confirmation_of(&self, tasks: &[Task]) -> Option<Approval> {
        let writes = tasks.iter().any(|task| matches!(task.class(), Class::Write | Class::Destructive));
        self.confirm().filter(|_| writes).map(|confirm| Approval::by_one_of(&confirm.by))
    }

    /// Tasks that need someone's consent are ruled on as in chat, where the client has a channel for it.
    pub(super) fn entrance_for(
        &self,
        tasks: &[Task],
        approvals: &[Approval],
        entrance: Entrance,
    ) -> Checking<Entrance> {
        if approvals.is_empty() || self.confirm().is_none() {
            return Ok(entrance);
        }
        match tasks.iter().find(|task| task.is_sensitive()) {
            Some(task) => Err(blocked(Outcome::Refused, confirmations::sensitive(&task.name()))),
            None => Ok(Entrance::Chat),
        }
    }

    /// The place of the request, unless that is a typed surface.
    pub(super) fn place_for_people(&self) -> Place {
        let channel = self
            .confirm()
            .filter(|_| !self.place().surface.is_chat())
            .and_then(|confirm| self.config.channel(&confirm.channel));
        channel.map_or_else(|| self.place().clone(), |channel| channel.of_own_thread(&self.request, None))
    }

    pub(super) fn ask_to_confirm(
        &self,
        Conclusion { outcome, attribution, body, mut writes, .. }: Conclusion,
        expires: Timestamp,
    ) -> Next<'c> {
        let (request, place, to) =
            (self.request.clone(), self.place_for_people(), attribution.person.clone());
        let reply = redact(&clip(&body.to_string(), MAX_RECORDED_CHARS)).into_owned();
        writes.push(Write::Log(Entry::Ended(Ending { outcome, attribution: attribution.clone(), reply })));
        let unconfirmed = Unconfirmed { request, attribution, place, expires, message: None };
        writes.push(Write::Confirmation(ConfirmationWrite::Open(unconfirmed.into())));
        let deliveries = vec![Delivery { to, audience: Audience::Everyone, reply: body }];
        self.post(writes, deliveries.clone(), Mail { deliveries, ..Mail::default() })
    }

    /// The only message that a typed surface's request can post is its offer.
    pub(super) fn note_asking(&self, message: &MessageId) -> Option<Write> {
        let waiting =
            confirmations::waiting(self.confirm().filter(|_| !self.place().surface.is_chat())?).to_string();
        Some(Write::Confirmation(ConfirmationWrite::Posted(self.request.clone(), message.clone(), waiting)))
    }

    pub(super) fn fail_asking(&self, cause: &str) -> Vec<Write> {
        if self.place().surface.is_chat() {
            return Vec::new();
        }
        let failure = Conclusion::new(Outcome::Failed, self.by_sender(), confirmations::not_posted(cause));
        let forget = Write::Confirmation(ConfirmationWrite::Forget(self.request.clone()));
        vec![Write::Answer(self.answer(&failure, &failure.body, None), None), forget]
    }

    pub(super) fn claim_expiry(&self, offer: &Unconfirmed) -> Next<'c> {
        Phase::Claiming.after(Instruction::Claim(
            offer.request.clone(),
            ClaimKey::Click(self.arrival.id.clone()),
            Vec::new(),
        ))
    }

    pub(super) fn expire(&self, Unconfirmed { attribution, message, .. }: &Unconfirmed) -> Known<Next<'c>> {
        let forget = Write::Confirmation(ConfirmationWrite::Forget(self.request.clone()));
        if matches!(self.progress, Progress::Ended(_)) || self.is_spent()? {
            return Ok(Phase::Done.after_writing(vec![forget, Write::End(Outbox::Empty)]));
        }
        let (client, outcome) = (&attribution.person, Outcome::Cancelled);
        let reply = confirmations::expired(attribution.line.as_deref().unwrap_or_default(), client);
        let writes = vec![
            Write::Log(Entry::Spent { by: client.clone(), verb: Verb::Cancel }),
            Write::Log(Entry::Ended(Ending {
                outcome,
                attribution: attribution.clone(),
                reply: reply.to_string(),
            })),
            Write::Answer(
                self.answer(&Conclusion::new(outcome, attribution.clone(), reply.clone()), &reply, None),
                None,
            ),
            forget,
        ];
        let edit = message.clone().map(|message| Delivery {
            to: client.clone(),
            audience: Audience::Edit(message),
            reply,
        });
        let deliveries = Vec::from_iter(edit);
        Ok(self.post(writes, deliveries.clone(), Mail { deliveries, ..Mail::default() }))
    }
}
