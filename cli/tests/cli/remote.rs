//! `--url`, from a folder that has no configuration.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::folder::Folder;

const FILE: &str = r#"
[clients.ci]
token = "USHER_TOKEN"

[roles.reader]
members = ["client:ci", "local:*"]
allow = ["*:read"]
"#;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and(self.0.wait());
    }
}

fn with_token() -> Folder {
    let folder = Folder::new();
    folder.write(".env", "USHER_TOKEN=token-of-the-tests\n");
    folder
}

#[test]
fn a_remote_door_answers_like_a_local_one() {
    let (door, laptop) = (with_token(), with_token());
    door.write("usher.toml", FILE);
    let mut dev = Running(
        door.command(&["--json", "dev", "--port", "0"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let started = BufReader::new(dev.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let started: Value = serde_json::from_str(&started).unwrap();
    let url = started["url"].as_str().unwrap();
    for (entrance, text, code) in
        [("run", "runs list", 0), ("ask", "runs list", 0), ("run", "runs stop a", 3), ("run", "runs", 3)]
    {
        let (local, remote) = (door.usher(&[entrance, text]), laptop.usher(&[entrance, "--url", url, text]));
        assert_eq!((remote.code, &remote.out), (code, &local.out), "{}", remote.err);
    }
    laptop.write(".env", "USHER_TOKEN=wrong\n");
    let refused = laptop.usher(&["run", "--url", url, "help"]);
    assert!(refused.code == 2 && refused.err.contains("the token is not known"), "{refused:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_request_is_followed_to_its_answer() {
    let door = Router::new()
        .route("/v1/commands", post(async || (StatusCode::ACCEPTED, Json(json!({"id": "slow"})))))
        .route(
            "/v1/requests/slow",
            get(async || Json(json!({"id": "slow", "outcome": "failed", "text": "It broke."}))),
        );
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, door).into_future());
    let ran = with_token().usher(&["run", "--url", &url, "repo", "build"]);
    assert_eq!((ran.code, ran.out.as_str()), (1, "It broke.\n"), "{}", ran.err);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gateways_error_is_not_taken_to_mean_that_nothing_ran() {
    let gateway = Router::new().route("/v1/commands", post(async || StatusCode::BAD_GATEWAY));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, gateway).into_future());
    let ran = with_token().usher(&["run", "--url", &url, "repo", "build"]);
    assert!(ran.code == 1 && ran.err.contains("may have run"), "{ran:?}");
}

#[test]
fn a_missing_token_and_a_plain_address_are_named() {
    let folder = Folder::new();
    for (url, cause) in [("http://127.0.0.1:1", "USHER_TOKEN"), ("http://door.invalid", "https://")] {
        let ran = folder.usher(&["ask", "--url", url, "hello"]);
        assert!(ran.code == 2 && ran.err.contains(cause), "{ran:?}");
    }
}
