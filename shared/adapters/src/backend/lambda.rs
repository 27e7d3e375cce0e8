//! The `lambda` backend: the team's own function, in its own network, under its own role.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use usher_core::catalogue::Command;
use usher_core::catalogue::call::CallContext;
use usher_core::catalogue::response::{Body, Reading, Status};
use usher_core::common::limits::FORMAT_VERSION;
use usher_core::request::Person;

use super::exchange::{Received, exchange};
use super::{Access, Failure, Invoked};
use crate::services::{AwsError, Http, Placement, Services};

pub(super) fn who(person: &Person) -> Value {
    json!({"id": person.id})
}

pub(super) fn event(command: &Command, input: Option<Value>, on: &CallContext<'_>) -> Value {
    json!({
        "version": FORMAT_VERSION,
        "command": command.name,
        "input": input,
        "request": {"id": on.request},
        "requester": who(on.requester),
        "approver": on.approver.map(who),
        "run": on.run,
    })
}

pub(super) async fn invoke(
    services: &Services,
    function: &str,
    event: &Value,
    timeout: Duration,
) -> Result<Received, Failure> {
    let mut received =
        send(services, Method::POST, function, "invocations", event.to_string(), timeout).await?;
    // Lambda answers 200 whenever the function ran, and says in this header that it failed.
    if received.headers.contains_key("x-amz-function-error") {
        let was_killed = |error: &Value| error["errorType"] == "Sandbox.Timedout";
        received.response.status = match &received.response.body {
            Body::Value(error) if was_killed(error) => Status::Killed,
            _ => Status::Threw,
        };
    }
    Ok(received)
}

/// The function's settings. It is not invoked.
pub async fn describe(services: &Services, function: &str, timeout: Duration) -> Invoked {
    let received = send(services, Method::GET, function, "configuration", String::new(), timeout).await?;
    Reading::NO_COMMAND.judge(received.response)
}

async fn send(
    services: &Services,
    method: Method,
    function: &str,
    resource: &str,
    body: String,
    timeout: Duration,
) -> Result<Received, Failure> {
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
    Ok(exchange(&access, request).await?.with_extent())
}
