//! Plans' journals and progress, and the lines that buttons say.

use jiff::Timestamp;
use usher_core::common::ids::{PersonId, RequestId, RunId};
use usher_core::common::limits::{CLAIM_MEMORY, THREAD_MEMORY};
use usher_core::execute::PlanEntry;
use usher_core::request::LineButtons;

use super::item::{BODY, Item, Key, json, millis, text};
use super::runs::run_key;
use super::write::{Clause, ItemUpdate};
use super::{Batch, Guard, Store, StoreError};

fn journal_key(plan: &RunId, position: usize) -> Key {
    Key::of("plan", plan).sorted(format!("{position:06}"))
}

impl Store {
    pub async fn journal(&self, plan: &RunId) -> Result<Vec<PlanEntry>, StoreError> {
        let mut entries = Vec::new();
        for item in self.partition(&self.tables.state, journal_key(plan, 0).partition).await? {
            entries.extend(self.unpack(&item, BODY).await?);
        }
        Ok(entries)
    }

    pub(super) async fn note_plan_progress(
        &self,
        plan: &RunId,
        rows: &str,
        wake: Timestamp,
    ) -> Result<(), StoreError> {
        let is_open = Clause::only_if("attribute_exists(#body) AND attribute_not_exists(#ended)");
        self.change(
            ItemUpdate::of(run_key(plan), is_open).set("progress", text(rows)).set("silent", millis(wake)),
        )
        .await
        .map(drop)
    }

    pub async fn line_buttons(&self, id: &RequestId) -> Result<Option<LineButtons>, StoreError> {
        Ok(self.get(Key::of("buttons", id)).await?.map(|item| item.json(BODY)).transpose()?.flatten())
    }
}

impl Batch {
    pub(super) async fn plan_entry(
        &mut self,
        plan: &RunId,
        position: usize,
        entry: &PlanEntry,
    ) -> Result<(), StoreError> {
        let body = self.store.pack(entry).await?;
        self.put(Item::new(journal_key(plan, position), self.store.after(CLAIM_MEMORY)).with(BODY, body));
        Ok(())
    }

    pub(super) fn stop_plan(&mut self, plan: &RunId, by: &PersonId) {
        self.change(ItemUpdate::of(run_key(plan), Clause::default()).set_once("stopper", text(by)), None);
    }

    /// Fails with [`Guard::Stop`] once the plan has been stopped or has ended.
    pub(super) fn unless_stopped(&mut self, plan: &RunId) {
        let goes_on = Clause::only_if("attribute_not_exists(#stopper) AND attribute_not_exists(#ended)");
        self.change(ItemUpdate::of(run_key(plan), goes_on), Some(Guard::Stop));
    }

    pub(super) fn line_buttons(&mut self, buttons: &LineButtons) {
        self.put(
            Item::new(Key::of("buttons", &buttons.id), self.store.after(THREAD_MEMORY))
                .with(BODY, json(buttons)),
        );
    }
}
