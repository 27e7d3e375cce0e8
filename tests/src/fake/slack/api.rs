//! The methods that the door calls.

use axum::body::Bytes;
use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{BOT_TOKEN, FakeSlack, TEAM, Workspace, blocks, name_of, user_id};
use crate::{Sight, Upload};

const RESPONSE_URL_USES: usize = 5;

pub fn router(slack: FakeSlack) -> Router {
    Router::new()
        .route("/api/{method}", any(call))
        .route("/respond/{id}", post(respond))
        .route("/upload/{id}", post(upload))
        .with_state(slack)
}

fn failure(error: &str) -> Response {
    match error {
        "429" => (
            StatusCode::TOO_MANY_REQUESTS,
            [("retry-after", "0")],
            Json(json!({"ok": false, "error": "ratelimited"})),
        )
            .into_response(),
        error => Json(json!({"ok": false, "error": error})).into_response(),
    }
}

impl Workspace {
    fn scripted_failure(&mut self, method: &str) -> Option<Response> {
        self.methods.push(method.to_owned());
        let position = self.failures.iter().position(|(failing, _)| *failing == method)?;
        Some(failure(self.failures.remove(position).1))
    }

    fn show(&mut self, sight: Sight, mut message: Value) -> Result<Value, String> {
        let ts = message["ts"].as_str().map_or_else(|| self.next_ts(), str::to_owned);
        message["ts"] = ts.as_str().into();
        self.posted.extend((sight == Sight::Everyone).then(|| ts.clone()));
        self.shown.push_back(blocks::shown(sight, message)?);
        Ok(json!({"ts": ts}))
    }
}

async fn call(
    State(slack): State<FakeSlack>,
    Path(method): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: String,
) -> Response {
    let is_json =
        headers.get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    let form =
        |text: &str| serde_urlencoded::from_str::<Vec<(String, String)>>(text).unwrap().into_iter().collect();
    let arguments: Value =
        if is_json { serde_json::from_str(&body).unwrap() } else { form(query.as_deref().unwrap_or(&body)) };
    let mut workspace = slack.workspace();
    if let Some(failure) = workspace.scripted_failure(&method) {
        return failure;
    }
    let takes_json =
        method.starts_with("chat.") || method.starts_with("reactions.") || method == "conversations.open";
    let answer = match headers.get("authorization") {
        Some(given) if *given != format!("Bearer {BOT_TOKEN}") => Err("invalid_auth".to_owned()),
        None => Err("not_authed".to_owned()),
        Some(_) if is_json && !takes_json => Err("invalid_arguments".to_owned()),
        Some(_) => answer(&mut workspace, &slack.url, &method, arguments),
    };
    match answer {
        Ok(mut answer) => {
            answer["ok"] = true.into();
            Json(answer).into_response()
        }
        Err(error) => {
            slack.breaches.note(format!("Slack would refuse {method}: {error}"));
            failure(&error)
        }
    }
}

fn answer(workspace: &mut Workspace, url: &str, method: &str, arguments: Value) -> Result<Value, String> {
    let given = |name: &str| arguments[name].as_str().map(str::to_owned).ok_or(format!("missing {name}"));
    match method {
        "chat.postMessage" => {
            let channel = given("channel")?;
            workspace.show(
                if channel.starts_with('U') { Sight::Only(name_of(&channel)) } else { Sight::Everyone },
                arguments,
            )
        }
        "chat.postEphemeral" => workspace
            .show(given("channel").and(given("user")).map(|user| Sight::Only(name_of(&user)))?, arguments),
        "chat.update" if workspace.posted.contains(&given("ts")?) => {
            workspace.show(Sight::Replaced, arguments)
        }
        "reactions.add" | "reactions.remove" => {
            let name = given("channel").and(given("timestamp")).and(given("name"))?;
            workspace.reactions.push(format!("{}{name}", if method.ends_with("add") { '+' } else { '-' }));
            Ok(json!({}))
        }
        "users.info" => {
            let name = name_of(&given("user")?);
            let team = if name == "outsider" { "T0AWAY" } else { TEAM };
            Ok(
                json!({"user": {"id": given("user")?, "team_id": team, "is_restricted": name == "guest", "tz": (name == "ben").then_some("Asia/Tokyo"), "profile": {"email": format!("{name}@example.org")}}}),
            )
        }
        "usergroups.users.list" => {
            let members = workspace.groups.get(given("usergroup")?.as_str()).into_iter().flatten();
            Ok(json!({"users": members.map(|who| user_id(*who)).collect::<Vec<_>>()}))
        }
        "conversations.replies" => {
            let thread = given("channel").and(given("ts"))?;
            let is_known = workspace.history.first().is_some_and(|first| first["ts"] == thread.as_str());
            Ok(
                json!({"messages": if is_known { workspace.history.clone() } else { Vec::new() }, "has_more": false}),
            )
        }
        "conversations.open" => Ok(json!({"channel": {"id": format!("D{}", given("users")?)}})),
        "files.getUploadURLExternal" => {
            let (id, length) = (workspace.slots.len(), given("length")?.parse().ok());
            let length = length.filter(|length| *length > 0).ok_or("missing_argument: length")?;
            workspace.slots.push((given("filename")?, length, None));
            Ok(json!({"upload_url": format!("{url}/upload/{id}"), "file_id": format!("F{id}")}))
        }
        "files.completeUploadExternal" => {
            let (files, channel): (Value, _) =
                (serde_json::from_str(&given("files")?).unwrap(), given("channel_id")?);
            let id: usize =
                files[0]["id"].as_str().and_then(|id| id[1..].parse().ok()).ok_or("file_not_found")?;
            let (name, length, bytes) = workspace.slots[id].clone();
            let bytes = bytes
                .filter(|bytes| bytes.len() == length)
                .ok_or("the file is not of its promised length")?;
            let sight = channel.strip_prefix('D').map_or(Sight::Everyone, |user| Sight::Only(name_of(user)));
            workspace.files.push(Upload { name, bytes, sight });
            workspace.methods.push(format!("shared in {channel}"));
            Ok(json!({}))
        }
        _ => Err("unknown_method, or message_not_found".into()),
    }
}

/// On a click's URL, a response replaces the message unless it says otherwise.
async fn respond(
    State(slack): State<FakeSlack>,
    Path(id): Path<usize>,
    Json(mut body): Json<Value>,
) -> Response {
    let mut workspace = slack.workspace();
    if let Some(failure) = workspace.scripted_failure("respond") {
        return failure;
    }
    let (who, original, uses) = &mut workspace.responders[id];
    *uses += 1;
    if *uses > RESPONSE_URL_USES {
        return (StatusCode::NOT_FOUND, "used_url").into_response();
    }
    let sight = if !original.is_null() && body["replace_original"] != false {
        body["ts"] = original["ts"].clone();
        Sight::Replaced
    } else if body["response_type"] == "in_channel" {
        Sight::Everyone
    } else {
        Sight::Only(who.0.to_owned())
    };
    workspace
        .show(sight, body)
        .inspect_err(|error| slack.breaches.note(error))
        .map_or_else(|error| failure(&error), |_| "ok".into_response())
}

async fn upload(State(slack): State<FakeSlack>, Path(id): Path<usize>, content: Bytes) -> String {
    slack.workspace().slots[id].2 = Some(content.to_vec());
    format!("OK - {}", content.len())
}
