//! The way in: authenticate, normalise, enqueue, acknowledge. One router, on Lambda and locally.

mod callbacks;
mod problem;
mod typed;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::{get, post};
use usher_core::config::Config;
use usher_core::limits::MAX_BODY_BYTES;

pub use problem::{Problem, RawBody};
pub use typed::{Ticket, Typed, bearer};

use crate::chat::slack;
use crate::job::Job;
use crate::queue::Queue;
use crate::services::Services;
use crate::store::Store;

/// How old a platform's signed timestamp may be.
pub const SIGNATURE_TOLERANCE: Duration = Duration::from_secs(300);

/// Gives the configuration, or why there is none. A chat request never calls it.
pub type ConfigSource = Arc<dyn Fn() -> Result<Arc<Config>, String> + Send + Sync>;

#[derive(Clone)]
pub struct Gateway {
    pub services: Services,
    pub queue: Arc<dyn Queue>,
    pub store: Store,
    pub config: ConfigSource,
}

impl Gateway {
    pub fn router(self) -> Router {
        Router::new()
            .route("/health", get(async || axum::Json(serde_json::json!({"ok": true}))))
            .route("/slack", post(slack::receive))
            .route("/v1/runs/{id}/events", post(callbacks::receive))
            .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is nothing at this path"))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(self)
    }

    /// Awaited before any acknowledgement, because a Lambda function freezes once it has answered.
    pub async fn enqueue(&self, job: &Job) -> Result<(), Problem> {
        self.queue.send(job).await.map_err(Problem::unavailable)?;
        tracing::info!(request_id = job.subject(), "accepted");
        Ok(())
    }

    pub fn config(&self) -> Result<Arc<Config>, Problem> {
        (self.config)().map_err(Problem::unavailable)
    }
}
