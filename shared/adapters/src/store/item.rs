//! Items: their keys, their attributes, and bodies of any size.

use std::collections::HashMap;
use std::time::Duration;

use aws_sdk_dynamodb::types::{AttributeValue, KeysAndAttributes};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use usher_core::common::limits::{CLAIM_MEMORY, FORMAT_VERSION};

use super::schema::{EXPIRES, PARTITION, SORT};
use super::{Store, StoreError};
use crate::services::random_token;

pub type Attributes = HashMap<String, AttributeValue>;

pub const VERSION: &str = "v";
pub const BODY: &str = "body";
/// An item holds 400 KB, so a larger body is stored in parts.
const PART_BYTES: usize = 350_000;
const BATCH_TRIES: u32 = 5;

pub fn text(value: impl ToString) -> AttributeValue {
    AttributeValue::S(value.to_string())
}

pub fn number(value: impl ToString) -> AttributeValue {
    AttributeValue::N(value.to_string())
}

pub fn millis(time: Timestamp) -> AttributeValue {
    number(time.as_millisecond())
}

pub fn json(value: &impl Serialize) -> AttributeValue {
    AttributeValue::S(serde_json::to_string(value).expect("stored types have only string keys"))
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

impl Key {
    /// The one item of its kind for `id`.
    pub fn of(kind: &str, id: impl std::fmt::Display) -> Self {
        Self { partition: format!("{kind}#{id}"), sort: "-".into() }
    }

    pub fn sorted(self, sort: impl Into<String>) -> Self {
        Self { sort: sort.into(), ..self }
    }

    pub fn attributes(self) -> Attributes {
        [(PARTITION.to_owned(), text(self.partition)), (SORT.to_owned(), text(self.sort))].into()
    }
}

#[derive(Clone, Debug)]
pub struct Item(pub Attributes);

impl Item {
    pub fn new(key: Key, expires: Option<Timestamp>) -> Self {
        Self(key.attributes())
            .with(VERSION, number(FORMAT_VERSION))
            .with(EXPIRES, expires.map(|time| number(time.as_second())))
    }

    pub fn with(mut self, name: &str, value: impl Into<Option<AttributeValue>>) -> Self {
        self.0.extend(value.into().map(|value| (name.to_owned(), value)));
        self
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_s().ok().map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.0.get(name)?.as_n().ok()?.parse().ok()
    }

    pub fn time(&self, name: &str) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.number(name)?).ok()
    }

    pub fn is_live(&self, now: Timestamp) -> bool {
        self.number(EXPIRES).is_none_or(|expires| expires > now.as_second())
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, StoreError> {
        self.text(name).map(|json| self.parse(json)).transpose()
    }

    fn parse<T: DeserializeOwned>(&self, json: &str) -> Result<T, StoreError> {
        let unreadable =
            |why| StoreError::Unreadable(format!("{} {why}", self.text(PARTITION).unwrap_or_default()));
        match self.number(VERSION) {
            Some(version) if version > FORMAT_VERSION.into() => {
                Err(unreadable(format!("has format {version}; upgrade usher")))
            }
            _ => serde_json::from_str(json)
                .map_err(|error| unreadable(format!("is damaged at column {}", error.column()))),
        }
    }
}

impl Store {
    pub(super) fn after(&self, memory: Duration) -> Option<Timestamp> {
        Some(self.clock.now() + memory)
    }

    /// From `state`, strongly consistent, unless it has expired.
    pub(super) async fn get(&self, key: Key) -> Result<Option<Item>, StoreError> {
        let get = self
            .client
            .get_item()
            .table_name(&self.tables.state)
            .set_key(Some(key.attributes()))
            .consistent_read(true);
        Ok(get
            .send()
            .await
            .map_err(StoreError::of)?
            .item
            .map(Item)
            .filter(|item| item.is_live(self.clock.now())))
    }

    /// Like [`Store::get`] for up to 100 keys; the items come in the keys' order.
    pub(super) async fn get_all(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let wanted = keys.iter().cloned().map(Key::attributes).collect();
        let mut wanted = KeysAndAttributes::builder()
            .set_keys(Some(wanted))
            .consistent_read(true)
            .build()
            .map_err(StoreError::of)?;
        let mut items = Vec::new();
        for attempt in 0..BATCH_TRIES {
            let got = self
                .client
                .batch_get_item()
                .request_items(&self.tables.state, wanted)
                .send()
                .await
                .map_err(StoreError::of)?;
            items.extend(got.responses.into_iter().flat_map(HashMap::into_values).flatten().map(Item));
            let Some(rest) = got
                .unprocessed_keys
                .into_iter()
                .flat_map(HashMap::into_values)
                .find(|rest| !rest.keys.is_empty())
            else {
                items.retain(|item| item.is_live(self.clock.now()));
                let is_at = |item: &&Item, key: &Key| {
                    item.text(PARTITION) == Some(&key.partition) && item.text(SORT) == Some(&key.sort)
                };
                return Ok(keys
                    .iter()
                    .map(|key| items.iter().find(|item| is_at(item, key)).cloned())
                    .collect());
            };
            wanted = rest;
            tokio::time::sleep(Duration::from_millis(25 << attempt)).await;
        }
        Err(StoreError::Failed("reads are being throttled".into()))
    }

    /// Every unexpired item of a partition, in order.
    pub(super) async fn partition(&self, table: &str, partition: String) -> Result<Vec<Item>, StoreError> {
        let query =
            self.client.query().table_name(table).consistent_read(true).key_condition_expression("pk = :pk");
        let pages = query.expression_attribute_values(":pk", text(partition)).into_paginator().items();
        let items = pages.send().try_collect().await.map_err(StoreError::of)?;
        Ok(items.into_iter().map(Item).filter(|item| item.is_live(self.clock.now())).collect())
    }

    /// The value as an attribute: its JSON, or where that is too large, the keys of its parts.
    pub(super) async fn pack(&self, value: &impl Serialize) -> Result<AttributeValue, StoreError> {
        let whole = match json(value) {
            AttributeValue::S(whole) if whole.len() > PART_BYTES => whole,
            small => return Ok(small),
        };
        let (mut rest, mut names) = (whole.as_str(), Vec::new());
        while !rest.is_empty() {
            let (part, name);
            ((part, rest), name) = (rest.split_at(rest.floor_char_boundary(PART_BYTES)), random_token());
            self.put(Item::new(Key::of("part", &name), self.after(CLAIM_MEMORY)).with(BODY, text(part)))
                .await?;
            names.push(text(name));
        }
        Ok(AttributeValue::L(names))
    }

    pub(super) async fn unpack<T: DeserializeOwned>(
        &self,
        item: &Item,
        name: &str,
    ) -> Result<Option<T>, StoreError> {
        let Some(AttributeValue::L(names)) = item.0.get(name) else { return item.json(name) };
        let keys: Vec<_> = names.iter().filter_map(|name| Some(Key::of("part", name.as_s().ok()?))).collect();
        let parts = self.get_all(&keys).await?;
        item.parse(&parts.iter().flatten().filter_map(|part| part.text(BODY)).collect::<String>()).map(Some)
    }
}
