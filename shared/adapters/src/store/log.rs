//! The audit log: one partition a request, and a timeline across them.

use std::time::Duration;

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use usher_core::catalogue::Class;
use usher_core::common::ids::{PersonId, RequestId};
use usher_core::log::{Attribution, Entry, Outcome, Record, Story};

use super::claims::rank;
use super::item::{BODY, Item, Key, json, text};
use super::schema::{SORT, TIMELINE, TIMELINE_PARTITION, TIMELINE_SORT};
use super::write::Clause;
use super::{Batch, Guard, Lease, Store, StoreError};

/// The timeline's partitions, each of which takes 1,000 writes a second. None may ever be dropped.
const FEEDS: [&str; 10] = ["all", "1", "2", "3", "4", "5", "6", "7", "8", "9"];
const STORIES_AT_ONCE: usize = 8;
/// A list of the records that were written with an item's `body`, and come before it.
const EARLIER: &str = "earlier";
/// Far below an item's 400 KB, and far above the 1 KB that a write is charged by.
const SHARED_ITEM_BYTES: usize = 32_000;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
    /// The requester or the approver.
    pub person: Option<PersonId>,
    /// A command's name, or its first words.
    pub command: Option<String>,
    pub classes: Vec<Class>,
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

pub struct Page {
    /// Each with the cursor that goes on after it.
    pub stories: Vec<(Story, String)>,
    /// Absent at the end. A page may be empty and still have one.
    pub next: Option<String>,
}

fn moment(at: Timestamp) -> String {
    format!("{:020}", at.as_nanosecond().max(0))
}

pub fn time_of_cursor(cursor: &str) -> Option<Timestamp> {
    Timestamp::from_nanosecond(cursor.split_once('#')?.0.parse().ok()?).ok()
}

fn feed_of(request: &RequestId) -> &'static str {
    FEEDS[request.as_str().bytes().map(usize::from).sum::<usize>() % FEEDS.len()]
}

/// An item of the log, with the records that share it to save a write each.
pub(super) struct LogItem {
    step: (RequestId, u8),
    item: Item,
    earlier: Vec<String>,
}

impl LogItem {
    /// The timeline has one row an item, so a listed record is its item's last.
    fn has_room_for(&self, next: &Self) -> bool {
        let records = self.earlier.iter().map(String::as_str);
        let bytes: usize =
            records.chain(self.item.text(BODY)).chain(next.item.text(BODY)).map(str::len).sum();
        self.step == next.step && self.item.text(TIMELINE_SORT).is_none() && bytes <= SHARED_ITEM_BYTES
    }
}

impl From<LogItem> for Item {
    fn from(LogItem { item, earlier, .. }: LogItem) -> Self {
        item.with(EARLIER, (!earlier.is_empty()).then(|| text(format!("[{}]", earlier.join(",")))))
    }
}

fn records_of<'a>(items: impl IntoIterator<Item = &'a Item>) -> Result<Vec<Record>, StoreError> {
    let mut records = Vec::new();
    for item in items {
        records.extend(item.json::<Vec<Record>>(EARLIER)?.into_iter().flatten().chain(item.json(BODY)?));
    }
    Ok(records)
}

impl Batch {
    /// An entry is never written under a key that another one has, so nothing is overwritten.
    pub fn log(&mut self, lease: &Lease, entry: Entry, retention: Option<Duration>) {
        let at = self.store.clock.now();
        // These entries have keys that can be written once, so that one of two racing clicks wins.
        let (within, guard) = match &entry {
            Entry::Spent { .. } => ("!spent".to_owned(), Some(Guard::Offer)),
            Entry::Revised { version, .. } => (format!("!revised#{version}"), Some(Guard::Revision)),
            _ => (format!("{}#{:02}#{}", moment(at), self.entries.len(), lease.holder), None),
        };
        let key = Key::of("request", &lease.request).sorted(format!("{:02}#{within}", rank(&lease.step)));
        let record = Record { at, entry };
        let mut item = Item::new(key, retention.map(|retention| at + retention)).with(BODY, json(&record));

        let listed = match &record.entry {
            Entry::Started(attribution) if attribution.class != Some(Class::Read) => {
                Some((attribution, Outcome::Started))
            }
            Entry::Ended(ending) => Some((&ending.attribution, ending.outcome)),
            _ => None,
        };
        if let Some((attribution, outcome)) = listed {
            item = item
                .with(TIMELINE_PARTITION, text(feed_of(&lease.request)))
                .with(TIMELINE_SORT, text(format!("{}#{}", moment(at), lease.request)))
                .with("person", text(&attribution.person))
                .with("approver", attribution.approver.as_ref().map(text))
                .with(
                    "command",
                    attribution.command.as_ref().map(|name| text(format!("{} ", name.to_lowercase()))),
                )
                .with("class", attribution.class.map(text))
                .with("outcome", text(outcome));
        }
        if guard.is_some() {
            let is_first =
                Clause::only_if("attribute_not_exists(#pk) OR #holder = :me").with("me", text(&lease.holder));
            let table = self.store.tables.log.clone();
            self.put_in(table, item.with("holder", text(&lease.holder)), is_first, guard);
        } else {
            let mut next =
                LogItem { step: (lease.request.clone(), rank(&lease.step)), item, earlier: Vec::new() };
            if let Some(last) = self.log_items.pop_if(|last| last.has_room_for(&next)) {
                next.earlier = last.earlier;
                next.earlier.extend(last.item.text(BODY).map(str::to_owned));
            }
            self.log_items.push(next);
        }
        self.entries.push(record.entry);
    }
}

impl Filter {
    fn expression(&self) -> Clause {
        let mut expression = Clause::default();
        let mut clauses = Vec::new();
        if let Some(person) = &self.person {
            clauses.push("(#person = :person OR #approver = :person)".to_owned());
            expression = expression.with("person", text(person));
        }
        if let Some(command) = &self.command {
            clauses.push("begins_with(#command, :command)".to_owned());
            expression = expression.with("command", text(format!("{} ", command.trim().to_lowercase())));
        }
        let classes: Vec<_> = self.classes.iter().map(text).collect();
        for (name, values) in [("class", classes), ("outcome", self.outcomes.iter().map(text).collect())] {
            let slots: Vec<_> = (0..values.len()).map(|at| format!(":{name}{at}")).collect();
            clauses.extend((!slots.is_empty()).then(|| format!("#{name} IN ({})", slots.join(", "))));
            expression.values.extend(slots.into_iter().zip(values));
        }
        Clause { condition: (!clauses.is_empty()).then(|| clauses.join(" AND ")), ..expression }
    }
}

impl Store {
    pub async fn story(&self, id: &RequestId) -> Result<Option<Story>, StoreError> {
        let items = self.partition(&self.tables.log, Key::of("request", id).partition).await?;
        let records = records_of(&items)?;
        Ok((!records.is_empty()).then(|| Story::of(id.clone(), records)))
    }

    /// The first effect that the log says was begun under this step, and when.
    pub(super) async fn first_start(
        &self,
        lease: &Lease,
    ) -> Result<Option<(Attribution, Timestamp)>, StoreError> {
        let items = self.partition(&self.tables.log, Key::of("request", &lease.request).partition).await?;
        let step = format!("{:02}#", rank(&lease.step));
        let own = items.iter().filter(|item| item.text(SORT).is_some_and(|key| key.starts_with(&step)));
        Ok(records_of(own)?.into_iter().find_map(|Record { at, entry }| match entry {
            Entry::Started(attribution) => Some((attribution, at)),
            _ => None,
        }))
    }

    /// Up to `size` rows of the timeline, without a scan. A request is listed once, at its latest outcome.
    pub async fn page(
        &self,
        filter: &Filter,
        order: Order,
        after: Option<&str>,
        size: u16,
    ) -> Result<Page, StoreError> {
        let mut range =
            [moment(filter.since.unwrap_or(Timestamp::MIN)), filter.until.map_or("~".to_owned(), moment)];
        if let Some(after) = after {
            range[usize::from(order == Order::NewestFirst)] = after.to_owned();
        }
        if range[0] >= range[1] {
            return Ok(Page { stories: Vec::new(), next: None });
        }
        let limit = usize::from(size.max(1));
        // The range includes the cursor's own row, which is dropped below.
        let rows = limit + usize::from(after.is_some());
        let found = try_join_all(FEEDS.map(|feed| self.feed_rows(feed, filter, &range, order, rows))).await?;
        let (cursors, read_to): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let in_order = |one: &String, other: &String| match order {
            Order::OldestFirst => one.cmp(other),
            Order::NewestFirst => other.cmp(one),
        };
        // Past the point that every partition has been read to, one of them may hold an earlier row.
        let mut next = read_to.into_iter().flatten().min_by(in_order);
        let mut cursors = cursors.concat();
        cursors.retain(|cursor| {
            Some(cursor.as_str()) != after && next.as_ref().is_none_or(|end| in_order(cursor, end).is_le())
        });
        cursors.sort_by(in_order);
        if cursors.len() > limit {
            cursors.truncate(limit);
            next = cursors.last().cloned();
        }
        let read = |cursor: String| async move {
            let (at, id) = cursor.split_once('#').unwrap_or_default();
            let story = self.story(&RequestId::new(id)).await?.filter(|story| moment(story.at) == at);
            Ok::<_, StoreError>(story.map(|story| (story, cursor)))
        };
        let stories: Vec<_> = stream::iter(cursors).map(read).buffered(STORIES_AT_ONCE).try_collect().await?;
        Ok(Page { stories: stories.into_iter().flatten().collect(), next })
    }

    /// The cursors of one partition's rows that pass the filter, and how far it was read if there is more.
    async fn feed_rows(
        &self,
        feed: &str,
        filter: &Filter,
        [from, to]: &[String; 2],
        order: Order,
        limit: usize,
    ) -> Result<(Vec<String>, Option<String>), StoreError> {
        let expression =
            filter.expression().with("feed", text(feed)).with("from", text(from)).with("to", text(to));
        let within = "#feed = :feed AND #moment BETWEEN :from AND :to";
        let query = self
            .client
            .query()
            .table_name(&self.tables.log)
            .index_name(TIMELINE)
            .key_condition_expression(within)
            .set_expression_attribute_names(expression.names(within))
            .set_expression_attribute_values(expression.values())
            .set_filter_expression(expression.condition)
            .set_limit(limit.try_into().ok())
            .scan_index_forward(order == Order::OldestFirst);
        let found = query.send().await.map_err(StoreError::of)?;
        let cursor_of = |row| Item(row).text(TIMELINE_SORT).unwrap_or_default().to_owned();
        let read_to = found.last_evaluated_key.filter(|key| !key.is_empty()).map(cursor_of);
        Ok((found.items.unwrap_or_default().into_iter().map(cursor_of).collect(), read_to))
    }
}
