//! Writes, alone and in transactions, and what their conditions guard.

use std::time::Duration;

use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{AttributeValue, Delete, Put, ReturnValue, TransactWriteItem, Update};
use backon::{ExponentialBuilder, Retryable};
use futures::future::join_all;
use jiff::Timestamp;
use usher_core::common::limits::FORMAT_VERSION;

use super::item::{Attributes, Item, Key, VERSION, number};
use super::log::LogItem;
use super::schema::EXPIRES;
use usher_core::execute::Guard;

use super::{Store, StoreError};

/// An expression's names and values. Each `#name` is that attribute, so no reserved word gets in the way.
#[derive(Clone, Default)]
pub(super) struct Clause {
    pub condition: Option<String>,
    pub values: Attributes,
}

impl Clause {
    pub fn only_if(condition: &str) -> Self {
        Self { condition: Some(condition.to_owned()), values: Attributes::new() }
    }

    pub fn with(mut self, name: &str, value: AttributeValue) -> Self {
        self.values.insert(format!(":{name}"), value);
        self
    }

    pub fn names(&self, beside: &str) -> Option<std::collections::HashMap<String, String>> {
        let expressions = format!("{} {beside}", self.condition.as_deref().unwrap_or_default());
        let words = expressions.split(|c: char| !c.is_ascii_alphanumeric() && !"#_".contains(c));
        let names: std::collections::HashMap<_, _> =
            words.filter_map(|word| Some((word.to_owned(), word.strip_prefix('#')?.to_owned()))).collect();
        (!names.is_empty()).then_some(names)
    }

    pub fn values(&self) -> Option<Attributes> {
        (!self.values.is_empty()).then(|| self.values.clone())
    }
}

/// An update of one item in `state`.
#[derive(Clone)]
pub(super) struct ItemUpdate {
    key: Key,
    sets: Vec<String>,
    removes: Vec<String>,
    expression: Clause,
}

impl ItemUpdate {
    pub fn of(key: Key, expression: Clause) -> Self {
        Self { key, sets: Vec::new(), removes: Vec::new(), expression }.set(VERSION, number(FORMAT_VERSION))
    }

    pub fn set(self, name: &str, value: AttributeValue) -> Self {
        self.derive(name, &format!(":new_{name}"), value)
    }

    pub fn set_once(self, name: &str, value: AttributeValue) -> Self {
        self.derive(name, &format!("if_not_exists(#{name}, :new_{name})"), value)
    }

    pub fn count(mut self, name: &str) -> Self {
        self.expression = self.expression.with("zero", number(0));
        self.derive(name, &format!("if_not_exists(#{name}, :zero) + :new_{name}"), number(1))
    }

    pub fn expiring(self, time: Timestamp) -> Self {
        self.set(EXPIRES, number(time.as_second()))
    }

    pub fn remove(mut self, name: &str) -> Self {
        self.removes.push(format!("#{name}"));
        self
    }

    fn derive(mut self, name: &str, clause: &str, value: AttributeValue) -> Self {
        self.sets.push(format!("#{name} = {clause}"));
        self.expression = self.expression.with(&format!("new_{name}"), value);
        self
    }

    fn in_table(self, table: &str) -> Update {
        let removes = if self.removes.is_empty() {
            String::new()
        } else {
            format!(" REMOVE {}", self.removes.join(", "))
        };
        let clause = format!("SET {}{removes}", self.sets.join(", "));
        Update::builder()
            .table_name(table)
            .set_key(Some(self.key.attributes()))
            .set_expression_attribute_names(self.expression.names(&clause))
            .set_expression_attribute_values(self.expression.values())
            .update_expression(clause)
            .set_condition_expression(self.expression.condition)
            .build()
            .expect("the table, the key and the expression are set")
    }
}

/// Writes that land together or not at all.
pub struct Batch {
    pub(super) store: Store,
    writes: Vec<(TransactWriteItem, Option<Guard>)>,
    /// The log's items without a condition. The last may take more entries.
    pub(super) log_items: Vec<LogItem>,
    /// Whether some of the writes may land without the others.
    may_land_apart: bool,
    /// The log's entries among them, for the metrics.
    pub(crate) entries: Vec<usher_core::log::Entry>,
    pub(super) answers: bool,
    pub(super) precedes_change: bool,
}

impl Batch {
    pub(super) fn put(&mut self, item: Item) {
        self.put_in(self.store.tables.state.clone(), item, Clause::default(), None);
    }

    pub(super) fn put_in(&mut self, table: String, item: Item, expression: Clause, guard: Option<Guard>) {
        let put = Put::builder().table_name(table).set_item(Some(item.0));
        let put = put
            .set_expression_attribute_names(expression.names(""))
            .set_expression_attribute_values(expression.values());
        let put = put.set_condition_expression(expression.condition).build().ok();
        self.writes.push((TransactWriteItem::builder().set_put(put).build(), guard));
    }

    pub(super) fn change(&mut self, change: ItemUpdate, guard: Option<Guard>) {
        let update = change.in_table(&self.store.tables.state);
        self.writes.push((TransactWriteItem::builder().update(update).build(), guard));
    }

    pub(super) fn delete(&mut self, key: Key) {
        let delete = Delete::builder()
            .table_name(&self.store.tables.state)
            .set_key(Some(key.attributes()))
            .build()
            .ok();
        self.writes.push((TransactWriteItem::builder().set_delete(delete).build(), None));
    }

    /// Lets some of the writes land without the others, if they are all puts without a condition.
    pub(super) fn each_apart(&mut self) {
        self.may_land_apart = true;
    }

    /// Every condition also holds for its own writer, so repeating a write that landed succeeds.
    pub async fn commit(mut self) -> Result<(), StoreError> {
        for item in std::mem::take(&mut self.log_items) {
            self.put_in(self.store.tables.log.clone(), item.into(), Clause::default(), None);
        }
        // A write costs twice as much in a transaction.
        let needs_no_transaction = self.may_land_apart || self.writes.len() <= 1;
        let plain_puts: Option<Vec<_>> = (self.writes.iter())
            .map(|(write, _)| write.put().filter(|put| put.condition_expression.is_none()))
            .collect();
        match plain_puts.filter(|_| needs_no_transaction) {
            Some(puts) => {
                let puts = puts.into_iter().map(|put| self.store.put_in(&put.table_name, put.item.clone()));
                join_all(puts).await.into_iter().collect::<Result<(), _>>()?
            }
            None => match self.only_update() {
                Some((update, guard)) => {
                    self.store.update(update.clone()).await?.ok_or(StoreError::Lost(guard))?;
                }
                None => self.transact().await?,
            },
        }
        if let Some(flush) = self.store.flush.as_ref().filter(|_| self.precedes_change) {
            flush().map_err(StoreError::of)?;
        }
        if self.answers {
            self.store.answered.notify_waiters();
        }
        Ok(())
    }

    fn only_update(&self) -> Option<(&Update, Guard)> {
        let [(write, guard)] = self.writes.as_slice() else { return None };
        write.update().zip(*guard)
    }

    async fn transact(&self) -> Result<(), StoreError> {
        let (writes, guards): (Vec<_>, Vec<_>) = self.writes.iter().cloned().unzip();
        let reasons = |error: &aws_sdk_dynamodb::error::SdkError<_>| match error.as_service_error() {
            Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => cancelled
                .cancellation_reasons()
                .iter()
                .map(|reason| reason.code().unwrap_or_default().to_owned())
                .collect(),
            _ => Vec::new(),
        };
        let lost = |error: &_| {
            reasons(error)
                .iter()
                .zip(&guards)
                .find_map(|(code, guard)| guard.filter(|_| code == "ConditionalCheckFailed"))
        };
        // The SDK retries a throttled call, but not a transaction that a conflict or a throttle cancelled.
        let is_passing = |error: &_| {
            lost(error).is_none()
                && reasons(error).iter().any(|code| code.contains("Conflict") || code.contains("Thro"))
        };
        let send =
            || self.store.client.transact_write_items().set_transact_items(Some(writes.clone())).send();
        send.retry(patience())
            .when(is_passing)
            .await
            .map(drop)
            .map_err(|error| lost(&error).map_or_else(|| StoreError::of(error), StoreError::Lost))
    }
}

fn patience() -> ExponentialBuilder {
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(10)).with_max_times(5).with_jitter()
}

impl Store {
    pub fn batch(&self) -> Batch {
        Batch {
            store: self.clone(),
            writes: Vec::new(),
            log_items: Vec::new(),
            may_land_apart: false,
            entries: Vec::new(),
            answers: false,
            precedes_change: false,
        }
    }

    pub(super) async fn put(&self, item: Item) -> Result<(), StoreError> {
        self.put_in(&self.tables.state, item.0).await
    }

    async fn put_in(&self, table: &str, item: Attributes) -> Result<(), StoreError> {
        let put = self.client.put_item().table_name(table).set_item(Some(item));
        let send = || put.clone().send();
        send.retry(patience())
            .when(|error| {
                error.as_service_error().is_some_and(|error| error.is_transaction_conflict_exception())
            })
            .await
            .map(drop)
            .map_err(StoreError::of)
    }

    /// The item after the change, or nothing when the condition failed.
    pub(super) async fn change(&self, change: ItemUpdate) -> Result<Option<Item>, StoreError> {
        self.update(change.in_table(&self.tables.state)).await
    }

    async fn update(&self, change: Update) -> Result<Option<Item>, StoreError> {
        let update = self
            .client
            .update_item()
            .table_name(change.table_name)
            .set_key(Some(change.key))
            .update_expression(change.update_expression)
            .set_condition_expression(change.condition_expression)
            .set_expression_attribute_names(change.expression_attribute_names)
            .set_expression_attribute_values(change.expression_attribute_values)
            .return_values(ReturnValue::AllNew);
        let send = || update.clone().send();
        match send
            .retry(patience())
            .when(|error| {
                error.as_service_error().is_some_and(|error| error.is_transaction_conflict_exception())
            })
            .await
        {
            Ok(updated) => Ok(updated.attributes.map(Item)),
            Err(error)
                if error
                    .as_service_error()
                    .is_some_and(|error| error.is_conditional_check_failed_exception()) =>
            {
                Ok(None)
            }
            Err(error) => Err(StoreError::of(error)),
        }
    }
}
