//! A stack from the outside: what its roles were granted, and whether ingest answers.

use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;
use usher_adapters::chat::slack::SIGNING_SECRET;
use usher_adapters::services::{Http, cause_of, random_token};
use usher_core::common::digest::{MacExt, hmac};
use usher_core::common::text::join;

use super::{Finding, PATIENCE, Subject};
use crate::stack::concurrency::{PARAMETER, Quota};
use crate::stack::{Deployment, Grants};

pub async fn check(subject: &Subject, deployment: Option<&Deployment>) -> Vec<Finding> {
    let Some((stack, Deployment { url, grants, concurrency, .. })) = subject.stack.as_ref().zip(deployment)
    else {
        return Vec::new();
    };
    let ingest = match greet(subject, url).await {
        Ok(how) => Finding::ok("ingest", format!("{url} {how}")),
        Err(why) => Finding::failed(
            "ingest",
            format!("{url} {why}"),
            format!("read the log group /usher/{stack}/ingest; a new secret can take a minute to arrive"),
        ),
    };
    let mut findings = vec![roles(&Grants::of(&subject.config), grants), ingest];
    if let Some(cap) = *concurrency {
        findings.push(match Quota::read(&subject.services).await {
            Ok(quota) => share_of(quota, cap),
            Err(error) => {
                Finding::skipped("concurrency", format!("lambda:GetAccountSettings failed: {error}"))
            }
        });
    }
    findings
}

fn share_of(quota: Quota, cap: u32) -> Finding {
    const CHECK: &str = "concurrency";
    /// A caller of the HTTP API holds one while it waits for its answer.
    const ENOUGH_FOR_INGEST: u32 = 5;
    let (left, fitting) = (quota.left_for_ingest(cap), quota.fitting_cap());
    let detail =
        format!("with {PARAMETER}={cap}, busy queues leave ingest {left} of the account's {}", quota.0);
    let redeploy = format!("run `usher deploy {PARAMETER}={fitting}`");
    let fix = if fitting < cap {
        &redeploy
    } else {
        "ask AWS to raise Lambda's concurrent executions, in Service Quotas"
    };
    match left {
        0 => Finding::failed(CHECK, detail, fix),
        1..ENOUGH_FOR_INGEST => Finding::warning(CHECK, detail, fix),
        // At the least cap, two slow commands hold up everyone.
        _ if cap == 2 && fitting > cap => {
            Finding::warning(CHECK, format!("only two commands run at once: {detail}"), redeploy)
        }
        _ => Finding::ok(CHECK, detail),
    }
}

fn roles(needed: &Grants, granted: &Grants) -> Finding {
    let fix = "deploy again with `--parameter-overrides \"$(usher secrets --parameters)\"`";
    match (join(needed.beyond(granted), ", "), join(granted.beyond(needed), ", ")) {
        (lacking, _) if !lacking.is_empty() => {
            Finding::failed("roles", format!("the stack lacks {lacking}"), fix)
        }
        (_, spare) if !spare.is_empty() => Finding::warning("roles", format!("nothing needs {spare}"), fix),
        _ => Finding::ok("roles", "they allow what this configuration needs"),
    }
}

/// Slack's own handshake queues nothing, and shows that the function can read its secret.
async fn greet(subject: &Subject, door: &Url) -> Result<&'static str, String> {
    let services = &subject.services;
    let secret = match subject.config.slack {
        Some(_) => services.secrets.get(SIGNING_SECRET).await.ok(),
        None => None,
    };
    let (request, expected, how) = match secret {
        None => {
            (services.http.client(door).get(Http::under(door, ["health"])), ("ok", json!(true)), "answers")
        }
        Some(secret) => {
            let (challenge, now) = (random_token(), Timestamp::now().as_second());
            let body = json!({"type": "url_verification", "challenge": challenge}).to_string();
            let tag =
                hmac(secret.expose_secret().as_bytes(), &[format!("v0:{now}:{body}").as_bytes()]).finalize();
            let signature = join(tag.into_bytes().iter().map(|byte| format!("{byte:02x}")), "");
            let request =
                services.http.post(Http::under(door, ["slack"])).header("content-type", "application/json");
            let request = request
                .header("x-slack-request-timestamp", now)
                .header("x-slack-signature", format!("v0={signature}"));
            (request.body(body), ("challenge", challenge.into()), "answers Slack's signed handshake")
        }
    };
    let unreachable = |error| format!("could not be reached: {}", cause_of(error));
    let response = request.timeout(PATIENCE).send().await.map_err(unreachable)?;
    let (status, answer) = (response.status(), response.json::<Value>().await.unwrap_or_default());
    match answer["detail"].as_str() {
        _ if answer[expected.0] == expected.1 => Ok(how),
        Some(detail) => Err(format!("answered HTTP {}: {detail}", status.as_u16())),
        None => Err(format!("answered HTTP {}, and not as the door does", status.as_u16())),
    }
}
