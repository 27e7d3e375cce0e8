//! The door's side of the agent protocol: signed webhooks that start, steer and stop a run.

use std::time::Duration;

use serde_json::{Value, json};
use usher_core::catalogue::Agent;
use usher_core::catalogue::call::CallContext;
use usher_core::catalogue::pages::PageRequest;
use usher_core::catalogue::response::Reading;
use usher_core::common::ids::{PersonId, RequestId, RunId};

use super::exchange::Received;
use super::http::{Outgoing, send};
use super::lambda::who;
use super::tries::{Repeat, Tries};
use super::{Access, Failure, Invoked};
use crate::services::Services;

/// An agent acknowledges at once and works afterwards.
const ACKNOWLEDGEMENT_TIME: Duration = Duration::from_secs(15);

/// For all the tries of a steer or a stop.
const TELLING_TIME: Duration = Duration::from_secs(50);

pub(super) async fn start(
    services: &Services,
    agent: &Agent,
    words: &str,
    on: &CallContext<'_>,
    time: Duration,
) -> Invoked {
    let event = json!({"type": "run.start", "run": on.run, "text": words, "requester": who(on.requester), "approver": on.approver.map(who)});
    let token = on.run.as_ref().and_then(|run| run.token.as_deref());
    let tries = Tries {
        repeat: Repeat::Never,
        reading: Reading::NO_COMMAND,
        clock: &services.clock,
        time,
        run: None,
    };
    tries.make(|| post(services, agent, on.request, event.clone(), token)).await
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
    let (repeat, clock) = (Repeat::IfTroublePasses, &services.clock);
    let tries = Tries { repeat, reading: Reading::NO_COMMAND, clock, time: TELLING_TIME, run: None };
    tries.make(|| post(services, agent, request, event.clone(), None)).await
}

async fn post(
    services: &Services,
    agent: &Agent,
    request: &RequestId,
    mut event: Value,
    run_token: Option<&str>,
) -> Result<Received, Failure> {
    let endpoint = agent.endpoint().ok_or_else(|| Failure::lasting("it is not an http agent"))?;
    event["agent"] = agent.name.as_str().into();
    let outgoing = Outgoing {
        method: None,
        page: PageRequest { url: endpoint.url.clone(), body: Some(event) },
        key: request.to_string(),
        timeout: ACKNOWLEDGEMENT_TIME,
        signing_secret: Some(&endpoint.signing_secret),
    };
    let mut access = Access::open(services, &endpoint.url);
    access.headers.hide(run_token);
    let sent = send(&mut access, &outgoing).await;
    access.headers.hide_in(sent)
}
