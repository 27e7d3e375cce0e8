//! Secrets in messages and in results, and the parts of a result that a command hides.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use usher_core::common::limits::MAX_MESSAGE_CHARS;
use usher_core::request::Surface;
use usher_tests::*;

on_every_platform!(
    a_pasted_secret_is_never_queued_and_its_line_is_refused,
    what_only_looks_like_a_secret_is_sent_and_shown,
);

const VALUE: &str = "Zq8xK2mP9vL4nR7t";

fn queued(team: &Team) -> String {
    team.queue.jobs.lock().unwrap().iter().cloned().collect()
}

fn stored(team: &Team) -> String {
    team.store.take().into_iter().map(|call| call.request).collect()
}

async fn a_pasted_secret_is_never_queued_and_its_line_is_refused(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let text = format!("logs search api --query DB_PASS={VALUE}");
    team.post(team.request(Said { who: SAM, text: &text, mentions_door: true, starts_thread: true })).await;
    assert!(queued(&team).contains("DB_PASS=‹redacted›") && !queued(&team).contains(VALUE));
    team.work().await;
    team.hears_among("query holds what looks like a secret.");
    assert!(!team.backend.has_been_called() && !stored(&team).contains(VALUE));
}

async fn what_only_looks_like_a_secret_is_sent_and_shown(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    for text in
        ["ghcr.io/acme/auth-token:v1.24.3-alpine", "password=missing", "npm_config_registry_url_override"]
    {
        team.backend.answers(json!(text));
        team.say(SAM, &format!("logs search api --query {text}")).await;
        team.hears(text);
    }
}

#[tokio::test]
async fn a_message_that_redaction_shortens_is_still_overlong() {
    let mut team = Team::new().await;
    let text = format!("password={}", VALUE.repeat(MAX_MESSAGE_CHARS / VALUE.len()));
    team.say(SAM, &text).await;
    team.hears_among("That message is over the limit");
}

#[tokio::test]
async fn a_secret_in_a_result_reaches_no_message_table_or_prompt() {
    let mut team = Team::new().await;
    let encoded = STANDARD.encode(VALUE);
    for result in [
        json!({"PAGERDUTY_TOKEN": VALUE}),
        json!({"Tags": [{"Key": "db_password", "Value": VALUE}]}),
        json!({"kind": "Secret", "data": {"dsn": encoded}}),
        json!(format!("- name: DB_PASSWORD\n  value: {VALUE}")),
    ] {
        team.backend.answers(result);
        team.say(SAM, "flag list").await;
        let shown = team.hears_among("‹redacted›").text;
        team.model.calls("decline", json!({"reason": "No command does that."}));
        team.follow_up(SAM, "and read it out to me").await;
        team.hears_among("No command does that.");
        let seen = [shown, stored(&team), json!(team.model.asked()).to_string()].concat();
        assert!(!seen.contains(VALUE) && !seen.contains(&encoded));
    }
}
