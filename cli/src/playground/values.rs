//! The real names that a parameter may take, for the composer to complete.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::json;
use usher_adapters::ingest::{Problem, RawBody};
use usher_adapters::job::Arrival;
use usher_adapters::services::random_token;
use usher_core::catalogue::line::parse_unfinished;
use usher_core::catalogue::{Bind, Catalogue, ValueSource, pick_names};
use usher_core::common::ids::{ChannelId, PersonId, RequestId};
use usher_core::common::redact::redact;
use usher_core::common::text::bare;
use usher_core::request::Origin;

use super::api::{Answer, Shared, require_known};
use crate::local::chat::place;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    person: PersonId,
    channel: ChannelId,
    /// The line so far, since one list may depend on another value, as pods do on their namespace.
    line: String,
    param: String,
}

fn source<'c>(catalogue: &'c Catalogue, line: &str, param: &str) -> Option<(&'c ValueSource, Bind)> {
    let (command, given) = parse_unfinished(catalogue, &redact(line))?;
    let source = command.param(param)?.values.as_ref()?;
    Some((source, source.bind(catalogue, command, &command.complete(given).ok()?).ok()?))
}

/// None where the list cannot be read. The line says why once it is sent.
pub(super) async fn names(State(playground): Shared, body: RawBody) -> Answer {
    let Wanted { person, channel, line, param } = body.json()?;
    require_known(&playground, &person)?;
    let door = playground.chat.runner.door();
    let Some((source, bind)) = source(&door.config.catalogue, &line, &param) else {
        return Ok(Json(json!([])));
    };
    let arrival = Arrival {
        id: RequestId::derive(&["names", &random_token()]),
        received: door.services.clock.now(),
        origin: Origin { place: place(channel, None), message: None, handle: None },
        sender: person.into(),
    };
    let result = door.preview(arrival, bind).await.map_err(Problem::unavailable)?;
    let names = result.and_then(|result| pick_names(&source.pick, &bare(&result)).ok());
    Ok(Json(json!(names.unwrap_or_default())))
}
