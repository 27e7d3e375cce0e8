//! SQS, Parameter Store and DynamoDB on loopback ports, for processes that use the real SDK.

mod sqs;
mod ssm;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use usher_adapters::services::Http;

pub const REGION: &str = "eu-west-1";
pub const ACCOUNT: &str = "123456789012";

/// An error's type.
type Refusal = &'static str;

/// A service that speaks AWS's JSON protocol.
#[derive(Clone)]
pub struct Endpoint {
    pub url: String,
    service: &'static str,
    http: Http,
}

impl Endpoint {
    /// `service` is `sqs`, `ssm` or `dynamodb`.
    pub fn at(url: &str, service: &'static str) -> Self {
        Self { url: url.to_owned(), service, http: Http::default() }
    }

    pub async fn sqs() -> Self {
        Self::at(&serve_json(sqs::Queues::answer).await, "sqs")
    }

    pub async fn ssm() -> Self {
        Self::at(&serve_json(ssm::Parameters::answer).await, "ssm")
    }

    /// dynoxide's own server, in memory.
    pub async fn dynamodb() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(dynoxide::server::serve_on(listener, dynoxide::Database::memory().unwrap()));
        Self::at(&url, "dynamodb")
    }

    /// Panics unless the call succeeds.
    pub async fn call(&self, operation: &str, input: Value) -> Value {
        let (target, version) = match self.service {
            "sqs" => ("AmazonSQS", "1.0"),
            "ssm" => ("AmazonSSM", "1.1"),
            _ => ("DynamoDB_20120810", "1.0"),
        };
        let scope = format!("tests/20270101/{REGION}/{}/aws4_request", self.service);
        let request = self
            .http
            .post(self.url.parse().unwrap())
            .header(
                "authorization",
                format!("AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"),
            )
            .header("content-type", format!("application/x-amz-json-{version}"))
            .header("x-amz-date", "20270101T000000Z")
            .header("x-amz-target", format!("{target}.{operation}"));
        let response = request.body(input.to_string()).send().await.unwrap();
        let (status, output) = (response.status(), response.text().await.unwrap());
        assert!(status.is_success(), "{operation}: {output}");
        serde_json::from_str(&output).unwrap_or_default()
    }
}

pub fn operation(headers: &HeaderMap) -> Option<&str> {
    headers.get("x-amz-target")?.to_str().ok()?.rsplit('.').next()
}

async fn serve_json<S: Default + Send + 'static>(
    answer: fn(&mut S, &str, &Value) -> Result<Value, Refusal>,
) -> String {
    let state = Arc::new(Mutex::new(S::default()));
    let handler = move |headers: HeaderMap, body: String| async move {
        let input: Value = serde_json::from_str(&body).unwrap();
        // A long poll of SQS is answered as soon as there is something to say.
        let until =
            Instant::now() + Duration::from_secs(input["WaitTimeSeconds"].as_u64().unwrap_or_default());
        let answered = loop {
            let answered = answer(&mut state.lock().unwrap(), operation(&headers).unwrap(), &input);
            if answered != Ok(json!({})) || Instant::now() >= until {
                break answered;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        };
        match answered {
            Ok(output) => (StatusCode::OK, output.to_string()),
            Err(kind) => (StatusCode::BAD_REQUEST, json!({"__type": kind, "message": "refused"}).to_string()),
        }
    };
    super::serve(|_| Router::new().fallback(handler)).await
}

fn text<'a>(input: &'a Value, field: &str) -> Result<&'a str, Refusal> {
    input[field].as_str().filter(|text| !text.is_empty()).ok_or("ValidationException")
}
