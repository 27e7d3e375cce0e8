use std::time::Duration;

use axum::body::Body;
use axum::http::{Request, StatusCode};
use serde_json::{Value, json};
use tower::ServiceExt;
use usher_tests::*;

pub const CI: &str = "Bearer ci-token-of-the-tests";
pub const ROBOT: &str = "Bearer robot-token-of-the-tests";

/// `ci` may read, and `robot` may do anything.
pub async fn team() -> Team {
    let tables = r#"
        [clients.robot]
        token = "ROBOT_TOKEN"

        [roles.automation]
        members = ["client:robot"]
        allow = ["*"]
    "#;
    Setup::default().adding(tables).secret("ROBOT_TOKEN", "robot-token-of-the-tests").start().await
}

pub fn request(line: &str, headers: &[(&str, &str)], body: impl ToString) -> Request<Body> {
    let (method, path) = line.split_once(' ').unwrap();
    let request = Request::builder().method(method).uri(path).header("content-type", "application/json");
    headers
        .iter()
        .fold(request, |request, (name, value)| request.header(*name, *value))
        .body(body.to_string().into())
        .unwrap()
}

pub trait Waiting {
    /// Through the router, with the functions at work while the request waits for its answer.
    async fn call(&mut self, request: Request<Body>) -> (StatusCode, Value);
}

impl Waiting for Team {
    async fn call(&mut self, request: Request<Body>) -> (StatusCode, Value) {
        let waiting = tokio::spawn(self.gateway().router().oneshot(request));
        while !waiting.is_finished() {
            self.work().await;
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let (head, body) = waiting.await.unwrap().unwrap().into_parts();
        (head.status, serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap()).unwrap())
    }
}

async fn run(team: &mut Team, token: &str, line: &str) -> (StatusCode, Value) {
    team.call(request("POST /v1/commands", &[("authorization", token)], json!({"line": line}))).await
}

#[tokio::test]
async fn a_line_runs_and_is_on_the_record_under_its_client() {
    let mut team = team().await;
    team.backend.answers(json!({"purged": 1}));
    let (status, answer) = run(&mut team, ROBOT, "cache purge a").await;
    assert_eq!(
        (status, &answer["outcome"], &answer["result"]),
        (StatusCode::OK, &json!("ran"), &json!({"purged": 1}))
    );
    assert_eq!(team.backend.calls(), ["DELETE /cache/a"]);
    assert_eq!(team.last_story().await.attribution.unwrap().person.as_str(), "client:robot");
}

#[tokio::test]
async fn the_prose_entrance_never_writes() {
    let mut team = team().await;
    team.model.binds("cache_purge", json!({"key": "a"}));
    for text in ["please drop a from the cache", "cache purge a"] {
        let (status, answer) =
            team.call(request("POST /v1/messages", &[("authorization", ROBOT)], json!({"text": text}))).await;
        assert_eq!(
            (status, &answer["outcome"], &answer["line"]),
            (StatusCode::OK, &json!("handed_back"), &json!("cache purge a"))
        );
    }
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn the_status_follows_the_outcome() {
    let mut team = team().await;
    team.backend.fails(500, json!("down"));
    for (line, status, outcome, field, words) in [
        ("cache purge a", 403, "denied", "detail", "oncall"),
        ("oncall show", 422, "invalid", "detail", "team"),
        ("flag list", 200, "failed", "text", "down"),
    ] {
        let (given, body) = run(&mut team, CI, line).await;
        assert!(
            given == status && body["outcome"] == outcome && body[field].as_str().unwrap().contains(words),
            "{body}"
        );
    }
}

#[tokio::test]
async fn bad_input_names_its_cause_and_queues_nothing() {
    let mut team = team().await;
    let post = |body: &str| request("POST /v1/commands", &[("authorization", CI)], body);
    let (long, huge) = (json!({"line": "a".repeat(16_001)}).to_string(), " ".repeat(2 << 20));
    for (request, status, cause) in [
        (request("POST /v1/commands", &[], "{"), 401, "Bearer"),
        (request("POST /v1/messages", &[("authorization", "Bearer wrong")], &huge), 401, "not known"),
        (post("{"), 400, "not valid"),
        (post(r#"["help"]"#), 400, "not a JSON object"),
        (post(r#"{"text": "help"}"#), 400, "expected `line`"),
        (post(r#"{"line": 1}"#), 400, "expected a string"),
        (post(r#"{"line": " "}"#), 400, "empty"),
        (post(&long), 413, "16000 characters"),
        (post(&huge), 413, "bytes"),
        (
            request(
                "POST /v1/commands",
                &[("authorization", CI), ("idempotency-key", "")],
                r#"{"line": "help"}"#,
            ),
            400,
            "Idempotency-Key",
        ),
        (request("GET /v1/commands", &[], ""), 405, "GET"),
        (request("GET /v1/requests/%ff", &[("authorization", CI)], ""), 404, "nothing"),
    ] {
        let (given, problem) = team.post(request).await;
        assert!(
            given == status
                && problem["status"] == status
                && problem["detail"].as_str().unwrap().contains(cause),
            "{problem}"
        );
    }
}

#[tokio::test]
async fn a_key_runs_one_request_once_for_one_client() {
    let mut team = team().await;
    let keyed = |token, line| {
        request(
            "POST /v1/commands",
            &[("authorization", token), ("idempotency-key", "k")],
            json!({"line": line}),
        )
    };
    let first = team.call(keyed(ROBOT, "cache purge a")).await;
    assert_eq!(team.call(keyed(ROBOT, "cache purge a")).await, first);
    assert_eq!(team.call(keyed(ROBOT, "cache purge b")).await.0, 422);
    assert_eq!(team.call(keyed(CI, "flag list")).await.0, 200);
    assert_eq!(team.backend.calls(), ["DELETE /cache/a", "GET /flags"]);
}

#[tokio::test]
async fn a_slow_answer_is_read_later_by_its_own_client_alone() {
    let mut team = team().await;
    let impatient = request(
        "POST /v1/commands",
        &[("authorization", CI), ("prefer", "wait=0")],
        json!({"line": "flag list"}),
    );
    let (status, pending) = team.post(impatient).await;
    let read = |token| {
        request(
            &format!("GET /v1/requests/{}", pending["id"].as_str().unwrap()),
            &[("authorization", token)],
            "",
        )
    };
    assert_eq!((status, team.post(read(CI)).await.0), (StatusCode::ACCEPTED, StatusCode::ACCEPTED));
    team.work().await;
    assert_eq!(team.post(read(CI)).await.1["text"], "ok");
    assert_eq!(team.post(read(ROBOT)).await.0, 404);
}

#[tokio::test]
async fn answers_are_as_the_description_says() {
    let mut team = team().await;
    let (_, description) = team.post(request("GET /v1/openapi.json", &[], "")).await;
    for line in ["flag list", "cache purge a", "nonsense", ""] {
        let (status, body) = run(&mut team, CI, line).await;
        let content = &description["paths"]["/v1/commands"]["post"]["responses"][status.as_str()]["content"];
        let mut schema = content.as_object().unwrap().values().next().unwrap()["schema"].clone();
        schema["components"] = description["components"].clone();
        assert!(jsonschema::is_valid(&schema, &body) && !jsonschema::is_valid(&schema, &json!({})), "{body}");
    }
}
