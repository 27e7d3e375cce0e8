//! The HTTP API: `POST /v1/messages`, `POST /v1/commands` and `GET /v1/requests/{id}`.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use usher_core::common::ids::RequestId;
use usher_core::common::limits::MAX_MESSAGE_CHARS;
use usher_core::common::text::tidy;
use usher_core::log::Outcome;
use usher_core::request::{Entrance, Surface};

use super::problem::{PathId, within_message_limit};
use super::typed::{AuthenticatedClient, LONGEST_WAIT};
use super::{Gateway, Problem, RawBody, Typed};

pub const MAX_KEY_BYTES: usize = 255;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sentence {
    /// What you want, in your own words.
    #[schemars(length(min = 1, max = MAX_MESSAGE_CHARS), example = &"what is running for api?")]
    pub text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Line {
    /// A command with its values.
    #[schemars(length(min = 1, max = MAX_MESSAGE_CHARS), example = &"help")]
    pub line: String,
}

/// A request that has no answer yet.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Pending {
    #[schemars(with = "String")]
    pub id: RequestId,
    /// Where it waits for a person's click, if it does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl IntoResponse for Pending {
    fn into_response(self) -> Response {
        let headers =
            [(header::LOCATION, format!("/v1/requests/{}", self.id)), (header::RETRY_AFTER, "1".into())];
        (StatusCode::ACCEPTED, headers, Json(self)).into_response()
    }
}

pub async fn message(
    State(gateway): State<Gateway>,
    caller: AuthenticatedClient,
    headers: HeaderMap,
    body: RawBody,
) -> Result<Response, Problem> {
    let Sentence { text } = body.json()?;
    hand_in(&gateway, caller, &headers, Entrance::Prose, checked("text", &text)?).await
}

pub async fn command(
    State(gateway): State<Gateway>,
    caller: AuthenticatedClient,
    headers: HeaderMap,
    body: RawBody,
) -> Result<Response, Problem> {
    let Line { line } = body.json()?;
    hand_in(&gateway, caller, &headers, Entrance::Line, checked("line", &line)?).await
}

/// Another client's request and an unknown one get one answer, so that ids cannot be probed.
pub async fn request(
    State(gateway): State<Gateway>,
    AuthenticatedClient(caller): AuthenticatedClient,
    PathId(id): PathId,
) -> Result<Response, Problem> {
    let id = RequestId::new(id);
    match gateway.store.accepted(&id, None).await?.filter(|accepted| accepted.requester == caller) {
        Some(accepted) => {
            Ok(accepted.answer.map(Json).ok_or(Pending { id, text: accepted.waiting }).into_response())
        }
        None => Err(Problem::new(StatusCode::NOT_FOUND, "this client has no such request")),
    }
}

fn checked<'a>(field: &str, text: &'a str) -> Result<&'a str, Problem> {
    within_message_limit(field, text)?;
    if tidy(text).is_empty() {
        return Err(Problem::new(StatusCode::BAD_REQUEST, format!("`{field}` is empty")));
    }
    Ok(text)
}

async fn hand_in(
    gateway: &Gateway,
    AuthenticatedClient(requester): AuthenticatedClient,
    headers: &HeaderMap,
    entrance: Entrance,
    text: &str,
) -> Result<Response, Problem> {
    let idempotency_key = idempotency_key(headers)?;
    let ticket =
        gateway.submit(Typed { surface: Surface::Http, requester, entrance, text, idempotency_key }).await?;
    let Some(answer) = gateway.answer_within(&ticket, patience(headers)).await else {
        let text = gateway
            .store
            .accepted(&ticket.id, None)
            .await
            .ok()
            .flatten()
            .and_then(|accepted| accepted.waiting);
        return Ok(Pending { id: ticket.id, text }.into_response());
    };
    match answer.outcome {
        Outcome::Denied => Err(Problem::about(StatusCode::FORBIDDEN, answer)),
        Outcome::Invalid => Err(Problem::about(StatusCode::UNPROCESSABLE_ENTITY, answer)),
        _ => Ok(Json(answer).into_response()),
    }
}

pub fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>, Problem> {
    let Some(given) = headers.get("idempotency-key") else { return Ok(None) };
    let key = given.to_str().ok().filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()));
    key.map(Some).ok_or_else(|| {
        Problem::new(
            StatusCode::BAD_REQUEST,
            format!("Idempotency-Key must have 1 to {MAX_KEY_BYTES} ASCII characters"),
        )
    })
}

/// `Prefer: wait=5` (RFC 7240) shortens the wait. A preference that is not understood is ignored.
fn patience(headers: &HeaderMap) -> Duration {
    let mut preferences = headers
        .get_all("prefer")
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    let seconds = preferences.find_map(|preference| preference.trim().strip_prefix("wait=")?.parse().ok());
    seconds.map_or(LONGEST_WAIT, |seconds| Duration::from_secs(seconds).min(LONGEST_WAIT))
}
