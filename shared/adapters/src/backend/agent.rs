//! The door's side of the agent protocol: signed webhooks that start, steer and stop a run.

use std::time::Duration;

use serde_json::{Value, json};
use usher_core::catalogue::Agent;
use usher_core::catalogue::call::CallContext;
use usher_core::common::ids::{PersonId, RequestId, RunId};

use super::http::{Outgoing, send};
use super::lambda::who;
use super::{Access, Failure, Headers, Invoked, patiently, redacted};
use crate::services::Services;

/// An agent acknowledges at once and works afterwards.
const ACKNOWLEDGEMENT_TIME: Duration = Duration::from_secs(15);

pub(super) async fn start(services: &Services, agent: &Agent, words: &str, on: &CallContext<'_>) -> Invoked {
    let event = json!({"type": "run.start", "run": on.run, "text": words, "requester": who(on.requester), "approver": on.approver.map(who)});
    let mut hiding = Headers::default();
    hiding.hide(on.run.as_ref().and_then(|run| run.token.as_deref()));
    hiding.hide_in(post(services, agent, on.request, event).await)
}

/// A steer with `words`, and a stop without. Every try has the same `webhook-id`.
pub async fn tell(
    services: &Services,
    agent: &Agent,
    run: &RunId,
    request: &RequestId,
    from: &PersonId,
    words: Option<&str>,
) -> Invoked {
    let mut event = json!({"type": if words.is_some() { "run.steer" } else { "run.stop" }, "run": {"id": run}, "requester": {"id": from}});
    if let Some(words) = words {
        event["text"] = words.into();
    }
    redacted(Headers::default().hide_in(patiently(|| post(services, agent, request, event.clone())).await))
}

async fn post(services: &Services, agent: &Agent, request: &RequestId, mut event: Value) -> Invoked {
    let endpoint = agent.endpoint().ok_or_else(|| Failure::lasting("it is not an http agent"))?;
    event["agent"] = agent.name.as_str().into();
    let outgoing = Outgoing {
        method: None,
        url: endpoint.url.clone(),
        body: Some(event),
        key: request.as_str(),
        timeout: ACKNOWLEDGEMENT_TIME,
    };
    send(&mut Access::open(services, &endpoint.url), outgoing, Some(&endpoint.signing_secret)).await
}
