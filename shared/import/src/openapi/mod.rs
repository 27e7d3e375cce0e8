//! Commands from the operations of an OpenAPI description.

mod body;
mod document;
mod lenient;
mod operation;
mod parameters;
mod path;
mod swagger;

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;
use usher_core::common::ids::BackendName;
use usher_core::config::Config;

use crate::listing::{Filter, Listing};
use crate::names::{Names, slug};
use crate::references::{References, entries};
use crate::{ImportError, Unstated};
use operation::{Operation, server};

const METHODS: &[&str] = &["get", "head", "post", "put", "patch", "delete", "options", "trace", "query"];

#[derive(Default)]
pub struct Options {
    /// The description, in JSON or YAML.
    pub file: PathBuf,
    /// The backend that the commands call.
    pub backend: BackendName,
    /// Only operations with one of these tags.
    pub tag: Vec<String>,
    /// Only these paths, and those below them.
    pub path: Vec<String>,
    /// Only these operations, by id or by command name.
    pub operation: Vec<String>,
    pub unstated: Unstated,
}

pub fn import(options: &Options, config: Option<&Config>) -> Result<Listing, ImportError> {
    let refused = |why: &str| ImportError::Input(format!("{} {why}", options.file.display()));
    let document = document::read(&options.file).map_err(|why| refused(&why))?;
    let references = References(&document);
    let mut listing = Listing::new(&options.backend, "http", &base_url(&document), &options.unstated);

    // Names are given before filtering, so that a command has one name however it was asked for.
    let mut names = Names::beside(config, &options.backend);
    let mut operations = Vec::new();
    for (path, item) in entries(&document["paths"]).filter(|(path, _)| !path.starts_with("x-")) {
        match references.follow(item) {
            Ok(item) => operations.extend(
                entries(item)
                    .map(|(method, operation)| (method.to_lowercase(), operation))
                    .filter(|(method, _)| METHODS.contains(&method.as_str()))
                    .map(|(method, operation)| {
                        Operation::new(references, path, item, method, operation, &mut names)
                    }),
            ),
            Err(reason) => listing.add(path.to_owned(), Err(reason.into())),
        }
    }
    if entries(&document["paths"]).next().is_none() {
        return Err(refused("has no paths, so there is nothing to call"));
    }
    if entries(&document["webhooks"]).next().is_some() {
        listing.notes.push("the service sends its webhooks, so they are not commands".into());
    }
    options.filters().iter().try_for_each(|filter| filter.apply(&mut operations))?;

    let mut uses: HashMap<String, usize> = HashMap::new();
    operations.iter().for_each(|operation| *uses.entry(operation.summary()).or_default() += 1);
    for operation in &operations {
        listing.add(operation.to_string(), operation.draft(uses[&operation.summary()] > 1));
    }
    listing.finish(config)
}

impl Options {
    fn filters<'d>(&self) -> [Filter<'_, Operation<'d>>; 3] {
        let is_same_tag =
            |tag: &str, wanted: &str| tag == wanted || (wanted.is_ascii() && slug(tag) == slug(wanted));
        let is_under = |path: &str, wanted: &str| match wanted.strip_suffix('*') {
            Some(start) => path.starts_with(start),
            None => path
                .strip_prefix(wanted.trim_end_matches('/'))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
        };
        [
            Filter { flag: "tag", values: &self.tag, keys: |one| one.tags().collect(), matches: is_same_tag },
            Filter { flag: "path", values: &self.path, keys: |one| vec![one.path], matches: is_under },
            Filter {
                flag: "operation",
                values: &self.operation,
                keys: |one| vec![one.id(), &one.name],
                matches: str::eq_ignore_ascii_case,
            },
        ]
    }
}

/// The first server, with its variables at their defaults.
fn base_url(document: &Value) -> String {
    let url = entries(&document["servers"][0]["variables"]).fold(
        server(document).map_or_else(|| swagger::base_url(document), str::to_owned),
        |url, (name, variable)| {
            url.replacen(&format!("{{{name}}}"), variable["default"].as_str().unwrap_or_default(), 1)
        },
    );
    if url.contains("://") { url } else { format!("https://api.example.org/{}", url.trim_start_matches('/')) }
}
