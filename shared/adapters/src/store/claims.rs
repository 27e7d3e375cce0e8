//! Claims: each step is taken once, under a lease, and its result is kept for whoever comes second.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use usher_core::catalogue::Class;
use usher_core::common::ids::RequestId;
use usher_core::common::limits::CLAIM_MEMORY;
use usher_core::log::Attribution;

use super::item::{Key, json, millis, number, text};
use super::write::{Expression, ItemUpdate};
use super::{Batch, Guard, Store, StoreError};
use crate::services::random_token;

/// One step of one request. Their order here is their order in the log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepKey {
    Deciding(u8),
    /// However a request gets there, it ends under this one key, so it has one answer.
    Ending,
    /// Each press of a button is its own step.
    Click(RequestId),
    RunEnd,
}

impl StepKey {
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::Deciding(step) => *step,
            Self::Ending => 50,
            Self::Click(_) => 60,
            Self::RunEnd => 70,
        }
    }
}

/// The right to take a step, until it runs out.
#[derive(Clone, Debug)]
pub struct Lease {
    pub request: RequestId,
    pub(super) step: StepKey,
    /// Names this one attempt at the step.
    pub(super) holder: String,
}

pub struct Claim<R> {
    pub lease: Lease,
    pub first_claimed: Timestamp,
    /// An earlier holder began this effect, and recorded no result.
    pub started: Option<Attribution>,
    pub result: Option<R>,
}

impl Lease {
    fn key(&self) -> Key {
        let click = if let StepKey::Click(click) = &self.step { click.as_str() } else { "" };
        Key::of("claim", &self.request).sorted(format!("{:02}{click}", self.step.rank()))
    }

    fn change(&self) -> ItemUpdate {
        ItemUpdate::of(self.key(), Expression::only_if("#holder = :me").with("me", text(&self.holder)))
    }
}

impl Store {
    /// Fails with [`Guard::Lease`] while someone else holds the step.
    pub async fn claim<R: DeserializeOwned>(
        &self,
        request: &RequestId,
        step: StepKey,
        until: Timestamp,
    ) -> Result<Claim<R>, StoreError> {
        let now = self.clock.now();
        let lease = Lease { request: request.clone(), step, holder: random_token()[..16].to_owned() };
        let is_free = Expression::only_if("attribute_not_exists(#lease) OR #lease < :now OR #holder = :me");
        let take =
            ItemUpdate::of(lease.key(), is_free.with("now", millis(now)).with("me", text(&lease.holder)))
                .set("holder", text(&lease.holder))
                .set("lease", millis(until))
                .set_once("claimed", millis(now))
                .expiring(now + CLAIM_MEMORY);
        let item = self.change(take).await?.ok_or(StoreError::Lost(Guard::Lease))?;
        let first_claimed = item.time("claimed").unwrap_or(now);
        Ok(Claim {
            lease,
            first_claimed,
            started: item.json("started")?,
            result: self.unpack(&item, "result").await?,
        })
    }

    /// Lets the next delivery in at once, with a new result if one is given.
    pub async fn release(&self, lease: &Lease, result: Option<&impl Serialize>) -> Result<(), StoreError> {
        let mut change = lease.change().set("lease", number(0));
        if let Some(result) = result {
            change = change.set("result", self.pack(result).await?);
        }
        self.change(change).await.map(drop)
    }
}

impl Batch {
    /// From here on, nobody who takes the step over may assume that the effect has not happened.
    pub fn start(&mut self, lease: &Lease, attribution: &Attribution) {
        self.change(lease.change().set("started", json(attribution)), Some(Guard::Lease));
        self.precedes_change = attribution.class != Some(Class::Read);
    }

    /// With `keep`, the lease is held on, so that a duplicate cannot deliver the result as well.
    pub async fn finish(
        &mut self,
        lease: &Lease,
        result: &impl Serialize,
        keep: bool,
    ) -> Result<(), StoreError> {
        let change = lease.change().set("result", self.store.pack(result).await?);
        self.change(if keep { change } else { change.set("lease", number(0)) }, Some(Guard::Lease));
        Ok(())
    }
}
