//! Errors as problem JSON (RFC 9457).

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::json;
use usher_core::limits::MAX_BODY_BYTES;
use usher_core::text::clip;

use crate::services::SecretError;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub status: StatusCode,
    pub detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into() }
    }

    /// The cause goes to the log, and not to a caller who may be anyone.
    pub fn unavailable(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "a request could not be taken in");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the door cannot take this now; try again, and see its log for the cause",
        )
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
        let title = self.status.canonical_reason();
        let body = json!({"type": "about:blank", "title": title, "status": self.status.as_u16(), "detail": self.detail});
        let mut response =
            (self.status, [(header::CONTENT_TYPE, "application/problem+json")], body.to_string())
                .into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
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
        serde_json::from_slice(self.0.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.0)).map_err(invalid)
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
