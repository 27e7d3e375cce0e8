//! Alerts, through ingest and straight from EventBridge, under the template's roles.

use serde_json::json;
use usher_core::common::text::bare;

use crate::rig::{CI_TOKEN, Deployment, configuration};

const TRIGGERS: &str = r#"
    [roles.watcher]
    members = ["trigger:*"]
    allow = ["flag:read"]

    [triggers.ci]
    kind = "webhook"
    token = "NIGHTLY_TOKEN"
    channel = "slack:C0OPS"
    rules = [{ show = [{ command = "flag list" }], suggest = [{ command = "cache purge", input = { key = "home" } }] }]

    [triggers.alarms]
    kind = "cloudwatch"
    channel = "slack:C0OPS"
"#;

#[tokio::test]
async fn an_alert_and_an_alarm_are_posted_by_execute_alone() {
    let rig = Deployment { file: configuration() + TRIGGERS, ..Deployment::default() }.start().await;
    rig.stack.store_secret("NIGHTLY_TOKEN", CI_TOKEN).await;
    rig.call("/v1/triggers/ci", CI_TOKEN, json!({"name": "Nightly"})).await;
    let thread = [rig.heard(), rig.heard(), rig.heard()].map(|shown| shown.text);
    assert_eq!(thread, ["Firing: Nightly", "flag list\nok", "Suggested: cache purge home"]);
    assert_eq!(rig.path(), "Ingest Execute");

    let state = json!({"value": "ALARM", "reason": "Too deep.", "timestamp": "2027-01-02T09:00:40.985+0000"});
    let event = json!({"account": "123456789012", "region": "eu-west-1", "detail": {"alarmName": "Backlog", "state": state}});
    let target = &rig.stack.template.properties("AlarmChanges")["Targets"][0];
    let job = bare(&target["InputTransformer"]["InputTemplate"])
        .replace("<aws.events.event.json>", &event.to_string());
    rig.stack.send_to_target(target, &job).await;
    assert!(rig.heard().text.starts_with("Firing: Backlog\nToo deep."));
    rig.stack.sweep().await;
}
