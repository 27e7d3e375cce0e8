//! The executing machine's writes, as items.

use std::time::Duration;

use usher_core::catalogue::Class;
use usher_core::execute::{Outbox, Write};
use usher_core::log::{ClaimKey, Entry};

use super::offers::offers_key;
use super::{Batch, Guard, Lease, Store, StoreError};

impl Store {
    /// Returns the log's entries among the writes. Without a `lease`, only a run's progress can be written.
    pub async fn commit(
        &self,
        lease: Option<&Lease>,
        writes: Vec<Write>,
        retention: Option<Duration>,
    ) -> Result<Vec<Entry>, StoreError> {
        let (mut batch, mut last_request) = (self.batch(), None);
        let is_plain_read = lease.is_some_and(|lease| self.begins_plain_read(lease, &writes));
        for write in writes {
            match (write, lease) {
                (Write::RunProgress(run, text, received), _) => {
                    self.note_progress(&run, &text, received).await?.ok_or(StoreError::Lost(Guard::Run))?;
                }
                (Write::LastRequest(person), Some(lease)) => last_request = Some((person, &lease.request)),
                (Write::Begin(..), _) if is_plain_read => batch.each_apart(),
                (write, Some(lease)) => self.add(&mut batch, lease, write, retention).await?,
                (_, None) => return Err(StoreError::Lost(Guard::Lease)),
            }
        }
        let entries = std::mem::take(&mut batch.entries);
        let remembering = async {
            if let Some((person, request)) = last_request {
                let _ = self.set_last_request(&person, request).await;
            }
        };
        tokio::join!(batch.commit(), remembering).0.map(|()| entries)
    }

    /// A read that begins with nothing else at stake needs no transaction, which would cost twice as much.
    /// Its audit entry is its mark of having begun, and [`Store::claim`] looks for it there. Only a claim's
    /// own item can tell that a lease has been lost, so one that has run out takes the usual way.
    fn begins_plain_read(&self, lease: &Lease, writes: &[Write]) -> bool {
        let is_plain = |write: &Write| match write {
            Write::Begin(attribution, _) => attribution.class == Some(Class::Read),
            other => matches!(other, Write::Log(Entry::Started(_)) | Write::Checkpoint(..)),
        };
        lease.step == ClaimKey::Ending && self.clock.now() < lease.until && writes.iter().all(is_plain)
    }

    /// Adds the write to the batch, or makes it at once if it lands apart.
    async fn add(
        &self,
        batch: &mut Batch,
        lease: &Lease,
        write: Write,
        retention: Option<Duration>,
    ) -> Result<(), StoreError> {
        match write {
            Write::Log(entry) => batch.log(lease, entry, retention),
            Write::LogIn(request, entry) => {
                let step = ClaimKey::Click(lease.request.clone());
                batch.log(&Lease { request, step, ..lease.clone() }, entry, retention);
            }
            Write::Begin(attribution, at) => batch.start(lease, &attribution, at),
            Write::End(outbox @ Outbox::Deliver(_)) => batch.finish_and_hold(lease, &outbox).await?,
            Write::End(Outbox::Alert(state)) if state.has_posts_left() => {
                batch.finish_and_hold(lease, &Outbox::Alert(state)).await?
            }
            Write::End(outbox @ (Outbox::Empty | Outbox::Alert(_) | Outbox::Step(_))) => {
                batch.finish(lease, &outbox).await?
            }
            Write::Release(outbox) => self.release(lease, Some(&outbox)).await?,
            Write::Turn(conversation, position, turn) => {
                batch.turn(&conversation, position, &lease.request, &turn)
            }
            Write::Checkpoint(conversation, person, checkpoint) => {
                batch.checkpoint(&conversation, &person, &checkpoint)
            }
            Write::Answer(open, sealed) => {
                batch.answer(*open, sealed.as_ref().map(|(whole, key)| (&**whole, key))).await?;
            }
            Write::Setting { scope_key, setting, value } => {
                batch.setting(&scope_key, setting, value.as_deref())
            }
            Write::AddOffer { to: (here, person), offer, seen, closed } => {
                batch.add_offer(offers_key(&here, &person), &offer, seen.as_ref(), &closed);
            }
            Write::CloseOffers((here, person), closed) => {
                batch.close_offers(offers_key(&here, &person), &closed)
            }
            Write::OfferPosted((here, person), offer, message) => {
                self.set_offer_message(offers_key(&here, &person), &offer, &message).await?;
            }
            Write::OpenRun(run) => batch.open_run(&run),
            Write::CloseRun(run, end) => {
                self.free_thread(&run).await?;
                batch.close_run(lease, &run.id, end);
            }
            Write::StatusPosted(run, message) => drop(self.set_status_message(&run, &message).await?),
            Write::PlanEntry(plan, position, entry) => batch.plan_entry(&plan, position, &entry).await?,
            Write::PlanProgress(plan, rows, wake) => self.note_plan_progress(&plan, &rows, wake).await?,
            Write::StopPlan(plan, by) => batch.stop_plan(&plan, &by),
            Write::NotStopped(plan) => batch.unless_stopped(&plan),
            Write::Suspend => self.release(lease, None::<&()>).await?,
            Write::Guard(state, seen) => batch.guard(&state, seen.as_deref()),
            Write::Alert(write) => batch.alert(write),
            Write::Confirmation(write) => batch.confirmation(write),
            Write::Buttons(buttons) => batch.line_buttons(&buttons),
            Write::LastRequest(_) | Write::RunProgress(..) => {}
        }
        Ok(())
    }
}
