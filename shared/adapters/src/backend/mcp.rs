//! Tools on an MCP server, over streamable HTTP.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::{Failure, Headers, Invoked};
use crate::services::Services;

pub async fn call(
    _: &Services,
    _: &Url,
    _: &Headers,
    _tool: &str,
    _arguments: Value,
    _timeout: Duration,
) -> Invoked {
    Err(Failure::lasting("this build has no mcp backend"))
}
