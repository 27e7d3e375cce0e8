//! A call's headers with their secrets filled in, and those secrets kept out of its answer.

use reqwest::header::{HeaderMap, HeaderName};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use usher_core::catalogue::call::HeaderValue;
use usher_core::catalogue::response::{Body, Unread};
use usher_core::common::redact::MARK;

use super::Failure;
use super::auth::Credential;
use super::exchange::Received;
use crate::services::Services;

/// A shorter one would be found inside ordinary words.
const MIN_HIDDEN_CHARS: usize = 6;

#[derive(Default)]
pub struct Headers {
    pub map: HeaderMap,
    secrets: Vec<SecretString>,
}

impl Headers {
    pub async fn resolve(services: &Services, headers: Vec<(String, HeaderValue)>) -> Result<Self, Failure> {
        let mut resolved = Self::default();
        for (name, value) in headers {
            let (text, is_secret) = match value {
                HeaderValue::Text(text) => (text, false),
                HeaderValue::Secret { name, prefix } => {
                    let secret = services.secrets.get(name.as_str()).await.map_err(Failure::lasting)?;
                    let text = format!("{prefix}{}", secret.expose_secret());
                    resolved.secrets.push(secret);
                    (text, true)
                }
            };
            resolved.insert(&name, text)?.set_sensitive(is_secret);
        }
        Ok(resolved)
    }

    pub(super) fn authorize(
        &mut self,
        Credential { scheme, value, password, .. }: Credential,
    ) -> Result<(), Failure> {
        self.insert("Authorization", format!("{scheme} {}", value.expose_secret()))?.set_sensitive(true);
        self.secrets.extend([value].into_iter().chain(password));
        Ok(())
    }

    pub(super) fn insert(
        &mut self,
        name: &str,
        text: String,
    ) -> Result<&mut reqwest::header::HeaderValue, Failure> {
        let unsendable =
            || Failure::lasting(format!("the header {name} holds a character that cannot be sent"));
        let key = HeaderName::try_from(name).map_err(|_| unsendable())?;
        self.map.insert(&key, text.try_into().map_err(|_| unsendable())?);
        self.map.get_mut(key).ok_or_else(unsendable)
    }

    /// Keeps one more secret out of the answer.
    pub(super) fn hide(&mut self, secret: Option<&str>) {
        self.secrets.extend(secret.map(SecretString::from));
    }

    /// A backend may echo what it was sent, whatever shape the secret has.
    pub(super) fn hide_in(&self, sent: Result<Received, Failure>) -> Result<Received, Failure> {
        let mut received = sent.map_err(|failure| self.hide_in_failure(failure))?;
        match &mut received.response.body {
            Body::Value(value) => self.hide_in_json(value),
            Body::WebPage(html) => *html = self.hidden(std::mem::take(html)),
            Body::File { bytes, .. } => {
                let text = String::from_utf8_lossy(bytes);
                if self.hideable().any(|secret| text.contains(secret)) {
                    received.response.body = Body::Unread(Unread::SecretInFile);
                }
            }
            Body::Unread(_) => {}
        }
        Ok(received)
    }

    pub(super) fn hide_in_failure(&self, failure: Failure) -> Failure {
        failure.reworded(|text| self.hidden(text))
    }

    fn hideable(&self) -> impl Iterator<Item = &str> {
        self.secrets.iter().map(ExposeSecret::expose_secret).filter(|secret| secret.len() >= MIN_HIDDEN_CHARS)
    }

    /// Terminal codes go first, since one may stand inside a secret, or between it and its name.
    fn hidden(&self, text: String) -> String {
        let text = if text.contains('\x1b') { anstream::adapter::strip_str(&text).to_string() } else { text };
        self.hideable()
            .fold(text, |text, secret| if text.contains(secret) { text.replace(secret, MARK) } else { text })
    }

    fn hide_in_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.hidden(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in_json(item)),
            Value::Object(fields) => {
                if self.hideable().any(|secret| fields.keys().any(|key| key.contains(secret))) {
                    *fields = std::mem::take(fields)
                        .into_iter()
                        .map(|(key, field)| (self.hidden(key), field))
                        .collect();
                }
                fields.values_mut().for_each(|field| self.hide_in_json(field));
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}
