//! What is stored of the alerts that had no thread of their own.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::common::ids::RequestId;
use crate::common::limits::STORM_PAUSE;
use crate::request::alert::{Alert, AlertStatus};

/// An alert that waits for its trigger's next summary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldAlert {
    pub request: RequestId,
    pub alert: Alert,
    pub status: AlertStatus,
    pub held_at: Timestamp,
}

/// A summary waits a little for more alerts, so that a storm makes few of them.
pub fn is_summary_due(held: &[HeldAlert], now: Timestamp) -> bool {
    held.iter().any(|alert| alert.held_at + STORM_PAUSE <= now)
}
