//! Tools on an MCP server, over streamable HTTP.

use std::time::Duration;

use reqwest::StatusCode;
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
use usher_core::common::limits::MAX_BACKEND_BYTES;
use usher_core::common::text::{bare, join};

pub use rmcp::model::{Tool, ToolAnnotations};

use super::exchange::{failure_of, unsent_or_unanswered, value_of};
use super::{Access, Done, Failure, Headers, Invoked};
use crate::services::Services;

/// A result says whether it is an error only when read whole, so this is more than is kept of it.
const MAX_MESSAGE_BYTES: usize = 8 * MAX_BACKEND_BYTES;
const MAX_PAGES: usize = 200;
const CLOSING_TIME: Duration = Duration::from_millis(500);

pub async fn call(
    access: &Access<'_>,
    url: &Url,
    tool: &str,
    arguments: Value,
    timeout: Duration,
) -> Invoked {
    let Value::Object(arguments) = arguments else {
        return Err(Failure::lasting("a tool's arguments must be an object"));
    };
    let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
    let session = Session::open(&access.client, url, &access.headers, timeout).await?;
    let mut response = session.wait(session.peer.call_tool_once(request.clone())).await;
    // Refused before it ran: the tool wants arguments repeated in headers, and its listing says which.
    if matches!(&response, Err(ServiceError::McpError(error)) if error.code == ErrorCode::HEADER_MISMATCH)
        && session.list().await.is_ok()
    {
        response = session.wait(session.peer.call_tool_once(request)).await;
    }
    session.close().await;
    match response.map_err(failure)? {
        CallToolResponse::Complete(result) => outcome(result),
        CallToolResponse::InputRequired(_) => {
            Err(Failure::lasting("the tool asked for more input, which the door cannot give"))
        }
        _ => Err(Failure::Unknown { cause: "the server answered with a task instead of a result".into() }),
    }
}

/// Every page of the server's listing.
pub async fn tools(
    services: &Services,
    url: &Url,
    headers: &Headers,
    timeout: Duration,
) -> Result<Vec<Tool>, Failure> {
    let listed = async {
        let session = Session::open(services.http.unpooled(url), url, headers, timeout).await?;
        let tools = session.list().await;
        session.close().await;
        tools.map_err(failure)
    };
    listed.await.map_err(|failure| headers.hide_in_failure(failure))
}

struct Session {
    peer: RunningService<RoleClient, ClientConfig>,
    deadline: Instant,
}

impl Session {
    /// Speaks the current protocol, or shakes hands with a server of an earlier one.
    async fn open(
        client: &reqwest::Client,
        url: &Url,
        headers: &Headers,
        timeout: Duration,
    ) -> Result<Self, Failure> {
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
        // No tool has been called yet, so nothing is in doubt.
        match timeout_at(deadline, opening)
            .await
            .map_or_else(|_| Err(late()), |opened| opened.map_err(unopened))
        {
            Ok(peer) => Ok(Self { peer, deadline }),
            Err(Failure::Unknown { cause }) => {
                Err(Failure::Failed { error: format!("no MCP server answered: {cause}"), passing: true })
            }
            Err(failed) => Err(failed),
        }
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

fn outcome(result: CallToolResult) -> Invoked {
    let blocks = result.content.iter().map(|block| serde_json::to_value(block).unwrap_or_default());
    let text = join(blocks.map(|block| block_text(&block)), "\n");
    if result.is_error == Some(true) {
        let said =
            Some(text).filter(|text| !text.is_empty()).or(result.structured_content.as_ref().map(bare));
        return Err(Failure::lasting(said.unwrap_or_else(|| "the tool gave no reason".into())));
    }
    let value = match result.structured_content {
        // The SDKs wrap in this whatever is not an object.
        Some(Value::Object(mut fields)) if fields.len() == 1 && fields.contains_key("result") => {
            fields.remove("result").unwrap_or_default()
        }
        Some(structured) => structured,
        None => value_of(&text),
    };
    let whole = bare(&value);
    Ok(match whole.len() > MAX_BACKEND_BYTES {
        true => Done::CutOff(whole[..whole.floor_char_boundary(MAX_BACKEND_BYTES)].to_owned()),
        false => Done::Whole(value),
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

fn unopened(error: ClientInitializeError) -> Failure {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => unopened(*fallback),
        ClientInitializeError::TransportError { error, .. } => undelivered(error),
        other => Failure::lasting(format!("no MCP session could be opened: {other}")),
    }
}

fn failure(error: ServiceError) -> Failure {
    match error {
        ServiceError::McpError(error) => Failure::lasting(error.message),
        ServiceError::TransportSend(error) => undelivered(error),
        ServiceError::Timeout { .. } => late(),
        ServiceError::TransportClosed => Failure::Unknown {
            cause: format!("the answer broke off, or passed the limit of {} MiB", MAX_MESSAGE_BYTES >> 20),
        },
        other => Failure::Unknown { cause: other.to_string() },
    }
}

fn undelivered(error: DynamicTransportError) -> Failure {
    use StreamableHttpError as Http;
    match error.error.downcast::<Http<reqwest::Error>>().map(|error| *error) {
        Ok(Http::Client(error)) => unsent_or_unanswered(error),
        Ok(Http::HttpStatus(error)) => {
            let status = error.status.try_into().unwrap_or(StatusCode::BAD_GATEWAY);
            failure_of(status, format!("HTTP {}", error.status))
        }
        Ok(Http::AuthRequired(_)) => Failure::lasting("the server wants a valid token (HTTP 401)"),
        Ok(Http::InsufficientScope(_)) => Failure::lasting("the token does not allow this (HTTP 403)"),
        Ok(refused @ (Http::SessionExpired | Http::ReservedHeaderConflict(_))) => Failure::lasting(refused),
        // The library gives other statuses only as text.
        Ok(Http::UnexpectedServerResponse(said)) if said.starts_with("HTTP 3") => Failure::lasting(format!(
            "{}; the door follows no redirect",
            said.split(':').next().unwrap_or_default()
        )),
        Ok(Http::UnexpectedServerResponse(said)) if said.starts_with("HTTP ") => {
            Failure::lasting(said.trim_end_matches([':', ' ']))
        }
        Ok(other) => Failure::Unknown { cause: other.to_string() },
        Err(other) => Failure::Unknown { cause: other.to_string() },
    }
}
