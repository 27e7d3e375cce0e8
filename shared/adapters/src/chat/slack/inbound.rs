//! `POST /slack`: events, slash commands and clicks, each verified and made into one job.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};
use usher_core::common::digest::{MacExt, hmac};
use usher_core::common::ids::{ChannelId, MessageId, PersonId, RequestId, ThreadId, WorkspaceId};
use usher_core::request::{
    Click, Entrance, Handle, Message, Origin, Place, Sender, Surface, Terms, Token, Verb,
};

use super::buttons::{CANCEL, CHOICE, Meaning, Pressed, RUN};
use super::{REALM, SIGNING_SECRET, plain_text, rich_text};
use crate::ingest::{Gateway, Problem, RawBody};
use crate::job::{Arrival, Job};
use crate::services::random_token;

pub async fn receive(
    State(gateway): State<Gateway>,
    headers: HeaderMap,
    RawBody(body): RawBody,
) -> Result<Response, Problem> {
    verify(&gateway, &headers, &body).await?;
    let now = gateway.services.clock.now();
    let job = if body.trim_ascii_start().starts_with(b"{") {
        let envelope: Envelope = serde_json::from_slice(&body).map_err(|_| malformed("event"))?;
        if let Some(challenge) = envelope.challenge {
            return Ok(Json(json!({"challenge": challenge})).into_response());
        }
        event(envelope, now)
    } else {
        match serde_urlencoded::from_bytes(&body).map_err(|_| malformed("command or interaction"))? {
            Form::Interaction { payload } => {
                interaction(&serde_json::from_str(&payload).map_err(|_| malformed("interaction"))?, now)
            }
            Form::Certificate { .. } => None,
            Form::Slash(command) => Some(slash(command, now)),
        }
    };
    if let Some(job) = job {
        gateway.enqueue(&job).await?;
    }
    Ok(StatusCode::OK.into_response())
}

/// The payload of a Socket Mode envelope of this type. It has no signature: the connection vouches for it.
pub async fn receive_payload(gateway: &Gateway, kind: &str, payload: Value) -> Result<(), Problem> {
    let now = gateway.services.clock.now();
    let job = match kind {
        "events_api" => event(serde_json::from_value(payload).map_err(|_| malformed("event"))?, now),
        "interactive" => interaction(&payload, now),
        "slash_commands" => {
            Some(slash(serde_json::from_value(payload).map_err(|_| malformed("command"))?, now))
        }
        _ => None,
    };
    match job {
        Some(job) => gateway.enqueue(&job).await,
        None => Ok(()),
    }
}

fn malformed(what: &str) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, format!("the body is not a Slack {what}"))
}

async fn verify(gateway: &Gateway, headers: &HeaderMap, body: &[u8]) -> Result<(), Problem> {
    let (timestamp, signature) =
        gateway.fresh_signature("Slack", headers, ["x-slack-request-timestamp", "x-slack-signature"])?;
    let secret = gateway.services.secrets.get(SIGNING_SECRET).await?;
    let tag = signature.strip_prefix("v0=").and_then(|tag| hex::decode(tag).ok()).unwrap_or_default();
    let mac = hmac(secret.expose_secret().as_bytes(), &[b"v0:", timestamp.as_bytes(), b":", body]);
    mac.verify_slice(&tag)
        .map_err(|_| Problem::new(StatusCode::UNAUTHORIZED, "the Slack signature does not match"))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope {
    challenge: Option<String>,
    team_id: Option<WorkspaceId>,
    is_ext_shared_channel: Option<bool>,
    authorizations: Value,
    /// Left loose, because events that the door ignores give the same fields other types.
    event: Value,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Form {
    Interaction {
        payload: String,
    },
    Certificate {
        #[serde(rename = "ssl_check")]
        _check: String,
    },
    Slash(Slash),
}

#[derive(Deserialize)]
struct Slash {
    #[serde(default)]
    text: String,
    user_id: String,
    team_id: WorkspaceId,
    channel_id: ChannelId,
    response_url: Option<Handle>,
    trigger_id: Option<String>,
}

fn sender(user: &str, home: Option<&str>) -> Sender {
    Sender { id: PersonId::on(REALM, user), home: home.map(WorkspaceId::new), groups: None }
}

/// A `ts` is seconds and microseconds; as a float it would lose the last of them.
pub(super) fn time_of(ts: &str) -> Option<Timestamp> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, ""));
    Timestamp::new(seconds.parse().ok()?, format!("{fraction:0<9}").get(..9)?.parse().ok()?).ok()
}

/// Nothing for an edit, a bot's message, or one that cannot be for the door.
fn event(
    Envelope { event, team_id, is_ext_shared_channel, authorizations, .. }: Envelope,
    now: Timestamp,
) -> Option<Job> {
    let field = |name| event[name].as_str();
    let (kind, user, channel, ts, text) =
        (field("type")?, field("user")?, field("channel")?, field("ts")?, field("text")?);
    let is_mention = kind == "app_mention";
    let first_mention = || text.split_once("<@")?.1.split(['>', '|']).next().filter(|_| is_mention);
    let door = authorizations[0]["user_id"].as_str().or_else(first_mention);
    let is_typed = matches!(field("subtype"), None | Some("file_share" | "thread_broadcast"))
        && event["edited"].is_null();
    if !(is_mention || kind == "message") || !is_typed || !event["bot_id"].is_null() || Some(user) == door {
        return None;
    }
    let is_direct = field("channel_type") == Some("im") || super::is_direct(channel);
    let names_door =
        door.is_some_and(|door| [">", "|"].iter().any(|end| text.contains(&format!("<@{door}{end}"))));
    let addressed = is_mention || is_direct || names_door;
    // In a direct conversation, a thread under the door's own message goes on with what that message said.
    let parent =
        field("thread_ts").filter(|_| !(is_direct && door.is_some() && field("parent_user_id") == door));
    if !addressed && parent.is_none_or(|parent| parent == ts) {
        return None;
    }
    let private = is_ext_shared_channel.unwrap_or(false);
    // In a shared channel `team_id` may be the other side's. A click names the workspace that installed the door.
    let workspace =
        authorizations[0]["team_id"].as_str().map(WorkspaceId::new).or(team_id).unwrap_or_default();
    let sender = sender(user, field("user_team").or((!private).then_some(workspace.as_str())));
    // A direct conversation goes on at its top level; in a channel, the message starts a thread.
    let thread = parent.or((!is_direct).then_some(ts)).map(ThreadId::new);
    let place = Place {
        surface: Surface::Slack,
        workspace,
        channel: ChannelId::new(channel),
        thread,
        private,
        service: None,
    };
    let origin = Origin { place, message: Some(MessageId::new(ts)), handle: None };
    let typed = plain_text(rich_text::unstyled(&event["blocks"], text).as_deref().unwrap_or(text), door);
    let message = Message { addressed, said_at: time_of(ts), ..Message::new(Entrance::Chat, &typed) };
    let message = message.forwarding(super::history::forwarded(&event));
    // One mention arrives as two events with different ids, but one channel and one ts.
    Some(Job::Message(
        Arrival { id: RequestId::derive(&[REALM, channel, ts]), received: now, origin, sender },
        message,
    ))
}

/// Answered privately: a slash command does not say whether its channel is shared.
fn slash(command: Slash, now: Timestamp) -> Job {
    let id = RequestId::derive(&[
        REALM,
        &command.trigger_id.unwrap_or_else(random_token),
        &command.user_id,
        &command.text,
    ]);
    let place = Place {
        surface: Surface::Slack,
        workspace: command.team_id,
        channel: command.channel_id,
        thread: None,
        private: true,
        service: None,
    };
    let sender = sender(&command.user_id, Some(place.workspace.as_str()));
    let origin = Origin { place, message: None, handle: command.response_url };
    Job::Message(
        Arrival { id, received: now, origin, sender },
        Message::new(Entrance::Chat, &plain_text(&command.text, None)),
    )
}

fn interaction(payload: &Value, now: Timestamp) -> Option<Job> {
    let first = |paths: &[&str]| paths.iter().find_map(|path| payload.pointer(path)?.as_str());
    let action = first(&["/actions/0/action_id"]).filter(|_| payload["type"] == "block_actions")?;
    let sender = sender(first(&["/user/id"])?, first(&["/user/team_id"]));
    // A value that cannot be read has been tampered with, and is answered like any other forgery.
    let unreadable = || Meaning::Offer {
        token: Token(String::new()),
        line: String::new(),
        requester: sender.id.clone(),
        approvers: Vec::new(),
    };
    let pressed = first(&["/actions/0/value"]).and_then(Pressed::read);
    let Pressed { meaning, thread, private } =
        pressed.unwrap_or_else(|| Pressed { meaning: unreadable(), thread: None, private: true });
    let is_ephemeral = payload["container"]["is_ephemeral"] == true;
    let place = Place {
        surface: Surface::Slack,
        workspace: WorkspaceId::new(
            first(&["/team/id", "/message/team", "/user/team_id"]).unwrap_or_default(),
        ),
        channel: ChannelId::new(first(&["/channel/id", "/container/channel_id"])?),
        thread,
        private,
        service: None,
    };
    let message =
        first(&["/container/message_ts", "/message/ts"]).filter(|_| !is_ephemeral).map(MessageId::new);
    let origin = Origin {
        place: place.clone(),
        message,
        handle: first(&["/response_url"]).map(|url| Handle(url.to_owned())),
    };
    let arrival = |id| Arrival { id, received: now, origin, sender: sender.clone() };
    match (meaning, action) {
        (Meaning::Offer { token, line, requester, approvers }, RUN | CANCEL) => {
            let verb = if action == RUN { Verb::Run } else { Verb::Cancel };
            Some(Job::Click(
                arrival(RequestId::derive(&[&random_token()])),
                Click { token, verb, terms: Terms { line, requester, place, approvers } },
            ))
        }
        (Meaning::Choice { question, text }, _) if action.starts_with(CHOICE) => {
            let pressed_at = first(&["/actions/0/action_ts"]).and_then(time_of).unwrap_or(now);
            let id = crate::chat::choice_id(&question, &sender.id, &text, pressed_at);
            Some(Job::Message(
                arrival(id),
                Message { answers: Some(question), ..Message::new(Entrance::Chat, &text) },
            ))
        }
        _ => None,
    }
}
