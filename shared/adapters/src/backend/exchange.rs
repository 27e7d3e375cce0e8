//! One request to a backend, and the reading of its answer.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use reqwest::{Request, StatusCode};
use serde_json::Value;
use usher_core::common::limits::MAX_BACKEND_BYTES;

use super::{Access, Done, Failure, Invoked};
use crate::services::{cause_of, read_body, tls_error};

/// Every integer of fewer digits fits 64 bits.
const WIDE_DIGITS: usize = 19;

/// Sends the request once. An answer that has the header `failure_header` is a failure whatever its status.
pub async fn exchange(access: &Access<'_>, request: Request, failure_header: Option<&str>) -> Invoked {
    let response = access.client.execute(request).await.map_err(unsent_or_unanswered)?;
    let status = response.status();
    if status == StatusCode::UNAUTHORIZED {
        access.forget_token();
    }
    let is_flagged = failure_header.is_some_and(|name| response.headers().contains_key(name));
    let body = read_body(response, MAX_BACKEND_BYTES).await;
    if status.is_success() && !is_flagged {
        return Ok(match body {
            Ok(body) if body.cut_off => Done::CutOff(body.text),
            Ok(body) => Done::Whole(value_of(&body.text)),
            Err(error) => Done::BrokenOff(cause_of(error)),
        });
    }
    let mut said = body.map(|body| value_of(&body.text)).unwrap_or_default();
    let was_killed = is_flagged && said["errorType"] == "Sandbox.Timedout";
    // The keys are about to be dropped, and with them the sign of what is secret.
    usher_core::common::redact::redact_json(&mut said);
    let said = error_text(&said);
    let error = match (said.trim(), is_flagged) {
        _ if status.is_redirection() => format!("HTTP {status}; the door follows no redirect"),
        ("", _) => format!("HTTP {status}"),
        (said, true) => said.to_owned(),
        (said, false) => format!("{said} (HTTP {})", status.as_u16()),
    };
    Err(if was_killed { Failure::Unknown { cause: error } } else { failure_of(status, error) })
}

pub fn failure_of(status: StatusCode, error: String) -> Failure {
    match status {
        // A gateway that gave up waiting does not know what its service went on to do.
        StatusCode::GATEWAY_TIMEOUT => Failure::Unknown { cause: error },
        _ => Failure::Failed {
            error,
            passing: status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS,
        },
    }
}

pub fn unsent_or_unanswered(error: reqwest::Error) -> Failure {
    // Under TLS 1.3 a server's refusal of the client arrives after the connection seems to be made.
    if let Some(rustls::Error::AlertReceived(alert)) = tls_error(&error)
        && refuses_client(*alert)
    {
        return Failure::lasting(format!(
            "the backend wants a client certificate that it trusts ({alert:?})"
        ));
    }
    match error.is_connect() || error.is_builder() {
        true => Failure::Failed {
            error: format!("the backend could not be reached: {}", cause_of(error)),
            passing: true,
        },
        false => Failure::Unknown { cause: cause_of(error) },
    }
}

pub fn refuses_client(alert: rustls::AlertDescription) -> bool {
    use rustls::AlertDescription::*;
    matches!(
        alert,
        BadCertificate
            | UnsupportedCertificate
            | CertificateRevoked
            | CertificateExpired
            | CertificateUnknown
            | CertificateRequired
            | UnknownCA
            | AccessDenied
            | DecryptError
    )
}

pub fn value_of(text: &str) -> Value {
    let text = text.trim_start_matches('\u{feff}').trim();
    match serde_json::from_str(text) {
        _ if text.is_empty() => Value::Null,
        Ok(value) => {
            with_wide_integers_quoted(text).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or(value)
        }
        Err(_) => text.into(),
    }
}

/// Read as numbers, integers past 64 bits would lose their last digits. Nothing where there can be none.
fn with_wide_integers_quoted(json: &str) -> Option<String> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[-0-9][-+.0-9eE]*"#).expect("a constant pattern"));
    let quoted = |token: &Captures| {
        let token = &token[0];
        let is_integer = token.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let is_wide = is_integer && token.parse::<i64>().is_err() && token.parse::<u64>().is_err();
        if is_wide { format!("\"{token}\"") } else { token.to_owned() }
    };
    let mut runs = json.as_bytes().split(|byte| !byte.is_ascii_digit());
    runs.any(|run| run.len() >= WIDE_DIGITS).then(|| TOKEN.replace_all(json, quoted).into_owned())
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
        scalar => return usher_core::common::text::bare(scalar),
    };
    let said = usher_core::common::text::join(sentences.iter().filter(|sentence| !sentence.is_empty()), ": ");
    if said.is_empty() && error.as_array().is_none() { error.to_string() } else { said }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_integer_past_64_bits_keeps_its_digits() {
        let read = value_of(
            r#"[123456789012345678901234, 18446744073709551615, 1.5e3, "a \" 99999999999999999999"]"#,
        );
        assert_eq!(read, json!(["123456789012345678901234", u64::MAX, 1500.0, "a \" 99999999999999999999"]));
    }
}
