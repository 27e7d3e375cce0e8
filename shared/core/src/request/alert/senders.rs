//! The body of each kind of sender. Fields that the door does not need are left to the rules' `event`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Alert, AlertChange, AlertStatus, Notification, ScheduledTime, TriggerKind};
use crate::common::text::bare;

type Labels = BTreeMap<String, String>;

pub fn read(
    kind: TriggerKind,
    notification: &Notification,
    received: Timestamp,
) -> Result<Vec<AlertChange>, String> {
    let event = &notification.event;
    let changes = match kind {
        TriggerKind::Alertmanager | TriggerKind::Grafana => Group::deserialize(event)
            .map(|group| group.alerts.into_iter().map(|alert| alert.change(received)).collect()),
        TriggerKind::PagerDuty => {
            PagerDuty::deserialize(event).map(|body| Vec::from_iter(body.event.change()))
        }
        TriggerKind::CloudWatch => CloudWatch::deserialize(event).map(|alarm| Vec::from_iter(alarm.change())),
        TriggerKind::Webhook => {
            Webhook::deserialize(event).map(|body| vec![body.change(notification, received)])
        }
        TriggerKind::Schedule => ScheduledTime::deserialize(event).map(|ScheduledTime { time, .. }| {
            let alert = Alert { name: notification.trigger.to_string(), ..Alert::default() };
            vec![AlertChange { key: time.to_string(), status: AlertStatus::Firing, at: time, alert }]
        }),
    };
    changes.map_err(|error| error.to_string())
}

fn first_given<'a>(texts: impl IntoIterator<Item = Option<&'a String>>) -> Option<String> {
    texts.into_iter().flatten().find(|text| !text.trim().is_empty()).cloned()
}

fn labels<const N: usize>(fields: [(&str, &Value); N]) -> Labels {
    fields
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.to_owned(), bare(value)))
        .collect()
}

/// Alertmanager's, of which Grafana's is a superset.
#[derive(Deserialize)]
struct Group {
    alerts: Vec<GroupedAlert>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GroupedAlert {
    status: AlertStatus,
    labels: Labels,
    annotations: Option<Labels>,
    starts_at: Timestamp,
    fingerprint: Option<String>,
    #[serde(rename = "generatorURL")]
    generator_url: Option<String>,
}

impl GroupedAlert {
    fn change(mut self, received: Timestamp) -> AlertChange {
        // An alert that fires again has the same labels, and a new start.
        let key = format!(
            "{} {}",
            self.starts_at,
            self.fingerprint.unwrap_or_else(|| format!("{:?}", self.labels))
        );
        let annotations = self.annotations.unwrap_or_default();
        let alert = Alert {
            name: self.labels.remove("alertname").unwrap_or_default(),
            summary: first_given(["summary", "description", "message"].map(|name| annotations.get(name)))
                .unwrap_or_default(),
            labels: self.labels,
            url: first_given([self.generator_url.as_ref()]),
        };
        AlertChange { key, status: self.status, at: received, alert }
    }
}

#[derive(Deserialize)]
struct PagerDuty {
    event: PagerDutyEvent,
}

#[derive(Deserialize)]
struct PagerDutyEvent {
    event_type: String,
    occurred_at: Timestamp,
    data: Value,
}

impl PagerDutyEvent {
    fn change(self) -> Option<AlertChange> {
        let status = match self.event_type.as_str() {
            "incident.triggered" | "incident.reopened" => AlertStatus::Firing,
            "incident.resolved" => AlertStatus::Resolved,
            _ => return None,
        };
        let data = &self.data;
        let alert = Alert {
            name: data["title"].as_str().unwrap_or_default().to_owned(),
            summary: String::new(),
            labels: labels([
                ("number", &data["number"]),
                ("service", &data["service"]["summary"]),
                ("urgency", &data["urgency"]),
                ("priority", &data["priority"]["summary"]),
            ]),
            url: data["html_url"].as_str().map(str::to_owned),
        };
        Some(AlertChange { key: bare(&data["id"]), status, at: self.occurred_at, alert })
    }
}

#[derive(Deserialize)]
struct CloudWatch {
    account: String,
    region: String,
    detail: Alarm,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Alarm {
    alarm_name: String,
    state: AlarmState,
    #[serde(default)]
    configuration: Value,
}

#[derive(Deserialize)]
struct AlarmState {
    value: String,
    #[serde(default)]
    reason: String,
    timestamp: Timestamp,
}

impl CloudWatch {
    fn change(self) -> Option<AlertChange> {
        let Self { account, region, detail: Alarm { alarm_name: name, state, configuration } } = self;
        let status = match state.value.as_str() {
            "ALARM" => AlertStatus::Firing,
            "OK" => AlertStatus::Resolved,
            _ => return None,
        };
        let metrics = configuration["metrics"].as_array().into_iter().flatten();
        let dimensions =
            metrics.filter_map(|metric| metric["metricStat"]["metric"]["dimensions"].as_object()).flatten();
        let mut labels: Labels = dimensions.map(|(name, value)| (name.clone(), bare(value))).collect();
        let key = format!("{account} {region} {name}");
        labels.extend([("account".to_owned(), account), ("region".to_owned(), region)]);
        Some(AlertChange {
            key,
            status,
            at: state.timestamp,
            alert: Alert { name, summary: state.reason, labels, url: None },
        })
    }
}

/// Any object. A Slack workflow can send only flat text, so every field is optional.
#[derive(Deserialize)]
struct Webhook {
    id: Option<Value>,
    name: Option<String>,
    summary: Option<String>,
    labels: Option<Map<String, Value>>,
    url: Option<String>,
    #[serde(default)]
    status: Value,
}

impl Webhook {
    fn change(self, notification: &Notification, received: Timestamp) -> AlertChange {
        let is_resolved =
            self.status.as_str().is_some_and(|status| status.trim().eq_ignore_ascii_case("resolved"));
        let alert = Alert {
            name: first_given([self.name.as_ref()]).unwrap_or_else(|| notification.trigger.to_string()),
            summary: self.summary.unwrap_or_default(),
            labels: self.labels.into_iter().flatten().map(|(name, value)| (name, bare(&value))).collect(),
            url: self.url,
        };
        AlertChange {
            key: first_given([self.id.as_ref().map(bare).as_ref()])
                .unwrap_or_else(|| notification.delivery.clone()),
            status: if is_resolved { AlertStatus::Resolved } else { AlertStatus::Firing },
            at: received,
            alert,
        }
    }
}
