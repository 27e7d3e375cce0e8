//! What is particular to Slack.

use std::time::Duration;

use axum::body::Body;
use axum::http::{Request, StatusCode};
use serde_json::{Value, json};
use usher_tests::fake::slack::signed;
use usher_tests::*;

fn mention(team: &Team, markup: &str) -> Value {
    team.slack.event(&Said { who: ANA, text: "", mentions_door: true, starts_thread: true }, markup)
}

async fn send(team: &mut Team, event: &Value) {
    team.send(signed(event.to_string(), team.now())).await;
}

#[tokio::test]
async fn the_handshakes_are_answered() {
    let mut team = Team::new().await;
    let challenge = signed(json!({"type": "url_verification", "challenge": "c1"}).to_string(), team.now());
    assert_eq!(team.post(challenge).await, (StatusCode::OK, json!({"challenge": "c1"})));
    assert_eq!(team.post(signed("ssl_check=1&token=x".into(), team.now())).await.0, StatusCode::OK);
}

#[tokio::test]
async fn a_bad_request_gets_its_status_and_queues_nothing() {
    let mut team = Team::new().await;
    let (body, now) = (mention(&team, "flag list").to_string(), team.now());
    let tampered = signed(body.clone(), now).map(|_| Body::from(body.replace("flag", "repo")));
    for (request, status) in [
        (tampered, 401),
        (signed(body.clone(), now - Duration::from_secs(302)), 401),
        (signed(body.clone(), now + Duration::from_secs(400)), 401),
        (Request::post("/slack").body(Body::from(body.clone())).unwrap(), 401),
        (signed(format!("{{\"pad\": \"{}\"}}", "x".repeat(1 << 20)), now), 413),
        (signed("{broken".into(), now), 400),
    ] {
        let (got, problem) = team.post(request).await;
        assert_eq!((got.as_u16(), problem["detail"].is_string()), (status, true));
    }
}

#[tokio::test]
async fn an_event_is_not_acknowledged_unless_it_is_queued() {
    let mut team = Team::new().await;
    team.queue.is_down.store(true, std::sync::atomic::Ordering::SeqCst);
    assert_eq!(
        team.post(signed(mention(&team, "flag list").to_string(), team.now())).await.0,
        StatusCode::SERVICE_UNAVAILABLE
    );
    team.queue.is_down.store(false, std::sync::atomic::Ordering::SeqCst);
    team.redeliver().await;
    team.hears("ok");
}

#[tokio::test]
async fn a_line_gets_a_reaction_while_its_backend_is_slow() {
    let mut team = Team::new().await;
    let (held, slack) = (team.backend.holds_answers(), team.slack.clone());
    let answering = async move {
        while slack.workspace().reactions.is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        drop(held);
    };
    tokio::join!(team.say(ANA, "flag list"), answering);
    team.hears("ok");
    assert_eq!(team.slack.workspace().reactions.last().unwrap(), "-eyes");
}

#[tokio::test]
async fn execute_does_not_ask_again_who_route_was_told_of() {
    let mut team = Team::new().await;
    team.post(team.request(Said { who: ANA, text: "flag list", mentions_door: true, starts_thread: true }))
        .await;
    team.step().await;
    team.redeploy(Setup::default()).await;
    team.work().await;
    team.hears("ok");
    assert_eq!(team.slack.workspace().methods.iter().filter(|method| *method == "users.info").count(), 1);
}

#[tokio::test]
async fn a_mention_is_answered_once_in_its_thread_under_a_reaction() {
    let mut team = Team::new().await;
    team.model.binds("flag_list", json!({}));
    let event = mention(&team, "which flags are there?");
    send(&mut team, &event).await;
    assert_eq!(team.hears("routed: flag list\nok").native["thread_ts"], event["event"]["ts"]);
    assert_eq!(team.slack.workspace().reactions, ["+eyes", "-eyes"]);

    team.redeliver().await;
    let mut twin = event.clone();
    (twin["event"]["type"], twin["event_id"]) = ("message".into(), "EvOther".into());
    send(&mut team, &twin).await;
    assert_eq!(team.backend.calls().len(), 1);
}

#[tokio::test]
async fn a_host_name_that_slack_linked_is_the_value_as_typed() {
    let mut team = Team::new().await;
    let event = mention(&team, "cache purge <http://a.example.org|a.example.org>");
    send(&mut team, &event).await;
    team.hears_among("\ncache purge a.example.org\n");
}

#[tokio::test]
async fn edits_previews_and_bots_never_act() {
    let mut team = Team::new().await;
    for change in [
        json!({"edited": {"user": "U0ANA", "ts": "1.2"}}),
        json!({"type": "message", "subtype": "message_changed", "user": null, "message": {"user": "U0ANA", "text": "<@U0DOOR> flag list"}}),
        json!({"bot_id": "B1"}),
        json!({"type": "message", "subtype": "bot_message"}),
        json!({"user": "U0DOOR"}),
        json!({"type": "message", "text": "flag list"}),
        json!({"type": "team_join", "user": {"id": "U0NEW"}}),
    ] {
        let mut event = mention(&team, "flag list");
        event["event"].as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        assert_eq!(team.post(signed(event.to_string(), team.now())).await.0, StatusCode::OK);
        assert_eq!(team.queue.pop(), None, "{change}");
    }
}

#[tokio::test]
async fn a_direct_conversation_goes_on_at_its_top_level() {
    let mut team = Team::new().await;
    team.slack.workspace().channel = "D0ANA".into();
    team.model.calls("ask", json!({"question": "To staging or production?"}));
    team.reply(ANA, "deploy api").await;
    assert_eq!(team.hears("To staging or production?\n[staging] [production]").native.get("thread_ts"), None);
    team.model.binds("deploy_start", json!({"service": "api", "env": "staging"}));
    let mut under_the_question = mention(&team, "staging");
    (under_the_question["event"]["thread_ts"], under_the_question["event"]["parent_user_id"]) =
        ("1.1".into(), "U0DOOR".into());
    send(&mut team, &under_the_question).await;
    team.hears_among("deploy start api --env staging");
}

#[tokio::test]
async fn a_slash_command_is_answered_privately() {
    let mut team = Team::new().await;
    team.send(team.slack.slash(ANA, "cache purge home", team.now())).await;
    let offer = team.hears_among("(only ana) Run this?");
    team.click(ANA, &offer, "Run").await;
    team.hears("(edited) cache purge home, confirmed by @ana\nok");
    assert!(!team.slack.workspace().methods.contains(&"chat.postMessage".to_owned()));
}

#[tokio::test]
async fn guests_and_outsiders_hold_only_roles_that_name_them() {
    let mut team = Team::new().await;
    for who in [GUEST, Who("outsider")] {
        team.say(who, "flag list").await;
        team.hears("You may not run flag list like this: it takes the role staff.");
        team.say(who, "which flags are on?").await;
        team.hears_among("You may not use this door here");
    }
    team.redeploy(
        Setup::default().adding("[roles.partner]\nmembers = [\"slack:U0GUEST\"]\nallow = [\"flag:read\"]"),
    )
    .await;
    team.say(GUEST, "flag list").await;
    team.hears("ok");
}

#[tokio::test]
async fn when_slack_will_not_say_who_someone_is_they_are_nobody() {
    let mut team = Team::new().await;
    team.slack.workspace().failures = vec![("users.info", "missing_scope"); 2];
    team.say(SAM, "flag list").await;
    team.hears_among("The platform did not say who you are");
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn in_a_shared_channel_results_reach_the_requester_alone() {
    let mut team = Team::new().await;
    team.slack.workspace().is_shared = true;
    team.backend.answers(json!("the-private-result"));
    team.say(SAM, "flag list").await;
    // Under a message without replies, Slack would not show it.
    assert_eq!(team.hears("(only sam) the-private-result").native.get("thread_ts"), None);
    team.model.says("I do not know.");
    team.follow_up(ANA, "agent:general what was that?").await;
    team.hears_among("(only ana)");
    assert!(!team.model.asked()[0].to_string().contains("the-private-result"));
}

#[tokio::test]
async fn a_rate_limit_or_a_passing_error_repeats_the_reply_and_not_the_effect() {
    let mut team = Team::new().await;
    team.slack.workspace().failures = vec![
        ("chat.postMessage", "429"),
        ("chat.postMessage", "internal_error"),
        ("reactions.add", "missing_scope"),
    ];
    team.say(SAM, "repo test acme/api").await;
    assert_eq!(team.failed.len(), 1);
    team.retry().await;
    team.hears("ok");
    assert_eq!(team.backend.calls().len(), 1);
}

#[tokio::test]
async fn a_reply_that_a_channel_refuses_goes_directly_or_on_the_record() {
    let mut team = Team::new().await;
    team.slack.workspace().failures = vec![("chat.postMessage", "is_archived")];
    team.say(SAM, "flag list").await;
    team.hears("(only sam) ok");
    team.slack.workspace().failures =
        vec![("chat.postMessage", "is_archived"), ("chat.postMessage", "user_disabled")];
    team.say(SAM, "flag list").await;
    assert_eq!(team.last_story().await.undelivered.as_deref(), Some("user_disabled"));
}

#[tokio::test]
async fn an_offer_that_its_channel_refuses_is_not_sent_elsewhere_with_dead_buttons() {
    let mut team = Team::new().await;
    team.slack.workspace().failures = vec![("chat.postMessage", "restricted_action_thread_locked")];
    team.say(ANA, "cache purge home").await;
    assert!(team.hears_among("(only ana) The offer could not be posted").buttons.is_empty());
}

#[tokio::test]
async fn a_revoked_token_delays_a_reply_and_does_not_lose_it() {
    let mut team = Team::new().await;
    team.slack.workspace().failures = vec![("chat.postMessage", "token_revoked")];
    team.backend.answers(json!("字".repeat(2_000)));
    team.say(SAM, "flag list").await;
    team.retry().await;
    team.hears(&"字".repeat(2_000));
}
