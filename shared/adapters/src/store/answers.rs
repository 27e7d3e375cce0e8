//! Where a typed surface's answer waits for whoever asked.

use std::time::Duration;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use serde::{Deserialize, Serialize};
use usher_core::common::digest::digest;
use usher_core::common::ids::{PersonId, RequestId};
use usher_core::common::limits::CLAIM_MEMORY;
use usher_core::execute::Answer;
use usher_core::log::Outcome;
use usher_core::request::Handle;

use super::item::{BODY, Item, Key, text};
use super::write::{Clause, ItemUpdate};
use super::{Batch, Store, StoreError};

const FIRST_POLL: Duration = Duration::from_millis(25);
const SLOWEST_POLL: Duration = Duration::from_millis(250);

#[derive(Serialize, Deserialize)]
struct Stored {
    answer: Answer,
    /// A sensitive answer, encrypted under the handle that only the waiting caller has.
    sealed: Option<String>,
}

/// A request that came in on a typed surface.
pub struct Accepted {
    pub requester: PersonId,
    /// Of the request's text, to tell a repeat from another use of the same key.
    pub digest: String,
    pub answer: Option<Answer>,
    /// What it waits for, once its offer has been posted for a person to confirm.
    pub waiting: Option<String>,
}

fn key(id: &RequestId) -> Key {
    Key::of("answer", id)
}

fn cipher(handle: &Handle) -> Option<RandomizedNonceKey> {
    RandomizedNonceKey::new(&AES_256_GCM, &digest(&[&handle.0])).ok()
}

fn seal(answer: &Answer, handle: &Handle) -> Option<String> {
    let mut bytes = serde_json::to_vec(answer).ok()?;
    let nonce = cipher(handle)?.seal_in_place_append_tag(Aad::empty(), &mut bytes).ok()?;
    Some(hex::encode([&nonce.as_ref()[..], &bytes].concat()))
}

fn unseal(sealed: &str, handle: &Handle) -> Option<Answer> {
    let mut bytes = hex::decode(sealed).ok()?;
    let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
    serde_json::from_slice(
        cipher(handle)?.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), rest).ok()?,
    )
    .ok()
}

impl Store {
    /// Notes whose request this is. A repeat changes nothing, and gets what the first one stored.
    pub async fn accept(
        &self,
        id: &RequestId,
        requester: &PersonId,
        digest: &str,
    ) -> Result<Accepted, StoreError> {
        let note = ItemUpdate::of(key(id), Clause::default())
            .set_once("requester", text(requester))
            .set_once("digest", text(digest));
        let item = self.change(note.expiring(self.clock.now() + CLAIM_MEMORY)).await?;
        self.read_accepted(&item.ok_or_else(|| StoreError::Failed("the request was not noted".into()))?, None)
            .await
    }

    pub async fn accepted(
        &self,
        id: &RequestId,
        handle: Option<&Handle>,
    ) -> Result<Option<Accepted>, StoreError> {
        let Some(item) = self.get(key(id)).await? else { return Ok(None) };
        self.read_accepted(&item, handle).await.map(Some)
    }

    async fn read_accepted(&self, item: &Item, handle: Option<&Handle>) -> Result<Accepted, StoreError> {
        let opened = |stored: Stored| {
            stored
                .sealed
                .zip(handle)
                .and_then(|(sealed, handle)| unseal(&sealed, handle))
                .unwrap_or(stored.answer)
        };
        Ok(Accepted {
            requester: PersonId::new(item.text("requester").unwrap_or_default()),
            digest: item.text("digest").unwrap_or_default().to_owned(),
            answer: self.unpack(item, BODY).await?.map(opened),
            waiting: item.text("waiting").map(str::to_owned),
        })
    }

    /// Waits for as long as it takes until `find` has something; the caller sets the limit.
    pub async fn await_news<T>(
        &self,
        id: &RequestId,
        handle: Option<&Handle>,
        find: impl Fn(Accepted) -> Option<T>,
    ) -> Result<T, StoreError> {
        let mut pause = FIRST_POLL;
        loop {
            let answered = self.answered.notified();
            if let Some(found) = self.accepted(id, handle).await?.and_then(&find) {
                return Ok(found);
            }
            let _ = tokio::time::timeout(pause, answered).await;
            pause = SLOWEST_POLL.min(pause + FIRST_POLL);
        }
    }
}

impl Batch {
    pub(super) fn waiting(&mut self, id: &RequestId, for_what: &str) {
        self.change(ItemUpdate::of(key(id), Clause::default()).set("waiting", text(for_what)), None);
        self.answers = true;
    }

    /// `secret` is the whole of an answer of which `answer` is only the part that may be stored.
    /// A run's start never replaces its end, which may have come first.
    pub async fn answer(
        &mut self,
        answer: Answer,
        secret: Option<(&Answer, &Handle)>,
    ) -> Result<(), StoreError> {
        let change = ItemUpdate::of(key(&answer.id), Clause::default())
            .expiring(self.store.clock.now() + CLAIM_MEMORY);
        let is_start = answer.outcome == Outcome::Started;
        let body = self
            .store
            .pack(&Stored { answer, sealed: secret.and_then(|(whole, handle)| seal(whole, handle)) })
            .await?;
        self.change(if is_start { change.set_once(BODY, body) } else { change.set(BODY, body) }, None);
        self.answers = true;
        Ok(())
    }
}
