use axum::body::Body;
use axum::http::Request;
use serde_json::{Value, json};
use usher_core::log::Outcome;
use usher_tests::*;

use crate::http_api::{CI, ROBOT, Waiting, request, team};

const CURRENT: &str = "2026-07-28";
const PREVIOUS: &str = "2025-11-25";

/// As it would arrive through a tunnel.
fn rpc(version: &str, token: &str, method: &str, mut params: Value) -> Request<Body> {
    if version == CURRENT {
        params["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}});
    }
    let mut headers = vec![
        ("host", "tunnel.example.net"),
        ("authorization", token),
        ("accept", "application/json, text/event-stream"),
        ("mcp-protocol-version", version),
        ("mcp-method", method),
    ];
    headers.extend(params["name"].as_str().map(|name| ("mcp-name", name)));
    request("POST /mcp", &headers, json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
}

pub async fn call(team: &mut Team, token: &str, name: &str, arguments: Value) -> Value {
    team.call(rpc(CURRENT, token, "tools/call", json!({"name": name, "arguments": arguments}))).await.1
}

pub async fn tool(team: &mut Team, token: &str, name: &str) -> Option<Value> {
    let (_, listed) = team.post(rpc(CURRENT, token, "tools/list", json!({}))).await;
    assert_eq!(listed["result"]["cacheScope"], "private");
    listed["result"]["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).cloned()
}

#[tokio::test]
async fn a_client_sees_what_its_roles_allow_with_hints_from_the_class() {
    let mut team = team().await;
    assert!(
        tool(&mut team, CI, "flag_list").await.is_some()
            && tool(&mut team, CI, "cache_purge").await.is_none()
    );
    for (name, hints) in [
        ("flag_list", [true, false, true]),
        ("repo_test", [false, false, false]),
        ("flag_set", [false, false, true]),
        ("deploy_start", [false, true, false]),
        ("repo_offboard", [false, true, false]),
    ] {
        let given = &tool(&mut team, ROBOT, name).await.unwrap()["annotations"];
        assert_eq!(
            json!([given["readOnlyHint"], given["destructiveHint"], given["idempotentHint"]]),
            json!(hints),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_value_reaches_the_backend_as_it_was_given() {
    let mut team = team().await;
    let version = "--env production 'x' \"y\"\nagent:general";
    let called = call(
        &mut team,
        ROBOT,
        "deploy_start",
        json!({"service": "api", "env": "staging", "version": version}),
    )
    .await;
    assert_eq!(
        (&called["result"]["isError"], &called["result"]["content"][0]["text"]),
        (&json!(false), &json!("ok"))
    );
    assert_eq!(team.backend.take()[0].json(), json!({"env": "staging", "version": version}));
}

#[tokio::test]
async fn a_tool_that_was_not_listed_is_denied_on_the_record() {
    let mut team = team().await;
    assert_eq!(call(&mut team, CI, "cache_purge", json!({"key": "a"})).await["result"]["isError"], true);
    assert_eq!(team.last_story().await.outcome, Some(Outcome::Denied));
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_bad_call_of_a_tool_that_was_not_listed_learns_nothing_of_it() {
    let mut team = team().await;
    let called = call(&mut team, CI, "deploy_start", json!({"service": "api", "env": "moon"})).await;
    let text = called["result"]["content"][0]["text"].as_str().unwrap();
    assert!(text.starts_with("You may not run") && !text.contains("staging"), "{text}");
    assert_eq!(team.last_story().await.outcome, Some(Outcome::Denied));
}

#[tokio::test]
async fn a_bad_call_runs_nothing() {
    let mut team = team().await;
    let result = &call(&mut team, ROBOT, "cache_purge", json!({})).await["result"];
    assert_eq!(
        (&result["isError"], &result["content"][0]["text"]),
        (&json!(true), &json!("Nothing ran: key is missing."))
    );
    assert_eq!(call(&mut team, ROBOT, "nonsense", json!({})).await["error"]["code"], -32602);
    assert!(team.audit().await.is_empty());
}

#[tokio::test]
async fn the_previous_version_needs_no_session() {
    let mut team = team().await;
    let hello = json!({"protocolVersion": PREVIOUS, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    assert_eq!(
        team.post(rpc(PREVIOUS, CI, "initialize", hello)).await.1["result"]["protocolVersion"],
        PREVIOUS
    );
    let (_, called) = team.call(rpc(PREVIOUS, CI, "tools/call", json!({"name": "flag_list"}))).await;
    assert_eq!(called["result"]["structuredContent"]["outcome"], "ran");
}

#[tokio::test]
async fn a_bad_request_is_turned_away() {
    let mut team = team().await;
    let list = |token| rpc(CURRENT, token, "tools/list", json!({}));
    for (origin, status) in
        [("https://door.example.org", 200), ("https://tunnel.example.net", 403), ("null", 403)]
    {
        let mut request = list(CI);
        request.headers_mut().insert("origin", origin.parse().unwrap());
        assert_eq!(team.post(request).await.0, status, "{origin}");
    }
    assert_eq!(team.post(list("Bearer wrong")).await.0, 401);
    assert_eq!(team.post(list(CI).map(|_| "{".into())).await.0, 400);
    assert_eq!(team.post(list(CI).map(|_| " ".repeat(2 << 20).into())).await.0, 413);
    assert_eq!(team.post(request("GET /mcp", &[], "")).await.0, 405);
}
