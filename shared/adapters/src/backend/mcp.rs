//! Tools on an MCP server, over streamable HTTP.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::StatusCode;
use reqwest::header::RETRY_AFTER;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientCapabilities, ClientConfig, ErrorCode,
    Implementation, ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService, ServiceError,
};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use url::Url;
use usher_core::catalogue::Remote;
use usher_core::catalogue::call::fill_headers;
use usher_core::catalogue::response::{Body, Reading, Status, Unread, redacted};
use usher_core::catalogue::template::Scope;
use usher_core::common::limits::MAX_BACKEND_BYTES;
use usher_core::common::text::{bare, join};

pub use rmcp::model::{Tool, ToolAnnotations};

use super::exchange::{Received, status_of, unsent_or_unanswered};
use super::{Access, Failure};
use crate::services::Services;

/// A result may come twice in one message: as structure, and as escaped text.
const MAX_MESSAGE_BYTES: usize = 3 * MAX_BACKEND_BYTES;
const MAX_PAGES: usize = 200;
const CLOSING_TIME: Duration = Duration::from_millis(500);

/// Why there is no result: the server refused in HTTP's terms, or the door saw something fail.
type Setback = Box<Result<Received, Failure>>;

pub(super) async fn call(
    access: &Access<'_>,
    url: &Url,
    tool: &str,
    arguments: Value,
    timeout: Duration,
) -> Result<Received, Failure> {
    let Value::Object(arguments) = arguments else {
        return Err(Failure::lasting("a tool's arguments must be an object"));
    };
    let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
    let session = match Session::open(access, url, timeout).await {
        Ok(session) => session,
        Err(setback) => return *setback,
    };
    let mut response = session.wait(session.peer.call_tool_once(request.clone())).await;
    // Refused before it ran: the tool wants arguments repeated in headers, and its listing says which.
    if matches!(&response, Err(ServiceError::McpError(error)) if error.code == ErrorCode::HEADER_MISMATCH)
        && session.list().await.is_ok()
    {
        response = session.wait(session.peer.call_tool_once(request)).await;
    }
    session.close().await;
    match response {
        Ok(CallToolResponse::Complete(result)) => Ok(outcome(result).with_extent()),
        Ok(CallToolResponse::InputRequired(_)) => {
            Err(Failure::lasting("the tool asked for more input, which the door cannot give"))
        }
        Ok(_) => {
            Err(Failure::Unknown { cause: "the server answered with a task instead of a result".into() })
        }
        Err(error) => unanswered(error),
    }
}

/// Every page of the server's listing. Nobody is asking, so a header that names the requester is left out.
pub async fn tools(services: &Services, remote: &Remote, timeout: Duration) -> Result<Vec<Tool>, Failure> {
    let headers = fill_headers(&remote.headers, &Scope::default()).map_err(Failure::lasting)?;
    let access = Access::to(services, remote, headers).await?;
    let session = Session::open(&access, &remote.url, timeout)
        .await
        .map_err(|setback| failure_of(&access, *setback))?;
    let tools = session.list().await;
    session.close().await;
    tools.map_err(|error| failure_of(&access, unanswered(error)))
}

fn failure_of(access: &Access, setback: Result<Received, Failure>) -> Failure {
    let judged = access
        .headers
        .hide_in(setback)
        .map_err(redacted)
        .and_then(|received| Reading::NO_COMMAND.judge(received.response));
    judged.err().unwrap_or_else(|| Failure::lasting("the server gave no result"))
}

struct Session {
    peer: RunningService<RoleClient, ClientConfig>,
    deadline: Instant,
}

impl Session {
    /// Speaks the current protocol, or shakes hands with a server of an earlier one.
    async fn open(access: &Access<'_>, url: &Url, timeout: Duration) -> Result<Self, Setback> {
        let Access { client, headers, .. } = access;
        let settings = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers.map.iter().map(|(name, value)| (name.clone(), value.clone())).collect())
            .max_json_response_size(MAX_MESSAGE_BYTES)
            .max_sse_event_size(MAX_MESSAGE_BYTES)
            .reinit_on_expired_session(false);

        let transport = StreamableHttpClientTransport::with_client(client.clone(), settings);
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        let door = Implementation::new("usher", env!("CARGO_PKG_VERSION"));
        let opening =
            ClientConfig::new(ClientCapabilities::default(), door).serve_with_lifecycle(transport, lifecycle);
        let deadline = Instant::now() + timeout;
        let setback = match timeout_at(deadline, opening).await {
            Ok(Ok(peer)) => return Ok(Self { peer, deadline }),
            Ok(Err(error)) => unopened(error),
            Err(_) => Err(late()),
        };
        let has_status = |wanted: &[u16]| matches!(&setback, Ok(Received { response, .. }) if matches!(&response.status, Status::Http { code, .. } if wanted.contains(code)));
        if has_status(&[401]) {
            access.forget_token();
        }
        // These may say how long to wait.
        if has_status(&[429, 503]) {
            return Err(setback.into());
        }
        // No tool has been called yet, so nothing is in doubt, and no value is to blame for a 404.
        Err(Box::new(Err(match failure_of(access, setback) {
            Failure::Unknown { cause } => Failure::passing(format!("no MCP server answered: {cause}")),
            failed if failed.is_passing() => failed,
            failed => Failure::lasting(failed.text()),
        })))
    }

    async fn wait<T>(
        &self,
        answer: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<T, ServiceError> {
        let timeout = self.deadline.saturating_duration_since(Instant::now());
        timeout_at(self.deadline, answer).await.unwrap_or(Err(ServiceError::Timeout { timeout }))
    }

    async fn list(&self) -> Result<Vec<Tool>, ServiceError> {
        Ok(self.wait(self.peer.list_all_tools_with_max_pages(MAX_PAGES)).await?.items)
    }

    async fn close(mut self) {
        let _ = self.peer.close_with_timeout(CLOSING_TIME).await;
    }
}

fn outcome(result: CallToolResult) -> Received {
    let blocks: Vec<_> =
        result.content.iter().map(|block| serde_json::to_value(block).unwrap_or_default()).collect();
    let text = join(blocks.iter().map(block_text), "\n");
    let status = if result.is_error == Some(true) { Status::Threw } else { Status::Returned };
    let body = match result.structured_content.filter(|_| status.is_success() || text.is_empty()) {
        Some(structured) if structured.to_string().len() > MAX_BACKEND_BYTES => {
            Body::Unread(Unread::TooLarge)
        }
        _ if text.len() > MAX_BACKEND_BYTES => Body::Unread(Unread::TooLarge),
        // The SDKs wrap in this whatever is not an object.
        Some(Value::Object(mut fields)) if fields.len() == 1 && fields.contains_key("result") => {
            Body::Value(fields.remove("result").unwrap_or_default())
        }
        // Where the text is the same JSON it is read instead, since it still has every digit.
        Some(structured) if serde_json::from_str::<Value>(&text).ok().as_ref() != Some(&structured) => {
            Body::Value(structured)
        }
        _ => only_file(&blocks).unwrap_or_else(|| Body::of_text(&text, "")),
    };
    Received::of(status, body)
}

/// A result that is one image, sound or binary resource, and nothing else.
fn only_file(blocks: &[Value]) -> Option<Body> {
    let [block] = blocks else { return None };
    let holder = block.get("resource").unwrap_or(block);
    let bytes = STANDARD.decode(holder["data"].as_str().or(holder["blob"].as_str())?).ok()?;
    Some(match bytes.len() > MAX_BACKEND_BYTES {
        true => Body::Unread(Unread::TooLarge),
        false => Body::File { media_type: holder["mimeType"].as_str().unwrap_or_default().to_owned(), bytes },
    })
}

fn block_text(block: &Value) -> String {
    let readable =
        [&block["text"], &block["resource"]["text"], &block["uri"]].into_iter().find_map(Value::as_str);
    readable.map_or_else(|| format!("({} not shown)", bare(&block["type"])), str::to_owned)
}

fn late() -> Failure {
    Failure::Unknown { cause: "no answer came in time".into() }
}

fn unopened(error: ClientInitializeError) -> Result<Received, Failure> {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => unopened(*fallback),
        ClientInitializeError::TransportError { error, .. } => undelivered(error),
        other => Err(Failure::lasting(format!("no MCP session could be opened: {other}"))),
    }
}

fn unanswered(error: ServiceError) -> Result<Received, Failure> {
    Err(match error {
        ServiceError::McpError(error) => Failure::lasting(error.message),
        ServiceError::TransportSend(error) => return undelivered(error),
        ServiceError::Timeout { .. } => late(),
        ServiceError::TransportClosed => Failure::Unknown {
            cause: format!("the answer broke off, or passed the limit of {} MiB", MAX_MESSAGE_BYTES >> 20),
        },
        other => Failure::Unknown { cause: other.to_string() },
    })
}

fn undelivered(error: DynamicTransportError) -> Result<Received, Failure> {
    use StreamableHttpError as Http;
    let refusal = |code: StatusCode, said: &str| Received::of(status_of(code, None), Body::of_text(said, ""));
    let unknown = |cause: &str| Err(Failure::Unknown { cause: cause.to_owned() });
    match error.error.downcast::<Http<reqwest::Error>>().map(|error| *error) {
        Ok(Http::Client(error)) => Err(unsent_or_unanswered(error)),
        Ok(Http::HttpStatus(error)) => {
            let mut received = refusal(error.status.try_into().unwrap_or(StatusCode::BAD_GATEWAY), "");
            received
                .headers
                .extend(error.retry_after.and_then(|wait| Some((RETRY_AFTER, wait.parse().ok()?))));
            Ok(received)
        }
        Ok(Http::AuthRequired(_)) => Ok(refusal(StatusCode::UNAUTHORIZED, "the server wants a valid token")),
        Ok(Http::InsufficientScope(_)) => Ok(refusal(StatusCode::FORBIDDEN, "the token does not allow this")),
        Ok(refused @ (Http::SessionExpired | Http::ReservedHeaderConflict(_))) => {
            Err(Failure::lasting(refused))
        }
        // The library gives other statuses only as text: `HTTP 403 Forbidden: ` and the body.
        Ok(Http::UnexpectedServerResponse(said)) => {
            let (line, body) = said.split_once(':').unwrap_or((&said, ""));
            match line.strip_prefix("HTTP ").and_then(|line| line.get(..3)?.parse::<StatusCode>().ok()) {
                Some(code) if code.is_redirection() => {
                    Err(Failure::lasting(format!("{line}; the door follows no redirect")))
                }
                Some(code) if !code.is_success() => Ok(refusal(code, body)),
                // Its words would quote a part of an answer that could not be checked.
                _ => unknown("the server's answer is not an MCP message"),
            }
        }
        Ok(Http::UnexpectedContentType(Some(kind))) if kind.contains("html") => {
            unknown("the server answered with a web page and not with a result")
        }
        Ok(other) => unknown(&other.to_string()),
        Err(other) => unknown(&other.to_string()),
    }
}
