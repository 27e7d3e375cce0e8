//! Replay on a schedule that a restart neither resets nor repeats.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use usher_adapters::store::Reader;
use usher_eval::Evaluator;
use usher_eval::replay::{Bookmark, Summary, replay_on_schedule};

use crate::local::Runner;

/// As long as the replay function gets.
const TIME_ALLOWED: Duration = Duration::from_secs(900);

pub async fn on_schedule(runner: Arc<Runner>, every: Duration) {
    loop {
        let pause = replay_if_due(&runner, every).await.unwrap_or_else(|error| {
            tracing::error!(%error, "the scheduled replay failed");
            every
        });
        tokio::time::sleep(pause).await;
    }
}

/// Returns the time until the next one.
async fn replay_if_due(runner: &Runner, every: Duration) -> Result<Duration> {
    let door = runner.door();
    let (store, clock) = (&door.store, &door.services.clock);
    let Some(model) = door.model.as_deref() else { return Ok(every) };
    let Some(last) = store.bookmark::<Summary>(Reader::Schedule).await? else {
        let start = Bookmark { cursor: None, summary: Summary { at: clock.now(), ..Summary::default() } };
        store.save_bookmark(Reader::Schedule, &start).await?;
        return Ok(every);
    };
    let wait = clock.until(last.summary.at.checked_add(every)?);
    if !wait.is_zero() {
        return Ok(wait);
    }
    let evaluator = Evaluator { config: &door.config, model };
    let summary =
        replay_on_schedule(evaluator, store, clock, Value::Null, clock.now() + TIME_ALLOWED).await?;
    tracing::info!(replayed = summary.replayed, changed = summary.changed, "the scheduled replay ran");
    door.metrics.emit(summary.metrics());
    Ok(every)
}
