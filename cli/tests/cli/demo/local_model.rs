//! The local model's path, with scripts in place of the set-up and of llama-server.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use usher_tests::fake::backend::FakeBackend;
use usher_tests::fake::serve;

use super::{Running, assert_in_order};
use crate::folder::Folder;

const SET_UP: &str = r#"[ -f "$1" ] && [ -f "${1%/*}/chat.jinja" ] && [ "$2 $3" = "--cache $PWD/cache/usher/local-model" ] || exit 1
[ "$4" = --plan ] && echo '[]' && exit
echo '["./server", "--model", "small.gguf"]'"#;
/// It only says where it should listen; the test listens there.
const SERVER: &str = r#"trap 'echo ended > ended; exit' TERM
echo "$4:$6" > address
while :; do sleep 0.05; done"#;

fn demo_with(folder: &Folder, set_up: &str, server: &str) -> Command {
    let path = folder.0.path().canonicalize().unwrap();
    for (name, script) in [("python3", set_up), ("server", server)] {
        folder.write(name, &format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path.join(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = folder.command(&["demo"]);
    command
        .env("PATH", format!("{}:/usr/bin:/bin", path.display()))
        .env("XDG_CACHE_HOME", path.join("cache"));
    command
}

async fn once_written(folder: &Folder, name: &str) -> String {
    for _ in 0..3_000 {
        match std::fs::read_to_string(folder.0.path().join(name)) {
            Ok(text) if text.ends_with('\n') => return text.trim().to_owned(),
            _ => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
    panic!("{name} was never written");
}

/// Gives the answers in turn, after the warming calls. Returns the bodies that it is sent.
fn serve_model(listener: TcpListener, answers: Vec<(&'static str, Value)>) -> Arc<Mutex<Vec<Value>>> {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let (seen, answers) = (asked.clone(), Arc::new(Mutex::new(answers.into_iter())));
    let complete = move |Json(body): Json<Value>| async move {
        let answer = (body["max_tokens"] != 1).then(|| answers.lock().unwrap().next().unwrap());
        seen.lock().unwrap().push(body);
        let content = answer.map(|(tool, input)| json!({"tool": tool, "input": input}).to_string());
        Json(json!({"choices": [{"message": {"content": content.unwrap_or("{".into())}}]}))
    };
    let router =
        Router::new().route("/health", get(async || "ok")).route("/v1/chat/completions", post(complete));
    tokio::spawn(async { axum::serve(listener, router).await });
    asked
}

#[tokio::test(flavor = "multi_thread")]
async fn the_model_is_set_up_warmed_asked_and_ended() {
    let folder = Folder::new();
    let mut demo = Running::start(&mut demo_with(&folder, SET_UP, SERVER));
    let listener = TcpListener::bind(once_written(&folder, "address").await).await.unwrap();
    let deploy = ("deploy_start", json!({"service": "checkout", "env": "staging"}));
    let agree = ("verify", json!({"agrees": true, "reason": "It is what was asked."}));
    let asked = serve_model(listener, vec![deploy.clone(), deploy, agree]);
    demo.type_in("deploy checkout\n1\ny\n");
    assert_in_order(&demo.finish(), &["[1] staging", "> staging", "Run this?", "is now in staging"]);

    let systems: Vec<_> = asked.lock().unwrap().iter().map(|body| body["messages"][0].clone()).collect();
    let [intake, verifier, operator, asked_first, _, asked_last] = &systems[..] else {
        panic!("{systems:?}")
    };
    assert_eq!((operator, verifier), (asked_first, asked_last));
    assert!(intake != verifier && intake != operator);
    assert_eq!(folder.read("ended"), "ended\n");
}

#[tokio::test]
async fn no_signal_leaves_the_server_or_the_set_up_running() {
    for (signal, set_up) in [("INT", SET_UP), ("KILL", SET_UP), ("TERM", SERVER)] {
        let folder = Folder::new();
        let demo = Running::start(&mut demo_with(&folder, set_up, SERVER));
        once_written(&folder, "address").await;
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", demo.child.id())]).status().unwrap();
        assert_eq!(once_written(&folder, "ended").await, "ended");
    }
}

#[test]
fn a_failed_set_up_or_server_says_why() {
    let failing = "echo 'out of memory' >&2; exit 1";
    for (set_up, advice) in [(failing, "could not be set up"), (SET_UP, "llama-server ended")] {
        let folder = Folder::new();
        let output = demo_with(&folder, set_up, failing).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && said.contains("out of memory") && said.contains(advice),
            "{said}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_running_server_is_used_under_its_model_name() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let asked = serve_model(listener, Vec::new());
    let ran = Folder::new().usher(&["demo", "--model-url", &url, "--model-name", "qwen3:4b"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(asked.lock().unwrap()[0]["model"], "qwen3:4b");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_running_server_gets_a_key_only_when_one_is_named() {
    let model = FakeBackend::default();
    let url = format!("{}/v1", serve(|_| model.router()).await);
    for (flags, sent) in [(&[][..], ""), (&["--model-key", "OPENAI_API_KEY"], "Bearer in-the-shell")] {
        let folder = Folder::new();
        let mut demo = folder.command(&[&["demo", "--model-url", &url], flags].concat());
        demo.env("OPENAI_API_KEY", "in-the-shell").output().unwrap();
        assert_eq!(model.take()[0].header("authorization"), sent);
    }
}

#[test]
fn a_key_takes_the_place_of_the_local_model() {
    let folder = Folder::new();
    let output = demo_with(&folder, "exit 1", "exit 1").env("OPENAI_API_KEY", "never sent").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(folder.read(".usher/demo/demo.toml").contains("\nprovider = \"openai\""));
}

#[test]
fn nothing_is_downloaded_unasked_and_typed_lines_work_meanwhile() {
    let set_up =
        r#"[ "$4" = --plan ] && echo '["Download a model (6 GB)"]' && exit; echo > downloaded; exit 1"#;
    let folder = Folder::new();
    let mut demo = Running::start(&mut demo_with(&folder, set_up, SERVER));
    demo.type_in("service list\nhelp\n");
    let said = demo.finish();
    assert!(said.contains("gateway") && !said.contains("in a sentence"), "{said}");
    assert!(!folder.0.path().join("downloaded").exists());
    demo_with(&folder, set_up, SERVER).arg("--download").output().unwrap();
    assert!(folder.0.path().join("downloaded").exists());
}
