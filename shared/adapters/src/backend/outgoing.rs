//! A call's headers with their secrets filled in, and the reading of its answer.

use reqwest::RequestBuilder;
use reqwest::header::{HeaderMap, HeaderName};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use usher_core::call::HeaderValue;
use usher_core::limits::MAX_BACKEND_BYTES;
use usher_core::redact::MARK;
use usher_core::text::clip;

use super::{Done, Failure, Invoked};
use crate::services::{Services, cause_of, read_body};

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
            let unsendable =
                || Failure::lasting(format!("the header {name} holds a character that cannot be sent"));
            let mut value = reqwest::header::HeaderValue::try_from(text).map_err(|_| unsendable())?;
            value.set_sensitive(is_secret);
            resolved.map.insert(HeaderName::try_from(&name).map_err(|_| unsendable())?, value);
        }
        Ok(resolved)
    }

    pub(super) fn also_hiding(mut self, secret: Option<&str>) -> Self {
        self.secrets.extend(secret.map(SecretString::from));
        self
    }

    /// A backend may echo what it was sent, whatever shape the secret has.
    pub(super) fn hide_in(&self, invoked: Invoked) -> Invoked {
        match invoked {
            Ok(Done::Whole(mut value)) => {
                self.hide_in_json(&mut value);
                Ok(Done::Whole(value))
            }
            Ok(Done::CutOff(start)) => Ok(Done::CutOff(self.hidden(start))),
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

/// Sends the request once. An answer that has the header `failure_header` is a failure whatever its status.
pub async fn exchange(request: RequestBuilder, failure_header: Option<&str>) -> Invoked {
    let response = request.send().await.map_err(unsent_or_unanswered)?;
    let status = response.status();
    let is_flagged = failure_header.is_some_and(|name| response.headers().contains_key(name));
    let body = read_body(response, MAX_BACKEND_BYTES).await;
    if status.is_success() && !is_flagged {
        return Ok(match body {
            Ok(body) if body.cut_off => Done::CutOff(body.text),
            Ok(body) => Done::Whole(value_of(&body.text)),
            Err(error) => Done::Whole(format!("Done, but the answer broke off: {}", cause_of(error)).into()),
        });
    }
    let mut said = body.map(|body| value_of(&body.text)).unwrap_or_default();
    // The keys are about to be dropped, and with them the sign of what is secret.
    usher_core::redact::redact_json(&mut said);
    let said = error_text(&said);
    let error = match (said.trim(), is_flagged) {
        _ if status.is_redirection() => format!("HTTP {status}; the door follows no redirect"),
        ("", _) => format!("HTTP {status}"),
        (said, true) => said.to_owned(),
        (said, false) => format!("{said} (HTTP {})", status.as_u16()),
    };
    // A gateway that gave up waiting does not know what its service went on to do.
    if status == reqwest::StatusCode::GATEWAY_TIMEOUT {
        return Err(Failure::Unknown { cause: error });
    }
    Err(Failure::Failed { error, passing: status.is_server_error() || status.as_u16() == 429 })
}

pub fn unsent_or_unanswered(error: reqwest::Error) -> Failure {
    match error.is_connect() || error.is_builder() {
        true => Failure::Failed {
            error: format!("the backend could not be reached: {}", cause_of(error)),
            passing: true,
        },
        false => Failure::Unknown { cause: cause_of(error) },
    }
}

pub fn value_of(text: &str) -> Value {
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() { Value::Null } else { serde_json::from_str(text).unwrap_or_else(|_| text.into()) }
}

/// The sentences in an error, without the fields that only a program would read.
fn error_text(error: &Value) -> String {
    const NOISE: &[&str] = &[
        "type",
        "errorType",
        "status",
        "instance",
        "stackTrace",
        "stack",
        "trace",
        "requestId",
        "documentation_url",
    ];
    let sentences: Vec<_> = match error {
        Value::Null => return String::new(),
        Value::Array(items) => items.iter().map(error_text).collect(),
        Value::Object(fields) => {
            let said = fields.iter().filter(|(key, said)| {
                !NOISE.contains(&key.as_str()) && !said.is_boolean() && !said.is_number()
            });
            said.map(|(_, said)| error_text(said)).collect()
        }
        scalar => return usher_core::text::bare(scalar),
    };
    let said = usher_core::text::join(sentences.iter().filter(|sentence| !sentence.is_empty()), ": ");
    if said.is_empty() && error.as_array().is_none() { error.to_string() } else { said }
}
