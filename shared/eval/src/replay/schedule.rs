//! Replay as a Lambda function, which a schedule starts.

use std::time::Duration;

use jiff::Timestamp;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::Deserialize;
use serde_json::Value;
use usher_adapters::lambda::{self, Environment};
use usher_adapters::model;
use usher_adapters::services::Clock;
use usher_adapters::store::{Filter, Reader, Store, StoreError};

use super::{Bookmark, Caps, Replay, Summary, save_bookmark};
use crate::Evaluator;

const DEFAULT_REQUESTS: u64 = 200;
const DEFAULT_TOKENS: u64 = 1_000_000;
/// Kept back from the function's time, for storing the bookmark.
const TIME_TO_SAVE: Duration = Duration::from_secs(5);
const LISTED: usize = 50;

/// The schedule's input. Any JSON will do, and each field is optional.
#[derive(Debug, Default, Deserialize)]
struct ScheduleInput {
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
    evaluator: Evaluator<'_>,
    store: &Store,
    clock: &Clock,
    event: Value,
    deadline: Timestamp,
) -> Result<Summary, ScheduleError> {
    let input: ScheduleInput =
        if event.is_object() { serde_json::from_value(event)? } else { ScheduleInput::default() };
    let mut bookmark: Bookmark = store.bookmark(Reader::Schedule).await?.unwrap_or_default();
    let set_aside = bookmark.cursor.take_if(|_| input.since.is_some());
    let time = clock.until(deadline);
    let caps = Caps {
        requests: input.max_requests.or(Some(DEFAULT_REQUESTS)),
        tokens: input.max_tokens.or(Some(DEFAULT_TOKENS)),
        time: Some(time - TIME_TO_SAVE.min(time / 2)),
        listed: LISTED,
    };
    let replay =
        Replay { evaluator, store, filter: Filter { since: input.since, ..Filter::default() }, caps };
    let ran = replay.run(&mut bookmark, clock.now(), |_| {}).await;
    bookmark.cursor = bookmark.cursor.or(set_aside);
    save_bookmark(store, Reader::Schedule, &bookmark).await?;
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
            replay_on_schedule(Evaluator { config, model }, store, &services.clock, event.payload, deadline)
                .await?;
        metrics.emit(summary.metrics());
        // People's text stays in the tables, and out of whatever receives a function's result.
        Ok::<_, Error>(Summary { changes: Vec::new(), ..summary })
    }))
    .await
}
