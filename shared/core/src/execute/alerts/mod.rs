//! Alerts and scheduled times. Each has one claim, whose result is how far its thread has come.
//!
//! That result is written before and after each message, so a later delivery posts only what is left.

mod change;
mod summary;

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::facts::Known;
use super::machine::{Next, Phase};
use super::{
    Audience, Cause, Delivery, DeliveryError, Event, Execution, Instruction, Outbox, StepEnd, Write,
};
use crate::catalogue::{Bind, Task};
use crate::common::ids::{MessageId, PersonId, RequestId, TriggerName};
use crate::config::Config;
use crate::log::Entry;
use crate::log::alerts::HeldAlert;
use crate::reply::{Reply, alerts};
use crate::request::alert::{Alert, AlertChange, AlertStatus};
use crate::request::thread::{Author, Conversation, Position, Turn};
use crate::request::{Arrival, LineButtons, Origin};

/// What a trigger has for its channel.
#[derive(Clone, Debug)]
pub enum TriggerNews {
    /// With the body that it came in.
    Alert(Box<AlertChange>, Arc<Value>),
    /// Held alerts have waited long enough.
    Summary,
}

impl TriggerNews {
    /// Nothing if the configuration no longer has the trigger.
    pub fn execution(
        self,
        config: &Config,
        trigger: &TriggerName,
        now: Timestamp,
    ) -> Option<(Arrival, Cause)> {
        let origin = Origin {
            place: config.channel(&config.triggers.get(trigger)?.channel)?,
            message: None,
            handle: None,
        };
        let id = match &self {
            Self::Alert(change, _) => RequestId::derive(&["alert", trigger.as_str(), &change.key]),
            Self::Summary => RequestId::derive(&["summary", trigger.as_str()]),
        };
        let arrival = Arrival { id, received: now, origin, sender: PersonId::of_trigger(trigger).into() };
        Some((arrival, Cause::Trigger(trigger.clone(), self)))
    }
}

/// Where an alert stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AlertState {
    /// Under which the audit log has its last change.
    request: RequestId,
    alert: Alert,
    status: AlertStatus,
    changed: Timestamp,
    told: Told,
    /// What is yet to be posted, in order.
    left: Vec<Post>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Told {
    Nowhere,
    InSummary,
    /// With the first message, where the platform gave its id.
    InThread(Option<MessageId>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Post {
    First(Reply),
    Edit(Reply),
    Read(Bind),
    Suggestions(Vec<String>),
}

#[derive(Clone, Debug)]
pub enum AlertWrite {
    /// When a channel's latest threads were opened, with the version that this replaces.
    Threads(String, Vec<Timestamp>, Option<String>),
    Hold(TriggerName, Box<HeldAlert>),
    Summarised(TriggerName, RequestId),
}

#[derive(Clone)]
pub(super) enum Alerting {
    /// The next post is due, or its result has come.
    Posting(Box<AlertState>, Option<Reached>),
    /// With the alerts that are yet to be marked as summarised.
    Summarising(Vec<RequestId>, Option<Reached>),
}

/// What the last instruction gave.
#[derive(Clone)]
pub(super) enum Reached {
    Read(Box<StepEnd>),
    Delivered(Result<Option<MessageId>, DeliveryError>),
}

impl Alerting {
    pub fn after(self, event: Event) -> Self {
        let reached = match event {
            Event::Executed(Some(end)) => Some(Reached::Read(end)),
            Event::Delivered(result) => Some(Reached::Delivered(result)),
            _ => None,
        };
        match self {
            Self::Posting(state, _) => Self::Posting(state, reached),
            Self::Summarising(left, _) => Self::Summarising(left, reached),
        }
    }
}

impl<'c> Execution<'c> {
    pub(super) fn take_trigger_news(&self, trigger: &TriggerName, news: &TriggerNews) -> Known<Next<'c>> {
        match news {
            TriggerNews::Alert(change, event) => self.take_change(trigger, change, event),
            TriggerNews::Summary => self.summarise(trigger),
        }
    }

    pub(super) fn go_on_alerting(&self, alerting: &Alerting) -> Next<'c> {
        match alerting {
            Alerting::Posting(state, reached) => self.post_next((**state).clone(), reached.as_ref()),
            Alerting::Summarising(left, reached) => self.finish_summary(left, reached.as_ref()),
        }
    }

    /// Stores the state with `writes`, and then posts what is left.
    fn keep(&self, state: AlertState, mut writes: Vec<Write>) -> Next<'c> {
        let phase = if state.left.is_empty() {
            Phase::Done
        } else {
            Phase::Alerting(Alerting::Posting(state.clone().into(), None))
        };
        writes.push(Write::End(Outbox::Alert(state.into())));
        phase.after_writing(writes)
    }

    fn post_next(&self, state: AlertState, reached: Option<&Reached>) -> Next<'c> {
        let first = if let Told::InThread(message) = &state.told { message.clone() } else { None };
        let place = self.place().of_own_thread(&state.request, first.as_ref());
        let origin = Origin { place, message: None, handle: None };
        let (writes, instruction) = match (state.left.first(), reached) {
            (None, _) => return self.keep(state, Vec::new()),
            (Some(_), Some(Reached::Delivered(result))) => return self.note_post(state, result),
            (Some(Post::First(reply)), _) => {
                (Vec::new(), self.post_in(origin, Audience::Everyone, reply.clone()))
            }
            (Some(Post::Edit(reply)), _) => (
                Vec::new(),
                self.post_in(origin, first.map_or(Audience::Everyone, Audience::Edit), reply.clone()),
            ),
            (Some(Post::Read(bind)), Some(Reached::Read(end))) => {
                let line = Task::of_bind(&self.config.catalogue, bind)
                    .map_or_else(|_| bind.command.to_string(), |task| task.line());
                (
                    Vec::new(),
                    self.post_in(origin, Audience::Everyone, alerts::shown(&line, end.reply.clone())),
                )
            }
            (Some(Post::Read(_)), None) if self.job.until <= self.now => {
                return Phase::Done.after(Instruction::Retry("no time was left for an alert's reads".into()));
            }
            (Some(Post::Read(bind)), None) => {
                let arrival = Arrival {
                    id: self.fresh_id(&format!("{bind:?}")),
                    received: self.now,
                    origin,
                    sender: self.arrival.sender.clone(),
                };
                (Vec::new(), Instruction::Execute(arrival.into(), Cause::Preview(bind.clone())))
            }
            (Some(Post::Suggestions(lines)), _) => {
                let (id, labelled) =
                    (RequestId::derive(&["suggestions", state.request.as_str()]), alerts::labelled(lines));
                let reply = alerts::suggestions(&labelled, Some(id.clone()));
                (
                    vec![Write::Buttons(LineButtons::new(id, self.place(), labelled))],
                    self.post_in(origin, Audience::Everyone, reply),
                )
            }
        };
        Next { writes, instruction, phase: Phase::Alerting(Alerting::Posting(state.into(), None)) }
    }

    fn post_in(&self, origin: Origin, audience: Audience, reply: Reply) -> Instruction<'c> {
        let delivery = Delivery {
            to: self.arrival.sender.id.clone(),
            audience,
            reply: reply.shortened(origin.place.surface),
        };
        Instruction::Deliver(origin, delivery.into())
    }

    fn note_post(
        &self,
        mut state: AlertState,
        result: &Result<Option<MessageId>, DeliveryError>,
    ) -> Next<'c> {
        let undelivered =
            |cause: &String| Write::LogIn(state.request.clone(), Entry::Undelivered { cause: cause.clone() });
        let writes = match (state.left.remove(0), result) {
            (_, Err(DeliveryError::Passing(cause))) => {
                return Phase::Done.after(Instruction::Retry(cause.clone()));
            }
            (Post::First(reply), Ok(message)) => {
                state.told = Told::InThread(message.clone());
                // As a turn, it is what a later "restart it" in the thread is about.
                let place = self.place().of_own_thread(&state.request, message.as_ref());
                let conversation =
                    Conversation::of(&place, &self.arrival.sender.id).filter(|_| place.thread.is_some());
                let turn = Turn::new(Author::Door, &reply.to_string());
                Vec::from_iter(conversation.map(|here| Write::Turn(here, Position(0, 0), turn)))
            }
            (Post::First(_), Err(DeliveryError::Lasting(cause))) => {
                state.left.clear();
                vec![undelivered(cause)]
            }
            // A message that someone has deleted needs no edit.
            (Post::Edit(_), _) | (_, Ok(_)) => Vec::new(),
            (_, Err(DeliveryError::Lasting(cause))) => vec![undelivered(cause)],
        };
        self.keep(state, writes)
    }
}

impl AlertState {
    /// Whether its claim's holder has more to do.
    pub fn has_posts_left(&self) -> bool {
        !self.left.is_empty()
    }
}
