//! What the page asks of the door. It is the page's own, and no public interface.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequestParts, Query, Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use usher_adapters::ingest::{Problem, RawBody, bearer};
use usher_adapters::services::random_token;
use usher_core::common::ids::{ChannelId, MessageId, PersonId, RequestId, ThreadId};
use usher_core::request::{Entrance, Message};

use super::{Playground, audit, guards, values};
use crate::local::chat::{Button, PressError, new_thread, people};

/// Under the 30 s after which many proxies give up on an answer.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

pub(super) type Shared = State<Arc<Playground>>;
pub(super) type Answer = Result<Json<Value>, Problem>;

pub fn routes(playground: Arc<Playground>) -> Router<Arc<Playground>> {
    Router::new()
        .route("/playground/setup", get(setup))
        .route("/playground/messages", get(news).post(say))
        .route("/playground/presses", post(press))
        .route("/playground/alerts", post(fire))
        .route("/playground/requests", get(audit::page))
        .route("/playground/requests/{id}", get(audit::story))
        .route("/playground/values", post(values::names))
        .route("/playground/guards", get(guards::list))
        .route("/playground/download", post(allow_download))
        .route_layer(from_fn_with_state(playground, authenticate))
}

async fn authenticate(State(playground): Shared, request: Request, next: Next) -> Result<Response, Problem> {
    playground.admit(bearer(request.headers())?)?;
    Ok(next.run(request).await)
}

/// A query, whose errors are problems like any other.
pub(super) struct Asked<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Asked<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = Query::try_from_uri(&parts.uri).map_err(|error| invalid(error.body_text()))?;
        Ok(Self(query.0))
    }
}

pub(super) fn invalid(cause: impl Into<String>) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, cause)
}

pub(super) fn require_known(playground: &Playground, person: &PersonId) -> Result<(), Problem> {
    let is_known = people::everyone(&playground.chat.runner.door().config.policy).contains(person);
    is_known.then_some(()).ok_or_else(|| invalid("no role names this person"))
}

#[derive(Deserialize)]
struct Viewpoint {
    person: Option<PersonId>,
    channel: Option<ChannelId>,
}

async fn setup(
    State(playground): Shared,
    Asked(Viewpoint { person, channel }): Asked<Viewpoint>,
) -> Json<Value> {
    Json(playground.setup(person, channel))
}

#[derive(Deserialize)]
struct Known {
    person: PersonId,
    /// With this revision of the board, the answer waits for a change to it or to the set-up.
    revision: Option<u64>,
    setup: Option<u64>,
}

async fn news(State(playground): Shared, Asked(known): Asked<Known>) -> Json<Value> {
    let (transcript, mut checks) = (&playground.chat.transcript, playground.last_check.subscribe());
    if let Some(revision) = known.revision {
        tokio::select! {
            () = transcript.changes_from(revision) => {}
            _ = checks.wait_for(|check| known.setup.is_some_and(|setup| setup != check.revision)) => {}
            () = tokio::time::sleep(LONGEST_WAIT) => {}
        }
    }
    let (revision, posts) = transcript.since(known.revision.unwrap_or_default(), &known.person);
    Json(json!({"revision": revision, "setup": playground.last_check.borrow().revision, "posts": posts}))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Saying {
    person: PersonId,
    text: String,
    /// A reply's. Without one, a thread begins in `channel`.
    thread: Option<ThreadId>,
    channel: ChannelId,
    addressed: bool,
    /// Chosen by the page, so that a message which it sends again is said once.
    key: Option<String>,
}

async fn say(State(playground): Shared, body: RawBody) -> Answer {
    let (Saying { person, text, thread, channel, addressed, key }, chat) = (body.json()?, &playground.chat);
    require_known(&playground, &person)?;
    let place = match thread {
        Some(_) => {
            let known = chat.transcript.newest(|post| post.place.thread == thread);
            known.ok_or_else(|| invalid("there is no such thread"))?.place
        }
        None if people::channels(&chat.runner.door().config.policy).contains(&channel) => new_thread(channel),
        None => return Err(invalid("no role names this channel")),
    };
    let message = Message { addressed, ..Message::new(Entrance::Chat, &text) };
    let request = RequestId::derive(&["page", person.as_str(), &key.unwrap_or_else(random_token)]);
    let place = chat.say_as(request, &person, &place, message).await.map_err(Problem::unavailable)?;
    Ok(Json(json!({"thread": place.thread})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Press {
    person: PersonId,
    message: MessageId,
    button: Button,
}

async fn press(State(playground): Shared, body: RawBody) -> Answer {
    let Press { person, message, button } = body.json()?;
    require_known(&playground, &person)?;
    match playground.chat.press(&person, &message, button).await {
        Ok(()) => Ok(Json(json!({}))),
        Err(error @ PressError::NoSuchButton) => Err(Problem::new(StatusCode::CONFLICT, error.to_string())),
        Err(PressError::Queue(error)) => Err(Problem::unavailable(error)),
    }
}

async fn fire(State(playground): Shared) -> Answer {
    playground.alert_trigger.get().ok_or_else(Problem::nothing_here)?;
    playground.alert_wanted.notify_one();
    Ok(Json(json!({})))
}

async fn allow_download(State(playground): Shared) -> Json<Value> {
    playground.download_allowed.notify_one();
    Json(json!({}))
}
