//! What all providers share: the call, its errors, and settings that a server turns out to refuse.

use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use reqwest::{RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use usher_core::common::redact::{MARK, redact};
use usher_core::common::text::clip;
use usher_core::config::ModelConfig;
use usher_core::model::{Completion, Format, Prompt, Trouble, Usage};

use super::{Model, key_name};
use crate::services::{Services, cause_of, read_body};

const MAX_ANSWER_BYTES: usize = 256 * 1024;
const BYTES_PER_TOKEN: usize = 4;
/// In place of an empty turn, which providers refuse.
pub const NO_ANSWER: &str = "(no answer)";

/// A setting that is given up or changed when a server refuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concession {
    Unforced,
    OtherTokenLimit,
    NoReasoning,
    NoParallelSetting,
    NoCachePoints,
    ObjectRoot,
    /// Claude signs its thinking for one list of tools, and a search changes that list.
    NoThinking,
    /// Claude limits a schema's optional and union fields. The prompt describes the answer too.
    NoSchema,
}

impl Concession {
    fn answers(self, status: StatusCode) -> bool {
        // Bedrock takes a cache point on a model without a cache for a lack of permission.
        matches!(status.as_u16(), 400 | 422)
            || (status == StatusCode::FORBIDDEN && self == Self::NoCachePoints)
    }

    /// Whether later calls should make it without being refused first.
    fn lasts(self, complaint: &str) -> bool {
        match self {
            Self::Unforced => complaint.to_lowercase().contains("tool"),
            Self::NoThinking | Self::NoSchema => false,
            Self::OtherTokenLimit
            | Self::NoReasoning
            | Self::NoParallelSetting
            | Self::NoCachePoints
            | Self::ObjectRoot => true,
        }
    }
}

pub struct Asking<'a> {
    pub config: &'a ModelConfig,
    pub prompt: &'a Prompt,
    pub conceded: &'a [Concession],
}

impl Asking<'_> {
    pub fn concedes(&self, concession: Concession) -> bool {
        self.conceded.contains(&concession)
    }

    pub fn is_forced(&self) -> bool {
        matches!(self.prompt.format, Format::Tools { forced: true, .. })
            && !self.concedes(Concession::Unforced)
    }

    /// The examples and the request, as roles with their text.
    pub fn opening(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let examples = self
            .prompt
            .examples
            .iter()
            .flat_map(|example| [("user", example.request.as_str()), ("assistant", &example.answer)]);
        examples.chain([("user", self.prompt.request.as_str())])
    }
}

#[async_trait]
pub trait Wire: Send + Sync {
    /// The word in an error that calls for each concession.
    fn complaints() -> impl Iterator<Item = &'static (&'static str, Concession)>;

    fn body(&self, asking: &Asking) -> Value;

    async fn request(
        &self,
        config: &ModelConfig,
        services: &Services,
        key: Option<&SecretString>,
        body: Value,
    ) -> Result<RequestBuilder, Trouble>;

    fn answer(&self, body: &Value) -> Option<Completion>;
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

    /// Caps count tokens, and must also hold on a server that reports none.
    fn with_usage(&self, mut answer: Completion, asking: &Asking) -> Completion {
        if answer.usage == Usage::default() {
            let tokens = |bytes: usize| u32::try_from(bytes.div_ceil(BYTES_PER_TOKEN)).unwrap_or(u32::MAX);
            let calls: usize = answer.calls.iter().map(|call| call.name.len() + call.arguments.len()).sum();
            answer.usage.input = tokens(self.wire.body(asking).to_string().len());
            answer.usage.output = tokens(answer.text.len() + calls);
        }
        answer
    }

    async fn send(
        &self,
        asking: &Asking<'_>,
        key: Option<&SecretString>,
    ) -> Result<(StatusCode, String), Trouble> {
        let unreachable = |error| {
            tracing::warn!(cause = cause_of(error), "the model could not be reached");
            Trouble::Unreachable
        };
        let request = self.wire.request(&self.config, &self.services, key, self.wire.body(asking)).await?;
        let response = request.send().await.map_err(unreachable)?;
        Ok((response.status(), read_body(response, MAX_ANSWER_BYTES).await.map_err(unreachable)?.text))
    }

    /// Servers word a refused forced tool in many ways, so that is given up on any other complaint.
    fn concession_for(asking: &Asking, complaint: &str) -> Option<Concession> {
        let named =
            W::complaints().filter(|(word, _)| complaint.contains(word)).map(|(_, concession)| *concession);
        named
            .chain(asking.is_forced().then_some(Concession::Unforced))
            .find(|concession| !asking.concedes(*concession))
    }
}

#[async_trait]
impl<W: Wire> Model for Remote<W> {
    async fn answer(&self, prompt: &Prompt) -> Result<Completion, Trouble> {
        let key = match key_name(&self.config) {
            Some(name) => self.services.secrets.find(name).await.map_err(|_| Trouble::Unauthorized)?,
            None => None,
        };
        // A server of one's own often needs no key; a provider's always does.
        if key.is_none() && key_name(&self.config).is_some() && self.config.base_url.is_none() {
            return Err(Trouble::Unauthorized);
        }
        let remembered = || self.conceded.lock().unwrap_or_else(PoisonError::into_inner);
        let mut conceded = remembered().clone();
        let mut lasting = conceded.clone();
        loop {
            let asking = Asking { config: &self.config, prompt, conceded: &conceded };
            let (status, text) = self.send(&asking, key.as_ref()).await?;
            if status.is_success() {
                *remembered() = lasting;
                let answer = serde_json::from_str(&text).ok().and_then(|body| self.wire.answer(&body));
                return answer.map(|answer| self.with_usage(answer, &asking)).ok_or(Trouble::Garbled);
            }
            if let Some(concession) = Self::concession_for(&asking, &text).filter(|it| it.answers(status)) {
                tracing::info!(
                    ?concession,
                    "the model provider refused a setting, so it is asked without it"
                );
                lasting.extend(concession.lasts(&text).then_some(concession));
                conceded.push(concession);
                continue;
            }
            let text = key.as_ref().map_or(text.clone(), |key| text.replace(key.expose_secret(), MARK));
            tracing::warn!(%status, cause = clip(&redact(&text), 500), "the model provider refused");
            return Err(match status.as_u16() {
                401 | 403 => Trouble::Unauthorized,
                408 | 504 => Trouble::Timeout,
                429 => Trouble::RateLimited,
                code @ 500.. => Trouble::Failing(code),
                code => Trouble::Rejected(code),
            });
        }
    }
}

pub fn count(value: &Value) -> u32 {
    value.as_u64().and_then(|count| count.try_into().ok()).unwrap_or_default()
}

pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
