//! A step's recorded result. Whoever finds one sends it on, and repeats none of the work.

use serde::{Deserialize, Serialize};
use usher_core::common::ids::{PersonId, RequestId, RunId};
use usher_core::log::Entry;
use usher_core::request::Origin;

use super::{Door, Invocation, Result};
use crate::chat::{Audience, ChatError, Delivery};
use crate::job::{InProgress, LEASE_MARGIN};
use crate::store::{Batch, Claim, Lease, StepKey};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outbox {
    Forward(Box<InProgress>),
    Deliver(Mail),
    /// The intake gate said that the message was not for the door.
    Ignored,
    Empty,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Mail {
    pub deliveries: Vec<Delivery>,
    /// The run whose status message the last delivery is.
    pub status_of: Option<RunId>,
}

/// Where a step's replies go, and whose handle the origin holds.
#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub origin: &'a Origin,
    pub sender: &'a PersonId,
}

impl Door {
    pub(super) async fn claim(
        &self,
        request: &RequestId,
        step: StepKey,
        invocation: Invocation,
    ) -> Result<Claim<Outbox>> {
        Ok(self.store.claim(request, step, invocation.until + LEASE_MARGIN).await?)
    }

    /// Claims a step that ends in a reply. If it has been taken before, only delivery is left to do.
    pub(super) async fn claim_or_redeliver(
        &self,
        request: &RequestId,
        step: StepKey,
        address: Address<'_>,
        invocation: Invocation,
    ) -> Result<Option<Claim<Outbox>>> {
        let mut claim = self.claim(request, step, invocation).await?;
        match claim.result.take() {
            None => return Ok(Some(claim)),
            Some(Outbox::Deliver(mail)) => {
                self.deliver(&claim.lease, address, &mail.deliveries, &mail).await?
            }
            Some(Outbox::Forward(_) | Outbox::Ignored | Outbox::Empty) => self.let_go(&claim.lease).await,
        }
        Ok(None)
    }

    /// Failing to is harmless: the lease runs out.
    pub(super) async fn let_go(&self, lease: &Lease) {
        let _ = self.store.release(lease, None::<&Outbox>).await;
    }

    pub(super) async fn let_go_on_error<T>(&self, lease: &Lease, result: Result<T>) -> Result<T> {
        if result.is_err() {
            self.let_go(lease).await;
        }
        result
    }

    /// `live` is what is sent now, and `recorded` what a retry would send; they differ for a sensitive result.
    pub(super) async fn record_and_deliver(
        &self,
        mut batch: Batch,
        lease: &Lease,
        address: Address<'_>,
        live: &[Delivery],
        recorded: &Mail,
    ) -> Result<()> {
        batch.finish(lease, &Outbox::Deliver(recorded.clone()), true).await?;
        self.commit(batch).await?;
        self.deliver(lease, address, live, recorded).await
    }

    async fn deliver(
        &self,
        lease: &Lease,
        address: Address<'_>,
        live: &[Delivery],
        recorded: &Mail,
    ) -> Result<()> {
        let mut last_message = None;
        for (done, delivery) in live.iter().enumerate() {
            let mut origin = address.origin.clone();
            if delivery.audience != Audience::Clicked && delivery.to != *address.sender {
                (origin.handle, origin.message) = (None, None);
            }
            let delivered = match self.chats.get(&origin.place.surface) {
                Some(chat) => chat.deliver(&origin, delivery).await,
                None => Err(ChatError::Lasting(format!(
                    "the configuration has no [{}] table",
                    origin.place.surface
                ))),
            };
            last_message = match delivered {
                Ok(message) => message,
                Err(ChatError::Lasting(cause)) => {
                    tracing::error!(cause, "the reply cannot be delivered");
                    self.record(lease, [Entry::Undelivered { cause }]).await.map(|()| None)?
                }
                Err(passing) => {
                    let rest = Mail { deliveries: recorded.deliveries[done..].to_vec(), ..recorded.clone() };
                    self.store.release(lease, Some(&Outbox::Deliver(rest))).await?;
                    return Err(passing.into());
                }
            };
        }
        // The reply is out. Failing the job now would only send it again.
        if let Err(error) = self.store.release(lease, Some(&Outbox::Empty)).await {
            tracing::warn!(%error, "a delivery could not be marked as done");
        }
        if let Some((run, message)) = recorded.status_of.as_ref().zip(last_message) {
            self.adopt_status_message(run, &message).await;
        }
        Ok(())
    }
}
