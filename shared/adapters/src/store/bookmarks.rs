//! Where a replay stopped, and what it found. These are the only items that replay writes.

use serde::Serialize;
use serde::de::DeserializeOwned;
use usher_core::common::limits::THREAD_MEMORY;

use super::item::{BODY, Item, Key, json, text};
use super::{Store, StoreError};

const KIND: &str = "replay";
const CURSOR: &str = "cursor";

/// Each keeps its own place in the log.
#[derive(Clone, Copy, Debug, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Reader {
    Schedule,
    CommandLine,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bookmark<S> {
    pub cursor: Option<String>,
    pub summary: S,
}

impl<S> Bookmark<S> {
    /// An item holds 400 KB, and the replay function may not write a body's parts.
    pub const MAX_SUMMARY_BYTES: usize = 350_000;
}

impl Store {
    pub async fn bookmark<S: DeserializeOwned + Default>(
        &self,
        reader: Reader,
    ) -> Result<Option<Bookmark<S>>, StoreError> {
        let Some(place) = self.get(Key::of(KIND, reader)).await? else { return Ok(None) };
        let summary = self.get(summary_key(reader)).await?.map(|item| item.json(BODY)).transpose()?;
        Ok(Some(Bookmark {
            cursor: place.text(CURSOR).map(str::to_owned),
            summary: summary.flatten().unwrap_or_default(),
        }))
    }

    /// The summary quotes people, so it expires as their threads do. The cursor stays.
    pub async fn save_bookmark<S: Serialize>(
        &self,
        reader: Reader,
        bookmark: &Bookmark<S>,
    ) -> Result<(), StoreError> {
        self.put(
            Item::new(summary_key(reader), self.after(THREAD_MEMORY)).with(BODY, json(&bookmark.summary)),
        )
        .await?;
        self.put(Item::new(Key::of(KIND, reader), None).with(CURSOR, bookmark.cursor.as_ref().map(text)))
            .await
    }
}

fn summary_key(reader: Reader) -> Key {
    Key::of(KIND, reader).sorted("summary")
}
