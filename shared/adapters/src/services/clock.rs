use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jiff::Timestamp;

/// The system's time, which a test can set back, and move forward.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    behind: Duration,
    ahead_ms: Arc<AtomicU64>,
    skips_waits: bool,
}

impl Clock {
    pub fn behind(behind: Duration) -> Self {
        Self { behind, ..Self::default() }
    }

    /// For tests: it moves forward where another would sleep.
    pub fn skipping_waits() -> Self {
        Self { skips_waits: true, ..Self::default() }
    }

    pub async fn sleep(&self, time: Duration) {
        if self.skips_waits { self.advance(time) } else { tokio::time::sleep(time).await }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::now() - self.behind + Duration::from_millis(self.ahead_ms.load(Ordering::Relaxed))
    }

    /// Zero once the time has passed.
    pub fn until(&self, time: Timestamp) -> Duration {
        time.duration_since(self.now()).try_into().unwrap_or_default()
    }

    pub fn advance(&self, by: Duration) {
        self.ahead_ms.fetch_add(by.as_millis() as u64, Ordering::Relaxed);
    }
}
