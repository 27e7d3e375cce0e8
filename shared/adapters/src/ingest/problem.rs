//! Errors as problem JSON (RFC 9457).

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use usher_core::common::limits::{MAX_BODY_BYTES, MAX_MESSAGE_CHARS};
use usher_core::common::text::clip;

use crate::services::SecretError;
use crate::store::{Answer, StoreError};

pub const PROBLEM_JSON: &str = "application/problem+json";
pub const MAX_ID_BYTES: usize = 200;

#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub status: StatusCode,
    pub detail: String,
    answer: Option<Box<Answer>>,
    /// Never sent over HTTP. The command line shows it.
    #[source]
    cause: Option<Box<dyn std::error::Error + Send + Sync>>,
}

/// What went wrong. A request that the door took in and then refused also has the fields of its answer.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Problem")]
pub struct ProblemBody {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    detail: String,
    #[serde(flatten)]
    answer: Option<Box<Answer>>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into(), answer: None, cause: None }
    }

    pub fn about(status: StatusCode, answer: Answer) -> Self {
        Self { status, detail: answer.text.clone(), answer: Some(Box::new(answer)), cause: None }
    }

    pub fn nothing_here() -> Self {
        Self::new(StatusCode::NOT_FOUND, "there is nothing at this path")
    }

    /// The cause goes to the log, and not to a caller who may be anyone.
    pub fn unavailable(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "a request could not be taken in");
        let detail = "the door cannot take this now; try again, and see its log for the cause";
        Self { cause: Some(cause.to_string().into()), ..Self::new(StatusCode::SERVICE_UNAVAILABLE, detail) }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Self::unavailable(error)
    }
}

impl From<SecretError> for Problem {
    fn from(error: SecretError) -> Self {
        match error {
            SecretError::Missing(_) => {
                Self::new(StatusCode::UNAUTHORIZED, format!("nothing can be verified: {error}"))
            }
            other => Self::unavailable(other),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, detail, answer, .. } = self;
        let title = status.canonical_reason().unwrap_or_default();
        let body = ProblemBody { r#type: "about:blank", title, status: status.as_u16(), detail, answer };
        let mut response =
            (status, [(header::CONTENT_TYPE, PROBLEM_JSON)], json!(body).to_string()).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

pub fn within_message_limit(field: &str, text: &str) -> Result<(), Problem> {
    if text.chars().nth(MAX_MESSAGE_CHARS).is_none() {
        return Ok(());
    }
    Err(Problem::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("`{field}` is over the limit of {MAX_MESSAGE_CHARS} characters"),
    ))
}

/// The `{id}` of a path, if it could be one.
pub struct PathId(pub String);

impl<S: Send + Sync> FromRequestParts<S> for PathId {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match Path::<String>::from_request_parts(parts, state).await {
            Ok(Path(id)) if id.len() <= MAX_ID_BYTES => Ok(Self(id)),
            _ => Err(Problem::nothing_here()),
        }
    }
}

/// The body's bytes, within the limit.
pub struct RawBody(pub Bytes);

impl RawBody {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        let invalid = |error: serde_json::Error| {
            Problem::new(
                StatusCode::BAD_REQUEST,
                format!("the body is not valid: {}", clip(&error.to_string(), 200)),
            )
        };
        let bytes = self.0.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.0);
        // Serde would also read a struct from an array of its fields.
        if !bytes.trim_ascii_start().starts_with(b"{") {
            return Err(Problem::new(StatusCode::BAD_REQUEST, "the body is not a JSON object"));
        }
        serde_json::from_slice(bytes).map_err(invalid)
    }
}

impl<S: Send + Sync> FromRequest<S> for RawBody {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        Bytes::from_request(request, state).await.map(Self).map_err(|rejection| match rejection.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                Problem::new(status, format!("the body is over the limit of {MAX_BODY_BYTES} bytes"))
            }
            status => Problem::new(status, "the body could not be read"),
        })
    }
}
