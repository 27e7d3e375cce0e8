//! `GET /v1/openapi.json`. Its schemas come from the types that the handlers read and write.

use axum::Json;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};
use usher_core::log::run::Report;

use super::api::{Line, MAX_KEY_BYTES, Pending, Sentence};
use super::callbacks::Taken;
use super::problem::{PROBLEM_JSON, ProblemBody};
use super::triggers::Queued;
use super::typed::LONGEST_WAIT;
use crate::store::Answer;

const JSON: &str = "application/json";
const MALFORMED: (u16, &str) = (400, "The body or a header is malformed. Nothing was queued.");
const TOO_LARGE: (u16, &str) = (413, "The body or its text is over the limit. Nothing was queued.");
const UNAUTHENTICATED: (u16, &str) = (401, "The token is missing or not known.");
const UNAVAILABLE: (u16, &str) = (503, "The door cannot take this now. Try again.");

pub async fn serve() -> Json<Value> {
    let settings =
        SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let mut describer = Describer(settings.into_generator());
    let paths = json!({
        "/v1/messages": {"post": describer.submission::<Sentence>(
            "ask", "Say a sentence. Reads run; a write comes back as the line to type.")},
        "/v1/commands": {"post": describer.submission::<Line>("run", "Run a typed line.")},
        "/v1/requests/{id}": {"get": describer.reading()},
        "/v1/runs/{id}/events": {"post": describer.callback()},
        "/v1/triggers/{name}": {"post": describer.notification()},
    });
    Json(json!({
        "openapi": "3.1.0",
        "info": {"title": "Usher", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"bearer": []}],
        "paths": paths,
        "components": {
            "schemas": describer.0.take_definitions(true),
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }))
}

struct Describer(SchemaGenerator);

impl Describer {
    fn content<T: JsonSchema>(&mut self, media_type: &str, description: &str) -> Value {
        json!({"description": description, "content": {media_type: {"schema": self.0.subschema_for::<T>()}}})
    }

    fn body<T: JsonSchema>(&mut self) -> Value {
        let mut body = self.content::<T>(JSON, "One JSON object.");
        body["required"] = true.into();
        body
    }

    fn problems(&mut self, own: &[(u16, &str)]) -> Value {
        let all = own.iter().chain(&[UNAUTHENTICATED, UNAVAILABLE]);
        all.map(|(status, when)| (status.to_string(), self.content::<ProblemBody>(PROBLEM_JSON, when)))
            .collect()
    }

    fn answers(&mut self, problems: &[(u16, &str)]) -> Value {
        let mut responses = self.problems(problems);
        responses["200"] =
            self.content::<Answer>(JSON, "The request has an outcome, which may be a failure.");
        responses["202"] =
            self.content::<Pending>(JSON, "There is no outcome yet. Read `Location` until there is.");
        responses["202"]["headers"] = json!({"Location": {"required": true, "schema": {"type": "string"}}});
        responses
    }

    fn submission<T: JsonSchema>(&mut self, name: &str, summary: &str) -> Value {
        let mut responses = self.answers(&[
            MALFORMED,
            (403, "No role of this client allows it. `detail` names the roles that do."),
            TOO_LARGE,
            (422, "The line is not valid, or the Idempotency-Key was used for a different request."),
        ]);
        responses["200"]["links"] =
            json!({"read": {"operationId": "read", "parameters": {"id": "$response.body#/id"}}});
        let parameters = json!([
            idempotency_key("A repeat under the same key runs nothing, and gets the first request's answer."),
            {
                "name": "Prefer", "in": "header", "schema": {"type": "string"},
                "description": format!("`wait=5` gives the 202 after 5 s, in place of {} s.", LONGEST_WAIT.as_secs()),
            },
        ]);
        json!({
            "operationId": name, "summary": summary, "parameters": parameters,
            "requestBody": self.body::<T>(), "responses": responses,
        })
    }

    fn reading(&mut self) -> Value {
        json!({
            "operationId": "read", "summary": "Read the answer to one of this client's requests.",
            "parameters": [in_path("id")], "responses": self.answers(&[(404, "This client has no such request.")]),
        })
    }

    fn callback(&mut self) -> Value {
        let mut responses = self.problems(&[
            MALFORMED,
            (404, "The path holds no run's id."),
            (409, "An event with this `id` has already been taken."),
            (410, "The run has ended."),
            TOO_LARGE,
        ]);
        responses["202"] = self.content::<Taken>(JSON, "The event is queued.");
        json!({
            "operationId": "report", "summary": "Report the progress or the end of an agent's run or a long job.",
            "description": "The token is the one that came with the run, or that of the job's `client`.",
            "parameters": [in_path("id")], "requestBody": self.body::<Report>(), "responses": responses,
        })
    }

    fn notification(&mut self) -> Value {
        let mut responses = self.problems(&[
            (400, "The body is not what the trigger's kind sends, or a header is malformed. Nothing was queued."),
            (404, "No trigger of this name takes requests."),
            TOO_LARGE,
        ]);
        responses["202"] = self.content::<Queued>(JSON, "The alerts are queued.");
        let key = idempotency_key(
            "For a `webhook` without an `id`, requests under one key are repeats of one alert.",
        );
        json!({
            "operationId": "alert", "summary": "Start, repeat or end alerts.",
            "description": "The body is the sender's own, as the trigger's `kind` says. A `webhook` reads `id`, `name`, \
                `summary`, `labels`, `url` and `status`, all optional. The token is the trigger's, and not a client's. \
                A trigger with a `signing_secret` needs PagerDuty's or Grafana's signature, in place of a token or beside it.",
            "parameters": [in_path("name"), key],
            "requestBody": {"required": true, "content": {JSON: {"schema": {"type": "object"}}}},
            "responses": responses,
        })
    }
}

fn in_path(name: &str) -> Value {
    json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}})
}

fn idempotency_key(description: &str) -> Value {
    json!({
        "name": "Idempotency-Key", "in": "header", "description": description,
        "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_BYTES},
    })
}
