//! A client whose writes wait for a person's click.

use std::time::Duration;

use serde_json::{Value, json};
use usher_core::request::Surface;
use usher_tests::*;

use crate::http_api::{ROBOT, Waiting, request};
use crate::mcp_server::{call, tool};

const WRITE: &str = "cache purge home";

on_every_platform!(a_clients_write_runs_only_at_the_click_of_a_named_role);

fn assistant(surface: Surface) -> Setup {
    let channel = match surface {
        Surface::Discord => format!("discord:{}", fake::discord::CHANNEL),
        Surface::Teams => format!("teams:{}", fake::teams::CHANNEL),
        _ => "slack:C0OPS".into(),
    };
    let tables = format!(
        r#"
        [clients.robot]
        token = "ROBOT_TOKEN"
        confirm = {{ channel = "{channel}", by = ["oncall"] }}

        [roles.automation]
        members = ["client:robot"]
        allow = ["*"]
        "#
    );
    Setup::on(surface).adding(&tables).secret("ROBOT_TOKEN", "robot-token-of-the-tests")
}

/// Sends a line without waiting, and returns the request's id.
async fn send(team: &mut Team, line: &str) -> String {
    let headers = [("authorization", ROBOT), ("prefer", "wait=0"), ("idempotency-key", line)];
    let (status, pending) = team.post(request("POST /v1/commands", &headers, json!({"line": line}))).await;
    assert_eq!(status, 202);
    team.work().await;
    pending["id"].as_str().unwrap().to_owned()
}

async fn read(team: &mut Team, id: &str) -> Value {
    let (status, answer) =
        team.post(request(&format!("GET /v1/requests/{id}"), &[("authorization", ROBOT)], "")).await;
    assert_eq!(status, if answer["outcome"].is_null() { 202 } else { 200 });
    answer
}

async fn a_clients_write_runs_only_at_the_click_of_a_named_role(surface: Surface) {
    let mut team = assistant(surface).start().await;
    let id = send(&mut team, WRITE).await;
    let offer = team.hears_among("Asked by client:robot");
    assert_eq!(send(&mut team, WRITE).await, id);
    assert!(read(&mut team, &id).await["text"].as_str().unwrap().contains("confirms it there"));
    team.click(DEV, &offer, "Run").await;
    team.hears_among("(only dev) To approve or cancel this takes");
    assert!(!team.backend.has_been_called());

    team.backend.answers(json!({"purged": 3}));
    team.click(ANA, &offer, "Run").await;
    team.hears_among("asked by client:robot and approved by @ana");
    assert_eq!(team.backend.calls(), ["DELETE /cache/home"]);
    team.advance(Duration::from_secs(3600)).await;
    let answer = read(&mut team, &id).await;
    assert_eq!((&answer["outcome"], &answer["result"]), (&json!("ran"), &json!({"purged": 3})));
    assert_eq!(team.door.store.unconfirmed().await.unwrap().len(), 0);
}

#[tokio::test]
async fn an_offer_that_is_cancelled_expires_or_cannot_be_posted_gives_the_client_its_answer() {
    let mut team = assistant(Surface::Slack).start().await;
    let cancelled = send(&mut team, "cache purge a").await;
    let offer = team.heard();
    team.click(BEN, &offer, "Cancel").await;
    team.hears_among("was cancelled by @ben");

    team.slack.workspace().failures.push(("chat.postMessage", "not_in_channel"));
    let unposted = send(&mut team, "cache purge b").await;

    let expired = send(&mut team, "cache purge c").await;
    team.heard();
    team.advance(Duration::from_secs(9 * 60)).await;
    assert!(read(&mut team, &expired).await["outcome"].is_null());
    team.advance(Duration::from_secs(2 * 60)).await;
    team.hears("(edited) Nobody confirmed cache purge c for client:robot in time. Nothing ran.");

    for (id, outcome, cause) in [
        (cancelled, "cancelled", "slack:U0BEN"),
        (unposted, "failed", "not_in_channel"),
        (expired, "cancelled", "in time"),
    ] {
        let answer = read(&mut team, &id).await;
        assert!(answer["outcome"] == outcome && answer["text"].as_str().unwrap().contains(cause), "{answer}");
    }
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_commands_own_approval_is_needed_as_well() {
    let approval = "[commands.\"cache purge\"]\napproval = { by = [\"developer\"] }";
    let mut team = assistant(Surface::Slack).changing("[commands.\"cache purge\"]", approval).start().await;
    let id = send(&mut team, WRITE).await;
    let offer = team.heard();
    team.click(ANA, &offer, "Run").await;
    let offer = team.hears_among("[Run] [Cancel]");
    assert!(!team.backend.has_been_called());
    team.click(DEV, &offer, "Run").await;
    team.heard();
    assert_eq!(read(&mut team, &id).await["outcome"], "ran");
}

#[tokio::test]
async fn reads_sentences_and_sensitive_writes_are_never_posted() {
    let sensitive = "[commands.\"flag set\"]\nsensitive = true";
    let mut team = assistant(Surface::Slack).changing("[commands.\"flag set\"]", sensitive).start().await;
    for (path, body, outcome) in [
        ("POST /v1/commands", json!({"line": "flag list"}), "ran"),
        ("POST /v1/messages", json!({"text": WRITE}), "handed_back"),
        ("POST /v1/commands", json!({"line": "flag set beta on"}), "refused"),
    ] {
        assert_eq!(team.call(request(path, &[("authorization", ROBOT)], body)).await.1["outcome"], outcome);
    }
    assert_eq!(team.backend.calls(), ["GET /flags"]);
}

#[tokio::test]
async fn on_mcp_the_model_is_told_to_wait_and_has_a_tool_to_ask() {
    let mut team = assistant(Surface::Slack).start().await;
    assert!(tool(&mut team, ROBOT, "request-status").await.is_some());
    let called = call(&mut team, ROBOT, "cache_purge", json!({"key": "home"})).await["result"].take();
    let (id, text) = (&called["structuredContent"]["id"], called["content"][0]["text"].as_str().unwrap());
    assert!(
        called["isError"] == false
            && text.contains("posted in slack:C0OPS")
            && text.contains("call request-status"),
        "{called}"
    );

    let offer = team.heard();
    team.click(ANA, &offer, "Run").await;
    team.heard();
    let asked = call(&mut team, ROBOT, "request-status", json!({"id": id})).await;
    assert_eq!(asked["result"]["structuredContent"]["outcome"], "ran");
    let of_another = call(&mut team, crate::http_api::CI, "request-status", json!({"id": id})).await;
    assert_eq!(of_another["result"]["isError"], true);
}
