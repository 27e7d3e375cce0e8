//! What version 0.1.0 stored and queued is still read whole, and its jobs reach their replies.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use usher::local::database::{Embedded, FILE, store_on};
use usher_adapters::chat::Delivery;
use usher_adapters::driver::Door;
use usher_adapters::job::{InProgress, Job, Stage};
use usher_adapters::services::{Clock, Services};
use usher_adapters::store::{Answer, Reader};
use usher_core::common::ids::RequestId;
use usher_core::log::run::{Run, RunEnd};
use usher_core::log::{Attribution, Record};
use usher_core::request::Handle;
use usher_core::request::thread::{Checkpoint, Owner, Turn};
use usher_eval::replay::Bookmark;
use usher_tests::fake::slack::BOT_TOKEN;
use usher_tests::fake::store::Tap;
use usher_tests::{ANA, Setup, Team};

use crate::folder::Folder;

const CONFIG: &str = include_str!("../../../tests/fixtures/0.1.0/usher.toml");
const STORE: &str = include_str!("../../../tests/fixtures/0.1.0/store.sql");
const JOBS: &str = include_str!("../../../tests/fixtures/0.1.0/jobs.jsonl");
const AUDIT: &str = include_str!("../../../tests/fixtures/0.1.0/audit.jsonl");
/// Just after the last of it was written.
const MADE_AT: &str = "2027-01-02T09:37:22Z";

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

fn job(name: &str) -> Value {
    JOBS.lines().map(parse).find(|job| job["name"] == name).unwrap()["body"].take()
}

fn restore(folder: &Path) {
    rusqlite::Connection::open(folder.join(FILE)).unwrap().execute_batch(STORE).unwrap();
}

/// Today's value may have more fields than the old one. A field that was null may be left out.
#[track_caller]
fn assert_keeps(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(fields), Value::Object(_)) => {
            for (name, value) in fields {
                assert_keeps(value, &new[name], &format!("{path}.{name}"));
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (old, new) in old.iter().zip(new) {
                assert_keeps(old, new, &format!("{path}[]"));
            }
        }
        _ => assert_eq!(old, new, "{path} has changed"),
    }
}

#[track_caller]
fn assert_survives<T: DeserializeOwned + Serialize>(old: &Value) {
    let name = std::any::type_name::<T>();
    let read: T =
        serde_json::from_value(old.clone()).unwrap_or_else(|error| panic!("{name}: {error}: {old}"));
    assert_keeps(old, &json!(read), name);
}

/// Today's door on the old store, at the time of the upgrade.
async fn upgraded() -> Team {
    let mut team = Setup { file: CONFIG.into(), ..Setup::default() }.start().await;
    let data = team.data.path().join("old");
    std::fs::create_dir(&data).unwrap();
    restore(&data);
    let (made_at, now) = (MADE_AT.parse::<Timestamp>().unwrap(), Timestamp::now());
    team.clock = Clock::behind(now.duration_since(made_at).try_into().unwrap_or_default());
    team.clock.advance(team.clock.until(made_at));
    team.store = Tap::new(Embedded::open(&data).unwrap());
    let store = store_on(team.store.clone(), &team.clock).await.unwrap();
    let services = Services { clock: team.clock.clone(), ..team.door.services.clone() };
    let door = Door::new(team.door.config.clone(), services, store, team.queue.clone());
    team.door = Arc::new(Door { notice_after: team.door.notice_after, ..door });

    // Slack still knows the runs' messages, and the response URLs that it gave out.
    for item in team.store.items("state").iter().filter(|item| item["status"]["S"].is_string()) {
        let post = reqwest::Client::new().post(format!("{}/chat.postMessage", team.slack.api_url()));
        let blocks = json!([{"type": "section", "text": {"type": "plain_text", "text": "Running."}}]);
        let message = json!({"channel": "C0OPS", "ts": item["status"]["S"], "text": "Running.", "blocks": blocks,
            "unfurl_links": false, "unfurl_media": false});
        post.bearer_auth(BOT_TOKEN).json(&message).send().await.unwrap();
        team.heard();
    }
    (0..10).for_each(|_| drop(team.slack.slash(ANA, "", team.now())));
    team
}

#[tokio::test]
async fn every_stored_field_survives() {
    let team = upgraded().await;
    let mut entries = BTreeSet::new();
    for item in team.store.items("log") {
        let record = parse(item["body"]["S"].as_str().unwrap());
        assert_survives::<Record>(&record);
        entries.insert(record["entry"].to_string());
    }
    assert_eq!(entries.len(), 11, "{entries:?}");

    for item in team.store.items("state") {
        let kind = item["pk"]["S"].as_str().unwrap().split('#').next().unwrap();
        for name in ["body", "ended", "started", "result"] {
            let Some(text) = item[name]["S"].as_str().filter(|_| kind != "last") else { continue };
            let old = parse(text);
            match (kind, name) {
                ("turns", _) => assert_survives::<Turn>(&old),
                ("checkpoint", _) => assert_survives::<Checkpoint>(&old),
                ("owner", _) => assert_survives::<Owner>(&old),
                ("run", "body") => assert_survives::<Run>(&old),
                ("run", "ended") => assert_survives::<RunEnd>(&old),
                ("answer", _) => assert_survives::<Answer>(&old["answer"]),
                ("claim", "started") => assert_survives::<Attribution>(&old),
                ("claim", _) if old["forward"].is_object() => assert_survives::<InProgress>(&old["forward"]),
                ("claim", _) if old["deliver"].is_object() => {
                    assert_survives::<Vec<Delivery>>(&old["deliver"]["deliveries"]);
                }
                ("claim", _) => assert!(old == "empty" || old == "ignored"),
                ("replay", _) => {
                    let bookmark: Bookmark =
                        team.door.store.bookmark(Reader::Schedule).await.unwrap().unwrap();
                    assert!(bookmark.cursor.is_some());
                    assert_keeps(&old, &json!(bookmark.summary), "the replay's summary");
                }
                _ => panic!("{kind}.{name} is not checked"),
            }
        }
    }
}

#[test]
fn every_queued_field_survives() {
    for job in JOBS.lines().map(parse) {
        let read = Job::decode(&job["body"].to_string()).unwrap_or_else(|error| panic!("{error}: {job}"));
        assert_keeps(&job["body"], &parse(&read.encode()), job["name"].as_str().unwrap());
    }
}

#[test]
fn the_data_folder_opens_and_the_audit_prints_the_same_fields() {
    let folder = Folder::new();
    folder.usher(&["init"]);
    restore(folder.0.path());
    let audit = folder.usher(&["--data", ".", "audit", "--json"]).out;
    for old in AUDIT.lines().map(parse) {
        let new = audit.lines().map(parse).find(|new| new["id"] == old["id"]).expect("a request is missing");
        assert_keeps(&old, &new, "audit");
        assert!(old.as_object().unwrap().keys().all(|name| new.get(name).is_some()), "{old}\n{new}");
    }
    assert_eq!(folder.usher(&["--data", ".", "run", "config", "show"]).code, 0);
}

#[tokio::test]
async fn a_sealed_answer_opens_only_with_its_handle() {
    let (team, job) = (upgraded().await, job("line that has its sealed answer"));
    let arrival = &job["job"]["message"][0];
    let handle = Handle(arrival["origin"]["handle"].as_str().unwrap().into());
    for (handle, is_open) in [(Some(&handle), true), (None, false)] {
        let id = RequestId::new(arrival["id"].as_str().unwrap());
        let answer = team.door.store.accepted(&id, handle).await.unwrap().unwrap().answer.unwrap();
        assert_eq!(answer.text.contains("opens the cellar"), is_open);
    }
}

/// Each job's name, a part of its reply, and how often it calls a backend.
const REPLIES: [(&str, &str, usize); 27] = [
    ("silence", "silent", 0),
    ("sweep", "silent", 0),
    ("message in a thread with a setting", "agent: docs", 0),
    ("click on a spent offer", "already", 0),
    ("click", "deploy start search --env staging, confirmed", 1),
    ("click whose write was in flight", "unknown", 0),
    ("answer to a question", "deploy start checkout --env staging", 0),
    ("reply with a file that was not delivered", "s30", 0),
    ("line that has its sealed answer", "key show", 0),
    ("line", "ok", 1),
    ("talking", "Hello.", 0),
    ("slash command", "ok", 1),
    ("report", "A missing index.", 0),
    ("sentence", "routed: deploy status api", 1),
    ("lookup", "Nothing shows mail.", 1),
    ("operating", "Nothing shows mail.", 0),
    ("sentence that was already forwarded", "routed: deploy status api", 1),
    ("verifying", "routed: deploy status api", 1),
    ("readers", "agent:docs answered", 0),
    ("decided: steer", "Passed on to run", 1),
    ("decided: command", "ok", 1),
    ("decided: write", "The origin will serve home.", 0),
    ("decided: agent", "agent:scout is running.", 1),
    ("decided: words", "I can only talk.", 0),
    ("decided: question", "[staging] [production]", 0),
    ("decided: decline", "Nothing orders pizza.", 0),
    ("decided: mistake", "--nope", 0),
];

/// What the model and the backend still have to say for this job.
fn script(team: &Team, name: &str) {
    let model = &team.model;
    match name {
        "answer to a question" => {
            model.binds("deploy_start", json!({"service": "checkout", "env": "staging"}))
        }
        "talking" => model.says("Hello."),
        "sentence" => model.binds("deploy_status", json!({"service": "api"})),
        "lookup" | "operating" => model.calls("decline", json!({"reason": "Nothing shows mail."})),
        "sentence that was already forwarded" | "verifying" => model.agrees(),
        "readers" => model.calls("route", json!({"agent": "docs", "reason": "A how-to."})).says("Like so."),
        _ => model,
    };
    if name == "lookup" {
        team.backend.answers(json!(["api", "mailer"]));
    }
}

#[tokio::test]
async fn every_job_is_carried_to_its_reply() {
    assert_eq!(REPLIES.len(), JOBS.lines().count());
    let mut wrong = Vec::new();
    for (name, expected, calls) in REPLIES {
        let (mut team, job) = (upgraded().await, job(name));
        script(&team, name);
        if name == "click whose write was in flight" {
            team.clock.advance(Stage::Execute.visibility());
        }
        team.queue.push(job.to_string().replace("{slack}", team.slack.api_url().trim_end_matches("/api")));
        team.work().await;

        let mut said: Vec<_> =
            std::iter::from_fn(|| team.platform.next_shown()).map(|shown| shown.to_string()).collect();
        if let Some(id) = job["job"].as_object().and_then(|job| job.values().next()?[0]["id"].as_str()) {
            let accepted = team.door.store.accepted(&RequestId::new(id), None).await.unwrap();
            said.extend(accepted.and_then(|accepted| accepted.answer).map(|answer| answer.text));
        }
        let called = team.backend.take().len();
        if !said.concat().contains(expected) || called != calls || team.model.unused() > 0 {
            wrong.push(format!("{name}: {said:?}, after {called} calls"));
            // Its own checks would end the test before the other jobs have been tried.
            std::mem::forget(team);
        } else if name.contains("with a file") {
            assert!(team.platform.files().concat().ends_with("s39\ns40"));
        }
    }
    assert_eq!(wrong, [""; 0]);
}
