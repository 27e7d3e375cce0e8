//! The way in: authenticate, normalise, enqueue, acknowledge. One router, on Lambda and locally.

mod api;
mod callbacks;
mod mcp;
mod openapi;
mod problem;
mod shortcut;
mod triggers;
mod typed;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::routing::{get, post};
use tower::ServiceExt;
use usher_core::common::limits::MAX_BODY_BYTES;
use usher_core::config::Config;

pub use api::{Line, Pending, Sentence};
pub use problem::{Problem, RawBody};
pub use shortcut::Shortcut;
pub use typed::{LONGEST_WAIT, Ticket, Typed, bearer};

use crate::chat::{discord, slack, teams};
use crate::job::Job;
use crate::queue::Queue;
use crate::services::Services;
use crate::store::Store;

/// How old a platform's signed timestamp may be.
pub const SIGNATURE_TOLERANCE: Duration = Duration::from_secs(300);

/// Gives the configuration, or why there is none. Requests from Slack and Discord never wait for it.
pub type ConfigSource = Arc<dyn Fn() -> Result<Arc<Config>, String> + Send + Sync>;

#[derive(Clone)]
pub struct Gateway {
    pub services: Services,
    pub queue: Arc<dyn Queue>,
    pub store: Store,
    pub config: ConfigSource,
}

impl Gateway {
    /// A Function URL ends in a slash, so a path that is put after it starts with two.
    pub fn router(self) -> Router {
        let routes = self.routes();
        routes.clone().fallback(async move |mut request: Request| {
            let target = request.uri().path_and_query().map_or("", |target| target.as_str());
            if let Ok(single) = format!("/{}", target.trim_start_matches('/')).parse() {
                *request.uri_mut() = single;
            }
            routes.oneshot(request).await
        })
    }

    fn routes(self) -> Router {
        Router::new()
            .route("/health", get(async || axum::Json(serde_json::json!({"ok": true}))))
            .route("/slack", post(slack::receive))
            .route("/discord", post(discord::receive))
            .route("/teams", post(teams::receive))
            .route("/mcp", post(mcp::receive))
            .route("/v1/messages", post(api::message))
            .route("/v1/commands", post(api::command))
            .route("/v1/requests/{id}", get(api::request))
            .route("/v1/triggers/{name}", post(triggers::receive))
            .route("/v1/openapi.json", get(openapi::serve))
            .route("/v1/runs/{id}/events", post(callbacks::receive))
            .method_not_allowed_fallback(async |method: Method| {
                Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("this path does not take {method}"))
            })
            .fallback(async || Problem::nothing_here())
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(self)
    }

    /// Awaited before any acknowledgement, because a Lambda function freezes once it has answered.
    pub async fn enqueue(&self, job: &Job) -> Result<(), Problem> {
        self.queue.send(job).await.map_err(Problem::unavailable)?;
        tracing::info!(request_id = job.subject(), "accepted");
        Ok(())
    }

    /// A platform's timestamp and signature, from the headers of these names, unless they are stale.
    pub fn fresh_signature<'h>(
        &self,
        platform: &str,
        headers: &'h HeaderMap,
        names: [&str; 2],
    ) -> Result<(&'h str, &'h str), Problem> {
        let refused = |why| Err(Problem::new(StatusCode::UNAUTHORIZED, why));
        let [Some(timestamp), Some(signature)] = names.map(|name| headers.get(name)?.to_str().ok()) else {
            return refused(format!("the request has no {platform} signature"));
        };
        let now = self.services.clock.now().as_second();
        match timestamp.parse::<i64>() {
            Ok(sent) if sent.abs_diff(now) <= SIGNATURE_TOLERANCE.as_secs() => Ok((timestamp, signature)),
            _ => refused(format!("the {platform} signature is stale")),
        }
    }

    pub fn config(&self) -> Result<Arc<Config>, Problem> {
        (self.config)().map_err(Problem::unavailable)
    }
}
