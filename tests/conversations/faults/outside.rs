//! The HTTP services around the door: faults in front of any of them, and the backend and agents.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use jiff::Timestamp;
use serde_json::{Value, json};
use usher::local::database::Embedded;
use usher_adapters::services::Clock;
use usher_adapters::store::Store;
use usher_core::common::ids::{RequestId, RunId};
use usher_core::log::Entry;

use super::chaos::{Chaos, Fault, Flaw, Service};
use super::ledger::{Conversation, Effect, Ledger, PlanWas};
use super::programs::ALERT;
use super::queue::{Agenda, Errand, Post};
use super::store::entries;

const HANG: Duration = Duration::from_secs(10);
/// Between the door's look at the freezes and its call, other calls that hang move the clock.
const IN_FLIGHT: Duration = Duration::from_secs(120);
/// Marks a call whose true answer the door will not get.
const UNHEARD: &str = "unheard";
const GARBAGE: [&str; 4] = [
    "<html>Bad gateway</html>",
    "{\"ok\":",
    "[\u{0}]",
    r#"{"choices": [{"message": {"content": "Gladly!"}}]}"#,
];

#[derive(Clone)]
pub struct World {
    pub chaos: Arc<Chaos>,
    pub agenda: Arc<Agenda>,
    pub ledger: Arc<Mutex<Ledger>>,
    pub embedded: Embedded,
    /// Reads what the door has stored, with no faults.
    pub steady_store: Store,
    pub clock: Clock,
    pub freeze: Range<Timestamp>,
}

impl World {
    pub fn shaky(&self, service: Service, router: Router) -> Router {
        router.layer(from_fn_with_state((self.clone(), service), interfere))
    }

    pub fn backend(&self) -> Router {
        self.shaky(Service::Backend, Router::new().fallback(attribution).with_state(self.clone()))
    }

    fn opening_of_run(&self, id: &Value) -> String {
        let conversations = &self.ledger.lock().unwrap().conversations;
        let began_it =
            |it: &&Conversation| it.requests.iter().any(|request| id == RunId::of(request).as_str());
        conversations.iter().find(began_it).unwrap().opening.clone()
    }

    /// An agent reports progress and then its end, or goes silent.
    fn report_on(&self, run: &Value) {
        let text = |name: &str| run[name].as_str().unwrap().to_owned();
        let last = self.chaos.pick(&["done", "done", "failed", "progress"]);
        for (id, kind) in [("1", "progress"), ("2", last)] {
            let body = json!({"id": id, "type": kind, "text": format!("Step {id}.")}).to_string();
            let post = Post::Report { run: text("id"), token: text("token"), body };
            self.agenda
                .add(Duration::from_secs(self.chaos.pick(&[0, 3, 60])), Errand::Post { post, retries: 3 });
        }
    }
}

async fn interfere(
    State((world, service)): State<(World, Service)>,
    mut request: Request,
    next: Next,
) -> Response {
    let (chaos, path) = (&world.chaos, request.uri().path().to_owned());
    let Some(fault) = chaos.fault(service) else { return pass(&world, path, request, next).await };
    if fault.lands() {
        request.headers_mut().insert(UNHEARD, 1.into());
        pass(&world, path, request, next).await;
    }
    chaos.kill_on(Some(fault)).await;
    match fault {
        Fault::Throttle => {
            (StatusCode::TOO_MANY_REQUESTS, [("retry-after", chaos.pick(&["0", "30"]))]).into_response()
        }
        Fault::Garbage if service == Service::Backend && chaos.one_in(2) => {
            StatusCode::BAD_GATEWAY.into_response()
        }
        Fault::Garbage => chaos.pick(&GARBAGE).into_response(),
        // Only a backend's timeout can be set low enough to be sat out.
        Fault::Hang | Fault::LostAnswer if service == Service::Backend && chaos.one_in(8) => {
            std::future::pending().await
        }
        Fault::Hang | Fault::LostAnswer => {
            world.clock.advance(HANG);
            // Unwinding is how a handler closes its connection without an answer.
            std::panic::resume_unwind(Box::new(()))
        }
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn pass(world: &World, path: String, request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    if path.starts_with("/respond/") && response.status().is_success() {
        world.ledger.lock().unwrap().responded.insert(path);
    }
    response
}

/// Whether there was a click and an audit entry is noted at the moment of the effect.
async fn attribution(State(world): State<World>, uri: Uri, headers: HeaderMap, body: String) -> Response {
    let event: Value = serde_json::from_str(&body).unwrap_or_default();
    let (name, command, words) = match uri.path()[1..].split_once('/') {
        Some((verb, item)) => (verb, format!("item {verb}"), item.to_owned()),
        None if event["type"] == "run.stop" => {
            ("run.stop", "runs stop".to_owned(), world.opening_of_run(&event["run"]["id"]))
        }
        None => {
            let text = |name| event[name].as_str().unwrap();
            (text("type"), format!("agent:{}", text("agent")), text("text").to_owned())
        }
    };
    let index: usize = words.rsplit('m').next().unwrap().parse().unwrap();
    let key = headers["idempotency-key"].to_str().unwrap().to_owned();

    let opening = world.ledger.lock().unwrap().conversations[index].requests.first().cloned();
    let opening = opening.unwrap_or_else(|| RequestId::new(key.as_str()));
    let run = world.steady_store.run(&RunId::of(&opening)).await.unwrap();
    let plan = match run.filter(|state| state.run.plan.is_some()) {
        None => PlanWas::Absent,
        Some(state) if state.end.is_some() => PlanWas::Ended,
        Some(state) if state.stopped_by.is_some() => PlanWas::Stopped,
        Some(_) => PlanWas::Open,
    };

    let Ledger { conversations, steps, .. } = &mut *world.ledger.lock().unwrap();
    let conversation = &mut conversations[index];
    steps.extend(conversation.is_runbook().then_some(index));
    // The request of a pressed suggestion is first known here.
    let is_suggested = conversation.opens_with(ALERT) && name == "drop";
    conversation.requests.extend(is_suggested.then(|| RequestId::new(key.as_str())));
    // A lookup has a key of its own, but no log of its own.
    let request = &if name == "find" { opening } else { RequestId::new(key.as_str()) };
    let had_audit_entry = entries(&world.embedded, request)
        .iter()
        .any(|(_, entry)| matches!(entry, Entry::Started(attribution) if attribution.command.as_ref() == Some(&command)));
    let failed = name == "open" && !headers.contains_key(UNHEARD) && world.chaos.one_in(8);
    conversation.effects.push(Effect {
        name: name.to_owned(),
        command,
        key,
        had_consent: conversation.has_consent,
        approvers: conversation.approvers.len(),
        had_audit_entry,
        was_frozen: name == "melt"
            && (world.freeze.start + IN_FLIGHT..world.freeze.end).contains(&world.clock.now()),
        plan,
        failed,
    });
    world.chaos.count(format!("effect {name}"));
    if name == "run.start" {
        world.report_on(&event["run"]);
    }
    match world.chaos.flaw {
        Some(Flaw::BackendDeniesItsWork) => StatusCode::BAD_REQUEST.into_response(),
        flaw if failed && flaw != Some(Flaw::BackendHidesAFailure) => StatusCode::CONFLICT.into_response(),
        _ => Json(format!("{name} m{index}")).into_response(),
    }
}
