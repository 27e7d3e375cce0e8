//! Each kind of request, across the processes and under their roles.

use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::Request;
use serde_json::{Value, json};
use usher_core::common::text::bare;
use usher_tests::{ANA, BEN, Said};

use crate::rig::{CI_TOKEN, Deployment, Rig, event_of, mention, on_bedrock};
use crate::template::URL;

pub async fn ask_for_a_read(rig: &Rig) {
    rig.model.binds("deploy_status", json!({"service": "api"}));
    rig.backend.answers(json!("v41 everywhere"));
    rig.say(ANA, "what is api running?").await;
    assert_eq!(rig.heard().to_string(), "routed: deploy status api\nv41 everywhere");
    assert_eq!(rig.path(), "Ingest Route Execute");
    assert_eq!(rig.backend.take()[0].header("authorization"), "Bearer ops-token-of-the-rig");
}

pub async fn confirm_a_write(rig: &Rig) {
    rig.model.binds("deploy_start", json!({"service": "api", "env": "staging"}));
    rig.say(ANA, "ship api to staging").await;
    let offer = rig.heard();
    assert!(!rig.backend.has_been_called());

    rig.stack.go_cold();
    rig.send(rig.press(ANA, &offer)).await;
    assert_eq!(rig.heard().to_string(), "(edited) deploy start api --env staging, confirmed by @ana\nok");
    rig.send(rig.press(ANA, &offer)).await;
    assert!(rig.heard().to_string().starts_with("(only ana)"));
    assert_eq!(rig.backend.calls(), [r#"POST /services/api/deploys {"env":"staging"}"#]);
    assert_eq!(rig.path(), "Ingest Route Execute Ingest Execute Ingest Execute");
}

#[tokio::test]
async fn an_inferred_read_crosses_three_functions_and_is_measured() {
    let rig = Rig::new().await;
    ask_for_a_read(&rig).await;

    let lines: Vec<Value> =
        rig.stack.output().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let of_stack = || lines.iter().filter(|line| line["Stack"] == rig.stack.template.stack);
    let count = |metric: &str| of_stack().filter_map(|line| line[metric].as_array()).flatten().count();
    assert_eq!(["Requests", "ModelCalls", "OutcomeRan", "LatencyMs"].map(count), [1, 2, 1, 1]);
}

#[tokio::test]
async fn an_offer_outlives_every_process_and_runs_once() {
    confirm_a_write(&Rig::new().await).await;
}

#[tokio::test]
async fn a_lookup_goes_to_execute_and_back() {
    let rig = Rig::new().await;
    rig.model
        .calls("lookup_service_list", json!({}))
        .binds("deploy_status", json!({"service": "billing-v2"}));
    rig.backend.answers(json!(["api", "billing-v2"])).answers(json!("v7"));
    rig.say(ANA, "what is the invoices service running?").await;
    assert_eq!(rig.heard().to_string(), "routed: deploy status billing-v2\nv7");
    assert_eq!(rig.path(), "Ingest Route Execute Route Execute");
}

#[tokio::test]
async fn a_veto_is_put_right_within_route() {
    let rig = Rig::new().await;
    rig.model.calls("service_list", json!({})).disagrees().binds("flag_list", json!({}));
    rig.say(ANA, "what can be switched?").await;
    assert_eq!(rig.heard().to_string(), "routed: flag list\nok");
    assert_eq!(rig.path(), "Ingest Route Execute");
}

#[tokio::test]
async fn a_sentence_whose_values_execute_has_checked_gets_its_verdict_from_verify() {
    let command = r#"
        [commands."host show"]
        description = "Show a host."
        effect = "read"
        call = { backend = "ops", method = "GET", path = "/hosts/{name}" }
        params.name = { type = "string", values = { command = "service list", pick = "result" } }
    "#;
    let file = crate::rig::configuration() + command;
    let rig = Deployment { file, ..Deployment::default() }.start().await;
    rig.model.binds("host_show", json!({"name": "web"}));
    rig.backend.answers(json!(["web"])).answers(json!("up"));
    rig.say(ANA, "how is web doing?").await;
    assert_eq!(rig.heard().to_string(), "routed: host show --name web\nup");
    assert_eq!(rig.path(), "Ingest Route Execute Verify Execute");
}

#[tokio::test]
async fn a_warm_ingest_sends_a_line_past_route_and_a_sentence_to_it() {
    let rig = Rig::new().await;
    let path_of_a_line = async || {
        rig.say(ANA, "flag list").await;
        assert_eq!(rig.heard().to_string(), "ok");
        assert_eq!(rig.backend.take().len(), 1);
        rig.path()
    };
    assert_eq!(path_of_a_line().await, "Ingest Route Execute");
    // Ingest reads the configuration in its own time.
    let deadline = Instant::now() + Duration::from_secs(60);
    while path_of_a_line().await != "Ingest Execute" {
        assert!(Instant::now() < deadline, "every line went through route");
    }
    ask_for_a_read(&rig).await;
}

#[tokio::test]
async fn a_warm_chat_request_makes_one_call() {
    let rig = Rig::new().await;
    rig.say(ANA, "flag list").await;
    rig.heard();
    rig.stack.account.calls.lock().unwrap().clear();
    rig.post(rig.message(mention(ANA, "flag list"))).await;
    let calls = rig.stack.account.calls.lock().unwrap();
    assert_eq!(calls.iter().map(|(_, access)| &access.action).collect::<Vec<_>>(), ["sqs:SendMessage"]);
}

#[tokio::test]
async fn a_base64_body_with_headers_in_any_case_is_verified_as_sent() {
    let rig = Rig::new().await;
    let mut event =
        event_of(rig.slack.slash(ANA, "logs search api --query größe", jiff::Timestamp::now())).await;
    assert_eq!(event["isBase64Encoded"], true);
    let headers = event["headers"].as_object().unwrap().iter();
    event["headers"] = headers
        .map(|(name, value)| (name.replace("x-slack-s", "X-SLACK-S").replace('t', "T"), value.clone()))
        .collect();
    assert_eq!(rig.stack.invoke("Ingest", &event).await.unwrap()["statusCode"], 200);
    rig.stack.work().await;
    assert_eq!(rig.heard().to_string(), "(only ana) ok");
    assert_eq!(rig.backend.calls(), ["GET /services/api/logs?query=gr%C3%B6%C3%9Fe"]);

    event["body"] = "dGV4dD1mbGFnK2xpc3Q=".into();
    assert_eq!(rig.stack.invoke("Ingest", &event).await.unwrap()["statusCode"], 401);
}

#[tokio::test]
async fn a_client_waits_for_an_answer_too_large_for_one_item() {
    let rig = Rig::new().await;
    let large = "many flags ".repeat(40_000);
    rig.backend.answers(json!({"flags": large}));
    let answer = rig.call("/v1/commands", CI_TOKEN, json!({"line": "flag list"})).await;
    assert!(answer["result"]["flags"] == large, "{}", answer["outcome"]);
    assert_eq!(rig.path(), "Ingest Execute");

    let again = Request::get(format!("/v1/requests/{}", bare(&answer["id"])));
    let again = again.header("authorization", format!("Bearer {CI_TOKEN}")).body(Body::empty()).unwrap();
    assert!(rig.send(again).await == answer);
}

#[tokio::test]
async fn the_doors_own_commands_and_thread_replies_stay_within_the_roles() {
    let rig = Rig::new().await;
    ask_for_a_read(&rig).await;
    rig.model.gates("silent");
    rig.send(rig.message(Said { who: BEN, text: "nice one", mentions_door: false, starts_thread: false }))
        .await;
    for (line, expected) in [("why", "deploy status api"), ("runs list", "Nothing is running")] {
        rig.say(ANA, line).await;
        let reply = rig.heard().to_string();
        assert!(reply.contains(expected), "{reply}");
    }
}

#[tokio::test]
async fn an_agent_reports_back_to_the_function_url() {
    let rig = Rig::new().await;
    rig.say(ANA, "agent:research why is api slow?").await;
    rig.heard();
    let run = rig.backend.take()[0].json()["run"].take();
    let path = format!("/{}", bare(&run["url"]).strip_prefix(URL).unwrap());

    rig.stack.sweep().await;
    rig.call(&path, &bare(&run["token"]), json!({"id": "1", "type": "done", "text": "A slow query."})).await;
    let replies: Vec<_> = std::iter::from_fn(|| usher_tests::Platform::next_shown(&rig.slack)).collect();
    assert!(replies.iter().any(|reply| reply.text.contains("A slow query.")), "{replies:#?}");
}

#[tokio::test]
async fn the_schedule_ends_a_run_that_has_gone_silent() {
    let file = crate::rig::configuration().replace("\"1h\"", "\"1ms\"");
    let rig = Deployment { file, ..Deployment::default() }.start().await;
    rig.say(ANA, "agent:research why is api slow?").await;
    rig.heard();
    rig.path();
    rig.stack.sweep().await;
    assert_eq!(rig.path(), "Execute Execute");
    assert!(std::iter::from_fn(|| usher_tests::Platform::next_shown(&rig.slack)).count() > 0);
    rig.stack.sweep().await;
    assert_eq!(rig.path(), "Execute");
}

#[tokio::test]
async fn bedrock_and_a_lambda_backend_are_called_under_the_roles() {
    let rig = Deployment { file: on_bedrock(), ..Deployment::default() }.start().await;
    rig.model.binds("vault_status", json!({}));
    rig.say(ANA, "is the vault sealed?").await;
    assert_eq!(rig.heard().to_string(), "routed: vault status\nok");
    assert_eq!(rig.backend.take()[0].path, "/2015-03-31/functions/vault/invocations");
}

#[tokio::test]
async fn a_call_that_the_role_denies_is_noticed() {
    let mut rig = Rig::new().await;
    let environment = &mut rig.stack.template.document["Resources"]["Ingest"]["Properties"]["Environment"];
    environment["Variables"]["USHER_ROUTE_QUEUE"] = json!({"Ref": "VerifyQueue"});
    assert_eq!(rig.post(rig.message(mention(ANA, "help"))).await.0, 503);
    assert!(rig.stack.account.breaches.take()[0].starts_with("the role of Ingest denies"));
}

#[tokio::test]
async fn replay_reads_the_log_and_keeps_its_place_under_its_role() {
    let rig = Rig::new().await;
    ask_for_a_read(&rig).await;
    rig.model.binds("deploy_status", json!({"service": "api"}));
    for replayed in [1, 0] {
        assert_eq!(rig.stack.invoke("Replay", &json!({})).await.unwrap()["replayed"], replayed);
    }
    assert!(!rig.backend.has_been_called());
}
