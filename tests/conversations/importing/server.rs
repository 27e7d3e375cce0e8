//! An MCP server of either protocol, which refuses what a real one would.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use usher_tests::fake::serve;

pub const TOKEN: &str = "token-of-the-tracker";
const SESSION: &str = "session-1";

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    /// Without sessions; it answers in JSON.
    Current,
    /// With a handshake and a session; it answers in events.
    Previous,
}

pub enum ToolResponse {
    Result(Value),
    Status(StatusCode),
    Redirect,
    /// The event stream ends before the result.
    BrokenOff,
    Never,
}

#[derive(Clone)]
pub struct Server {
    pub url: String,
    protocol: Protocol,
    pub tools: Arc<Mutex<Vec<Value>>>,
    answer: Arc<Mutex<Option<ToolResponse>>>,
    calls: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub async fn start(protocol: Protocol, tools: Vec<Value>) -> Self {
        let server = Self {
            url: String::new(),
            protocol,
            tools: Arc::new(tools.into()),
            answer: Arc::default(),
            calls: Arc::default(),
        };
        let base = serve(|_| Router::new().route("/mcp", post(receive)).with_state(server.clone())).await;
        Self { url: format!("{base}/mcp"), ..server }
    }

    pub fn answers(&self, answer: ToolResponse) {
        *self.answer.lock().unwrap() = Some(answer);
    }

    /// The tools that ran since the last look, with their arguments.
    pub fn calls(&self) -> Vec<String> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    fn result(&self, id: &Value, mut result: Value) -> Response {
        if self.protocol == Protocol::Previous {
            return events(format!("data: {}\n\n", json!({"jsonrpc": "2.0", "id": id, "result": result})));
        }
        result["resultType"] = json!("complete");
        Json(json!({"jsonrpc": "2.0", "id": id, "result": result})).into_response()
    }

    /// One tool a page.
    fn page(&self, cursor: &Value) -> Value {
        let (tools, at) = (self.tools.lock().unwrap(), cursor.as_str().map_or(0, |at| at.parse().unwrap()));
        let next = (at + 1 < tools.len()).then(|| (at + 1).to_string());
        json!({"tools": [tools[at]], "nextCursor": next, "ttlMs": 0, "cacheScope": "private"})
    }

    fn lacks_a_mirrored_header(&self, call: &Value, headers: &HeaderMap) -> bool {
        let tools = self.tools.lock().unwrap();
        let tool = tools.iter().filter(|tool| tool["name"] == call["name"]);
        let mut properties = tool.filter_map(|tool| tool["inputSchema"]["properties"].as_object()).flatten();
        properties.any(|(name, schema)| {
            let sent =
                |header| headers.get(format!("mcp-param-{header}")).and_then(|value| value.to_str().ok());
            schema["x-mcp-header"]
                .as_str()
                .is_some_and(|header| sent(header) != call["arguments"][name].as_str())
        })
    }
}

fn events(body: String) -> Response {
    ([("content-type", "text/event-stream"), ("mcp-session-id", SESSION)], body).into_response()
}

fn refusal(id: &Value, code: i32, message: &str) -> Response {
    let error = json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}});
    (StatusCode::BAD_REQUEST, Json(error)).into_response()
}

async fn receive(State(server): State<Server>, headers: HeaderMap, Json(message): Json<Value>) -> Response {
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let (id, method, params) = (&message["id"], message["method"].as_str().unwrap(), &message["params"]);
    if header("authorization") != format!("Bearer {TOKEN}") {
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")]).into_response();
    }
    let (capabilities, info) = (json!({"tools": {}}), json!({"name": "tracker", "version": "1"}));
    match (server.protocol, method) {
        (Protocol::Previous, "initialize") => {
            server.result(id, json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info}))
        }
        (Protocol::Previous, _) if header("mcp-session-id") != SESSION => refusal(&json!("server-error"), -32600, "Missing session ID"),
        _ if id.is_null() => StatusCode::ACCEPTED.into_response(),
        (Protocol::Current, _)
            if header("mcp-method") != method
                || header("mcp-protocol-version") != "2026-07-28"
                || server.lacks_a_mirrored_header(params, &headers) =>
        {
            refusal(id, -32020, "Header mismatch")
        }
        (Protocol::Current, "server/discover") => server.result(
            id,
            json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities, "ttlMs": 0, "cacheScope": "private"}),
        ),
        (_, "tools/list") => server.result(id, server.page(&params["cursor"])),
        (_, "tools/call") => {
            server.calls.lock().unwrap().push(format!("{} {}", params["name"].as_str().unwrap(), params["arguments"]));
            let answer = server.answer.lock().unwrap().take();
            match answer.unwrap_or_else(|| ToolResponse::Result(json!({"content": [{"type": "text", "text": "ok"}]}))) {
                ToolResponse::Result(result) => server.result(id, result),
                ToolResponse::Status(status) => status.into_response(),
                ToolResponse::Redirect => Redirect::temporary("/mcp").into_response(),
                ToolResponse::BrokenOff => events(": working\n\n".into()),
                ToolResponse::Never => std::future::pending().await,
            }
        }
        _ => refusal(id, -32601, "Method not found"),
    }
}
