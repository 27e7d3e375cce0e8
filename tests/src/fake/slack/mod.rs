//! Slack, from both sides: the signed requests that it sends, and the API that the door calls.

mod api;
mod blocks;
mod socket;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use jiff::Timestamp;
use serde_json::{Value, json};
use usher_core::common::digest::{MacExt, hmac};

pub use socket::{APP_TOKEN, FakeSocketMode};

use super::Breaches;
use crate::{Button, Platform, Said, Shown, Sight, Upload, Who};

pub const SIGNING_SECRET: &str = "slack-signing-secret-of-the-tests";
pub const BOT_TOKEN: &str = "slack-bot-token-of-the-tests";
pub const TEAM: &str = "T0HOME";
/// The other side of a shared channel.
pub const OTHER_TEAM: &str = "T0AWAY";
pub const DOOR: &str = "U0DOOR";

pub fn user_id(who: Who) -> String {
    format!("U0{}", who.0.to_uppercase())
}

fn name_of(id: &str) -> String {
    id[2..].to_lowercase()
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The `blocks` of a message that a person wrote.
pub fn rich_text(elements: Value) -> Value {
    json!([{"type": "rich_text", "block_id": "b1", "elements": elements}])
}

pub fn signed(body: String, now: Timestamp) -> Request<Body> {
    let timestamp = now.as_second().to_string();
    let tag = hmac(SIGNING_SECRET.as_bytes(), &[format!("v0:{timestamp}:{body}").as_bytes()])
        .finalize()
        .into_bytes();
    let kind = if body.starts_with('{') { "application/json" } else { "application/x-www-form-urlencoded" };
    let request =
        Request::post("/slack").header("Content-Type", kind).header("X-Slack-Request-Timestamp", timestamp);
    request.header("X-Slack-Signature", format!("v0={}", hex::encode(tag))).body(body.into()).unwrap()
}

/// What a test can set, and what the door has done.
#[derive(Default)]
pub struct Workspace {
    /// Where people are talking.
    pub channel: String,
    pub is_shared: bool,
    /// Slack may or may not escape the value of a pressed button.
    pub leaves_values_alone: bool,
    pub groups: HashMap<&'static str, Vec<Who>>,
    /// Each fails the next call of its method: an error's name, or `429`.
    pub failures: Vec<(&'static str, &'static str)>,
    /// Reactions added and removed, such as `+eyes`.
    pub reactions: Vec<String>,
    pub methods: Vec<String>,
    thread: String,
    /// What `conversations.replies` finds in the current thread.
    history: Vec<Value>,
    /// Seconds, one more for each message or click.
    pub clock: u64,
    shown: VecDeque<Shown>,
    files: Vec<Upload>,
    /// By upload URL: a file's name, its promised length, and its bytes once they have come.
    slots: Vec<(String, usize, Option<Vec<u8>>)>,
    /// Those that `chat.update` can find.
    posted: Vec<String>,
    /// By response URL: whose it is, the message it came from, and how often it has been used.
    responders: Vec<(Who, Value, usize)>,
}

impl Workspace {
    fn next_ts(&mut self) -> String {
        self.clock += 1;
        format!("{}.000100", 1_700_000_000 + self.clock)
    }
}

#[derive(Clone)]
pub struct FakeSlack {
    pub socket_mode: FakeSocketMode,
    url: String,
    workspace: Arc<Mutex<Workspace>>,
    breaches: Breaches,
}

impl FakeSlack {
    pub async fn start(breaches: Breaches) -> Self {
        Self::behind(breaches, |api| api).await
    }

    /// With something in front of its API.
    pub async fn behind(breaches: Breaches, front: impl FnOnce(Router) -> Router) -> Self {
        let workspace = Arc::new(Mutex::new(Workspace { channel: "C0OPS".into(), ..Workspace::default() }));
        let socket_mode = FakeSocketMode::start(breaches.clone()).await;
        let at = |url: &str| Self {
            socket_mode: socket_mode.clone(),
            url: url.to_owned(),
            workspace: workspace.clone(),
            breaches: breaches.clone(),
        };
        at(&super::serve(|url| front(api::router(at(url)).merge(socket_mode.router()))).await)
    }

    pub fn api_url(&self) -> String {
        format!("{}/api", self.url)
    }

    pub fn workspace(&self) -> MutexGuard<'_, Workspace> {
        self.workspace.lock().unwrap()
    }

    /// An event's envelope, for a test to change before it is signed. `text` is in Slack's markup.
    pub fn event(&self, said: &Said, text: &str) -> Value {
        let mut workspace = self.workspace();
        let (ts, is_direct) = (workspace.next_ts(), workspace.channel.starts_with('D'));
        let is_mention = said.mentions_door && !is_direct;
        let text = if is_mention { format!("<@{DOOR}> {text}") } else { text.to_owned() };
        let kind = if is_mention { "app_mention" } else { "message" };
        let mut event = json!({"type": kind, "user": user_id(said.who), "text": text, "ts": ts, "channel": workspace.channel, "team": TEAM});
        if is_direct {
            event["channel_type"] = "im".into();
        } else if said.starts_thread {
            workspace.thread = ts;
        } else {
            event["thread_ts"] = workspace.thread.as_str().into();
        }
        let team = if workspace.is_shared { OTHER_TEAM } else { TEAM };
        json!({
            "type": "event_callback", "team_id": team, "event_id": format!("Ev{}", workspace.clock), "event": event,
            "is_ext_shared_channel": workspace.is_shared, "authorizations": [{"team_id": TEAM, "user_id": DOOR, "is_bot": true}],
        })
    }

    /// Makes the current thread one that holds these messages, of which the door was sent none.
    pub fn has_thread(&self, messages: impl IntoIterator<Item = Value>) {
        let mut workspace = self.workspace();
        workspace.history.clear();
        for mut message in messages {
            message["ts"] = workspace.next_ts().into();
            workspace.history.push(message);
        }
        workspace.thread = workspace.history[0]["ts"].as_str().unwrap().to_owned();
    }

    pub fn slash(&self, who: Who, text: &str, now: Timestamp) -> Request<Body> {
        let response_url = self.response_url(who, Value::Null);
        let mut workspace = self.workspace();
        let form = json!({
            "command": "/usher", "text": text, "user_id": user_id(who), "team_id": TEAM, "channel_id": workspace.channel,
            "response_url": response_url, "trigger_id": workspace.next_ts(),
        });
        signed(serde_urlencoded::to_string(form).unwrap(), now)
    }

    fn response_url(&self, who: Who, message: Value) -> String {
        let responders = &mut self.workspace().responders;
        responders.push((who, message, 0));
        format!("{}/respond/{}", self.url, responders.len() - 1)
    }
}

impl Platform for FakeSlack {
    fn message(&self, said: Said, now: Timestamp) -> Request<Body> {
        let mut envelope = self.event(&said, &escaped(said.text));
        let mut elements = vec![json!({"type": "text", "text": said.text})];
        if envelope["event"]["type"] == "app_mention" {
            elements.splice(
                ..0,
                [json!({"type": "user", "user_id": DOOR}), json!({"type": "text", "text": " "})],
            );
        }
        envelope["event"]["blocks"] = rich_text(json!([{"type": "rich_text_section", "elements": elements}]));
        signed(envelope.to_string(), now)
    }

    fn click(&self, who: Who, shown: &Shown, button: &Button, now: Timestamp) -> Request<Body> {
        let (message, is_ephemeral) = (&shown.native, matches!(shown.sight, Sight::Only(_)));
        let response_url = self.response_url(who, message.clone());
        let mut workspace = self.workspace();
        let channel = message["channel"].as_str().unwrap_or(&workspace.channel).to_owned();
        let value = button.native["value"].as_str().unwrap_or_default();
        let value = if workspace.leaves_values_alone { value.to_owned() } else { escaped(value) };
        let payload = json!({
            "type": "block_actions", "user": {"id": user_id(who), "team_id": TEAM}, "team": {"id": TEAM}, "channel": {"id": channel},
            "container": {"type": "message", "message_ts": message["ts"], "channel_id": channel, "is_ephemeral": is_ephemeral},
            "response_url": response_url,
            "actions": [{"type": "button", "action_id": button.native["action_id"], "value": value, "action_ts": workspace.next_ts()}],
        });
        signed(serde_urlencoded::to_string([("payload", payload.to_string())]).unwrap(), now)
    }

    fn next_shown(&self) -> Option<Shown> {
        self.workspace().shown.pop_front()
    }

    fn uploads(&self) -> Vec<Upload> {
        self.workspace().files.clone()
    }
}
