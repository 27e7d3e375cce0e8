//! Who holds a lease. Where the store can tell that a holder's process has ended, nobody waits for
//! that lease to run out.

use std::sync::Arc;

use super::item::Key;
use super::{Store, StoreError};
use crate::services::random_token;

/// The processes that share a store on one machine.
pub trait Processes: Send + Sync {
    fn own_id(&self) -> &str;

    /// True only when it is certain.
    fn has_ended(&self, id: &str) -> bool;
}

impl Store {
    pub fn shared_by(self, processes: Arc<dyn Processes>) -> Self {
        Self { processes: Some(processes), ..self }
    }

    /// A name for one attempt at a step.
    pub(super) fn new_holder(&self) -> String {
        let attempt = &random_token()[..16];
        match &self.processes {
            Some(processes) => format!("{}-{attempt}", processes.own_id()),
            None => attempt.to_owned(),
        }
    }

    /// The holder of this claim, if its process has ended.
    pub(super) async fn ended_holder(&self, claim: Key) -> Result<Option<String>, StoreError> {
        let Some(processes) = &self.processes else { return Ok(None) };
        let holder = self.get(claim).await?.and_then(|item| item.text("holder").map(str::to_owned));
        Ok(holder.filter(|holder| holder.split_once('-').is_some_and(|(id, _)| processes.has_ended(id))))
    }
}
