//! Slack's Web API, where a failure is usually a 200 with `ok: false`.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;
use usher_core::config::SlackConfig;

use super::BOT_TOKEN;
use crate::chat::ChatError;
use crate::services::{Http, Services, cause_of, read_body};

const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const REACTION_TIMEOUT: Duration = Duration::from_secs(2);
/// A longer wait is left to the queue, which costs nothing while it waits.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const RATE_LIMITED_TRIES: usize = 3;
const MAX_ANSWER_BYTES: usize = 4 * 1024 * 1024;
/// These may pass by themselves, or once the token is fixed.
const PASSING: &[&str] = &[
    "ratelimited",
    "rate_limited",
    "fatal_error",
    "internal_error",
    "service_unavailable",
    "request_timeout",
    "invalid_auth",
    "token_expired",
    "token_revoked",
    "account_inactive",
    "team_added_to_org",
    "external_channel_migrating",
    "update_failed",
];

pub struct Api {
    base: Url,
    services: Services,
}

impl Api {
    pub fn new(config: &SlackConfig, services: &Services) -> Self {
        let base =
            config.api_url.clone().unwrap_or_else(|| "https://slack.com/api".parse().expect("a constant"));
        Self { base, services: services.clone() }
    }

    pub fn url_of(&self, method: &str) -> Url {
        Http::under(&self.base, [method])
    }

    /// A call of a method, with the bot's token and nothing else.
    pub async fn request(&self, verb: Method, method: &str) -> Result<RequestBuilder, ChatError> {
        let token = self
            .services
            .secrets
            .get(BOT_TOKEN)
            .await
            .map_err(|error| ChatError::Passing(error.to_string()))?;
        Ok(self.services.http.request(verb, self.url_of(method)).bearer_auth(token.expose_secret()))
    }

    pub(super) async fn get(&self, method: &str, query: &[(&str, &str)]) -> Result<Value, ChatError> {
        send(self.request(Method::GET, method).await?.query(query)).await
    }

    pub(super) async fn post(&self, method: &str, body: &Value) -> Result<Value, ChatError> {
        send(with_json(self.request(Method::POST, method).await?, body)).await
    }

    pub(super) async fn post_form(&self, method: &str, form: &[(&str, &str)]) -> Result<Value, ChatError> {
        send(self.request(Method::POST, method).await?.form(form)).await
    }

    pub(super) async fn try_once(&self, method: &str, body: &Value) {
        if let Ok(request) = self.request(Method::POST, method).await {
            let _ = with_json(request, body).timeout(REACTION_TIMEOUT).send().await;
        }
    }

    /// A response URL or an upload URL is its own credential, so the token stays here.
    fn unauthenticated(&self, url: &str) -> Result<RequestBuilder, ChatError> {
        Ok(self
            .services
            .http
            .post(url.parse().map_err(|_| ChatError::Lasting("Slack gave no usable URL".into()))?))
    }

    pub(super) async fn respond(&self, url: &str, body: &Value) -> Result<Value, ChatError> {
        send(with_json(self.unauthenticated(url)?, body)).await
    }

    pub(super) async fn upload(&self, url: &str, content: Vec<u8>) -> Result<Value, ChatError> {
        send(self.unauthenticated(url)?.header("content-type", "application/octet-stream").body(content))
            .await
    }
}

fn with_json(request: RequestBuilder, body: &Value) -> RequestBuilder {
    request.header("content-type", "application/json; charset=utf-8").body(body.to_string())
}

async fn send(request: RequestBuilder) -> Result<Value, ChatError> {
    let passing = |error| ChatError::Passing(format!("Slack could not be reached: {}", cause_of(error)));
    for _ in 0..RATE_LIMITED_TRIES {
        let Some(attempt) = request.try_clone() else { break };
        let response = attempt.timeout(CALL_TIMEOUT).send().await.map_err(passing)?;
        let status = response.status();
        if status != StatusCode::TOO_MANY_REQUESTS {
            return answer(status, &read_body(response, MAX_ANSWER_BYTES).await.map_err(passing)?.text);
        }
        let seconds =
            response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        match Duration::from_secs(seconds.unwrap_or(1)) {
            wait if wait <= LONGEST_WAIT => tokio::time::sleep(wait).await,
            _ => break,
        }
    }
    Err(ChatError::Passing("ratelimited".into()))
}

/// Response URLs and uploads answer a bare `ok`, in either letter case, or nothing.
fn answer(status: StatusCode, text: &str) -> Result<Value, ChatError> {
    let is_bare_ok = text.is_empty() || text.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("ok"));
    let body: Value = serde_json::from_str(text).unwrap_or_else(|_| json!({"ok": is_bare_ok}));
    match body["error"].as_str() {
        _ if status.is_success() && body["ok"] == true => Ok(body),
        Some(error) if PASSING.contains(&error) || status.is_server_error() => {
            Err(ChatError::Passing(error.to_owned()))
        }
        Some(error) => Err(ChatError::Lasting(error.to_owned())),
        None if status.is_client_error() => Err(ChatError::Lasting(format!("Slack answered HTTP {status}"))),
        None => Err(ChatError::Passing(format!("Slack's answer (HTTP {status}) could not be read"))),
    }
}
