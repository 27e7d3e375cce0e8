//! A chat platform in this process, which the playground and the demo's terminal share.
//!
//! What people say and press goes to the queue as it would from Slack, and replies land on the [`Transcript`].

pub mod people;
mod transcript;

use std::sync::Arc;

use serde::Deserialize;
use usher_adapters::job::{Arrival, Job};
use usher_adapters::queue::{Inbox, QueueError};
use usher_adapters::services::random_token;
use usher_core::common::ids::{ChannelId, MessageId, PersonId, RequestId, ThreadId};
use usher_core::reply::Buttons;
use usher_core::request::{Click, Entrance, Message, Origin, Place, Surface, Terms, Verb};

pub use transcript::{Content, Post, Transcript};

use super::Runner;
use super::queue::LocalQueue;

/// Where a thread is, unless it stands in for a channel that a role names.
pub const HOME_CHANNEL: &str = "local:general";

#[derive(Clone)]
pub struct LocalChat {
    pub transcript: Arc<Transcript>,
    pub runner: Arc<Runner>,
    pub queue: Arc<LocalQueue>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Button {
    Offer(Verb),
    Choice(String),
}

#[derive(Debug, thiserror::Error)]
pub enum PressError {
    #[error("that message has no such button, or no longer")]
    NoSuchButton,
    #[error(transparent)]
    Queue(#[from] QueueError),
}

pub fn place(channel: ChannelId, thread: Option<ThreadId>) -> Place {
    Place { channel, thread, ..Place::typed(Surface::Local) }
}

pub fn new_thread(channel: ChannelId) -> Place {
    place(channel, Some(ThreadId::new(fresh_id().as_str())))
}

/// The store outlives the process, so an id must not come round again.
fn fresh_id() -> RequestId {
    RequestId::derive(&["local", &random_token()])
}

impl LocalChat {
    pub async fn say(&self, person: &PersonId, place: &Place, message: Message) -> Result<(), QueueError> {
        self.say_as(fresh_id(), person, place, message).await.map(drop)
    }

    /// A request that comes again stays one message, in its first place, which is returned.
    pub async fn say_as(
        &self,
        request: RequestId,
        person: &PersonId,
        place: &Place,
        message: Message,
    ) -> Result<Place, QueueError> {
        let received = self.runner.door().services.clock.now();
        let content =
            Content::Said { by: person.clone(), text: message.text.clone(), addressed: message.addressed };
        let is_same = |post: &Post| post.request.as_ref() == Some(&request) && post.reply().is_none();
        let (post, place) = match self.transcript.newest(is_same) {
            Some(earlier) => (earlier.id, earlier.place),
            None => (self.transcript.add(place, Some(request.clone()), None, content), place.clone()),
        };
        let origin = Origin { place: place.clone(), message: Some(post.clone()), handle: None };
        let arrival = Arrival { id: request, received, origin, sender: person.clone().into() };
        let sent = self.queue.admit(&Job::Message(arrival, message)).await;
        self.settle_when_idle(post);
        sent.map(|()| place)
    }

    /// The door gives no sign when it lets a message pass.
    fn settle_when_idle(&self, post: MessageId) {
        let chat = self.clone();
        tokio::spawn(async move {
            chat.queue.idle().await;
            chat.transcript.settle(&post);
        });
    }

    /// After a restart, shows again each message that is still queued, so its answer has a thread.
    pub async fn restore_unanswered(&self) -> Result<(), QueueError> {
        let (chat, runtime) = (self.clone(), tokio::runtime::Handle::current());
        let restore = move |job: Job| {
            let (arrival, text, addressed) = match &job {
                Job::Message(arrival, message) => (arrival, &message.text, message.addressed),
                Job::Step(arrival, step) => {
                    (arrival, &step.operation.brief().text, step.operation.brief().addressed)
                }
                Job::Decided(arrival, decided) => (arrival, &decided.brief.text, decided.brief.addressed),
                _ => return,
            };
            let Origin { place, message: Some(post), .. } = &arrival.origin else { return };
            if place.surface == Surface::Local && chat.transcript.find(post).is_none() {
                let content = Content::Said { by: arrival.sender.id.clone(), text: text.clone(), addressed };
                chat.transcript.add_as(post.clone(), place, Some(arrival.id.clone()), None, content);
                let _within = runtime.enter();
                chat.settle_when_idle(post.clone());
            }
        };
        self.queue.each_job(restore).await
    }

    /// The token comes from the message, and the door alone judges whether this person may use it.
    pub async fn press(&self, person: &PersonId, post: &MessageId, button: Button) -> Result<(), PressError> {
        let post = self.transcript.find(post).filter(|post| post.is_visible_to(person));
        let post = post.ok_or(PressError::NoSuchButton)?;
        match (post.buttons(), button) {
            (Some(Buttons::Offer { terms, run, cancel, .. }), Button::Offer(verb)) => {
                let token = if verb == Verb::Run { run } else { cancel }.clone();
                let terms = Terms { place: post.place.clone(), ..terms.clone() };
                let door = self.runner.door();
                let arrival = Arrival {
                    id: fresh_id(),
                    received: door.services.clock.now(),
                    origin: Origin {
                        place: post.place.clone(),
                        message: Some(post.id.clone()),
                        handle: None,
                    },
                    sender: person.clone().into(),
                };
                Ok(self.queue.admit(&Job::Click(arrival, Click { token, verb, terms })).await?)
            }
            (Some(Buttons::Choices { question, choices }), Button::Choice(choice))
                if choices.contains(&choice) =>
            {
                let answer =
                    Message { answers: Some(question.clone()), ..Message::new(Entrance::Chat, &choice) };
                Ok(self.say(person, &post.place, answer).await?)
            }
            _ => Err(PressError::NoSuchButton),
        }
    }
}
