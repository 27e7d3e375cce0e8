//! What a trigger hands to the door: alerts that fire or end, and the times of a schedule.

mod senders;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use crate::common::ids::TriggerName;
use crate::common::limits::{MAX_ALERT_LABELS, MAX_ALERT_NAME_CHARS, MAX_TURN_CHARS};
use crate::common::links;
use crate::common::text::{clip, tidy};

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TriggerKind {
    Alertmanager,
    Grafana,
    PagerDuty,
    CloudWatch,
    Webhook,
    Schedule,
}

/// One body that a trigger's sender sent. It may hold many alerts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notification {
    pub trigger: TriggerName,
    pub event: Value,
    /// Absent when EventBridge queued it, without ingest.
    #[serde(default)]
    pub received: Option<Timestamp>,
    /// Names an alert that has no id of its own.
    #[serde(default)]
    pub delivery: String,
    /// How many of its alerts earlier jobs have dealt with.
    #[serde(default)]
    pub done: usize,
}

/// What rules see as `alert`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub name: String,
    pub summary: String,
    pub labels: BTreeMap<String, String>,
    pub url: Option<String>,
}

/// What a notification says of one alert.
#[derive(Clone, Debug, PartialEq)]
pub struct AlertChange {
    /// The same for each repeat of an alert, and for its end.
    pub key: String,
    pub status: AlertStatus,
    /// The sender's own time for the change where it gives one, and otherwise that of its arrival.
    pub at: Timestamp,
    pub alert: Alert,
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AlertStatus {
    Firing,
    Resolved,
}

/// The event of a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduledTime {
    pub time: Timestamp,
    /// Where several times were missed, the first of them. `time` is then the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed_from: Option<Timestamp>,
}

#[derive(Debug, thiserror::Error)]
#[error("the body is not what a trigger of the kind `{kind}` takes: {cause}")]
pub struct WrongBody {
    kind: TriggerKind,
    cause: String,
}

impl Notification {
    /// Each alert once. An event that neither starts nor ends an alert has none.
    pub fn changes(&self, kind: TriggerKind, now: Timestamp) -> Result<Vec<AlertChange>, WrongBody> {
        let read = senders::read(kind, self, self.received.unwrap_or(now));
        let changes = read.map_err(|cause| WrongBody { kind, cause: clip(&cause, MAX_ALERT_NAME_CHARS) })?;
        let by_key: indexmap::IndexMap<_, _> =
            changes.into_iter().map(|change| (change.key.clone(), change)).collect();
        Ok(by_key.into_values().collect())
    }
}

impl Alert {
    /// As much of it as a message shows. Rules see all of it, so that no value is cut short.
    pub fn abridged(&self) -> Self {
        let short = |text: &str| clip(&tidy(text), MAX_ALERT_NAME_CHARS);
        Self {
            name: short(&self.name),
            summary: clip(&tidy(&self.summary), MAX_TURN_CHARS),
            labels: self
                .labels
                .iter()
                .take(MAX_ALERT_LABELS)
                .map(|(name, value)| (short(name), short(value)))
                .collect(),
            url: self.url.as_deref().and_then(links::whole),
        }
    }
}
