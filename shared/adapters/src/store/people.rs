//! What is remembered of a person, wherever they speak: their rate and their last request.

use std::time::Duration;

use usher_core::common::ids::{PersonId, RequestId};
use usher_core::common::limits::THREAD_MEMORY;

use super::item::{BODY, Item, Key, text};
use super::write::{Clause, ItemUpdate};
use super::{Store, StoreError};

const HOUR: Duration = Duration::from_secs(3600);

impl Store {
    /// Counts one more sentence, and returns the person's total for this hour of the clock.
    pub async fn count_sentence(&self, person: &PersonId) -> Result<i64, StoreError> {
        let now = self.clock.now();
        let key = Key::of("rate", person).sorted((now.as_second() / HOUR.as_secs() as i64).to_string());
        let counted = self
            .change(ItemUpdate::of(key, Clause::default()).count("sentences").expiring(now + 2 * HOUR))
            .await?;
        Ok(counted.and_then(|item| item.number("sentences")).unwrap_or_default())
    }

    pub async fn last_request(&self, person: &PersonId) -> Result<Option<RequestId>, StoreError> {
        Ok(self.get(Key::of("last", person)).await?.and_then(|item| item.text(BODY).map(RequestId::new)))
    }

    /// Apart from any transaction, where one person's requests would all contend for this item.
    pub async fn set_last_request(&self, person: &PersonId, request: &RequestId) -> Result<(), StoreError> {
        self.put(Item::new(Key::of("last", person), self.after(THREAD_MEMORY)).with(BODY, text(request)))
            .await
    }
}
