//! A deployed door, through its HTTP API.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use url::{Host, Url};
use usher_adapters::ingest::{LONGEST_WAIT, Line, Pending, Sentence};
use usher_adapters::services::{Http, cause_of, read_body};
use usher_adapters::store::Answer;
use usher_core::common::limits::{MAX_BACKEND_BYTES, MAX_JOB_AGE};
use usher_core::request::Entrance;

use crate::output::UsageError;
use crate::project::Project;

const TOKEN: &str = "USHER_TOKEN";
const POLL_EVERY: Duration = Duration::from_secs(1);
/// An answer holds the result twice, as JSON and as text.
const MAX_ANSWER_BYTES: usize = 4 * MAX_BACKEND_BYTES;

/// The token travels with every request, so plain HTTP is for this machine only.
pub fn door_url(text: &str) -> Result<Url, String> {
    let url: Url = text
        .parse()
        .map_err(|error| format!("{error}; expected an address such as https://door.example.org"))?;
    let is_local = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_local => Ok(url),
        _ => Err("expected https://, or http:// on this machine".into()),
    }
}

pub struct Remote {
    url: Url,
    token: SecretString,
    http: Http,
}

/// The request went out, and nothing that came back says what became of it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Unheard(String);

enum Progress {
    Answered(Box<Answer>),
    Pending(Pending),
}

impl Remote {
    pub async fn new(url: Url, project: &Project) -> Result<Self> {
        let services = project.services()?;
        let token = services.secrets.find(TOKEN).await?.ok_or_else(|| {
            UsageError(format!("--url needs a client's token; set {TOKEN} in the environment or in .env"))
        })?;
        Ok(Self { url, token, http: services.http })
    }

    pub async fn answer(&self, entrance: Entrance, text: String) -> Result<Answer> {
        let (path, body) = match entrance {
            Entrance::Line => ("commands", json!(Line { line: text })),
            Entrance::Prose | Entrance::Chat | Entrance::Button => ("messages", json!(Sentence { text })),
        };
        let sent = self.send(self.request(Method::POST, &["v1", path]).json(&body)).await;
        let explained = |error: anyhow::Error| match error.is::<Unheard>() {
            true => anyhow!("{error}. The request may have run; check before you repeat it"),
            false => error,
        };
        match sent.map_err(explained)? {
            Progress::Answered(answer) => Ok(*answer),
            Progress::Pending(Pending { id, .. }) => {
                tokio::time::timeout(MAX_JOB_AGE, self.follow(id.as_str()))
                    .await
                    .with_context(|| format!("request {id} has no answer yet, and may still have run"))?
            }
        }
    }

    /// The request is under way, so only a refusal ends the wait.
    async fn follow(&self, id: &str) -> Result<Answer> {
        loop {
            match self.send(self.request(Method::GET, &["v1", "requests", id])).await {
                Ok(Progress::Answered(answer)) => return Ok(*answer),
                Ok(Progress::Pending(_)) => {}
                Err(error) if error.is::<UsageError>() => {
                    return Err(error.context(format!("cannot read request {id}")));
                }
                Err(error) => tracing::warn!(%error, id, "still waiting"),
            }
            tokio::time::sleep(POLL_EVERY).await;
        }
    }

    fn request(&self, verb: Method, path: &[&str]) -> RequestBuilder {
        let request = self.http.request(verb, Http::under(&self.url, path.iter().copied()));
        request.bearer_auth(self.token.expose_secret()).timeout(2 * LONGEST_WAIT)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Progress> {
        let door = self.url.origin().ascii_serialization();
        let silent = |error: reqwest::Error| {
            let was_sent = !error.is_connect();
            let cause = format!("no answer from {door}: {}", cause_of(error));
            if was_sent { Unheard(cause).into() } else { anyhow!(cause) }
        };
        let response = request.send().await.map_err(silent)?;
        let status = response.status();
        let text = read_body(response, MAX_ANSWER_BYTES).await.map_err(silent)?.text;
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        // A denial or an invalid line is a problem that holds its answer.
        match (Answer::deserialize(&body), Pending::deserialize(&body)) {
            (Ok(answer), _) => Ok(Progress::Answered(Box::new(answer))),
            (_, Ok(pending)) if status == StatusCode::ACCEPTED => Ok(Progress::Pending(pending)),
            _ => {
                let detail = body["detail"].as_str().unwrap_or("this is not a door's answer");
                let cause = crate::output::inert(&format!("{door} answered HTTP {status}: {detail}"));
                Err(match status.as_u16() {
                    429 => anyhow!(cause),
                    400..500 => UsageError(cause).into(),
                    500.. => Unheard(cause).into(),
                    _ => anyhow!(cause),
                })
            }
        }
    }
}
