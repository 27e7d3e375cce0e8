//! The bodies that monitoring systems post, and the patterns of schedules.

use std::sync::LazyLock;

use serde_json::{Value, json};
use usher::starter::{ModelChoice, Starter, configuration};
use usher_adapters::job::Job;
use usher_core::catalogue::{Schedule, line};
use usher_core::common::ids::TriggerName;
use usher_core::common::redact::redact_json;
use usher_core::common::time::Zone;
use usher_core::config::Config;
use usher_core::reply::{Part, Span, alerts};
use usher_core::request::alert::{Notification, TriggerKind};

use crate::NOW;

const TRIGGER: &str = r#"
[roles.watcher]
members = ["trigger:alerts"]
allow = ["*:read"]

[triggers.alerts]
kind = "webhook"
token = "ALERTS_TOKEN"
channel = "local:general"

[[triggers.alerts.rules]]
when = "alert.name != 'Quiet'"
show = [{ command = "deploy status", input = { service = "{{ alert.labels.service }}" } }]
suggest = [{ command = "deploy rollback", input = { service = "{{ alert.name }}", env = "staging" } }]
"#;

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    Config::load(&(configuration(&ModelChoice::Openai, &[Starter::Operations]) + TRIGGER)).unwrap()
});

/// The first line is the trigger's kind and the rest its body, or else the text is a cron pattern.
pub fn an_alert_fills_only_the_values_that_its_rule_names(text: &str) {
    let (kind, body) = text.split_once('\n').unwrap_or_default();
    let (Ok(kind), Ok(mut event)) =
        (serde_json::from_value::<TriggerKind>(kind.into()), serde_json::from_str::<Value>(body))
    else {
        return a_schedule_moves_forward(text);
    };
    redact_json(&mut event);
    let (trigger, delivery) = (TriggerName::new("alerts"), "1".into());
    let sent = Notification { trigger, event, received: Some(NOW), delivery, done: 0 };
    let Ok(changes) = sent.changes(kind, NOW) else { return };
    let Ok(Job::Trigger(queued)) = Job::decode(&Job::Trigger(sent).encode()) else {
        panic!("the job that ingest acknowledged cannot be read");
    };
    assert_eq!(queued.changes(kind, NOW).unwrap(), changes);

    for change in changes {
        let (alert, catalogue) = (&change.alert, &CONFIG.catalogue);
        let applied = CONFIG.triggers[&queued.trigger].apply(catalogue, alert, &queued.event, NOW);
        for suggestion in &applied.suggestions {
            let input = Value::from_iter(line::parse(catalogue, suggestion).unwrap().input);
            assert_eq!(input, json!({"service": alert.name, "env": "staging"}), "{suggestion}");
        }
        let reply =
            alerts::alert(&alert.abridged(), change.status).then(alerts::rule_failures(&applied.failures));
        for part in &reply.parts {
            let (Part::Text(spans) | Part::Note(spans)) = part else { panic!("an alert is only text") };
            assert!(!spans.iter().any(|span| matches!(span, Span::Person(_))));
        }
    }
}

fn a_schedule_moves_forward(pattern: &str) {
    let Ok(schedule) = Schedule::try_from(pattern.to_owned()) else { return };
    assert!(schedule.next_after(NOW, &Zone::default()).is_none_or(|next| next > NOW));
}
