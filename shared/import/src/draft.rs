//! One imported command, and its table in the configuration.

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use usher_core::catalogue::Method;
use usher_core::catalogue::line::flag_key;
use usher_core::common::ids::BackendName;
use usher_core::common::limits::MAX_TOOL_NAME;
use usher_core::common::redact::is_named_as_a_secret;
use usher_core::common::text::{clip, join};

use crate::field::{Field, Place, Unstated};
use crate::names::slug;
use crate::prose::{literal, quoted};

pub const MAX_DESCRIPTION_CHARS: usize = 140;

/// An import has no way to make a command of class `exec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Read,
    Write,
    Destructive,
}

pub enum Route {
    /// Each path field is in `path` under its wire name, in braces.
    Http {
        method: Method,
        path: String,
        content_type: Option<String>,
    },
    Tool(String),
}

pub struct Draft {
    pub name: String,
    pub description: String,
    pub harm: Harm,
    /// The name that suggests secrets in its result.
    pub sensitive: Option<String>,
    pub route: Route,
    pub fields: Vec<Field>,
    /// What could not be carried over.
    pub notes: Vec<String>,
}

impl Draft {
    /// The table, with all that a reviewer should know of it.
    pub fn write(
        mut self,
        backend: &BackendName,
        unstated: &Unstated,
    ) -> Result<(String, Vec<String>), toml::ser::Error> {
        self.drop_defaults_of_the_body();
        let names = self.param_names();
        let mut keys = vec![("description".to_owned(), json!(self.description))];
        let mut set = |key: &str, value: Value| keys.push((key.to_owned(), value));
        set("effect", json!(if self.harm == Harm::Read { "read" } else { "write" }));
        if self.harm != Harm::Read {
            set("destructive", json!(self.harm == Harm::Destructive));
            let mut risk = format!("Asks {backend} for this: {}", self.description);
            if self.harm == Harm::Destructive && matches!(self.route, Route::Http { method: Method::Put, .. })
            {
                risk = format!(
                    "{}. It replaces what is there, so whatever is left out may be lost.",
                    risk.trim_end_matches('.')
                );
            }
            set("risk", json!(literal(&risk)));
        }
        let mut notes = self.notes.clone();
        if let Some(sign) = &self.sensitive {
            set("sensitive", json!(true));
            notes.push(format!(
                "it is `sensitive`, since `{}` suggests secrets in its result",
                clip(sign, 80)
            ));
        }
        set("imported", json!(true));
        set("call", self.call(backend, &names));
        for (field, name) in self.fields.iter().zip(&names) {
            set(&format!("params.{name}"), self.param(field, name, unstated));
            notes.extend(field.value.losses.iter().map(|loss| format!("`{name}`: {loss}")));
            if is_named_as_a_secret(name)
                && field.value.schema.get("type").is_some_and(|name| name == "string")
            {
                notes.push(format!(
                    "`{name}`: it is named as a secret, and the door refuses a line that holds one"
                ));
            }
        }
        let mut table = format!("[commands.{}]\n", quoted(&self.name));
        for (key, value) in keys {
            table += &format!("{key} = {}\n", toml::Value::try_from(value)?);
        }
        Ok((table, notes))
    }

    /// The door sends a parameter's default, and to a server a value that was sent is an order.
    /// Kubernetes, for one, takes the default `{}` of a scale's `spec` for no replicas.
    fn drop_defaults_of_the_body(&mut self) {
        let in_body =
            self.fields.iter_mut().filter(|field| matches!(field.place, Place::Body | Place::WholeBody));
        let dropped =
            in_body.filter_map(|field| field.value.schema.shift_remove("default").map(|_| &field.wire));
        let dropped = join(dropped, ", ");
        self.notes.extend(
            (!dropped.is_empty())
                .then(|| format!("only what is given is sent, so these have no default: {dropped}")),
        );
    }

    /// The server's own name wherever a flag and a template can take it.
    fn param_names(&self) -> Vec<String> {
        let is_templated = |field: &Field| matches!(field.place, Place::Filtered(_) | Place::WholeBody);
        let mut taken =
            HashSet::<String>::from_iter(self.fields.iter().any(is_templated).then(|| "input".to_owned()));
        let name = |field: &Field| {
            let fits = |c: char| c.is_ascii_alphanumeric() || c == '_' || (c == '-' && !is_templated(field));
            let mut name = if field.wire.chars().all(fits) {
                field.wire.clone()
            } else {
                slug(&field.wire).replace('-', "_")
            };
            if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
                name = format!("value_{}", name.replace('-', "_")).trim_end_matches('_').to_owned();
            }
            name.truncate(MAX_TOOL_NAME - "_99999".len());
            let spellings =
                [name.clone()].into_iter().chain((field.place == Place::Body).then(|| format!("new_{name}")));
            let mut spellings = spellings.chain((2..).map(|number| format!("{name}_{number}")));
            spellings.find(|name| taken.insert(flag_key(name))).unwrap_or_default()
        };
        self.fields.iter().map(name).collect()
    }

    fn call(&self, backend: &BackendName, names: &[String]) -> Value {
        let (method, path, content_type) = match &self.route {
            Route::Tool(tool) => return json!({"backend": backend, "tool": tool}),
            Route::Http { method, path, content_type } => (method, path, content_type),
        };
        let named = || self.fields.iter().zip(names);
        let renamed = |piece: &str| {
            let (wire, rest) = piece.split_once('}')?;
            let (_, name) = named().find(|(field, _)| field.place == Place::Path && field.wire == wire)?;
            Some(format!("{name}}}{rest}"))
        };
        let pieces: Vec<_> =
            path.split('{').map(|piece| renamed(piece).unwrap_or_else(|| piece.to_owned())).collect();
        let mut call = json!({"backend": backend, "method": method, "path": pieces.join("{")});
        for (field, name) in named() {
            match field.place {
                Place::Filtered(filter) => {
                    call["query"][&field.wire] =
                        json!(format!("{{{{ input.{name} | {filter} if input.{name} is defined }}}}"));
                }
                Place::WholeBody => call["body"] = json!(format!("{{{{ input.{name} }}}}")),
                Place::Path | Place::Query | Place::Header | Place::Body => {}
            }
        }
        if let Some(content_type) = content_type {
            call["headers"]["Content-Type"] = json!(literal(content_type));
        }
        call
    }

    fn param(&self, field: &Field, name: &str, unstated: &Unstated) -> Value {
        let mut param: Map<_, _> = field.value.schema.clone();
        // Beside a parameter's own keys, a list under `required` would make the parameter itself required.
        if !field.required && !param.contains_key("default") {
            if let Some(fields) = param.shift_remove("required") {
                param.insert("allOf".into(), json!([{"required": fields}]));
            }
            param.insert("required".into(), false.into());
        }
        let has_body = match self.route {
            Route::Http { method, .. } => matches!(method, Method::Post | Method::Put | Method::Patch),
            Route::Tool(_) => true,
        };
        let (location, is_sent_by_name) = match field.place {
            Place::Query => (has_body.then_some("query"), true),
            Place::Body => ((!has_body).then_some("body"), true),
            Place::Header => (Some("header"), true),
            Place::Path | Place::Filtered(_) | Place::WholeBody => (None, false),
        };
        let keys = [
            ("positional", (field.place == Place::Path).then_some(json!(true))),
            ("stated", field.is_reworded(&unstated.endings).then_some(json!(false))),
            ("in", location.map(Value::from)),
            ("as", (is_sent_by_name && name != field.wire).then(|| json!(field.wire))),
        ];
        param.extend(keys.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
        param.into()
    }
}
