//! `POST /v1/runs/{id}/events`: an agent or a job reports its progress or its end.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use serde::Serialize;
use usher_core::common::ids::RunId;
use usher_core::common::limits::THREAD_MEMORY;
use usher_core::common::redact::redact;
use usher_core::log::run::{Report, Reporter, RunState};

use super::problem::{MAX_ID_BYTES, PathId, within_message_limit};
use super::{Gateway, Problem, RawBody, bearer};
use crate::job::Job;

/// An event that has been queued.
#[derive(Serialize, JsonSchema)]
pub struct Taken {
    #[schemars(with = "String")]
    run: RunId,
    id: String,
}

pub async fn receive(
    State(gateway): State<Gateway>,
    PathId(id): PathId,
    headers: HeaderMap,
    body: RawBody,
) -> Result<(StatusCode, Json<Taken>), Problem> {
    let id = RunId::new(id);
    let state = authenticate(&gateway, &id, bearer(&headers)?).await?;
    let mut report: Report = body.json()?;
    if !(1..=MAX_ID_BYTES).contains(&report.id.len()) {
        return Err(Problem::new(
            StatusCode::BAD_REQUEST,
            format!("`id` must have 1 to {MAX_ID_BYTES} characters"),
        ));
    }
    within_message_limit("text", &report.text)?;
    report.text = redact(&report.text).into_owned();
    let received = gateway.services.clock.now();
    match gateway.store.reports_seen(&id, &report).await? {
        (_, has_ended) if has_ended || !state.is_live(received) => {
            return Err(Problem::new(StatusCode::GONE, "this run has ended"));
        }
        (true, _) => {
            return Err(Problem::new(StatusCode::CONFLICT, "an event with this `id` has already been taken"));
        }
        (false, _) => {}
    }
    // Queued before it is marked: a repeat does no harm, and the other order could lose it.
    gateway.enqueue(&Job::Report { run: id.clone(), report: report.clone(), received }).await?;
    gateway.store.mark_report(&id, &report, THREAD_MEMORY).await?;
    Ok((StatusCode::ACCEPTED, Json(Taken { run: id, id: report.id })))
}

/// An unknown run and a wrong token get one answer, so that ids cannot be probed.
async fn authenticate(gateway: &Gateway, id: &RunId, token: &str) -> Result<RunState, Problem> {
    let refused =
        || Problem::new(StatusCode::UNAUTHORIZED, "there is no such run, or the token is not for it");
    let state = gateway.store.run(id).await?.ok_or_else(refused)?;
    let presented = match &state.run.reporter {
        Reporter::Token(_) => Reporter::holding(token),
        Reporter::Client(_) => match gateway.client(token).await {
            Err(problem) if problem.status == StatusCode::UNAUTHORIZED => return Err(refused()),
            client => Reporter::Client(client?),
        },
    };
    if presented == state.run.reporter { Ok(state) } else { Err(refused()) }
}
