//! When a failed call of a model is sent again. It follows the providers' own SDKs.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use jiff::Timestamp;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use crate::services::{Clock, retry_after};

const RETRIES: usize = 2;
const FIRST_WAIT: Duration = Duration::from_millis(400);
/// With less than this left, a retry would only turn the real cause into a timeout.
const TIME_TO_ANSWER: Duration = Duration::from_secs(1);
/// These come as 429 too, and no wait lifts them.
const SPENDING_LIMITS: [&str; 2] = ["insufficient_quota", "enforced_spend_limit_reached"];

/// The retries that one call has left.
pub struct Retries<'a> {
    clock: &'a Clock,
    deadline: Timestamp,
    waits: ExponentialBackoff,
}

impl<'a> Retries<'a> {
    pub fn within(time: Duration, clock: &'a Clock) -> Self {
        let waits = ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_times(RETRIES);
        let deadline = clock.now().checked_add(time).unwrap_or(Timestamp::MAX);
        Self { clock, deadline, waits: waits.with_jitter().build() }
    }

    /// Takes a retry and waits for it. It answers false at once when none is left, or when the
    /// wait would pass the deadline.
    pub async fn wait(&mut self, headers: &HeaderMap) -> bool {
        let Some(backoff) = self.waits.next() else { return false };
        let wait = retry_after(headers, self.clock.now()).unwrap_or(backoff);
        if wait.saturating_add(TIME_TO_ANSWER) > self.clock.until(self.deadline) {
            return false;
        }
        tracing::info!(?wait, "the model will be asked again");
        self.clock.sleep(wait).await;
        true
    }
}

pub fn is_temporary(status: StatusCode, headers: &HeaderMap, body: &str) -> bool {
    match headers.get("x-should-retry").map(|advice| advice.as_bytes()) {
        Some(b"true") => true,
        Some(b"false") => false,
        _ if SPENDING_LIMITS.iter().any(|code| body.contains(code)) => false,
        _ => matches!(status.as_u16(), 408 | 409 | 429 | 500..),
    }
}
