//! Runs, the list of those that are live, and the threads that they own.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use usher_core::common::digest::short_digest;
use usher_core::common::ids::{MessageId, PersonId, RunId};
use usher_core::common::limits::THREAD_MEMORY;
use usher_core::log::run::{Report, Run, RunEnd, RunState};
use usher_core::request::thread::{Conversation, Owner};

use super::item::{BODY, Item, Key, json, millis, number, text};
use super::schema::SORT;
use super::write::{Clause, ItemUpdate};
use super::{Batch, Guard, Lease, Store, StoreError};

const RUNS_AT_ONCE: usize = 8;

pub(super) fn owner_key(conversation: &Conversation) -> Key {
    Key::of("owner", &conversation.key)
}

pub(super) fn run_key(id: &RunId) -> Key {
    Key::of("run", id)
}

fn live_key(id: &RunId) -> Key {
    Key::of("runs", "live").sorted(id.as_str())
}

fn report_key(run: &RunId, report: &Report) -> Key {
    Key::of("reports", run).sorted(short_digest(&[&report.id], 32))
}

fn last_report_key(run: &RunId) -> Key {
    Key::of("reports", run).sorted("last")
}

fn owned(run: &Run) -> Option<(Key, Owner)> {
    Some((owner_key(&Conversation::of(&run.place, &run.attribution.person)?), run.owner()?))
}

fn state_of(item: &Item) -> Result<Option<RunState>, StoreError> {
    let (Some(run), Some(silent_at)) = (item.json(BODY)?, item.time("silent")) else { return Ok(None) };
    let (status_message, progress) =
        (item.text("status").map(MessageId::new), item.text("progress").map(str::to_owned));
    Ok(Some(RunState {
        run,
        silent_at,
        status_message,
        progress,
        end: item.json("ended")?,
        stopped_by: item.text("stopper").map(PersonId::new),
    }))
}

impl Store {
    pub(super) fn live_owner(&self, item: Option<Item>) -> Result<Option<Owner>, StoreError> {
        let live = item.filter(|item| item.time("lease").is_some_and(|lease| self.clock.now() < lease));
        Ok(live.map(|item| item.json(BODY)).transpose()?.flatten())
    }

    pub async fn owner(&self, conversation: &Conversation) -> Result<Option<Owner>, StoreError> {
        self.live_owner(self.get(owner_key(conversation)).await?)
    }

    pub async fn run(&self, id: &RunId) -> Result<Option<RunState>, StoreError> {
        Ok(self.get(run_key(id)).await?.as_ref().map(state_of).transpose()?.flatten())
    }

    /// Those that nothing has ended yet, oldest first. Some may have gone silent.
    pub async fn open_runs(&self) -> Result<Vec<RunState>, StoreError> {
        let listed = self.partition(&self.tables.state, live_key(&RunId::default()).partition).await?;
        let ids: Vec<_> = listed.iter().filter_map(|item| item.text(SORT).map(RunId::new)).collect();
        let runs: Vec<_> = stream::iter(ids)
            .map(|id| async move { self.run(&id).await })
            .buffered(RUNS_AT_ONCE)
            .try_collect()
            .await?;
        let mut runs: Vec<_> = runs.into_iter().flatten().collect();
        runs.sort_by_key(|state| state.run.started);
        Ok(runs)
    }

    async fn change_run(&self, change: ItemUpdate) -> Result<Option<RunState>, StoreError> {
        Ok(self.change(change).await?.as_ref().map(state_of).transpose()?.flatten())
    }

    pub async fn set_status_message(
        &self,
        id: &RunId,
        message: &MessageId,
    ) -> Result<Option<RunState>, StoreError> {
        self.change_run(
            ItemUpdate::of(run_key(id), Clause::only_if("attribute_exists(#body)"))
                .set("status", text(message)),
        )
        .await
    }

    /// Renews the run and its hold on the thread. Returns nothing for a report that a later one has overtaken.
    pub async fn note_progress(
        &self,
        run: &Run,
        progress: &str,
        received: Timestamp,
    ) -> Result<Option<RunState>, StoreError> {
        let is_newest = Clause::only_if(
            "attribute_not_exists(#ended) AND (attribute_not_exists(#heard) OR #heard <= :new_heard)",
        );
        let silent_at = received + run.timeout;
        let mut change = ItemUpdate::of(run_key(&run.id), is_newest)
            .set("heard", number(received.as_microsecond()))
            .set("silent", millis(silent_at));
        if !progress.is_empty() {
            change = change.set("progress", text(progress));
        }
        let state = self.change_run(change.expiring(silent_at + THREAD_MEMORY)).await?;
        if state.is_some() {
            self.hold_thread(run, silent_at).await?;
        }
        Ok(state)
    }

    pub async fn free_thread(&self, run: &Run) -> Result<(), StoreError> {
        self.hold_thread(run, Timestamp::UNIX_EPOCH).await
    }

    /// Only while this run still holds it: a freed thread is never taken back.
    async fn hold_thread(&self, run: &Run, until: Timestamp) -> Result<(), StoreError> {
        let Some((key, _)) = owned(run) else { return Ok(()) };
        let is_ours = Clause::only_if("#run = :run AND #lease > :freed")
            .with("run", text(&run.id))
            .with("freed", number(0));
        self.change(
            ItemUpdate::of(key, is_ours)
                .set("lease", millis(until))
                .expiring(until.max(self.clock.now()) + THREAD_MEMORY),
        )
        .await
        .map(drop)
    }

    /// Whether this report, and whether a last one, has been taken in.
    pub async fn reports_seen(&self, run: &RunId, report: &Report) -> Result<(bool, bool), StoreError> {
        let marks = self.get_all(&[report_key(run, report), last_report_key(run)]).await?;
        Ok((marks[0].is_some(), marks[1].is_some()))
    }

    pub async fn has_reported(&self, run: &RunId) -> Result<bool, StoreError> {
        let marks = self.partition(&self.tables.state, last_report_key(run).partition).await?;
        Ok(!marks.is_empty())
    }

    pub async fn mark_report(
        &self,
        run: &RunId,
        report: &Report,
        memory: Duration,
    ) -> Result<(), StoreError> {
        let key = if report.kind.end().is_some() { last_report_key(run) } else { report_key(run, report) };
        self.put(Item::new(key, self.after(memory))).await
    }
}

impl Batch {
    /// Fails with [`Guard::Thread`] when another live run owns the thread.
    pub fn open_run(&mut self, run: &Run) {
        let silent_at = run.started + run.timeout;
        let expires = Some(silent_at + THREAD_MEMORY);
        self.put(
            Item::new(run_key(&run.id), expires).with(BODY, json(run)).with("silent", millis(silent_at)),
        );
        self.put(Item::new(live_key(&run.id), None));
        if let Some((key, owner)) = owned(run) {
            let item = Item::new(key, expires)
                .with(BODY, json(&owner))
                .with("run", text(&run.id))
                .with("lease", millis(silent_at));
            let is_free = Clause::only_if("attribute_not_exists(#pk) OR #lease <= :now OR #run = :run");
            let is_free = is_free.with("now", millis(run.started)).with("run", text(&run.id));
            self.put_in(self.store.tables.state.clone(), item, is_free, Some(Guard::Thread));
        }
    }

    /// Fails with [`Guard::Run`] when another claim has ended the run.
    pub(super) fn close_run(&mut self, lease: &Lease, id: &RunId, end: RunEnd) {
        let is_open = Clause::only_if("attribute_not_exists(#ended) OR #closer = :new_closer");
        let update =
            ItemUpdate::of(run_key(id), is_open).set("ended", json(&end)).set("closer", text(&lease.holder));
        self.change(update, Some(Guard::Run));
        self.delete(live_key(id));
    }
}
