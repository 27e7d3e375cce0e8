//! A person's open offers in a conversation: one item, with attributes for each offer and its message.

use usher_core::common::ids::{MessageId, PersonId, RequestId};
use usher_core::common::limits::THREAD_MEMORY;
use usher_core::request::thread::{Conversation, OpenOffer, OpenOffers};

use super::item::{Item, Key, json, number, text};
use super::schema::EXPIRES;
use super::write::{Clause, ItemUpdate};
use super::{Batch, Guard, Store, StoreError};

const OFFER: &str = "offer_";
const MESSAGE: &str = "message_";

pub(super) fn offers_key(conversation: &Conversation, person: &PersonId) -> Key {
    Key::of("offers", &conversation.key).sorted(person.as_str())
}

pub(super) fn offers_of(item: Option<Item>) -> Result<OpenOffers, StoreError> {
    let Some(item) = item else { return Ok(OpenOffers::default()) };
    let mut oldest_first = Vec::new();
    for name in item.0.keys().filter(|name| name.starts_with(OFFER)) {
        oldest_first.extend(item.json::<OpenOffer>(name)?.map(|offer| OpenOffer {
            message: item.text(&format!("{MESSAGE}{}", offer.id)).map(MessageId::new),
            ..offer
        }));
    }
    oldest_first.sort_by_key(|offer| offer.asked);
    Ok(OpenOffers { oldest_first, newest: item.text("newest").map(RequestId::new) })
}

fn without(update: ItemUpdate, closed: &[RequestId]) -> ItemUpdate {
    closed
        .iter()
        .fold(update, |update, id| update.remove(&format!("{OFFER}{id}")).remove(&format!("{MESSAGE}{id}")))
}

impl Store {
    pub async fn offers(
        &self,
        conversation: &Conversation,
        person: &PersonId,
    ) -> Result<OpenOffers, StoreError> {
        offers_of(self.get(offers_key(conversation, person)).await?)
    }

    pub(super) async fn set_offer_message(
        &self,
        key: Key,
        offer: &RequestId,
        message: &MessageId,
    ) -> Result<(), StoreError> {
        let is_open = Clause::only_if(&format!("attribute_exists(#{OFFER}{offer})"));
        self.change(ItemUpdate::of(key, is_open).set(&format!("{MESSAGE}{offer}"), text(message)))
            .await
            .map(drop)
    }
}

impl Batch {
    /// Fails with [`Guard::OpenOffers`] when another offer has been added since `seen`.
    pub(super) fn add_offer(
        &mut self,
        key: Key,
        offer: &OpenOffer,
        seen: Option<&RequestId>,
        closed: &[RequestId],
    ) {
        let now = self.store.clock.now();
        // An expired item reads as absent, though DynamoDB may not have deleted it yet.
        let is_unchanged = Clause::only_if(
            "attribute_not_exists(#newest) OR #newest IN (:seen, :new_newest) OR #expires <= :now",
        )
        .with("seen", text(seen.unwrap_or(&offer.id)))
        .with("now", number(now.as_second()));
        let update = ItemUpdate::of(key, is_unchanged)
            .set("newest", text(&offer.id))
            .set(&format!("{OFFER}{}", offer.id), json(offer))
            .expiring(offer.expires + THREAD_MEMORY);
        self.change(without(update, closed), Some(Guard::OpenOffers));
    }

    pub(super) fn close_offers(&mut self, key: Key, closed: &[RequestId]) {
        let expires = number((self.store.clock.now() + THREAD_MEMORY).as_second());
        let update = ItemUpdate::of(key, Clause::default()).set_once(EXPIRES, expires);
        self.change(without(update, closed), None);
    }
}
