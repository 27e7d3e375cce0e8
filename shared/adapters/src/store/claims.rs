//! Claims: each step is taken once, under a lease, and its result is kept for whoever comes second.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use usher_core::catalogue::Class;
use usher_core::common::ids::RequestId;
use usher_core::common::limits::CLAIM_MEMORY;
use usher_core::log::{Attribution, ClaimKey};

use super::item::{Key, json, millis, number, text};
use super::write::{Clause, ItemUpdate};
use super::{Batch, Guard, Store, StoreError};

pub(super) fn rank(key: &ClaimKey) -> u8 {
    match key {
        ClaimKey::Deciding(step) => *step,
        ClaimKey::Ending => 50,
        ClaimKey::Click(_) => 60,
        ClaimKey::RunEnd => 70,
    }
}

fn item_key(request: &RequestId, key: &ClaimKey) -> Key {
    let click = if let ClaimKey::Click(click) = key { click.as_str() } else { "" };
    Key::of("claim", request).sorted(format!("{:02}{click}", rank(key)))
}

/// The right to take a step, until it runs out.
#[derive(Clone, Debug)]
pub struct Lease {
    pub request: RequestId,
    pub(super) step: ClaimKey,
    /// Names this one attempt at the step.
    pub(super) holder: String,
    pub(super) until: Timestamp,
}

pub struct Claim<R> {
    pub lease: Lease,
    pub first_claimed: Timestamp,
    /// An earlier holder began this effect, at this time.
    pub started: Option<(Attribution, Timestamp)>,
    pub result: Option<R>,
}

impl Lease {
    fn key(&self) -> Key {
        item_key(&self.request, &self.step)
    }

    fn change(&self) -> ItemUpdate {
        ItemUpdate::of(self.key(), Clause::only_if("#holder = :me").with("me", text(&self.holder)))
    }
}

impl Store {
    /// Fails with [`Guard::Lease`] while someone else holds the step.
    pub async fn claim<R: DeserializeOwned>(
        &self,
        request: &RequestId,
        step: ClaimKey,
        until: Timestamp,
    ) -> Result<Claim<R>, StoreError> {
        let now = self.clock.now();
        let lease = Lease { request: request.clone(), step, holder: self.new_holder(), until };
        let take_from = |holder: &str| {
            let is_free =
                Clause::only_if("attribute_not_exists(#lease) OR #lease < :now OR #holder = :holder");
            ItemUpdate::of(lease.key(), is_free.with("now", millis(now)).with("holder", text(holder)))
                .set("holder", text(&lease.holder))
                .set("lease", millis(until))
                .set_once("claimed", millis(now))
                .count("tries")
                .expiring(now + CLAIM_MEMORY)
        };
        let mut taken = self.change(take_from(&lease.holder)).await?;
        if taken.is_none()
            && let Some(ended) = self.ended_holder(lease.key()).await?
        {
            taken = self.change(take_from(&ended)).await?;
        }
        let item = taken.ok_or(StoreError::Lost(Guard::Lease))?;
        let first_claimed = item.time("claimed").unwrap_or(now);
        let result = self.unpack(&item, "result").await?;
        let mut started =
            item.json("started")?.map(|started| (started, item.time("began").unwrap_or(first_claimed)));
        // A read leaves only its audit entry to show that it began.
        let is_retry = item.number("tries").is_some_and(|tries| tries > 1);
        if is_retry && lease.step == ClaimKey::Ending && result.is_none() && started.is_none() {
            started = self.first_start(&lease).await?;
        }
        Ok(Claim { lease, first_claimed, started, result })
    }

    pub async fn was_claimed(&self, request: &RequestId, key: &ClaimKey) -> Result<bool, StoreError> {
        Ok(self.get(item_key(request, key)).await?.is_some())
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
    pub fn start(&mut self, lease: &Lease, attribution: &Attribution, at: Timestamp) {
        self.change(
            lease.change().set("started", json(attribution)).set("began", millis(at)),
            Some(Guard::Lease),
        );
        self.precedes_change = attribution.class != Some(Class::Read);
    }

    /// Stores the result, and gives up the lease.
    pub async fn finish(&mut self, lease: &Lease, result: &impl Serialize) -> Result<(), StoreError> {
        let update = lease.change().set("result", self.store.pack(result).await?);
        self.change(update.set("lease", number(0)), Some(Guard::Lease));
        Ok(())
    }

    /// Stores the result, and keeps the lease so that no duplicate delivers it as well.
    pub(super) async fn finish_and_hold(
        &mut self,
        lease: &Lease,
        result: &impl Serialize,
    ) -> Result<(), StoreError> {
        self.change(lease.change().set("result", self.store.pack(result).await?), Some(Guard::Lease));
        Ok(())
    }
}
