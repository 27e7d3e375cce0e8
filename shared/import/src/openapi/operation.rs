//! One method on one path.

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use usher_core::catalogue::Method;
use usher_core::common::text::join;

use super::{body, parameters, swagger};
use crate::draft::{Draft, Harm, MAX_DESCRIPTION_CHARS, Route};
use crate::names::{Names, slug};
use crate::prose::short;
use crate::references::{References, entries, items};
use crate::sensitive::{is_about_secrets, secret_in};

pub struct Operation<'a> {
    pub name: String,
    pub references: References<'a>,
    pub path: &'a str,
    /// What the path's operations share.
    pub shared: &'a Value,
    /// In lower case.
    pub method: String,
    pub own: &'a Value,
}

impl std::fmt::Display for Operation<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.method.to_uppercase(), self.path)
    }
}

pub fn server(owner: &Value) -> Option<&str> {
    owner["servers"][0]["url"].as_str().map(|url| url.trim_end_matches('/'))
}

impl<'a> Operation<'a> {
    pub fn new(
        references: References<'a>,
        path: &'a str,
        shared: &'a Value,
        method: String,
        own: &'a Value,
        names: &mut Names,
    ) -> Self {
        // One that cannot be followed is reported when it is drafted.
        let own = references.follow(own).unwrap_or(own);
        let operation = Self { name: String::new(), references, path, shared, method, own };
        Self { name: names.take(&operation.group(), &operation.verbs()), ..operation }
    }

    pub fn id(&self) -> &'a str {
        self.own["operationId"].as_str().unwrap_or_default()
    }

    pub fn tags(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        items(&self.own["tags"]).iter().filter_map(Value::as_str)
    }

    /// The path's fixed words, without those that say only which API this is.
    fn resources(&self) -> impl Iterator<Item = String> {
        let is_prefix = |word: &String| {
            word == "api" || word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
        };
        let fixed = self.path.split(['/', '?', '#']).filter(|segment| !segment.contains('{'));
        fixed
            .map(|segment| slug(segment.trim_end_matches(".json")))
            .filter(|word| !word.is_empty())
            .skip_while(is_prefix)
    }

    fn group(&self) -> String {
        // springdoc tags each operation with its class.
        let tags = self.tags().map(|tag| slug(tag).trim_end_matches("-controller").to_owned());
        tags.chain(self.resources()).find(|group| !group.is_empty()).unwrap_or_default()
    }

    /// The id without what a generator adds: NestJS the class in front, FastAPI the path and method behind.
    fn bare_id(&self) -> String {
        let generated = format!("{}_{}", self.path.replace(|c: char| !c.is_alphanumeric(), "_"), self.method);
        let id = self.id().strip_suffix(&generated).unwrap_or(self.id());
        slug(id.split_once("Controller_").map_or(id, |(_, method)| method))
    }

    /// Best first.
    fn verbs(&self) -> Vec<String> {
        let verb = match self.method.as_str() {
            "get" if !self.path.trim_end_matches('/').ends_with('}') => "list",
            "post" => "create",
            "put" | "patch" => "update",
            other => other,
        };
        let resources = join(self.resources(), " ");
        vec![
            self.bare_id(),
            slug(&format!("{verb} {resources}")),
            slug(&format!("{} {}", self.method, self.path)),
        ]
    }

    pub fn summary(&self) -> String {
        let said =
            [self.own, self.shared].into_iter().flat_map(|owner| [&owner["summary"], &owner["description"]]);
        let said = said.filter_map(Value::as_str).filter_map(|text| short(text, MAX_DESCRIPTION_CHARS));
        // FastAPI makes a summary of the function's name, and a description of its docstring.
        let is_made_up = |text: &String| slug(self.id()) != self.bare_id() && slug(text) == self.bare_id();
        let summary = said.min_by_key(is_made_up);
        let summary = summary.unwrap_or_else(|| self.to_string());
        if self.own["deprecated"] == true { format!("Deprecated: {summary}") } else { summary }
    }

    /// With `shares_summary`, the description also says what sets this operation apart.
    pub fn draft(&self, shares_summary: bool) -> Result<Draft> {
        let method: Method = serde_json::from_value(json!(self.method))
            .map_err(|_| anyhow!("a command cannot use the method {}", self.method.to_uppercase()))?;
        self.references.follow(self.own)?;
        let mut notes = Vec::new();
        let mut declared = parameters::declared(self)?;
        let body = if swagger::is_swagger(self.references.0) {
            swagger::body(self, &mut declared, &mut notes)?
        } else {
            body::read(self, &mut notes)?
        };
        let (path, mut fields) = parameters::read(self, declared, &mut notes)?;
        let has_body = !body.fields.is_empty();
        fields.extend(body.fields);
        let usual = server(self.references.0);
        if let Some(own) = server(self.own).or(server(self.shared)).filter(|own| Some(*own) != usual) {
            notes.push(format!("it is served from {own}; give it a backend with that address"));
        }
        if entries(&self.own["callbacks"]).next().is_some() {
            notes.push("the door does not receive its callbacks".into());
        }
        let harm = match method {
            Method::Get | Method::Head => Harm::Read,
            Method::Delete => Harm::Destructive,
            Method::Put if has_body => Harm::Destructive,
            Method::Post | Method::Put | Method::Patch | Method::Options => Harm::Write,
        };
        let description =
            if shares_summary { format!("{} ({self})", self.summary()) } else { self.summary() };
        let route = Route::Http { method, path, content_type: body.content_type };
        Ok(Draft {
            name: self.name.clone(),
            description,
            harm,
            sensitive: self.sign_of_secrets(),
            route,
            fields,
            notes,
        })
    }

    fn sign_of_secrets(&self) -> Option<String> {
        // A segment may hold a value beside its words, as `{key}:listSecrets` does.
        let fixed = self.path.split('{').map(|piece| piece.split_once('}').map_or(piece, |(_, rest)| rest));
        let names = fixed.flat_map(|words| words.split('/')).chain(self.tags()).map(str::to_owned);
        let by_name = names.chain([self.bare_id()]).find(|name| is_about_secrets(name));
        by_name.or_else(|| {
            self.results().find_map(|schema| secret_in(self.references, schema)).map(str::to_owned)
        })
    }

    /// The schemas of its successful responses.
    fn results(&self) -> impl Iterator<Item = &'a Value> {
        let successes = entries(&self.own["responses"])
            .filter(|(status, _)| status.starts_with('2') || *status == "default");
        let responses = successes.filter_map(|(_, response)| self.references.follow(response).ok());
        let owners = responses
            .flat_map(|response| entries(&response["content"]).map(|(_, media)| media).chain([response]));
        owners.filter_map(|owner| owner.get("schema"))
    }
}
