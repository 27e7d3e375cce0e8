//! A call's headers with their secrets filled in, and those secrets kept out of its answer.

use reqwest::header::{HeaderMap, HeaderName};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use usher_core::catalogue::call::HeaderValue;

use usher_core::common::redact::MARK;
use usher_core::common::text::clip;

use super::auth::Credential;
use super::{Done, Failure, Invoked};
use crate::services::Services;

const MAX_ERROR_CHARS: usize = 1_500;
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

    fn insert(&mut self, name: &str, text: String) -> Result<&mut reqwest::header::HeaderValue, Failure> {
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
    pub(super) fn hide_in(&self, invoked: Invoked) -> Invoked {
        match invoked {
            Ok(Done::Whole(mut value)) => {
                self.hide_in_json(&mut value);
                Ok(Done::Whole(value))
            }
            Ok(Done::CutOff(start)) => Ok(Done::CutOff(self.hidden(start))),
            Ok(broken @ Done::BrokenOff(_)) => Ok(broken),
            Err(failure) => Err(self.hide_in_failure(failure)),
        }
    }

    pub(super) fn hide_in_failure(&self, failure: Failure) -> Failure {
        let shown = |text| clip(&self.hidden(text), MAX_ERROR_CHARS);
        match failure {
            Failure::Failed { error, passing } => Failure::Failed { error: shown(error), passing },
            Failure::Unknown { cause } => Failure::Unknown { cause: shown(cause) },
        }
    }

    fn hidden(&self, text: String) -> String {
        let secrets = self
            .secrets
            .iter()
            .map(ExposeSecret::expose_secret)
            .filter(|secret| secret.len() >= MIN_HIDDEN_CHARS);
        secrets
            .fold(text, |text, secret| if text.contains(secret) { text.replace(secret, MARK) } else { text })
    }

    fn hide_in_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.hidden(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.hide_in_json(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}
