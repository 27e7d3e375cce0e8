//! Threads that others began, and forwarded messages.

use serde_json::{Value, json};
use usher_tests::fake::slack::signed;
use usher_tests::*;

const ROLLBACK: &str = "roll it back in staging";

fn alertmanager() -> Value {
    let fields = json!([{"title": "severity", "value": "page"}]);
    json!({"bot_id": "B1", "text": "", "attachments": [{"fallback": "x", "title": "[FIRING:1] HighLatency", "text": "checkout-v2 is slow", "fields": fields}]})
}

fn reads_of_the_thread(team: &Team) -> usize {
    team.slack.workspace().methods.iter().filter(|method| *method == "conversations.replies").count()
}

#[tokio::test]
async fn a_value_from_a_bots_attachment_is_one_tap_from_its_offer_and_never_reaches_the_verifier() {
    let mut team = Team::new().await;
    let section = json!({"type": "section", "text": {"type": "mrkdwn", "text": "since the last deploy"}});
    let button = json!({"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Acknowledge"}}]});
    team.slack.has_thread([alertmanager(), json!({"bot_id": "B2", "text": "", "blocks": [section, button]})]);
    let rollback = json!({"service": "checkout-v2", "env": "staging"});
    team.model.calls("deploy_rollback", rollback.clone());
    team.follow_up(ANA, ROLLBACK).await;
    let question = team.hears_among("[checkout-v2]");
    let prompt = team.model.asked().remove(0).to_string();
    assert!(
        ["HighLatency", "checkout-v2 is slow", "page", "since the last deploy"]
            .iter()
            .all(|said| prompt.contains(said))
    );
    assert!(!prompt.contains("Acknowledge"));

    team.model.binds("deploy_rollback", rollback);
    team.click(ANA, &question, "checkout-v2").await;
    team.hears_among("deploy rollback checkout-v2 --env staging");
    let asked = team.model.asked();
    let [.., operator, verifier] = asked.as_slice() else { panic!("{asked:?}") };
    assert!(operator.to_string().contains("HighLatency") && !verifier.to_string().contains("HighLatency"));
    assert_eq!(reads_of_the_thread(&team), 1);
    assert!(!json!(team.audit().await).to_string().contains("HighLatency"));
}

#[tokio::test]
async fn of_a_long_thread_the_first_and_the_latest_are_kept_and_even_ones_own_supply_no_value() {
    let mut team = Team::new().await;
    let own = (1..=30).map(
        |number| json!({"user": "U0ANA", "text": format!("web-{number:02} is fine, token=abcd1234efgh5678")}),
    );
    team.slack.has_thread([alertmanager()].into_iter().chain(own));
    team.model.calls("deploy_status", json!({"service": "web-30"}));
    team.follow_up(ANA, "what is it running?").await;
    team.hears_among("[web-30]");
    let prompt = team.model.asked().remove(0).to_string();
    assert!(
        prompt.contains("HighLatency")
            && prompt.contains("web-30")
            && !prompt.contains("web-10")
            && !prompt.contains("abcd1234")
    );
}

#[tokio::test]
async fn a_thread_that_cannot_be_read_does_not_stop_the_request_and_a_new_one_is_not_read() {
    let mut team = Team::new().await;
    team.say(ANA, "flag list").await;
    team.heard();
    assert_eq!(reads_of_the_thread(&team), 0);

    team.slack.has_thread([alertmanager()]);
    team.slack.workspace().failures.push(("conversations.replies", "missing_scope"));
    for _ in 0..2 {
        team.follow_up(ANA, "flag list").await;
        team.hears("ok");
    }
    assert_eq!(reads_of_the_thread(&team), 1);
}

#[tokio::test]
async fn a_forwarded_message_is_context_too() {
    let mut team = Team::new().await;
    let mut envelope = team
        .slack
        .event(&Said { who: ANA, text: ROLLBACK, mentions_door: true, starts_thread: true }, ROLLBACK);
    envelope["event"]["attachments"] =
        json!([{"is_share": true, "text": "billing-v2 drops requests"}, {"text": "a link's preview"}]);
    team.model.calls("deploy_rollback", json!({"service": "billing-v2", "env": "staging"}));
    team.send(signed(envelope.to_string(), team.now())).await;
    team.hears_among("[billing-v2]");
    let prompt = team.model.asked().remove(0).to_string();
    assert!(prompt.contains("drops requests") && !prompt.contains("link's preview"));
}
