//! A chat with the local door, in the browser.
//!
//! People tunnel this port to Slack, so nothing here answers without the launch token.

mod api;
mod audit;
mod guards;
mod page;
mod preparation;
mod reload;
mod setup;
mod values;

use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::map_response;
use axum::response::Response;
use subtle::ConstantTimeEq;
use tokio::sync::{Notify, watch};
use url::Url;
use usher_adapters::ingest::Problem;
use usher_adapters::services::random_token;
use usher_core::common::ids::TriggerName;
use usher_core::common::limits::MAX_BODY_BYTES;

pub use preparation::Preparation;
pub use setup::works_with;

use crate::local::chat::LocalChat;
use crate::project::Project;

/// Only the page's own files run, and no script may turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// 128 bits, and the link still fits one line of a terminal.
const TOKEN_CHARS: usize = 32;

pub struct Playground {
    chat: LocalChat,
    project: Project,
    token: String,
    download_allowed: Notify,
    last_check: watch::Sender<reload::Check>,
    /// What an empty thread proposes, in place of the catalogue's simplest reads.
    suggestions: OnceLock<Vec<String>>,
    /// The trigger that an example alert goes to. Without one, the page has no button for it.
    alert_trigger: OnceLock<TriggerName>,
    /// Notified when that button is pressed.
    pub alert_wanted: Notify,
}

impl Playground {
    pub fn new(chat: LocalChat, project: Project) -> Arc<Self> {
        let (last_check, suggestions, alert_trigger) = Default::default();
        Arc::new(Self {
            chat,
            download_allowed: Notify::new(),
            project,
            token: random_token()[..TOKEN_CHARS].to_owned(),
            last_check,
            suggestions,
            alert_trigger,
            alert_wanted: Notify::new(),
        })
    }

    /// The address that opens it, on a door that listens at `base`.
    pub fn link(&self, base: &Url) -> String {
        format!("{base}?token={}", self.token)
    }

    pub fn suggest(&self, messages: &[&str]) {
        self.suggestions.get_or_init(|| messages.iter().map(ToString::to_string).collect());
    }

    pub fn offer_alert(&self, trigger: TriggerName) {
        self.alert_trigger.get_or_init(|| trigger);
    }

    pub fn router(self: Arc<Self>) -> Router {
        page::routes()
            .merge(api::routes(self.clone()))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .layer(map_response(protect))
            .with_state(self)
    }

    fn admit(&self, token: &str) -> Result<(), Problem> {
        let advice = "open the playground with the link that was printed when this door started";
        let is_right = bool::from(token.as_bytes().ct_eq(self.token.as_bytes()));
        is_right.then_some(()).ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, advice))
    }
}

async fn protect(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
