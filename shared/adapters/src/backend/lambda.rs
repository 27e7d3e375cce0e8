//! The `lambda` backend: the team's own function, in its own network, under its own role.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use usher_core::catalogue::Command;
use usher_core::catalogue::call::CallContext;
use usher_core::common::limits::FORMAT_VERSION;
use usher_core::request::Person;

use super::exchange::exchange;
use super::{Access, Failure, Invoked};
use crate::services::{AwsError, Http, Placement, Services};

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
    send(services, Method::POST, function, "invocations", event.to_string(), timeout).await
}

/// The function's settings. It is not invoked.
pub async fn describe(services: &Services, function: &str, timeout: Duration) -> Invoked {
    send(services, Method::GET, function, "configuration", String::new(), timeout).await
}

async fn send(
    services: &Services,
    method: Method,
    function: &str,
    resource: &str,
    body: String,
    timeout: Duration,
) -> Invoked {
    let aws = &services.aws;
    let signed = async {
        // A function is called in its own region, which its ARN names.
        let region =
            aws.region_or_own(function.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2))).await?;
        let url = Http::under(
            &aws.endpoint("lambda", region).await?,
            ["2015-03-31", "functions", function, resource],
        );
        let access = Access::open(services, &url);
        let request = access.client.request(method, url).header("content-type", "application/json");
        let mut request = request.body(body).timeout(timeout).build().map_err(AwsError::unsendable)?;
        aws.sign(&mut request, "lambda", region, Placement::Headers).await?;
        Ok::<_, AwsError>((access, request))
    };
    let (access, request) = signed.await.map_err(Failure::lasting)?;
    exchange(&access, request, Some("x-amz-function-error")).await
}
