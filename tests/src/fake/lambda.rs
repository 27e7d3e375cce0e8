//! One Lambda execution environment: a real process, and the Runtime API that it polls.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::{Map, Value, json};
use tokio::process::{Child, Command};
use tokio::sync::{Mutex, mpsc};

const MAX_PAYLOAD_BYTES: usize = 6 * 1024 * 1024;

#[derive(Debug, PartialEq)]
pub enum Fault {
    /// The function reported this error, and lives on.
    Reported(Value),
    Exited,
    TimedOut,
}

struct Invocation {
    id: String,
    deadline: Timestamp,
    event: String,
}

struct Api {
    waiting: Mutex<mpsc::UnboundedReceiver<Invocation>>,
    in_progress: Mutex<Option<String>>,
    outcomes: mpsc::UnboundedSender<Result<Value, Fault>>,
}

/// Takes one event at a time. Dropping it kills the process, with no warning, as Lambda does.
pub struct Sandbox {
    /// The moment just before the process was started.
    pub spawned: Instant,
    child: Child,
    timeout: Duration,
    invoked: u64,
    invocations: mpsc::UnboundedSender<Invocation>,
    outcomes: mpsc::UnboundedReceiver<Result<Value, Fault>>,
}

impl Sandbox {
    /// Adds the runtime's own variables to the command's environment.
    pub async fn start(mut command: Command, timeout: Duration) -> Self {
        let ((invocations, waiting), (sender, outcomes)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let api = Api { waiting: waiting.into(), in_progress: Mutex::default(), outcomes: sender };
        let router = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(next))
            .route("/2018-06-01/runtime/invocation/{id}/{ending}", post(finish))
            .with_state(Arc::new(api));
        let url = super::serve(|_| router).await;
        command.kill_on_drop(true).envs([
            ("AWS_LAMBDA_RUNTIME_API", url.trim_start_matches("http://")),
            ("AWS_LAMBDA_FUNCTION_NAME", "function"),
            ("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST"),
            ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "256"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]);
        let spawned = Instant::now();
        Self { spawned, child: command.spawn().unwrap(), timeout, invoked: 0, invocations, outcomes }
    }

    pub fn pid(&self) -> Option<u32> {
        self.child.id()
    }

    /// Once this has returned `Exited` or `TimedOut`, the process is gone.
    pub async fn invoke(&mut self, event: &Value) -> Result<Value, Fault> {
        self.invoked += 1;
        let (id, event) = (format!("invocation-{}", self.invoked), event.to_string());
        assert!(event.len() <= MAX_PAYLOAD_BYTES, "Lambda would refuse this event");
        self.invocations.send(Invocation { id, deadline: Timestamp::now() + self.timeout, event }).unwrap();
        tokio::select! {
            biased;
            Some(outcome) = self.outcomes.recv() => outcome,
            _ = self.child.wait() => Err(Fault::Exited),
            () = tokio::time::sleep(self.timeout) => {
                self.child.kill().await.unwrap();
                Err(Fault::TimedOut)
            }
        }
    }
}

async fn next(State(api): State<Arc<Api>>) -> Response {
    let Some(Invocation { id, deadline, event }) = api.waiting.lock().await.recv().await else {
        return StatusCode::GONE.into_response();
    };
    *api.in_progress.lock().await = Some(id.clone());
    let headers = [
        ("content-type", "application/json".to_owned()),
        ("lambda-runtime-aws-request-id", id),
        ("lambda-runtime-deadline-ms", deadline.as_millisecond().to_string()),
        ("lambda-runtime-invoked-function-arn", "arn:aws:lambda:eu-west-1:123456789012:function:f".into()),
    ];
    (headers, event).into_response()
}

async fn finish(
    State(api): State<Arc<Api>>,
    Path((id, ending)): Path<(String, String)>,
    body: Bytes,
) -> StatusCode {
    if api.in_progress.lock().await.take_if(|in_progress| *in_progress == id).is_none() {
        return StatusCode::BAD_REQUEST;
    }
    let payload = serde_json::from_slice(&body).unwrap_or_default();
    let (status, outcome) = match ending.as_str() {
        _ if body.len() > MAX_PAYLOAD_BYTES => {
            (StatusCode::PAYLOAD_TOO_LARGE, Err(Fault::Reported("Function.ResponseSizeTooLarge".into())))
        }
        "response" => (StatusCode::ACCEPTED, Ok(payload)),
        "error" => (StatusCode::ACCEPTED, Err(Fault::Reported(payload))),
        _ => return StatusCode::NOT_FOUND,
    };
    let _ = api.outcomes.send(outcome);
    status
}

/// The event that a Function URL makes of a request. Only a JSON body arrives as plain text.
pub fn url_event(request: &Request<Bytes>) -> Value {
    let host = "door.lambda-url.eu-west-1.on.aws";
    let given = request.headers().iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
    let headers: Map<_, _> =
        given.chain([("host", host)]).map(|(name, value)| (name.to_owned(), value.into())).collect();
    let is_text = headers.get("content-type").is_some_and(|kind| kind == "application/json");
    let (path, body) = (request.uri().path(), request.body());
    json!({
        "version": "2.0", "routeKey": "$default", "rawPath": path,
        "rawQueryString": request.uri().query().unwrap_or_default(), "headers": headers,
        "requestContext": {
            "accountId": "anonymous", "apiId": "door", "domainName": host, "domainPrefix": "door",
            "requestId": "request", "routeKey": "$default", "stage": "$default",
            "timeEpoch": Timestamp::now().as_millisecond(),
            "http": {
                "method": request.method().as_str(), "path": path, "protocol": "HTTP/1.1",
                "sourceIp": "127.0.0.1", "userAgent": "tests",
            },
        },
        "body": if is_text { String::from_utf8_lossy(body).into_owned() } else { STANDARD.encode(body) },
        "isBase64Encoded": !is_text,
    })
}

/// The event that carries one message of a queue to its function.
pub fn queue_event(queue_arn: &str, message_id: &str, body: &str) -> Value {
    json!({"Records": [{
        "messageId": message_id, "receiptHandle": message_id, "body": body, "attributes": {},
        "messageAttributes": {}, "eventSource": "aws:sqs", "eventSourceARN": queue_arn, "awsRegion": "eu-west-1",
    }]})
}
