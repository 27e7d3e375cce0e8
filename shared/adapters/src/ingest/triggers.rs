//! `POST /v1/triggers/{name}`: a sender's alerts. However many a body holds, it becomes one job.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde_json::Value;
use subtle::ConstantTimeEq;
use usher_core::catalogue::Trigger;
use usher_core::common::digest::{MacExt, digest, hmac};
use usher_core::common::ids::TriggerName;
use usher_core::common::limits::MAX_BODY_BYTES;
use usher_core::common::redact::redact_json;
use usher_core::request::alert::{Notification, TriggerKind};

use super::api::idempotency_key;
use super::problem::PathId;
use super::{Gateway, Problem, RawBody, bearer};
use crate::job::Job;
use crate::services::random_token;

const PAGERDUTY_SIGNATURE: &str = "x-pagerduty-signature";
/// Each costs a pass over the body.
const MAX_SIGNATURES: usize = 8;
/// Grafana's default has had both names.
const GRAFANA_SIGNATURES: [&str; 2] = ["x-grafana-alerting-signature", "x-grafana-alert-signature"];
const GRAFANA_TIMESTAMP: &str = "x-grafana-alerting-timestamp";
/// Leaves room in an SQS message for the count of alerts that are done.
const MAX_JOB_BYTES: usize = MAX_BODY_BYTES - 16;

#[derive(Serialize, JsonSchema)]
pub struct Queued {
    /// How many alerts the body starts, repeats or ends.
    alerts: usize,
}

pub async fn receive(
    State(gateway): State<Gateway>,
    PathId(name): PathId,
    headers: HeaderMap,
    body: RawBody,
) -> Result<(StatusCode, Json<Queued>), Problem> {
    let (config, name) = (gateway.config()?, TriggerName::new(name));
    let trigger = config
        .triggers
        .get(&name)
        .filter(|trigger| trigger.token.is_some() || trigger.signing_secret.is_some());
    let trigger = trigger
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "no trigger takes requests at this path"))?;
    authenticate(&gateway, trigger, &headers, &body.0).await?;

    let (mut event, now): (Value, _) = (body.json()?, gateway.services.clock.now());
    redact_json(&mut event);
    let delivery = idempotency_key(&headers)?.map_or_else(random_token, str::to_owned);
    let notification = Notification { trigger: name, event, received: Some(now), delivery, done: 0 };
    let changes = notification.changes(trigger.kind, now);
    let alerts = changes.map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error.to_string()))?.len();
    let job = Job::Trigger(notification);
    if job.encode().len() > MAX_JOB_BYTES {
        let detail =
            format!("the body and what the door adds to it are over the limit of {MAX_JOB_BYTES} bytes");
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
    }
    if alerts > 0 {
        gateway.enqueue(&job).await?;
    }
    Ok((StatusCode::ACCEPTED, Json(Queued { alerts })))
}

/// A trigger that has both a token and a signing secret needs both.
async fn authenticate(
    gateway: &Gateway,
    trigger: &Trigger,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<(), Problem> {
    let refused = |why: &str| Err(Problem::new(StatusCode::UNAUTHORIZED, why));
    let secrets = &gateway.services.secrets;
    if let Some(name) = &trigger.token {
        let given = digest(&[bearer(headers)?]);
        if !bool::from(digest(&[secrets.get(name.as_str()).await?.expose_secret()]).ct_eq(&given)) {
            return refused("the token is not this trigger's");
        }
    }
    let Some(name) = &trigger.signing_secret else { return Ok(()) };
    let secret = secrets.get(name.as_str()).await?;
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let is_signed = if trigger.kind == TriggerKind::PagerDuty {
        // It sends one signature for each of its secrets while they are rotated.
        let signatures = header(PAGERDUTY_SIGNATURE).unwrap_or_default().split(',').take(MAX_SIGNATURES);
        signatures
            .filter_map(|signature| signature.trim().strip_prefix("v1="))
            .any(|tag| signs(tag, &secret, &[body]))
    } else {
        match GRAFANA_SIGNATURES.into_iter().find_map(|name| Some((name, header(name)?))) {
            Some((name, _)) if headers.contains_key(GRAFANA_TIMESTAMP) => {
                let (timestamp, tag) =
                    gateway.fresh_signature("Grafana", headers, [GRAFANA_TIMESTAMP, name])?;
                signs(tag, &secret, &[timestamp.as_bytes(), b":", body])
            }
            Some((_, tag)) => signs(tag, &secret, &[body]),
            None => false,
        }
    };
    if is_signed { Ok(()) } else { refused("the signature is missing or does not match") }
}

fn signs(tag: &str, secret: &SecretString, parts: &[&[u8]]) -> bool {
    hex::decode(tag)
        .is_ok_and(|tag| hmac(secret.expose_secret().as_bytes(), parts).verify_slice(&tag).is_ok())
}
