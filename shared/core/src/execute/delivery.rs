//! Delivers a recorded reply. Whoever finds one undelivered sends it on, and repeats none of the work.

use serde::{Deserialize, Serialize};

use super::machine::{Next, Phase};
use super::{AlertState, Cause, Execution, Instruction, StepEnd, Write};
use crate::common::ids::{MessageId, PersonId, RunId};
use crate::log::Entry;
use crate::reply::Reply;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    /// Whom it answers.
    pub to: PersonId,
    pub audience: Audience,
    pub reply: Reply,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    /// Everyone in the thread, or in the channel where there is no thread.
    Everyone,
    /// Nobody but the person it is to.
    Alone,
    /// In place of the message whose button was clicked.
    Clicked,
    /// In place of an earlier message of the door's.
    Edit(MessageId),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum DeliveryError {
    /// The delivery will be tried again.
    #[error("{0}")]
    Passing(String),
    #[error("{0}")]
    Lasting(String),
}

/// What an ended claim has left to deliver.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outbox {
    Deliver(Mail),
    /// What a step has answered its plan.
    Step(Box<StepEnd>),
    Alert(Box<AlertState>),
    Empty,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mail {
    pub deliveries: Vec<Delivery>,
    /// The run whose status message the last delivery is.
    pub status_of: Option<RunId>,
    /// The plan that begins once this is out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<RunId>,
}

/// Mail on its way out.
#[derive(Clone, Default)]
pub(super) struct Outgoing {
    /// What is sent now. For a sensitive result it differs from `stored`, which a retry would send.
    live: Vec<Delivery>,
    stored: Mail,
    tried: usize,
    /// How the last try ended.
    result: Option<Result<Option<MessageId>, DeliveryError>>,
}

impl Outgoing {
    pub fn after(self, result: Result<Option<MessageId>, DeliveryError>) -> Self {
        Self { tried: self.tried + 1, result: Some(result), ..self }
    }
}

impl<'c> Execution<'c> {
    /// Records the ending with `writes`, and then delivers it.
    pub(super) fn post(&self, mut writes: Vec<Write>, live: Vec<Delivery>, stored: Mail) -> Next<'c> {
        writes.push(Write::End(Outbox::Deliver(stored.clone())));
        Phase::Delivering(Outgoing { live, stored, ..Outgoing::default() }).after_writing(writes)
    }

    pub(super) fn deliver_again(&self, outbox: &Outbox) -> Next<'c> {
        let stored = match outbox {
            Outbox::Deliver(mail) => mail.clone(),
            Outbox::Step(end) => return Phase::Answered(end.clone()).after_writing(vec![Write::Suspend]),
            Outbox::Alert(_) | Outbox::Empty => Mail::default(),
        };
        Phase::Delivering(Outgoing { live: stored.deliveries.clone(), stored, ..Outgoing::default() })
            .at_once()
    }

    pub(super) fn deliver(&self, outgoing: &Outgoing) -> Next<'c> {
        let Outgoing { live, stored, tried, result } = outgoing;
        let last = tried.saturating_sub(1);
        // An old message that can no longer be edited is no lost reply.
        let was_edit = live.get(last).is_some_and(|delivery| matches!(delivery.audience, Audience::Edit(_)));
        let (writes, message) = match result {
            Some(Err(DeliveryError::Passing(cause))) => {
                let rest = Mail {
                    deliveries: stored.deliveries.iter().skip(last).cloned().collect(),
                    ..stored.clone()
                };
                let writes = vec![Write::Release(Outbox::Deliver(rest))];
                return Next { writes, ..Phase::Done.after(Instruction::Retry(cause.clone())) };
            }
            Some(Err(DeliveryError::Lasting(cause))) if !was_edit => (
                [vec![Write::Log(Entry::Undelivered { cause: cause.clone() })], self.fail_asking(cause)]
                    .concat(),
                None,
            ),
            Some(Ok(message)) => (Vec::new(), message.as_ref()),
            Some(Err(DeliveryError::Lasting(_))) | None => (Vec::new(), None),
        };
        if let Some(delivery) = live.get(*tried) {
            return Next {
                writes,
                ..Phase::Delivering(outgoing.clone()).after(self.send_reply(delivery.clone()))
            };
        }

        let left = if stored.plan.is_some() {
            Outbox::Deliver(Mail { plan: stored.plan.clone(), ..Mail::default() })
        } else {
            Outbox::Empty
        };
        let (mut notes, mut phase) = (vec![Write::Release(left)], self.after_delivery());
        if let Some((Delivery { reply, .. }, message)) = live.last().zip(message) {
            notes.extend(self.note_offer(reply, message).or_else(|| self.note_asking(message)));
            if let Some(run) = &stored.status_of {
                notes.push(Write::StatusPosted(run.clone(), message.clone()));
                // A quick run may have reported before its status message was posted.
                phase = Phase::Updating(run.clone(), Some(reply.clone()));
            }
        }
        let phase = stored.plan.clone().map_or(phase, Phase::Launching);
        Next { writes, ..phase.after(Instruction::TryToWrite(notes)) }
    }

    pub(super) fn after_delivery(&self) -> Phase<'c> {
        match &self.cause {
            Cause::Run(state, _) if state.run.plan.is_none() => Phase::Updating(state.run.id.clone(), None),
            _ => Phase::Closing,
        }
    }

    /// The origin's message and handle answer its sender, so they serve no other reply.
    pub(super) fn send_reply(&self, delivery: Delivery) -> Instruction<'c> {
        let mut origin = self.arrival.origin.clone();
        let answers_sender = match delivery.audience {
            Audience::Clicked => true,
            Audience::Everyone | Audience::Alone => {
                delivery.to == self.arrival.sender.id && !matches!(self.cause, Cause::Run(..))
            }
            Audience::Edit(_) => false,
        };
        if !answers_sender || !origin.place.surface.is_chat() {
            origin.place = self.place_for_people();
            (origin.handle, origin.message) = (None, None);
        }
        Instruction::Deliver(origin, delivery.into())
    }
}
