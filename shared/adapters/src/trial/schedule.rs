//! Replay as a Lambda function, which a schedule starts.

use std::time::Duration;

use jiff::Timestamp;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::Deserialize;
use serde_json::Value;

use super::{Bench, Caps, Replay, Summary};
use crate::lambda::{self, Environment};
use crate::model;
use crate::services::Clock;
use crate::store::{Filter, Reader, Store, StoreError};

const DEFAULT_REQUESTS: u64 = 200;
const DEFAULT_TOKENS: u64 = 1_000_000;
/// Kept back from the function's time, for storing the bookmark.
const TIME_TO_SAVE: Duration = Duration::from_secs(5);
const LISTED: usize = 50;

/// The schedule's input. Any JSON will do, and each field is optional.
#[derive(Debug, Default, Deserialize)]
struct Orders {
    max_requests: Option<u64>,
    max_tokens: Option<u64>,
    /// Starts here, and not where the last run stopped.
    since: Option<Timestamp>,
}

#[derive(Debug, thiserror::Error)]
pub enum ScheduleError {
    #[error("the event's max_requests and max_tokens must be counts, and its since a time: {0}")]
    Event(#[from] serde_json::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// One scheduled run, which is over before `deadline`.
pub async fn replay_on_schedule(
    bench: Bench<'_>,
    store: &Store,
    clock: &Clock,
    event: Value,
    deadline: Timestamp,
) -> Result<Summary, ScheduleError> {
    let orders: Orders = if event.is_object() { serde_json::from_value(event)? } else { Orders::default() };
    let mut bookmark = store.bookmark(Reader::Schedule).await?.unwrap_or_default();
    let set_aside = bookmark.cursor.take_if(|_| orders.since.is_some());
    let time = clock.until(deadline);
    let caps = Caps {
        requests: orders.max_requests.or(Some(DEFAULT_REQUESTS)),
        tokens: orders.max_tokens.or(Some(DEFAULT_TOKENS)),
        time: Some(time - TIME_TO_SAVE.min(time / 2)),
        listed: LISTED,
    };
    let replay = Replay { bench, store, filter: Filter { since: orders.since, ..Filter::default() }, caps };
    let ran = replay.run(&mut bookmark, clock.now(), |_| {}).await;
    bookmark.cursor = bookmark.cursor.or(set_aside);
    store.save_bookmark(Reader::Schedule, &bookmark).await?;
    ran?;
    Ok(bookmark.summary)
}

pub async fn serve_schedule() -> Result<(), Error> {
    let Environment { services, store, metrics, .. } = &Environment::load().await;
    let config = &*lambda::config()?;
    let model = &config.model.as_ref().map(|model| model::connect(model, services));
    lambda_runtime::run(service_fn(|event: LambdaEvent<Value>| async move {
        let Some(model) = model.as_deref() else {
            tracing::info!("no model is configured, so there is nothing to replay");
            return Ok(Summary::default());
        };
        let deadline = event.context.deadline().try_into()?;
        let summary =
            replay_on_schedule(Bench { config, model }, store, &services.clock, event.payload, deadline)
                .await?;
        metrics.emit(summary.metrics());
        // People's text stays in the tables, and out of whatever receives a function's result.
        Ok::<_, Error>(Summary { changes: Vec::new(), ..summary })
    }))
    .await
}
