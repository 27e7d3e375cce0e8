//! The ways in which a provider fails to answer.

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures::{StreamExt, stream};
use serde_json::json;

#[derive(Clone, Debug)]
pub enum Failure {
    Status {
        status: u16,
        message: &'static str,
        header: Option<(&'static str, &'static str)>,
    },
    /// The connection closes with no answer.
    Dropped,
    /// It closes in the middle of a successful answer.
    CutShort,
}

impl Failure {
    pub fn status(status: u16) -> Self {
        Self::Status { status, message: "scripted trouble", header: None }
    }

    pub fn with(mut self, name: &'static str, value: &'static str) -> Self {
        if let Self::Status { header, .. } = &mut self {
            *header = Some((name, value));
        }
        self
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match self {
            Self::Status { status, message, header } => {
                let body = Json(json!({"error": {"message": message}}));
                (StatusCode::from_u16(status).unwrap(), AppendHeaders(header), body).into_response()
            }
            // Unwinding is how a handler closes its connection without an answer.
            Self::Dropped => std::panic::resume_unwind(Box::new(())),
            Self::CutShort => {
                let end = async {
                    tokio::task::yield_now().await;
                    Err(std::io::Error::other("cut short"))
                };
                Body::from_stream(stream::iter([Ok(Bytes::from("{"))]).chain(stream::once(end)))
                    .into_response()
            }
        }
    }
}
