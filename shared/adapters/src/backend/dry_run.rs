//! What a call would send, and what would be made of an answer. Nothing here reads a secret or a socket.

use serde::Serialize;
use usher_core::catalogue::call::{CallContext, HeaderValue};
use usher_core::catalogue::response::{Reading, Status};
use usher_core::catalogue::{Auth, BackendKind, Command, Input, Remote};
use usher_core::common::redact::{MARK, redact};

use super::exchange::{Received, decode};
use super::http::body_text;
use super::{Failure, Headers, Invoked, Outbound, lambda};

/// A request as text, with a mark in place of each secret.
#[derive(Serialize)]
pub struct Draft {
    /// An HTTP method, `tools/call` for an MCP tool, or `invoke` for a Lambda function.
    pub method: String,
    /// An address, or the name of a function.
    pub url: String,
    #[serde(serialize_with = "as_object")]
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
}

fn as_object<S: serde::Serializer>(pairs: &[(String, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

pub fn draft(command: &Command, input: &Input, on: &CallContext) -> Result<Draft, Failure> {
    let sending = Outbound::of(command, input, on)?;
    let Outbound { backend, call, .. } = sending;
    let prepared = call.prepare(command, backend, input, on).map_err(Failure::lasting)?;
    let mut headers = Headers::default();
    for (name, value) in prepared.headers {
        let text = match value {
            // The file may hold a credential where it should have named one.
            HeaderValue::Text(text) => {
                let line = format!("{name}: {text}");
                redact(&line).split_once(": ").map_or(text, |(_, text)| text.replace(MARK, "<redacted>"))
            }
            HeaderValue::Secret { name, prefix } => format!("{prefix}<secret {name}>"),
        };
        headers.insert(&name, text)?;
    }
    for (name, mark) in backend.remote().map(added_when_sent).unwrap_or_default() {
        headers.insert(name, mark.to_owned())?;
    }
    let (method, url, headers, body) = match (&backend.kind, prepared.url) {
        (BackendKind::Http(_), Some(url)) => {
            let request = sending.outgoing(url, prepared.body).request(&headers.map)?;
            let body = body_text(&request).map(str::to_owned);
            (request.method().to_string(), request.url().to_string(), request.headers().clone(), body)
        }
        (BackendKind::Mcp(remote), _) => {
            let body = serde_json::json!({"name": call.tool, "arguments": prepared.body});
            ("tools/call".into(), remote.url.to_string(), headers.map, Some(body.to_string()))
        }
        (BackendKind::Lambda { function }, _) => (
            "invoke".into(),
            function.clone(),
            headers.map,
            Some(lambda::event(command, prepared.body, on).to_string()),
        ),
        (BackendKind::Http(_), None) => return Err(Failure::lasting("its backend has no address")),
    };
    let headers = headers
        .iter()
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()));
    Ok(Draft {
        method,
        url: redact(&url).into_owned(),
        headers: headers.collect(),
        body: body.map(|body| redact(&body).into_owned()),
    })
}

/// The headers that are made from secrets at the moment of sending.
fn added_when_sent(remote: &Remote) -> Vec<(&'static str, &'static str)> {
    let authorization = remote.auth.iter().map(|auth| match auth {
        Auth::Basic { .. } => "Basic <user and password>",
        Auth::Aws { .. } => "AWS4-HMAC-SHA256 <signature>",
        Auth::Oauth2(_) | Auth::Eks { .. } | Auth::GithubApp { .. } | Auth::TokenFile { .. } => {
            "Bearer <token>"
        }
    });
    let webhook = [
        ("webhook-id", "<the idempotency key>"),
        ("webhook-timestamp", "<time>"),
        ("webhook-signature", "v1,<signature>"),
    ];
    let webhook = webhook.into_iter().filter(|_| remote.signing_secret.is_some());
    authorization.map(|mark| ("authorization", mark)).chain(webhook).collect()
}

/// What the door would make of these bytes, had the backend answered them with a good status.
pub async fn answered(
    command: &Command,
    input: &Input,
    on: &CallContext<'_>,
    bytes: Vec<u8>,
    content_type: &str,
) -> Invoked {
    let remote = Outbound::of(command, input, on)?.backend.remote();
    let body = decode(bytes, content_type, remote.and_then(Remote::aws_service)).await;
    let received = Headers::default().hide_in(Ok(Received::of(Status::Returned, body).with_extent()))?;
    Reading::of(command, input, on).judge(received.response)
}
