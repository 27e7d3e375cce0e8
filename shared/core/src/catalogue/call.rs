//! Turns a bind into the parts of a backend request. A value is data in each of them.

use std::collections::HashSet;

use indexmap::IndexMap;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Map, Value};
use url::Url;

use crate::catalogue::encoding::query_pairs;
use crate::catalogue::template::{Scope, Template, TemplateError};
use crate::catalogue::{Backend, Call, Command, Header, Input, Location, Method, Param, Remote, aws};
use crate::common::ids::{RequestId, RunId, SecretName};
use crate::common::text::bare;
use crate::request::Person;

/// What a call's templates see beside the parameters. `run` is there for an `async` command.
pub const DOOR_VALUES: &[&str] = &[
    "now",
    "requester.id",
    "requester.email",
    "approver.id",
    "approver.email",
    "request.id",
    "run.id",
    "run.url",
    "run.token",
];

/// All but the unreserved characters of RFC 3986.
pub(super) const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// On whose behalf a call is made.
pub struct CallContext<'a> {
    pub request: &'a RequestId,
    pub requester: &'a Person,
    pub approver: Option<&'a Person>,
    pub run: Option<Callback>,
    /// When the effect first began, so that a retry sends the same request.
    pub now: Timestamp,
}

/// How a run reports back.
#[derive(Clone, Serialize)]
pub struct Callback {
    pub id: RunId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Url>,
    /// Absent when the job reports with a client's token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

impl CallContext<'_> {
    pub fn scope(&self, params: &[Param], input: &Input) -> Scope {
        Scope::of_params(params, input)
            .with_now(self.now)
            .with("request", serde_json::json!({ "id": self.request }))
            .with("run", &self.run)
            .with_person("requester", Some(self.requester))
            .with_person("approver", self.approver)
    }
}

/// A request that lacks only its secrets.
#[derive(Debug, PartialEq)]
pub struct Prepared {
    /// Absent for a Lambda function.
    pub url: Option<Url>,
    pub headers: Vec<(String, HeaderValue)>,
    pub body: Option<Value>,
}

#[derive(Debug, PartialEq)]
pub enum HeaderValue {
    Text(String),
    Secret { name: SecretName, prefix: String },
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("a template of this command failed: {0}")]
    Template(#[from] TemplateError),
    #[error("the header {0} cannot hold a line break or another control character")]
    Header(String),
    #[error("this command needs {0} email address, and the door was not given one")]
    NoEmail(&'static str),
}

pub fn header_templates(headers: &IndexMap<String, Header>) -> impl Iterator<Item = &Template> {
    headers.values().filter_map(|header| match header {
        Header::Template(template) => Some(template),
        Header::Secret { .. } => None,
    })
}

pub(crate) fn strings_in(value: &Value) -> Vec<Template> {
    match value {
        Value::String(text) => vec![Template(text.clone())],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

impl Call {
    /// The names in braces in the path.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.path
            .iter()
            .flat_map(|path| path.split('{').skip(1))
            .filter_map(|rest| Some(rest.split_once('}')?.0))
    }

    pub fn has_in_path(&self, param: &str) -> bool {
        self.placeholders().any(|name| name == param)
    }

    /// Every template, with the key that holds it.
    pub fn templates(&self) -> impl Iterator<Item = (&'static str, Template)> {
        let query = self.query.values().flat_map(strings_in).map(|template| ("query", template));
        let body = self.body.iter().flat_map(strings_in).map(|template| ("body", template));
        query.chain(body).chain(header_templates(&self.headers).map(|template| ("headers", template.clone())))
    }

    fn names(&self) -> HashSet<String> {
        self.templates().flat_map(|(_, template)| template.names().unwrap_or_default()).collect()
    }

    /// The parameters that neither the path nor a template has a place for.
    pub fn unplaced<'a>(&'a self, params: &'a [Param]) -> impl Iterator<Item = &'a Param> {
        let names = self.names();
        let is_used = move |param: &str| {
            let mut roots =
                names.iter().map(|name| name.strip_prefix("input.").unwrap_or(name).split('.').next());
            names.contains("input") || roots.any(|root| root == Some(param))
        };
        params.iter().filter(move |param| {
            param.location.is_some() || !(self.has_in_path(&param.name) || is_used(&param.name))
        })
    }

    /// Where an unplaced parameter goes. A body template is the whole body.
    pub fn location_of(&self, param: &Param) -> Option<Location> {
        param.location.or(match self.method {
            Some(Method::Get | Method::Head | Method::Delete | Method::Options) => Some(Location::Query),
            Some(Method::Post | Method::Put | Method::Patch) | None => {
                self.body.is_none().then_some(Location::Body)
            }
        })
    }

    /// Whether it or its backend's headers send `name`, such as `requester.email`.
    pub fn sends(&self, backend: &Backend, name: &str) -> bool {
        let shared = backend.remote().into_iter().flat_map(|remote| header_templates(&remote.headers));
        let mut names = shared.flat_map(|template| template.names().unwrap_or_default()).chain(self.names());
        names.any(|known| known == name)
    }

    pub fn prepare(
        &self,
        command: &Command,
        backend: &Backend,
        input: &Input,
        on: &CallContext,
    ) -> Result<Prepared, CallError> {
        for (person, name, whose) in [
            (Some(on.requester), "requester.email", "your"),
            (on.approver, "approver.email", "the approver's"),
        ] {
            if person.is_some_and(|person| person.email.is_none()) && self.sends(backend, name) {
                return Err(CallError::NoEmail(whose));
            }
        }
        let scope = on.scope(&command.params, input);
        let mut query = fill_fields(&self.query, &scope)?;
        let mut body = self.body.as_ref().map(|body| fill(body, &scope)).transpose()?.flatten();
        let mut headers = Vec::new();
        for param in self.unplaced(&command.params) {
            let Some(value) = input.get(&param.name).cloned() else { continue };
            let name = param.wire_name().to_owned();
            match self.location_of(param) {
                Some(Location::Query) => drop(query.insert(name, value)),
                Some(Location::Header) => headers.push(text_header(&name, bare(&value))?),
                Some(Location::Body) => {
                    if let Value::Object(fields) = body.get_or_insert_with(|| Map::new().into()) {
                        fields.entry(name).or_insert(value);
                    }
                }
                None => {}
            }
        }
        // Later headers replace earlier ones, so no parameter can displace a configured header.
        for configured in backend.remote().map(|remote| &remote.headers).into_iter().chain([&self.headers]) {
            headers.extend(fill_headers(configured, &scope)?);
        }
        // A body that is one absent value is no body, where the protocol allows that.
        let has_fields =
            self.body.is_none() && matches!(self.method, Some(Method::Post | Method::Put | Method::Patch));
        if has_fields || self.method.is_none() {
            body.get_or_insert_with(|| Map::new().into());
        }
        if let Some(service) = backend.remote().and_then(Remote::aws_service) {
            let path = self.path.as_deref().unwrap_or_default();
            aws::adapt(
                service,
                aws::Parts { path, query: &mut query, headers: &mut headers, body: &mut body },
            );
        }
        Ok(Prepared { url: backend.remote().map(|remote| self.url(remote, input, &query)), headers, body })
    }

    fn url(&self, remote: &Remote, input: &Input, query: &Map<String, Value>) -> Url {
        let mut url = remote.url.clone();
        let Some(template) = &self.path else { return url };
        // Braces are encoded, so a value that looks like a placeholder is never filled in itself.
        let filled = self.placeholders().fold(template.clone(), |path, name| {
            let value = input.get(name).map(bare).unwrap_or_default();
            path.replace(&format!("{{{name}}}"), &utf8_percent_encode(&value, RESERVED).to_string())
        });
        let (path, fixed_query) = filled.split_once('?').unwrap_or((&filled, ""));
        url.set_path(&format!("{}{path}", remote.url.path().trim_end_matches('/')));
        let mut pairs: Vec<_> = url::form_urlencoded::parse(fixed_query.as_bytes()).into_owned().collect();
        for (name, value) in query {
            query_pairs(name, value, &mut pairs);
        }
        if !pairs.is_empty() {
            url.query_pairs_mut().extend_pairs(pairs);
        }
        url
    }
}

/// Evaluates each string of a nested template. What is absent is left out.
fn fill(template: &Value, scope: &Scope) -> Result<Option<Value>, TemplateError> {
    Ok(match template {
        Value::String(text) => Template(text.clone()).evaluate(scope)?,
        Value::Array(items) => {
            Some(items.iter().filter_map(|item| fill(item, scope).transpose()).collect::<Result<_, _>>()?)
        }
        Value::Object(fields) => Some(fill_fields(fields, scope)?.into()),
        constant => Some(constant.clone()),
    })
}

pub(crate) fn fill_fields(
    fields: &Map<String, Value>,
    scope: &Scope,
) -> Result<Map<String, Value>, TemplateError> {
    let field = |(key, template): (&String, _)| {
        fill(template, scope).map(|value| Some((key.clone(), value?))).transpose()
    };
    fields.iter().filter_map(field).collect()
}

pub fn fill_headers(
    headers: &IndexMap<String, Header>,
    scope: &Scope,
) -> Result<Vec<(String, HeaderValue)>, CallError> {
    let mut filled = Vec::new();
    for (name, header) in headers {
        match header {
            Header::Secret { secret, prefix } => {
                filled.push((
                    name.clone(),
                    HeaderValue::Secret { name: secret.clone(), prefix: prefix.clone() },
                ));
            }
            Header::Template(template) => {
                filled.extend(
                    template.evaluate(scope)?.map(|value| text_header(name, bare(&value))).transpose()?,
                );
            }
        }
    }
    Ok(filled)
}

fn text_header(name: &str, text: String) -> Result<(String, HeaderValue), CallError> {
    if text.contains(char::is_control) {
        return Err(CallError::Header(name.to_owned()));
    }
    Ok((name.to_owned(), HeaderValue::Text(text)))
}
