//! Commands from the tools of an MCP server.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use url::Url;
use usher_adapters::backend::mcp::{self, Tool};
use usher_adapters::services::Services;
use usher_core::catalogue::{BackendKind, Header, Remote};
use usher_core::common::ids::{BackendName, SecretName};
use usher_core::config::Config;

use crate::draft::{Draft, Harm, MAX_DESCRIPTION_CHARS, Route};
use crate::field::{Field, Place, properties};
use crate::listing::{Filter, Listing};
use crate::names::{Names, slug};
use crate::prose::short;
use crate::references::References;
use crate::sensitive::{is_about_secrets, secret_in};
use crate::{ImportError, Unstated};

const LISTING_TIME: Duration = Duration::from_secs(30);

pub struct Options {
    /// The server's streamable HTTP endpoint.
    pub url: Url,
    /// The backend that the commands call, and their group.
    pub backend: Option<BackendName>,
    /// The name of the secret to send as a bearer token.
    pub bearer: Option<String>,
    /// Only these tools.
    pub tool: Vec<String>,
    pub unstated: Unstated,
}

pub async fn import(
    options: &Options,
    config: Option<&Config>,
    services: &Services,
) -> Result<Listing, ImportError> {
    if !matches!(options.url.scheme(), "http" | "https") {
        return Err(ImportError::Input("the server's URL must start with https:// or http://".into()));
    }
    // A backend's secrets go to its own address only.
    let configured = config.into_iter().flat_map(|config| &config.backends).find_map(|(name, backend)| {
        match &backend.kind {
            BackendKind::Mcp(remote) if remote.url == options.url => Some((name, remote)),
            _ => None,
        }
    });
    let backend = options.backend.as_ref().or(configured.map(|(name, _)| name)).cloned();
    let backend = backend.unwrap_or_else(|| BackendName::new("mcp"));
    let mut remote = configured.map_or_else(|| Remote::at(options.url.clone()), |(_, remote)| remote.clone());
    if let Some(name) = &options.bearer {
        remote.auth = None;
        remote.headers.insert(
            "Authorization".into(),
            Header::Secret { secret: SecretName::new(name), prefix: "Bearer ".into() },
        );
    }

    let (mut names, group) = (Names::beside(config, &backend), slug(backend.as_str()));
    let named = |tool: Tool| (names.take(&group, &[slug(&tool.name)]), tool);
    let mut tools: Vec<_> = list(services, &remote).await?.into_iter().map(named).collect();
    let keys: fn(&(String, Tool)) -> Vec<&str> = |(name, tool)| vec![name, &tool.name];
    Filter { flag: "tool", values: &options.tool, keys, matches: str::eq_ignore_ascii_case }
        .apply(&mut tools)?;

    let mut listing = Listing::new(
        &backend,
        "mcp",
        &format!("{}{}", options.url.origin().ascii_serialization(), options.url.path()),
        &options.unstated,
    );
    for (name, tool) in tools {
        listing.add(tool.name.to_string(), draft(name, &tool));
    }
    listing.finish(config)
}

pub(crate) async fn list(services: &Services, remote: &Remote) -> Result<Vec<Tool>, ImportError> {
    mcp::tools(services, remote, LISTING_TIME)
        .await
        .map_err(|failure| ImportError::Server(failure.text().to_owned()))
}

fn draft(name: String, tool: &Tool) -> Result<Draft> {
    let mut notes = Vec::new();
    let fields = arguments(tool, &mut notes)?;
    let said = [tool.description.as_deref(), tool.title.as_deref()];
    let description = said.into_iter().flatten().find_map(|text| short(text, MAX_DESCRIPTION_CHARS));
    let description =
        description.unwrap_or_else(|| format!("Call the tool {}.", slug(&tool.name).replace('-', " ")));
    let harm = declared_harm(tool).unwrap_or(Harm::Destructive);
    let result = tool.output_schema.as_deref().cloned().map(Value::Object).unwrap_or_default();
    let by_name =
        [Some(&*tool.name), tool.title.as_deref()].into_iter().flatten().find(|name| is_about_secrets(name));
    let sensitive = by_name.or_else(|| secret_in(References(&result), &result)).map(str::to_owned);
    Ok(Draft { name, description, harm, sensitive, route: Route::Tool(tool.name.to_string()), fields, notes })
}

pub(crate) fn arguments(tool: &Tool, notes: &mut Vec<String>) -> Result<Vec<Field>> {
    let schema = Value::Object((*tool.input_schema).clone());
    let fields = properties(References(&schema), &schema, Place::Body, notes)?;
    if fields.is_empty()
        && (schema["additionalProperties"].is_object() || schema["additionalProperties"] == true)
    {
        notes.push("its arguments have no names, so none can be given".into());
    }
    Ok(fields)
}

/// What the tool's annotations say, if they say anything.
pub(crate) fn declared_harm(tool: &Tool) -> Option<Harm> {
    let hints = tool.annotations.as_ref()?;
    match (hints.read_only_hint, hints.destructive_hint) {
        (Some(true), _) => Some(Harm::Read),
        (_, Some(false)) => Some(Harm::Write),
        (_, Some(true)) | (Some(false), None) => Some(Harm::Destructive),
        (None, None) => None,
    }
}
