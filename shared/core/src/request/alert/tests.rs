use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::fixtures::seeded;

fn read(kind: TriggerKind, event: Value) -> Result<Vec<AlertChange>, WrongBody> {
    let notification = Notification {
        trigger: TriggerName::new("ci"),
        event,
        received: None,
        delivery: "d1".into(),
        done: 0,
    };
    notification.changes(kind, Timestamp::UNIX_EPOCH)
}

#[test]
fn a_webhook_needs_no_field() {
    let [change] = &read(TriggerKind::Webhook, json!({"id": "", "status": 3})).unwrap()[..] else { panic!() };
    assert_eq!(
        (change.key.as_str(), change.alert.name.as_str(), change.status),
        ("d1", "ci", AlertStatus::Firing)
    );
}

#[test]
fn an_alert_that_is_listed_twice_counts_once() {
    let alert = |starts| json!({"status": "firing", "labels": {"alertname": "Down"}, "startsAt": starts});
    let alerts = ["2027-01-01T10:00:00Z", "2027-01-01T11:00:00+01:00", "2027-01-01T12:00:00Z"].map(alert);
    assert_eq!(read(TriggerKind::Alertmanager, json!({"alerts": alerts})).unwrap().len(), 2);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn what_is_shown_of_an_alert_is_bounded(text in "\\PC{0,3000}", count in 0..60usize) {
        let labels: serde_json::Map<_, _> = (0..count).map(|at| (format!("{at}{text}"), json!(text))).collect();
        let event = json!({"name": text, "summary": text, "url": text, "labels": labels});
        let shown = read(TriggerKind::Webhook, event).unwrap()[0].alert.abridged();
        let label_chars: usize = shown.labels.iter().map(|(name, value)| name.chars().count() + value.chars().count()).sum();
        prop_assert!(label_chars <= 2 * MAX_ALERT_LABELS * MAX_ALERT_NAME_CHARS);
        prop_assert!(shown.name.chars().count() <= MAX_ALERT_NAME_CHARS && shown.summary.chars().count() <= MAX_TURN_CHARS);
    }
}
