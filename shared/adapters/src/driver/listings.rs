//! Reads a parameter's `values`, and keeps each person's lists for a few seconds.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;
use serde_json::Value;
use usher_core::catalogue::Bind;
use usher_core::common::limits::LISTING_MEMORY;
use usher_core::decide::{Cache, Listed, Listing};
use usher_core::execute::Cause;

use super::{Door, Invocation, Result};
use crate::job::{Arrival, Stage};
use crate::store::Lease;

/// Each list with the time at which it expires.
#[derive(Default)]
pub struct Listings(Mutex<HashMap<String, (Timestamp, Vec<String>)>>);

impl Door {
    /// Runs a plain read at once, as a request of its own that nobody is answered. Nothing if it fails or is refused.
    pub async fn preview(&self, arrival: Arrival, read: Bind) -> Result<Option<Value>> {
        let stage = Stage::Execute;
        let invocation = Invocation { stage, until: self.now() + stage.timeout(), is_dead_letter: false };
        let end = self.execute(arrival, Cause::Preview(read), invocation).await?;
        Ok(end.and_then(|end| end.result))
    }

    pub(super) async fn list(
        &self,
        arrival: &Arrival,
        listing: &Listing,
        lease: &Lease,
        invocation: Invocation,
    ) -> Result<Listed> {
        // Roles differ by channel, so a list is not carried from one to another.
        let channel = arrival.origin.place.channel_name();
        let key = serde_json::json!([arrival.sender.id, channel, listing.bind, listing.pick]).to_string();
        let kept = || {
            let mut kept = self.listings.0.lock().unwrap_or_else(PoisonError::into_inner);
            kept.retain(|_, (until, _)| self.now() < *until);
            kept
        };
        if let Some((_, names)) = kept().get(&key).filter(|_| listing.cache == Cache::Allowed) {
            return Ok(Listed::Cached(names.clone()));
        }
        let listed =
            listing.read(self.executor()?.look_up(self, arrival, &listing.bind, lease, invocation).await?);
        if let Listed::Fresh(names) = &listed {
            kept().insert(key, (self.now() + LISTING_MEMORY, names.clone()));
        }
        Ok(listed)
    }
}
