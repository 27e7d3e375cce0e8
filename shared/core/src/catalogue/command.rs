//! One command, and the check that turns loose input into a bind.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::Display;

use super::{Builtin, ChartLayout, Param, Reference, RunbookStep, Stakes, TableLayout, tool_name};
use crate::catalogue::template::Template;
use crate::catalogue::{Backend, Header};
use crate::common::digest::short_digest;
use crate::common::ids::{BackendName, ClientName, CommandName, Fingerprint};
use crate::common::redact::{HiddenPath, holds_secret};
use crate::common::text::{bare, clip, first_invisible};
use crate::request::thread::{Checkpoint, Recalled};

pub type Input = Map<String, Value>;

#[derive(Debug, Serialize)]
pub struct Command {
    pub name: CommandName,
    pub description: String,
    pub stakes: Stakes,
    pub params: Vec<Param>,
    pub target: Target,
    pub reply: Option<Template>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<TableLayout>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chart: Option<ChartLayout>,
    pub lookup: bool,
    pub idempotent: bool,
    pub sensitive: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hide: Vec<HiddenPath>,
    /// It bears only on the shortlist, so it is no part of the fingerprint.
    #[serde(skip)]
    pub imported: bool,
    /// Sentences that mean this command, and some that do not. They bear only on choosing it.
    #[serde(skip)]
    pub examples: Vec<String>,
    #[serde(skip)]
    pub counterexamples: Vec<String>,
    pub job: Option<LongJob>,
    /// A read that is made at the offer and again at the click, for `risk` to quote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock: Option<Template>,
    /// The fingerprints of its steps' commands and of its preview's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) parts: Vec<Fingerprint>,
}

#[derive(Debug, Serialize)]
pub enum Target {
    Backend { backend: Arc<Backend>, call: Box<Call> },
    Door(Builtin),
    Runbook(Vec<RunbookStep>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub backend: BackendName,
    pub method: Option<Method>,
    pub path: Option<String>,
    #[serde(default)]
    pub query: Map<String, Value>,
    pub body: Option<Value>,
    #[serde(default)]
    pub headers: IndexMap<String, Header>,
    /// The tool's name on an MCP server.
    pub tool: Option<String>,
    /// Whether an answer with a good status is a success, in place of the door's own rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub succeeds: Option<super::template::Expression>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages: Option<super::pages::Pages>,
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Method {
    #[serde(alias = "get")]
    Get,
    #[serde(alias = "head")]
    Head,
    #[serde(alias = "post")]
    Post,
    #[serde(alias = "put")]
    Put,
    #[serde(alias = "patch")]
    Patch,
    #[serde(alias = "delete")]
    Delete,
    #[serde(alias = "options")]
    Options,
}

/// The `async` table: the call only starts the work, which reports its own end.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongJob {
    #[serde(deserialize_with = "crate::common::duration::duration")]
    pub timeout: Duration,
    pub client: Option<ClientName>,
}

/// A command with its whole input, as it crosses queues.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bind {
    pub command: CommandName,
    pub input: Input,
    pub fingerprint: Fingerprint,
}

/// Read by people after a line, and by a model after a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum InputError {
    #[error("{0} is missing")]
    Missing(String),
    #[error("there is no parameter {0}")]
    Unknown(String),
    #[error("{param} is not valid: {why}")]
    Invalid { param: String, why: String },
    #[error("{param} holds the invisible character U+{:04X}", u32::from(*character))]
    Invisible { param: String, character: char },
    #[error("{0} holds what looks like a secret")]
    Secret(String),
}

impl Command {
    pub fn tool(&self) -> String {
        tool_name(self.name.as_str())
    }

    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name)
    }

    pub fn builtin(&self) -> Option<Builtin> {
        match self.target {
            Target::Door(builtin) => Some(builtin),
            Target::Backend { .. } | Target::Runbook(_) => None,
        }
    }

    pub fn steps(&self) -> Option<&[RunbookStep]> {
        if let Target::Runbook(steps) = &self.target { Some(steps) } else { None }
    }

    pub fn call(&self) -> Option<&Call> {
        match &self.target {
            Target::Backend { call, .. } => Some(call),
            Target::Door(_) | Target::Runbook(_) => None,
        }
    }

    /// Keeps this call and the things that it names, for a later "it" or "the same" to refer to.
    pub fn remember_in(&self, checkpoint: &mut Checkpoint, input: &Input) {
        if self.builtin().is_none() {
            checkpoint
                .remember(Recalled { command: self.name.clone(), input: input.clone() }, self.targets(input));
        }
    }

    fn targets(&self, input: &Input) -> impl Iterator<Item = (String, String)> {
        let named = self.params.iter().filter(|param| param.positional && param.stated);
        named.filter_map(|param| {
            let value = input.get(&param.name).filter(|value| param.default() != Some(value))?;
            Some((param.name.clone(), value.as_str()?.to_owned()))
        })
    }

    /// Covers the definition and its backend.
    pub fn fingerprint(&self) -> Fingerprint {
        fingerprint(self)
    }

    /// The whole input as a JSON Schema, for tools.
    pub fn schema(&self) -> Value {
        let properties: Map<_, _> =
            self.params.iter().map(|p| (p.name.clone(), p.schema.clone().into())).collect();
        let required: Vec<_> = self.params.iter().filter(|p| p.required).map(|p| &p.name).collect();
        serde_json::json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    }

    /// Validates the values that are given, and adds defaults: each in its canonical form, in the file's order.
    pub fn complete(&self, mut given: Input) -> Result<Input, InputError> {
        if let Some(unknown) = given.keys().find(|name| self.param(name).is_none()) {
            return Err(InputError::Unknown(clip(unknown, 80)));
        }
        let mut input = Input::new();
        for param in &self.params {
            let value = given.remove(&param.name).filter(|value| !value.is_null());
            if let Some(value) = value.or_else(|| param.default().cloned()) {
                input.insert(param.name.clone(), self.checked(param, param.canonical(value))?);
            }
        }
        Ok(input)
    }

    /// The same, and no required value may be missing.
    pub fn bind(&self, given: Input) -> Result<Bind, InputError> {
        let input = self.complete(given)?;
        match self.params.iter().find(|param| param.required && !input.contains_key(&param.name)) {
            Some(missing) => Err(InputError::Missing(missing.name.clone())),
            None => Ok(Bind { command: self.name.clone(), input, fingerprint: self.fingerprint() }),
        }
    }

    fn checked(&self, param: &Param, value: Value) -> Result<Value, InputError> {
        let name = || param.name.clone();
        let text = bare(&value);
        if let Some(character) = first_invisible(&text) {
            return Err(InputError::Invisible { param: name(), character });
        }
        if holds_secret(&serde_json::json!({ &param.name: value })) {
            return Err(InputError::Secret(name()));
        }
        if let Some(why) = param.objection(&value) {
            return Err(InputError::Invalid { param: name(), why });
        }
        if matches!(text.as_str(), "" | "." | "..")
            && self.call().is_some_and(|call| call.has_in_path(&param.name))
        {
            return Err(InputError::Invalid {
                param: name(),
                why: format!("{value} cannot be part of a path"),
            });
        }
        Ok(value)
    }
}

pub(super) fn fingerprint(definition: &impl Serialize) -> Fingerprint {
    Fingerprint::new(short_digest(&[&serde_json::to_string(definition).unwrap_or_default()], 10))
}
