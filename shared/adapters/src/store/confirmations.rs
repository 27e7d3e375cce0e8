//! The clients' offers that may still be open, so that a sweep can end those that nobody clicked.

use usher_core::common::ids::{MessageId, RequestId};
use usher_core::common::limits::CLAIM_MEMORY;
use usher_core::execute::{ConfirmationWrite, Unconfirmed};

use super::item::{BODY, Item, Key, json, text};
use super::write::{Clause, ItemUpdate};
use super::{Batch, Store, StoreError};

const MESSAGE: &str = "message";

fn all() -> Key {
    Key::of("unconfirmed", "all")
}

fn key(request: &RequestId) -> Key {
    all().sorted(request.as_str())
}

impl Store {
    pub async fn unconfirmed(&self) -> Result<Vec<Unconfirmed>, StoreError> {
        let mut offers = Vec::new();
        for item in self.partition(&self.tables.state, all().partition).await? {
            if let Some(mut offer) = item.json::<Unconfirmed>(BODY)? {
                offer.message = item.text(MESSAGE).map(MessageId::new);
                offers.push(offer);
            }
        }
        Ok(offers)
    }
}

impl Batch {
    pub(super) fn confirmation(&mut self, write: ConfirmationWrite) {
        let expires = self.store.clock.now() + CLAIM_MEMORY;
        match write {
            ConfirmationWrite::Open(offer) => {
                self.put(Item::new(key(&offer.request), Some(expires)).with(BODY, json(&offer)))
            }
            ConfirmationWrite::Posted(request, message, waiting) => {
                self.change(
                    ItemUpdate::of(key(&request), Clause::default())
                        .set(MESSAGE, text(message))
                        .expiring(expires),
                    None,
                );
                self.waiting(&request, &waiting);
            }
            ConfirmationWrite::Forget(request) => self.delete(key(&request)),
        }
    }
}
