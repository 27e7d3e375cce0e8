//! What triggers keep beside each alert's claim: a channel's recent threads, held alerts, and cursors.

use jiff::Timestamp;
use usher_core::catalogue::ScheduleCursor;
use usher_core::common::ids::TriggerName;
use usher_core::common::limits::CLAIM_MEMORY;
use usher_core::execute::AlertWrite;
use usher_core::log::alerts::HeldAlert;
use usher_core::log::guards::Versioned;

use super::item::{BODY, Item, Key, json};
use super::{Batch, Store, StoreError};

fn threads_key(channel: &str) -> Key {
    Key::of("alert-threads", channel)
}

fn held_key(trigger: &TriggerName) -> Key {
    Key::of("held-alerts", trigger)
}

fn cursor_key(trigger: &TriggerName) -> Key {
    Key::of("schedule", trigger)
}

impl Store {
    pub async fn alert_threads(&self, channel: &str) -> Result<Versioned<Vec<Timestamp>>, StoreError> {
        self.versioned(threads_key(channel)).await
    }

    pub async fn held_alerts(&self, trigger: &TriggerName) -> Result<Vec<HeldAlert>, StoreError> {
        let items = self.partition(&self.tables.state, held_key(trigger).partition).await?;
        items.iter().filter_map(|item| item.json(BODY).transpose()).collect()
    }

    pub async fn schedule_cursor(&self, trigger: &TriggerName) -> Result<Option<ScheduleCursor>, StoreError> {
        self.get(cursor_key(trigger)).await?.map_or(Ok(None), |item| item.json(BODY))
    }

    pub async fn set_schedule_cursor(
        &self,
        trigger: &TriggerName,
        cursor: &ScheduleCursor,
    ) -> Result<(), StoreError> {
        self.put(Item::new(cursor_key(trigger), None).with(BODY, json(cursor))).await
    }
}

impl Batch {
    pub(super) fn alert(&mut self, write: AlertWrite) {
        match write {
            AlertWrite::Threads(channel, opened, seen) => self.put_versioned(
                Item::new(threads_key(&channel), None).with(BODY, json(&opened)),
                seen.as_deref(),
            ),
            AlertWrite::Hold(trigger, held) => {
                let key = held_key(&trigger).sorted(held.request.as_str());
                self.put(Item::new(key, self.store.after(CLAIM_MEMORY)).with(BODY, json(&held)));
            }
            AlertWrite::Summarised(trigger, request) => {
                self.delete(held_key(&trigger).sorted(request.as_str()))
            }
        }
    }
}
