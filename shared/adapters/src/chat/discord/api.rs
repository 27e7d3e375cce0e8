//! Discord's HTTP API, as the bot or with an interaction's token.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::{Method, RequestBuilder, StatusCode, header};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;
use usher_core::common::text::clip;
use usher_core::config::DiscordConfig;
use usher_core::reply::File;
use usher_core::request::Handle;

use super::BOT_TOKEN;
use crate::chat::ChatError;
use crate::services::{Http, Services, cause_of, random_token, read_body};

/// Discord's edge turns away any other form.
const USER_AGENT: &str = concat!("DiscordBot (usher, ", env!("CARGO_PKG_VERSION"), ")");
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// Past this a rate limit is left to the queue.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const RATE_LIMITED_TRIES: usize = 3;
const MAX_ANSWER_BYTES: usize = 1024 * 1024;
/// Together these pauses outlast the 3 s in which a deferral can still arrive.
const UNTIL_DEFERRED: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(50)).with_max_times(6);

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("Discord answered HTTP {status}: {message}")]
    Refused { status: StatusCode, code: u64, message: String },
    #[error("{0}")]
    Passing(String),
}

impl Failure {
    pub fn has_status(&self, wanted: StatusCode) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == wanted)
    }
}

impl From<Failure> for ChatError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused { .. } => Self::Lasting(failure.to_string()),
            Failure::Passing(cause) => Self::Passing(cause),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Payload {
    pub json: Value,
    pub files: Vec<File>,
}

impl From<Value> for Payload {
    fn from(json: Value) -> Self {
        Self { json, files: Vec::new() }
    }
}

impl Payload {
    fn attach_to(&self, request: RequestBuilder) -> RequestBuilder {
        if self.files.is_empty() {
            return request.json(&self.json);
        }
        let boundary = random_token();
        let mut body = Vec::new();
        let mut add = |names: &str, kind: &str, content: &[u8]| {
            let head = format!(
                "--{boundary}\r\nContent-Disposition: form-data; {names}\r\nContent-Type: {kind}\r\n\r\n"
            );
            body.extend([head.as_bytes(), content, b"\r\n"].concat());
        };
        add(r#"name="payload_json""#, "application/json", self.json.to_string().as_bytes());
        for (at, file) in self.files.iter().enumerate() {
            let names = format!(r#"name="files[{at}]"; filename={}"#, json!(file.name));
            add(&names, &file.content_type(), file.as_bytes());
        }
        body.extend(format!("--{boundary}--\r\n").bytes());
        request.header(header::CONTENT_TYPE, format!("multipart/form-data; boundary={boundary}")).body(body)
    }
}

pub struct Api {
    pub config: DiscordConfig,
    base: Url,
    services: Services,
}

impl Api {
    pub fn new(config: &DiscordConfig, services: &Services) -> Self {
        let public = || "https://discord.com/api/v10".parse().expect("a constant");
        Self {
            base: config.api_url.clone().unwrap_or_else(public),
            config: config.clone(),
            services: services.clone(),
        }
    }

    pub async fn as_bot(
        &self,
        verb: Method,
        path: &[&str],
        body: Option<&Payload>,
    ) -> Result<Value, Failure> {
        let token = self.services.secrets.get(BOT_TOKEN).await;
        let token = token.map_err(|error| Failure::Passing(error.to_string()))?;
        let credential = format!("Bot {}", token.expose_secret());
        match send(|| self.request(&verb, path, body).header(header::AUTHORIZATION, &credential)).await {
            // The reply can still go out once the token is fixed.
            Err(failure) if failure.has_status(StatusCode::UNAUTHORIZED) => {
                Err(Failure::Passing(format!("Discord does not accept {BOT_TOKEN}")))
            }
            answer => answer,
        }
    }

    /// The job is queued before the interaction is deferred, and until then Discord does not know its token.
    pub async fn as_interaction(
        &self,
        verb: Method,
        token: &Handle,
        rest: &[&str],
        body: Option<&Payload>,
    ) -> Result<Value, Failure> {
        let path = [&["webhooks", self.config.application.as_str(), token.0.as_str()], rest].concat();
        (|| send(|| self.request(&verb, &path, body)))
            .retry(UNTIL_DEFERRED)
            .when(|failure| verb != Method::DELETE && failure.has_status(StatusCode::NOT_FOUND))
            .await
    }

    fn request(&self, verb: &Method, path: &[&str], body: Option<&Payload>) -> RequestBuilder {
        let request = self.services.http.request(verb.clone(), Http::under(&self.base, path.iter().copied()));
        let request = request.header(header::USER_AGENT, USER_AGENT).timeout(CALL_TIMEOUT);
        match body {
            Some(body) => body.attach_to(request),
            None => request,
        }
    }
}

async fn send(request: impl Fn() -> RequestBuilder) -> Result<Value, Failure> {
    let unreachable = |error| Failure::Passing(format!("Discord could not be reached: {}", cause_of(error)));
    for _ in 0..RATE_LIMITED_TRIES {
        let response = request().send().await.map_err(unreachable)?;
        let (status, retry_after) = (response.status(), response.headers().get(header::RETRY_AFTER).cloned());
        let text = read_body(response, MAX_ANSWER_BYTES).await.map_err(unreachable)?.text;
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        if status != StatusCode::TOO_MANY_REQUESTS {
            return answer(status, body);
        }
        let seconds = body["retry_after"].as_f64().or_else(|| retry_after?.to_str().ok()?.parse().ok());
        match Duration::try_from_secs_f64(seconds.unwrap_or(1.0)) {
            Ok(wait) if wait <= LONGEST_WAIT => tokio::time::sleep(wait).await,
            _ => break,
        }
    }
    Err(Failure::Passing("Discord is limiting the door's rate".into()))
}

fn answer(status: StatusCode, body: Value) -> Result<Value, Failure> {
    match status.as_u16() {
        200..300 => Ok(body),
        400..500 => Err(Failure::Refused {
            status,
            code: body["code"].as_u64().unwrap_or_default(),
            message: clip(body["message"].as_str().unwrap_or("no reason given"), 200),
        }),
        _ => Err(Failure::Passing(format!("Discord answered HTTP {status}"))),
    }
}
