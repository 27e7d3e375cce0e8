//! `POST /mcp`: a client's commands as tools. A call is written as its line, and handed in like any other.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use usher_core::catalogue::{Class, Command, line};
use usher_core::common::ids::{PersonId, RequestId};
use usher_core::common::limits::MAX_BODY_BYTES;
use usher_core::common::text::clip;
use usher_core::config::Config;
use usher_core::log::Tone;
use usher_core::reply::File;
use usher_core::reply::confirmations::{self, STATUS_TOOL};
use usher_core::request::{Entrance, Person, Place, Standing, Surface};

use super::typed::{AuthenticatedClient, LONGEST_WAIT};
use super::{Gateway, Problem, Typed};
use crate::store::Answer;

/// Keeps a page within the 6 MB of a Lambda response.
const TOOLS_PER_PAGE: usize = 500;
/// A result is sent whole once, and twice more as text; all three must fit those 6 MB.
const MAX_TEXT_CHARS: usize = 100_000;
const LIST_MEMORY_MS: u64 = 60_000;

/// The service is built for each request, since it remembers nothing and no other surface should pay for it.
pub async fn receive(
    State(gateway): State<Gateway>,
    caller: Result<AuthenticatedClient, Problem>,
    request: Request,
) -> Result<Response, Problem> {
    let config = gateway.config()?;
    check_origin(request.headers(), &config)?;
    let tools = Tools { gateway, config, requester: caller?.0 };
    // A Function URL or a tunnel has a host that the door cannot know. The token and the origin guard it instead.
    let settings = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES);
    let service = StreamableHttpService::new(
        move || Ok(tools.clone()),
        Arc::new(NeverSessionManager::default()),
        settings,
    );
    Ok(service.handle(request).await.into_response())
}

/// Only a browser sends an origin, and only the door's own is good.
fn check_origin(headers: &HeaderMap, config: &Config) -> Result<(), Problem> {
    let own = config.door.url.as_ref().map(|url| url.origin().ascii_serialization());
    if headers.get_all(header::ORIGIN).iter().all(|origin| own.as_ref().is_some_and(|own| origin == own)) {
        return Ok(());
    }
    Err(Problem::new(StatusCode::FORBIDDEN, "the Origin is not the door's own"))
}

#[derive(Clone)]
struct Tools {
    gateway: Gateway,
    config: Arc<Config>,
    requester: PersonId,
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("usher", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let start =
            request.and_then(|request| request.cursor).map_or(Ok(0), |cursor| cursor.parse::<usize>());
        let start =
            start.map_err(|_| ErrorData::invalid_params("the cursor is not one that the door gave", None))?;
        let is_listed = self.listed();
        let mut allowed = self.config.catalogue.commands().filter(|command| is_listed(command)).skip(start);
        let own = (start == 0 && self.has_confirm()).then(status_tool);
        let page = ListToolsResult::with_all_items(
            allowed.by_ref().take(TOOLS_PER_PAGE).map(tool).chain(own).collect(),
        );
        let next_cursor = allowed.next().map(|_| (start + TOOLS_PER_PAGE).to_string());
        Ok(ListToolsResult { next_cursor, ..page }
            .with_ttl_ms(LIST_MEMORY_MS)
            .with_cache_scope(CacheScope::Private))
    }

    /// A tool that the client was not shown is handed in too, so that its denial is on the record.
    async fn call_tool(
        &self,
        CallToolRequestParams { name, arguments, .. }: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if name == STATUS_TOOL {
            let id =
                arguments.as_ref().and_then(|arguments| arguments.get("id")?.as_str()).unwrap_or_default();
            return Ok(self.status(RequestId::new(clip(id.trim(), 2 * RequestId::DIGITS))).await?.into());
        }
        let unknown = || ErrorData::invalid_params(format!("there is no tool {}", clip(&name, 80)), None);
        let command = self.config.catalogue.by_tool(&name).ok_or_else(unknown)?;
        Ok(match command.bind(arguments.unwrap_or_default()) {
            Ok(bind) => self.run(&line::canonical(command, &bind.input)).await?,
            // The error would describe a tool that is hidden from this client. No parameter can have
            // this name, so the line runs nothing, and gets the denial.
            Err(_) if !self.listed()(command) => {
                self.run(&format!("{} --invalid/input", command.name)).await?
            }
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("Nothing ran: {error}."))]),
        }
        .into())
    }
}

impl Tools {
    /// Whether this client's roles allow a command on any input.
    fn listed(&self) -> impl Fn(&Command) -> bool {
        let policy = &self.config.policy;
        let client = Person::new(self.requester.clone(), Standing::Member);
        let roles = policy.held_by(&client, &Place::typed(Surface::Mcp));
        move |command| policy.allows(&roles, &command.stakes.action)
    }

    async fn run(&self, text: &str) -> Result<CallToolResult, ErrorData> {
        let requester = self.requester.clone();
        let typed =
            Typed { surface: Surface::Mcp, requester, entrance: Entrance::Line, text, idempotency_key: None };
        let ticket = self
            .gateway
            .submit(typed)
            .await
            .map_err(|problem| ErrorData::internal_error(problem.detail, None))?;
        let (answer, waiting) = self
            .gateway
            .news_within(&ticket, LONGEST_WAIT)
            .await
            .map_or((None, None), |news| (news.answer, news.waiting));
        Ok(self.outcome(&ticket.id, answer, waiting))
    }

    fn has_confirm(&self) -> bool {
        self.requester
            .client()
            .and_then(|name| self.config.clients.get(&name))
            .is_some_and(|client| client.confirm.is_some())
    }

    /// Another client's request and an unknown one get one answer, so that ids cannot be probed.
    async fn status(&self, id: RequestId) -> Result<CallToolResult, ErrorData> {
        let store = &self.gateway.store;
        let accepted = store
            .accepted(&id, None)
            .await
            .map_err(|error| ErrorData::internal_error(Problem::from(error).detail, None))?;
        let Some(accepted) = accepted.filter(|accepted| accepted.requester == self.requester) else {
            return Ok(CallToolResult::error(vec![ContentBlock::text(confirmations::NO_SUCH_REQUEST)]));
        };
        let answer =
            tokio::time::timeout(LONGEST_WAIT, store.await_news(&id, None, |news| news.answer)).await;
        Ok(self.outcome(&id, answer.ok().and_then(Result::ok), accepted.waiting))
    }

    fn outcome(&self, id: &RequestId, answer: Option<Answer>, waiting: Option<String>) -> CallToolResult {
        match answer {
            Some(mut answer) => {
                answer.text = clip(&answer.text, MAX_TEXT_CHARS);
                // As text, a file's bytes would only fill the client's prompt.
                let image = answer.file.take().filter(|file| file.media_type.starts_with("image/"));
                let mut result = result(&answer.text, json!(answer), answer.outcome.tone() != Tone::Success);
                let block = |file: File| {
                    ContentBlock::image(BASE64_STANDARD.encode(file.as_bytes()), file.media_type)
                };
                result.content.extend(image.map(block));
                result
            }
            // No error, which would invite a model to call again.
            None => {
                let text = if self.has_confirm() {
                    confirmations::how_to_wait(waiting.as_deref(), id)
                } else {
                    format!(
                        "It has not ended yet; do not repeat it. Its answer will be at /v1/requests/{id}."
                    )
                };
                // Some clients show their model only the structured part.
                result(&text, json!({"id": id, "text": text}), false)
            }
        }
    }
}

fn result(text: &str, structured: Value, is_error: bool) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    (result.structured_content, result.is_error) = (Some(structured), Some(is_error));
    result
}

fn status_tool() -> Tool {
    let schema = json!({"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"], "additionalProperties": false});
    Tool::new(
        STATUS_TOOL,
        confirmations::STATUS_TOOL_DESCRIPTION,
        schema.as_object().cloned().unwrap_or_default(),
    )
    .with_annotations(
        ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(false),
    )
}

fn tool(command: &Command) -> Tool {
    let is_read = command.stakes.base_class() == Class::Read;
    let annotations = ToolAnnotations::new()
        .read_only(is_read)
        .destructive(command.stakes.destructive.is_some())
        .idempotent(command.idempotent || (is_read && command.job.is_none()))
        .open_world(command.builtin().is_none());
    let schema = command.schema().as_object().cloned().unwrap_or_default();
    Tool::new(command.tool(), command.description.clone(), schema)
        .with_title(command.name.as_str())
        .with_annotations(annotations)
}
