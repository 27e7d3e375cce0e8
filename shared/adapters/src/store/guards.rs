//! Locks, freezes from chat and temporary roles, each changed only from the version that was read.

use std::time::Duration;

use serde::de::DeserializeOwned;
use usher_core::log::guards::{ChatFreeze, GuardState, Lock, TemporaryRole, Versioned};

use super::item::{BODY, Item, Key, json, number, text};
use super::schema::SORT;
use super::write::Clause;
use super::{Batch, Guard, Store, StoreError};
use crate::services::random_token;

const KIND: &str = "guards";
/// A free lock is deleted after this, so that listing locks does not slow down over the years.
const FREE_LOCK_MEMORY: Duration = Duration::from_secs(3600);

fn lock_key(name: &str) -> Key {
    // A sort key may not be empty.
    Key::of(KIND, "locks").sorted(format!("/{name}"))
}

fn freezes_key() -> Key {
    Key::of(KIND, "freezes")
}

fn roles_key() -> Key {
    Key::of(KIND, "roles")
}

impl Store {
    pub(super) async fn versioned<T: DeserializeOwned + Default>(
        &self,
        key: Key,
    ) -> Result<Versioned<T>, StoreError> {
        let Some(item) = self.get(key).await? else { return Ok(Versioned::default()) };
        Ok(Versioned {
            value: item.json(BODY)?.unwrap_or_default(),
            version: item.text("version").map(str::to_owned),
        })
    }

    pub async fn lock(&self, name: &str) -> Result<Versioned<Lock>, StoreError> {
        self.versioned(lock_key(name)).await
    }

    pub async fn locks(&self) -> Result<Vec<(String, Lock)>, StoreError> {
        let items = self.partition(&self.tables.state, lock_key("").partition).await?;
        let name = |item: &Item| {
            item.text(SORT).and_then(|key| key.strip_prefix('/')).unwrap_or_default().to_owned()
        };
        items.iter().map(|item| Ok((name(item), item.json(BODY)?.unwrap_or_default()))).collect()
    }

    pub async fn freezes(&self) -> Result<Versioned<Vec<ChatFreeze>>, StoreError> {
        self.versioned(freezes_key()).await
    }

    pub async fn temporary_roles(&self) -> Result<Versioned<Vec<TemporaryRole>>, StoreError> {
        self.versioned(roles_key()).await
    }
}

impl Batch {
    pub(super) fn guard(&mut self, state: &GuardState, seen: Option<&str>) {
        let (key, body, expires) = match state {
            GuardState::Lock(name, lock) => (
                lock_key(name),
                json(lock),
                self.store.after(FREE_LOCK_MEMORY).filter(|_| *lock == Lock::default()),
            ),
            GuardState::Freezes(freezes) => (freezes_key(), json(freezes), None),
            GuardState::TemporaryRoles(roles) => (roles_key(), json(roles), None),
        };
        self.put_versioned(Item::new(key, expires).with(BODY, body), seen);
    }

    /// Fails with [`Guard::Version`] when the item has been written since `seen`.
    pub(super) fn put_versioned(&mut self, item: Item, seen: Option<&str>) {
        let version = &random_token()[..16];
        let is_unchanged =
            Clause::only_if("attribute_not_exists(#pk) OR #version IN (:seen, :own) OR #expires <= :now")
                .with("seen", text(seen.unwrap_or(version)))
                .with("own", text(version))
                .with("now", number(self.store.clock.now().as_second()));
        let item = item.with("version", text(version));
        self.put_in(self.store.tables.state.clone(), item, is_unchanged, Some(Guard::Version));
    }
}
