//! What all providers share: the call, its retries and its errors.

use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use usher_core::common::redact::{MARK, redact};
use usher_core::common::text::clip;
use usher_core::config::ModelConfig;
use usher_core::model::{Completion, Prompt, Trouble, Usage};

use super::Model;
use super::concession::{Asking, Complaints, Concession};
use super::retry::{Retries, is_temporary};
use crate::services::{Services, cause_of, read_body};

const MAX_ANSWER_BYTES: usize = 256 * 1024;
const BYTES_PER_TOKEN: usize = 4;
/// In place of an empty turn, which providers refuse.
pub const NO_ANSWER: &str = "(no answer)";

#[async_trait]
pub trait Wire: Send + Sync {
    const COMPLAINTS: &[Complaints];

    fn body(&self, asking: &Asking) -> Value;

    /// What is merged into the body.
    fn options(&self, asking: &Asking) -> Value {
        asking.config.options.clone().into()
    }

    async fn request(
        &self,
        asking: &Asking<'_>,
        services: &Services,
        key: Option<&SecretString>,
        body: Value,
    ) -> Result<RequestBuilder, Trouble>;

    fn answer(&self, asking: &Asking, body: &Value) -> Option<Completion>;
}

pub struct Remote<W> {
    wire: W,
    config: ModelConfig,
    services: Services,
    /// Those that have led to an answer, so that later calls do not fail first.
    conceded: Mutex<Vec<Concession>>,
}

impl<W: Wire> Remote<W> {
    pub fn new(wire: W, config: ModelConfig, services: Services) -> Self {
        Self { wire, config, services, conceded: Mutex::default() }
    }

    async fn key(&self) -> Result<Option<SecretString>, Trouble> {
        let Some(name) = self.config.key_name() else { return Ok(None) };
        let key = self.services.secrets.find(name).await.map_err(|_| Trouble::Unauthorized)?;
        // A server of one's own often needs no key; a provider's always does.
        if key.is_none() && self.config.is_at_provider() { Err(Trouble::Unauthorized) } else { Ok(key) }
    }

    fn body(&self, asking: &Asking) -> Value {
        let mut body = self.wire.body(asking);
        merge(&mut body, self.wire.options(asking));
        body
    }

    /// Sends the same request again while its failure is temporary and `retries` last.
    async fn send(
        &self,
        asking: &Asking<'_>,
        key: Option<&SecretString>,
        retries: &mut Retries<'_>,
    ) -> Result<(StatusCode, String), Trouble> {
        loop {
            let request = self.wire.request(asking, &self.services, key, self.body(asking)).await?;
            match exchange(request).await {
                Ok((status, headers, text)) => {
                    let may_pass = !status.is_success() && is_temporary(status, &headers, &text);
                    if !(may_pass && retries.wait(&headers).await) {
                        return Ok((status, text));
                    }
                }
                Err(error) => {
                    tracing::warn!(cause = cause_of(error), "the model could not be reached");
                    if !retries.wait(&HeaderMap::new()).await {
                        return Err(Trouble::Unreachable);
                    }
                }
            }
        }
    }

    fn completion(&self, asking: &Asking, text: &str) -> Option<Completion> {
        let mut answer = self.wire.answer(asking, &serde_json::from_str(text).ok()?)?;
        // Caps count tokens, and must also hold on a server that reports none.
        if answer.usage == Usage::default() {
            let tokens = |bytes: usize| u32::try_from(bytes.div_ceil(BYTES_PER_TOKEN)).unwrap_or(u32::MAX);
            let calls: usize = answer.calls.iter().map(|call| call.name.len() + call.arguments.len()).sum();
            answer.usage.input = tokens(self.body(asking).to_string().len());
            answer.usage.output = tokens(answer.text.len() + calls);
        }
        // A filter can stop an answer midway, and what came before it must not be acted on.
        if answer.refused {
            answer = Completion { refused: true, usage: answer.usage, ..Completion::default() };
        }
        Some(answer)
    }

    /// Servers word a refused forced tool or effort in many ways, so those go on any other complaint.
    fn concession_for(&self, asking: &Asking, status: StatusCode, complaint: &str) -> Option<Concession> {
        let named = W::COMPLAINTS.iter().copied().flatten().filter(|(words, _)| complaint.contains(words));
        let changes_the_request = |concession: Concession| {
            let conceded = &[asking.conceded, &[concession]].concat();
            self.body(&Asking { conceded, ..*asking }) != self.body(asking)
        };
        named
            .map(|(_, concession)| *concession)
            .chain([Concession::Unforced, Concession::NoEffort])
            .find(|concession| concession.answers(status) && changes_the_request(*concession))
    }
}

#[async_trait]
impl<W: Wire> Model for Remote<W> {
    async fn answer(&self, prompt: &Prompt) -> Result<Completion, Trouble> {
        let mut retries = Retries::within(prompt.timeout, &self.services.clock);
        let key = self.key().await?;
        let remembered = || self.conceded.lock().unwrap_or_else(PoisonError::into_inner);
        let mut conceded = remembered().clone();
        let mut lasting = conceded.clone();
        let mut complaints = Vec::new();
        loop {
            let asking = Asking { config: &self.config, prompt, conceded: &conceded };
            let (status, text) = self.send(&asking, key.as_ref(), &mut retries).await?;
            if status.is_success() {
                *remembered() = lasting;
                return self.completion(&asking, &text).ok_or(Trouble::Garbled);
            }
            let shown = key.as_ref().map_or(text.clone(), |key| text.replace(key.expose_secret(), MARK));
            complaints.push(clip(&redact(&shown), 500));
            let Some(concession) = self.concession_for(&asking, status, &text) else {
                // The first complaint is often the real one, and the last only follows from a concession.
                complaints.dedup();
                tracing::warn!(%status, cause = complaints.join("; then "), "the model provider refused");
                return Err(trouble_of(status));
            };
            tracing::info!(?concession, "the model provider refused a setting, so it is asked without it");
            lasting.extend(concession.lasts(&text).then_some(concession));
            conceded.push(concession);
        }
    }
}

async fn exchange(request: RequestBuilder) -> reqwest::Result<(StatusCode, HeaderMap, String)> {
    let response = request.send().await?;
    let (status, headers) = (response.status(), response.headers().clone());
    Ok((status, headers, read_body(response, MAX_ANSWER_BYTES).await?.text))
}

fn trouble_of(status: StatusCode) -> Trouble {
    match status.as_u16() {
        401 | 403 => Trouble::Unauthorized,
        408 | 504 => Trouble::Timeout,
        429 => Trouble::RateLimited,
        code @ 500.. => Trouble::Failing(code),
        code => Trouble::Rejected(code),
    }
}

/// Objects are merged key by key, and any other value replaces what was there.
pub fn merge(into: &mut Value, from: Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            from.into_iter().for_each(|(name, value)| merge(into.entry(name).or_insert(Value::Null), value));
        }
        (into, from) => *into = from,
    }
}

pub fn count(value: &Value) -> u32 {
    value.as_u64().and_then(|count| count.try_into().ok()).unwrap_or_default()
}

pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
