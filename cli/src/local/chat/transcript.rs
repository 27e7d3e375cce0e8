//! The messages of the local chat. They live in memory, and whoever shows them follows a revision.

use std::collections::VecDeque;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::watch;
use usher_adapters::chat::{Audience, Chat, ChatError, Delivery, Freshness};
use usher_core::common::ids::{MessageId, PersonId, RequestId};
use usher_core::reply::{Buttons, Reply};
use usher_core::request::{Origin, Person, Place, Sender};

use super::people;

/// Older messages are forgotten. The audit log keeps their requests.
const MAX_POSTS: usize = 2_000;

#[derive(Clone, Debug, Serialize)]
pub struct Post {
    pub id: MessageId,
    /// That of the board when this message last changed.
    pub revision: u64,
    #[serde(skip)]
    pub first_revision: u64,
    pub at: Timestamp,
    pub place: Place,
    /// The request that it makes or answers.
    pub request: Option<RequestId>,
    pub only_for: Option<PersonId>,
    /// The door has not finished with it.
    pub pending: bool,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Said { by: PersonId, text: String, addressed: bool },
    Reply(Box<Reply>),
}

impl Post {
    pub fn is_visible_to(&self, person: &PersonId) -> bool {
        self.only_for.as_ref().is_none_or(|only| only == person)
    }

    pub fn buttons(&self) -> Option<&Buttons> {
        self.reply()?.buttons.as_ref()
    }

    pub fn reply(&self) -> Option<&Reply> {
        match &self.content {
            Content::Reply(reply) => Some(reply),
            Content::Said { .. } => None,
        }
    }
}

#[derive(Default)]
struct Posts {
    revision: u64,
    oldest_first: VecDeque<Post>,
}

#[derive(Default)]
pub struct Transcript(watch::Sender<Posts>);

impl Transcript {
    pub fn find(&self, id: &MessageId) -> Option<Post> {
        self.newest(|post| post.id == *id)
    }

    pub fn newest(&self, matches: impl Fn(&Post) -> bool) -> Option<Post> {
        self.0.borrow().oldest_first.iter().rfind(|post| matches(post)).cloned()
    }

    /// The present revision, and what this person can see that has changed since an earlier one.
    pub fn since(&self, revision: u64, person: &PersonId) -> (u64, Vec<Post>) {
        let posts = self.0.borrow();
        let is_news = |post: &&Post| post.revision > revision && post.is_visible_to(person);
        (posts.revision, posts.oldest_first.iter().filter(is_news).cloned().collect())
    }

    pub async fn changes_from(&self, revision: u64) {
        let _ = self.0.subscribe().wait_for(|posts| posts.revision != revision).await;
    }

    pub(super) fn add(
        &self,
        place: &Place,
        request: Option<RequestId>,
        only_for: Option<PersonId>,
        content: Content,
    ) -> MessageId {
        self.add_as(MessageId::new(super::fresh_id().as_str()), place, request, only_for, content)
    }

    pub(super) fn add_as(
        &self,
        id: MessageId,
        place: &Place,
        request: Option<RequestId>,
        only_for: Option<PersonId>,
        content: Content,
    ) -> MessageId {
        self.0.send_modify(|posts| {
            posts.revision += 1;
            if posts.oldest_first.len() == MAX_POSTS {
                posts.oldest_first.pop_front();
            }
            posts.oldest_first.push_back(Post {
                id: id.clone(),
                revision: posts.revision,
                first_revision: posts.revision,
                at: Timestamp::now(),
                place: place.clone(),
                request,
                only_for,
                pending: matches!(content, Content::Said { .. }),
                content,
            });
        });
        id
    }

    pub(super) fn settle(&self, id: &MessageId) {
        self.change(|post| post.id == *id && post.pending, |post| post.pending = false);
    }

    /// Whether there was a message to change.
    fn change(&self, matches: impl Fn(&Post) -> bool, change: impl FnOnce(&mut Post)) -> bool {
        self.0.send_if_modified(|posts| {
            let Some(post) = posts.oldest_first.iter_mut().rfind(|post| matches(post)) else { return false };
            posts.revision += 1;
            post.revision = posts.revision;
            change(post);
            true
        })
    }
}

#[async_trait]
impl Chat for Transcript {
    async fn person(&self, sender: &Sender, _: &Place, _: Freshness) -> Person {
        people::identify(&sender.id)
    }

    /// A message is pending from the moment that it is said.
    async fn show_working(&self, origin: &Origin, working: bool) {
        origin.message.iter().filter(|_| !working).for_each(|message| self.settle(message));
    }

    async fn deliver(&self, origin: &Origin, delivery: &Delivery) -> Result<Option<MessageId>, ChatError> {
        let content = || Content::Reply(Box::new(delivery.reply.clone()));
        let replaced = match &delivery.audience {
            Audience::Clicked => origin.message.as_ref(),
            Audience::Edit(message) => Some(message),
            Audience::Everyone | Audience::Alone => None,
        };
        if let Some(id) = replaced
            && self.change(|post| post.id == *id, |post| post.content = content())
        {
            return Ok(Some(id.clone()));
        }
        if matches!(delivery.audience, Audience::Edit(_)) {
            return Err(ChatError::Lasting("the message has been forgotten".into()));
        }
        let request = origin.message.as_ref().and_then(|message| self.find(message)?.request);
        let only_for = (delivery.audience == Audience::Alone).then(|| delivery.to.clone());
        Ok(Some(self.add(&origin.place, request, only_for, content())))
    }
}
