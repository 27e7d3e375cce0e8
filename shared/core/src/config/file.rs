//! The file as it is written, before anything is derived from it.

use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use super::guards::FreezeTable;
use super::{AuditConfig, Client, DiscordConfig, DoorConfig, ModelConfig, SlackConfig, TeamsConfig};
use crate::catalogue::policy::RoleRequest;
use crate::catalogue::template::Template;
use crate::catalogue::{
    Approval, Auth, Call, ChartLayout, Condition, Effect, Header, LongJob, Reference, RunbookStep,
    TableLayout, Tls, Trigger,
};
use crate::common::duration::optional_duration;
use crate::common::ids::{AgentName, BackendName, ClientName, RoleName, SecretName, TriggerName};
use crate::common::redact::HiddenPath;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct File {
    /// Its files are read beforehand, into [`super::Sources`].
    #[serde(rename = "include")]
    pub _include: Vec<String>,
    pub model: Option<ModelConfig>,
    pub slack: Option<SlackConfig>,
    pub discord: Option<DiscordConfig>,
    pub teams: Option<TeamsConfig>,
    pub door: DoorConfig,
    pub audit: AuditConfig,
    pub clients: IndexMap<ClientName, Client>,
    pub backends: IndexMap<BackendName, BackendTable>,
    pub roles: IndexMap<RoleName, RoleTable>,
    pub freezes: Option<IndexMap<String, FreezeTable>>,
    pub triggers: IndexMap<TriggerName, Trigger>,
    pub agents: IndexMap<AgentName, AgentTable>,
    pub commands: IndexMap<String, CommandTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackendTable {
    pub kind: BackendKindName,
    pub url: Option<Url>,
    pub bearer: Option<SecretName>,
    #[serde(default)]
    pub headers: IndexMap<String, Header>,
    pub signing_secret: Option<SecretName>,
    pub tls: Option<Tls>,
    pub auth: Option<Auth>,
    pub function: Option<String>,
    #[serde(default, deserialize_with = "optional_duration")]
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BackendKindName {
    Http,
    Lambda,
    Mcp,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoleTable {
    pub members: Vec<String>,
    pub channels: Option<Vec<String>>,
    #[serde(default)]
    pub allow: Vec<GrantEntry>,
    pub request: Option<RoleRequest>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected \"group:verb\", or { action = \"group:verb\", when = { … } }"
)]
pub enum GrantEntry {
    Always(String),
    When {
        action: String,
        #[serde(default)]
        when: Condition,
    },
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected true, false, or the input that makes it so, such as { env = \"production\" }"
)]
pub enum Destructive {
    Flag(bool),
    When(Condition),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentTable {
    pub kind: AgentKindName,
    pub description: String,
    pub effect: Effect,
    pub destructive: Option<Destructive>,
    pub risk: Option<Template>,
    pub approval: Option<Approval>,
    pub url: Option<Url>,
    pub signing_secret: Option<SecretName>,
    #[serde(default, deserialize_with = "optional_duration")]
    pub timeout: Option<Duration>,
    #[serde(default)]
    pub reads: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentKindName {
    Model,
    Http,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandTable {
    pub description: String,
    #[serde(default)]
    pub examples: Vec<String>,
    #[serde(default)]
    pub counterexamples: Vec<String>,
    pub effect: Effect,
    pub action: Option<String>,
    pub destructive: Option<Destructive>,
    pub risk: Option<Template>,
    pub approval: Option<Approval>,
    #[serde(default)]
    pub lookup: bool,
    #[serde(default)]
    pub idempotent: bool,
    #[serde(default)]
    pub sensitive: bool,
    #[serde(default)]
    pub hide: Vec<HiddenPath>,
    #[serde(default)]
    pub imported: bool,
    #[serde(rename = "async")]
    pub job: Option<LongJob>,
    pub call: Option<Call>,
    pub steps: Option<Vec<RunbookStep>>,
    pub preview: Option<Reference>,
    pub undo: Option<Reference>,
    pub lock: Option<Template>,
    pub reply: Option<Template>,
    pub table: Option<TableLayout>,
    pub chart: Option<ChartLayout>,
    #[serde(default)]
    pub params: IndexMap<String, Map<String, Value>>,
}

/// The keys that a parameter has beside its schema.
pub const PARAM_KEYS: &[&str] = &["positional", "aliases", "stated", "required", "in", "as", "values"];

/// The JSON Schema keywords that a parameter may use. References are left out: a schema stands alone.
#[rustfmt::skip]
pub const SCHEMA_KEYWORDS: &[&str] = &[
    "type", "enum", "const", "default", "description", "title", "examples", "deprecated", "format",
    "pattern", "minLength", "maxLength", "contentEncoding", "contentMediaType",
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
    "items", "prefixItems", "contains", "minContains", "maxContains", "minItems", "maxItems", "uniqueItems",
    "properties", "patternProperties", "additionalProperties", "propertyNames", "required",
    "minProperties", "maxProperties", "dependentRequired", "dependentSchemas",
    "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
];
