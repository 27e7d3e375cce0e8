//! A scripted model behind the three providers' APIs.

mod failure;
mod literal;
mod responses;
mod wire;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};
use usher_adapters::services::Clock;

use super::Breaches;
pub use failure::Failure;
pub use literal::literal;
use wire::Wire;

/// In a scripted answer, this stands for the message that the gate was asked about.
pub const QUOTE: &str = "{quote}";

#[derive(Clone, Debug, Default)]
pub struct Scripted {
    pub text: String,
    /// Tool names, with their arguments as text.
    pub calls: Vec<(String, String)>,
    pub cut_off: bool,
    /// The model declines, perhaps after it has begun.
    pub refused: bool,
    pub failure: Option<Failure>,
    /// A setting that the model refuses after this answer.
    pub then_refuses: Option<&'static str>,
    /// The door's clock moves by this much before the answer.
    pub takes: Duration,
}

impl Scripted {
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self { calls: vec![(tool.to_owned(), arguments.to_string())], ..Self::default() }
    }

    fn quoting(mut self, body: &Value) -> Self {
        let prompt = body["messages"].to_string();
        let message = prompt.rsplit_once(r#"Last message: \""#).and_then(|(_, rest)| rest.split('\\').next());
        let calls = self.calls.iter_mut().flat_map(|(tool, arguments)| [tool, arguments]);
        for text in calls.chain([&mut self.text]) {
            *text = text.replace(QUOTE, message.unwrap_or_default());
        }
        self
    }
}

#[derive(Default)]
struct Inner {
    script: VecDeque<Scripted>,
    asked: Vec<Value>,
    authorization: Option<String>,
    /// Settings that this model answers 400 to.
    refused: Vec<&'static str>,
}

#[derive(Clone)]
pub struct FakeModel {
    inner: Arc<Mutex<Inner>>,
    breaches: Breaches,
    clock: Clock,
}

impl FakeModel {
    pub fn new(breaches: Breaches, clock: Clock) -> Self {
        Self { inner: Arc::default(), breaches, clock }
    }

    pub fn router(&self) -> Router {
        Router::new().fallback(answer).with_state(self.clone())
    }

    pub fn then(&self, answer: Scripted) -> &Self {
        self.inner.lock().unwrap().script.push_back(answer);
        self
    }

    pub fn calls(&self, tool: &str, arguments: Value) -> &Self {
        self.then(Scripted::call(tool, arguments))
    }

    pub fn says(&self, text: &str) -> &Self {
        self.then(Scripted { text: text.to_owned(), ..Scripted::default() })
    }

    /// For one call, with the two retries that a client makes of such a status.
    pub fn fails(&self, status: u16) -> &Self {
        let tries = if matches!(status, 408 | 409 | 429 | 500..) { 3 } else { 1 };
        (0..tries).fold(self, |model, _| model.fails_once(Failure::status(status)))
    }

    pub fn fails_once(&self, failure: Failure) -> &Self {
        self.then(Scripted { failure: Some(failure), ..Scripted::default() })
    }

    pub fn agrees(&self) -> &Self {
        self.calls("verify", json!({"agrees": true, "reason": "That is what was asked."}))
    }

    pub fn disagrees(&self) -> &Self {
        self.calls("verify", json!({"agrees": false, "reason": "Something else was asked."}))
    }

    /// The operator's call, and a yes to it.
    pub fn binds(&self, tool: &str, arguments: Value) -> &Self {
        self.calls(tool, arguments).agrees()
    }

    /// Its reason quotes the message, as the gate's prompt demands.
    pub fn gates(&self, answer: &str) -> &Self {
        self.calls("intake", json!({"answer": answer, "reason": format!("'{QUOTE}' reads so.")}))
    }

    /// A setting that `wire::complaint` knows, as hosted models refuse it.
    pub fn refuses(&self, setting: &'static str) -> &Self {
        self.inner.lock().unwrap().refused.push(setting);
        self
    }

    /// The body of every request since the last look.
    pub fn asked(&self) -> Vec<Value> {
        std::mem::take(&mut self.inner.lock().unwrap().asked)
    }

    pub fn last_authorization(&self) -> Option<String> {
        self.inner.lock().unwrap().authorization.clone()
    }

    pub fn unused(&self) -> usize {
        self.inner.lock().unwrap().script.len()
    }
}

async fn answer(
    State(model): State<FakeModel>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let error = |status, message| {
        Failure::Status { status, message, header: None }.with("x-should-retry", "false").into_response()
    };
    let mut inner = model.inner.lock().unwrap();
    inner.asked.push(body.clone());
    inner.authorization = headers.get("authorization").map(|value| value.to_str().unwrap().to_owned());
    let checked = Wire::at(uri.path()).and_then(|wire| wire.check(&headers, &body).map(|()| wire));
    let Ok(wire) =
        checked.inspect_err(|breach| model.breaches.note(format!("the provider would refuse: {breach}")))
    else {
        return error(400, "invalid request");
    };
    if let Some((status, complaint)) =
        inner.refused.iter().find_map(|setting| wire::complaint(setting, &body))
    {
        return error(status, complaint);
    }
    let Some(scripted) = inner.script.pop_front().map(|scripted| scripted.quoting(&body)) else {
        model.breaches.note(format!(
            "the model was asked with no answer left: {}",
            body["messages"].as_array().or(body["input"].as_array()).and_then(|all| all.last()).unwrap()
        ));
        return error(500, "no answer left");
    };
    model.clock.advance(scripted.takes);
    inner.refused.extend(scripted.then_refuses);
    drop(inner);
    scripted
        .failure
        .clone()
        .map_or_else(|| Json(wire.answer(&scripted)).into_response(), Failure::into_response)
}
