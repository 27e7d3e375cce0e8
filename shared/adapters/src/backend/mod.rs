//! What a permit is spent on: HTTP services, Lambda functions, MCP servers and outside agents.

mod access;
pub mod agent;
pub mod auth;
mod exchange;
mod headers;
mod http;
pub mod lambda;
pub mod mcp;

pub mod webhook;

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use serde_json::Value;
use usher_core::catalogue::call::CallContext;
use usher_core::catalogue::{BackendKind, Command, Effect, Input, Target, Task};
use usher_core::common::redact::{redact, redact_json};
use usher_core::execute::Permit;

pub use access::Access;
pub use headers::Headers;
pub use usher_core::catalogue::response::{Done, Failure, Invoked};

use crate::services::Services;

/// Spends the permit. `time` is what the calling function has left.
pub async fn invoke(
    services: &Services,
    permit: Permit<'_>,
    on: &CallContext<'_>,
    time: Duration,
) -> Invoked {
    let invoked = async {
        match permit.task() {
            Task::Command { command, input } if command.idempotent => {
                patiently(|| call(services, command, input, on)).await
            }
            Task::Command { command, input } => call(services, command, input, on).await,
            Task::Agent { agent, words } => agent::start(services, agent, words, on).await,
        }
    };
    let invoked = tokio::time::timeout(time, invoked)
        .await
        .unwrap_or_else(|_| Err(Failure::Unknown { cause: "no answer came in time".into() }));
    // A sensitive result is never stored or shown to a model, so its owner gets it as it is.
    if permit.task().is_sensitive() { invoked } else { redacted(invoked) }
}

/// Three tries, for a call that is safe to repeat. Once one may have landed, a later failure proves nothing.
async fn patiently<F: Future<Output = Invoked>>(send: impl FnMut() -> F) -> Invoked {
    let mut unanswered = None;
    let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(2);
    let noting = |failure: &Failure, _| {
        unanswered = unanswered
            .take()
            .or(matches!(failure, Failure::Unknown { .. }).then(|| failure.text().to_owned()))
    };
    let invoked = send.retry(pauses).when(Failure::is_passing).notify(noting).await;
    match (invoked, unanswered) {
        (Err(_), Some(cause)) => Err(Failure::Unknown { cause }),
        (invoked, _) => invoked,
    }
}

async fn call(services: &Services, command: &Command, input: &Input, on: &CallContext<'_>) -> Invoked {
    let Target::Backend { backend, call } = &command.target else {
        return Err(Failure::lasting("it is one of the door's own commands"));
    };
    let prepared = call.prepare(command, backend, input, on).map_err(Failure::lasting)?;
    let Some((remote, url)) = backend.remote().zip(prepared.url) else {
        let BackendKind::Lambda { function } = &backend.kind else {
            return Err(Failure::lasting("its backend has no address"));
        };
        let invoked = lambda::invoke(services, function, command, prepared.body, on, backend.timeout).await;
        return finish(command, on, Headers::default(), invoked);
    };
    let mut access = Access::to(services, remote, prepared.headers).await?;
    let invoked = match &call.tool {
        None => {
            // Lookups share their request's id, so a read's key also covers what is read.
            let key = match command.lookup {
                true => usher_core::common::digest::short_digest(
                    &[on.request.as_str(), url.as_str(), &Value::from(input.clone()).to_string()],
                    24,
                ),
                false => on.request.to_string(),
            };
            let outgoing = http::Outgoing {
                method: call.method,
                url,
                body: prepared.body,
                key: &key,
                timeout: backend.timeout,
            };
            http::send(&mut access, outgoing, remote.signing_secret.as_ref()).await
        }
        Some(tool) => {
            mcp::call(&access, &remote.url, tool, prepared.body.unwrap_or_default(), backend.timeout).await
        }
    };
    finish(command, on, access.headers, invoked)
}

fn finish(command: &Command, on: &CallContext, mut headers: Headers, invoked: Invoked) -> Invoked {
    headers.hide(on.run.as_ref().and_then(|run| run.token.as_deref()));
    match headers.hide_in(invoked) {
        // A read is nothing but its answer.
        Ok(Done::BrokenOff(cause)) if command.stakes.effect == Effect::Read && command.job.is_none() => {
            Err(Failure::Failed { error: format!("the answer broke off: {cause}"), passing: true })
        }
        invoked => invoked,
    }
}

fn redacted(invoked: Invoked) -> Invoked {
    match invoked {
        Ok(Done::Whole(mut result)) => {
            redact_json(&mut result);
            Ok(Done::Whole(result))
        }
        Ok(Done::CutOff(start)) => Ok(Done::CutOff(redact(&start).into_owned())),
        Ok(broken @ Done::BrokenOff(_)) => Ok(broken),
        Err(Failure::Failed { error, passing }) => {
            Err(Failure::Failed { error: redact(&error).into_owned(), passing })
        }
        Err(Failure::Unknown { cause }) => Err(Failure::Unknown { cause: redact(&cause).into_owned() }),
    }
}
