//! The log as the page reads it: one request's trace, or a page of requests.

use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{Path, State};
use serde::Deserialize;
use serde_json::{Value, json};
use usher_adapters::ingest::Problem;
use usher_adapters::store::{Filter, Order, time_of_cursor};
use usher_core::catalogue::Class;
use usher_core::common::ids::{PersonId, RequestId};
use usher_core::log::{Outcome, Story};
use usher_core::reply::why;

use super::api::{Answer, Asked, Shared, invalid};
use crate::commands::audit::{DAY, time};

const PAGE: u16 = 30;
/// A filter that matches little reads more rows at a time, up to this many.
const MAX_ROWS_READ: u16 = 480;
/// After this the page gets what has been found, and asks for more.
const TIME_TO_SEARCH: Duration = Duration::from_millis(80);
/// Far above any id or cursor, and within the store's limit on a key.
const MAX_KEY_BYTES: usize = 200;

fn told(story: &Story) -> Value {
    let mut told = json!(story);
    told["events"] = json!(why::events(story));
    for (position, attempt) in story.attempts.iter().enumerate() {
        told["attempts"][position]["fault"] = attempt.fault.as_ref().map(ToString::to_string).into();
    }
    told
}

fn require_short(key: &str) -> Result<(), Problem> {
    let is_short = (1..=MAX_KEY_BYTES).contains(&key.len());
    is_short.then_some(()).ok_or_else(|| invalid(format!("an id or a cursor has 1 to {MAX_KEY_BYTES} bytes")))
}

/// `null` for a message of which nothing is stored, or nothing yet.
pub(super) async fn story(State(playground): Shared, Path(id): Path<RequestId>) -> Answer {
    require_short(id.as_str())?;
    Ok(Json(playground.chat.runner.door().store.story(&id).await?.as_ref().map(told).into()))
}

/// The filters of `usher audit`, and a cursor.
#[derive(Deserialize)]
pub(super) struct Search {
    after: Option<String>,
    since: Option<String>,
    until: Option<String>,
    person: Option<PersonId>,
    command: Option<String>,
    class: Option<Class>,
    outcome: Option<Outcome>,
}

pub(super) async fn page(State(playground): Shared, Asked(search): Asked<Search>) -> Answer {
    let Search { mut after, since, until, person, command, class, outcome } = search;
    after.as_deref().map(require_short).transpose()?;
    let moment =
        |text: Option<String>, of_date| text.map(|text| time(&text, of_date).map_err(invalid)).transpose();
    let filter = Filter {
        since: moment(since, Duration::ZERO)?,
        until: moment(until, DAY)?,
        person,
        command,
        classes: Vec::from_iter(class),
        outcomes: Vec::from_iter(outcome),
    };
    let (door, began) = (playground.chat.runner.door(), Instant::now());
    let (mut stories, mut rows) = (Vec::new(), PAGE);
    loop {
        let page = door.store.page(&filter, Order::NewestFirst, after.as_deref(), rows).await?;
        stories.extend(page.stories.iter().map(|(story, _)| told(story)));
        (after, rows) = (page.next, MAX_ROWS_READ.min(rows * 2));
        if after.is_none() || stories.len() > usize::from(PAGE / 2) || began.elapsed() > TIME_TO_SEARCH {
            let read_to = after.as_deref().and_then(time_of_cursor);
            return Ok(Json(json!({"stories": stories, "next": after, "read_to": read_to})));
        }
    }
}
