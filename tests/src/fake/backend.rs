//! Any HTTP service that the door calls: a backend, an agent, or Lambda's own API.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Received {
    pub method: Method,
    /// With its query, as it was sent.
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// Checked as a Standard Webhooks receiver would, under the key in `HOOK_SECRET`.
    pub fn is_signed(&self) -> bool {
        let key = aws_lc_rs::hmac::Key::new(aws_lc_rs::hmac::HMAC_SHA256, b"secret-of-the-webhook-tests");
        let content =
            format!("{}.{}.{}", self.header("webhook-id"), self.header("webhook-timestamp"), self.body);
        let tag = base64::Engine::encode(
            &base64::engine::general_purpose::STANDARD,
            aws_lc_rs::hmac::sign(&key, content.as_bytes()),
        );
        self.header("webhook-signature") == format!("v1,{tag}")
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl std::fmt::Display for Received {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(format!("{} {} {}", self.method, self.path, self.body).trim_end())
    }
}

#[derive(Default)]
struct Inner {
    received: Vec<Received>,
    /// `None` never answers.
    script: VecDeque<Option<Response>>,
    hold: Arc<tokio::sync::RwLock<()>>,
}

/// Answers from its script, and then with `"ok"`.
#[derive(Clone, Default)]
pub struct FakeBackend(Arc<Mutex<Inner>>);

impl FakeBackend {
    pub fn router(&self) -> Router {
        Router::new().fallback(receive).with_state(self.clone())
    }

    pub fn answers(&self, result: Value) -> &Self {
        self.responds(axum::Json(result))
    }

    pub fn fails(&self, status: u16, body: Value) -> &Self {
        self.responds((StatusCode::from_u16(status).unwrap(), axum::Json(body)))
    }

    pub fn responds(&self, response: impl IntoResponse) -> &Self {
        self.0.lock().unwrap().script.push_back(Some(response.into_response()));
        self
    }

    pub fn hangs(&self) -> &Self {
        self.0.lock().unwrap().script.push_back(None);
        self
    }

    /// Calls arrive, but are not answered until this is dropped.
    pub fn holds_answers(&self) -> impl Sized + use<> {
        self.0.lock().unwrap().hold.clone().try_write_owned().unwrap()
    }

    pub fn has_been_called(&self) -> bool {
        !self.0.lock().unwrap().received.is_empty()
    }

    /// Every request since the last look.
    pub fn take(&self) -> Vec<Received> {
        std::mem::take(&mut self.0.lock().unwrap().received)
    }

    /// The same, as lines.
    pub fn calls(&self) -> Vec<String> {
        self.take().iter().map(Received::to_string).collect()
    }

    pub fn unused(&self) -> usize {
        self.0.lock().unwrap().script.len()
    }
}

async fn receive(
    State(backend): State<FakeBackend>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let (scripted, hold) = {
        let mut inner = backend.0.lock().unwrap();
        inner.received.push(Received { method, path: uri.to_string(), headers, body });
        (inner.script.pop_front(), inner.hold.clone())
    };
    drop(hold.read().await);
    match scripted {
        None => axum::Json(json!("ok")).into_response(),
        Some(Some(response)) => response,
        Some(None) => std::future::pending().await,
    }
}
