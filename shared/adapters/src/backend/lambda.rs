//! The `lambda` backend: the team's own function, in its own network, under its own role.

use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use usher_core::catalogue::Command;
use usher_core::catalogue::call::CallContext;
use usher_core::common::limits::FORMAT_VERSION;
use usher_core::request::Person;

use super::exchange::exchange;
use super::{Failure, Invoked};
use crate::services::{AwsError, Http, Services};

pub(super) fn who(person: &Person) -> Value {
    json!({"id": person.id})
}

pub async fn invoke(
    services: &Services,
    function: &str,
    command: &Command,
    input: Option<Value>,
    on: &CallContext<'_>,
    timeout: Duration,
) -> Invoked {
    let event = json!({
        "version": FORMAT_VERSION,
        "command": command.name,
        "input": input,
        "request": {"id": on.request},
        "requester": who(on.requester),
        "approver": on.approver.map(who),
        "run": on.run,
    });
    let request = request(services, Method::POST, function, "invocations", event.to_string().into()).await;
    exchange(request.map_err(Failure::lasting)?.timeout(timeout), Some("x-amz-function-error")).await
}

/// The function's settings. It is not invoked.
pub async fn describe(services: &Services, function: &str, timeout: Duration) -> Invoked {
    let request = request(services, Method::GET, function, "configuration", Vec::new()).await;
    exchange(request.map_err(Failure::lasting)?.timeout(timeout), None).await
}

async fn request(
    Services { aws, http, .. }: &Services,
    method: Method,
    function: &str,
    resource: &str,
    body: Vec<u8>,
) -> Result<RequestBuilder, AwsError> {
    // A function is called in its own region, which its ARN names.
    let region = match function.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2)) {
        Some(region) => region,
        None => aws.region().await?,
    };
    let url =
        Http::under(&aws.endpoint("lambda", region).await?, ["2015-03-31", "functions", function, resource]);
    aws.signed(http, method, "lambda", region, url, body).await
}
