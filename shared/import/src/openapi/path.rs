//! An operation's path, and the values in it.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::Value;

use super::operation::Operation;
use super::parameters::{Declared, as_scalar, value};
use crate::field::{Field, Place, text};

/// The path as a command has it, and its fields in their order. Takes the path's parameters from `declared`.
pub fn read<'a>(operation: &Operation<'a>, declared: &mut Declared<'a>) -> Result<(String, Vec<Field>)> {
    // A fragment only tells apart two operations on one path, and is never sent.
    let written = operation.path.split('#').next().unwrap_or_default();
    let mut path = format!("/{}", written.trim_start_matches('/'));
    let (mut fields, mut seen) = (Vec::new(), HashSet::new());
    let field = |wire, value| Field { wire, place: Place::Path, required: true, value };
    for (placeholder, _) in written.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
        let (name, template) = placeholder.split_once('=').unwrap_or((placeholder, ""));
        if !seen.insert(placeholder) {
            continue;
        }
        let parameter = declared.shift_remove(&("path", name)).unwrap_or(&Value::Null);
        let mut value = as_scalar(value(operation.references, parameter)?);
        let pattern = value.schema.get("pattern").and_then(Value::as_str).unwrap_or_default();
        let template = if template.is_empty() { as_template(pattern) } else { template.to_owned() };
        let filling = if is_resource_name(&template) {
            let (filling, names) = spread(&template, name, &path);
            fields.extend(names.into_iter().map(|name| field(name, text())));
            filling
        } else {
            if template.contains('/') || template == "**" {
                value.losses.insert("a slash in it is sent as %2F, which a server may not route".into());
            }
            fields.push(field(name.to_owned(), value));
            match parameter["style"].as_str() {
                Some("label") => format!(".{{{name}}}"),
                Some("matrix") => format!(";{name}={{{name}}}"),
                _ => format!("{{{name}}}"),
            }
        };
        path = path.replace(&format!("{{{placeholder}}}"), &filling);
    }
    Ok((path, fields))
}

/// gRPC gateways write the template `shelves/*` as this pattern.
fn as_template(pattern: &str) -> String {
    pattern
        .trim_start_matches('^')
        .trim_end_matches('$')
        .replace("\\/", "/")
        .replace("[^/]+", "*")
        .replace("[^/]", "?")
}

/// Such as `shelves/*/books/*`. A value never adds a segment, so each `*` becomes a value of its own.
fn is_resource_name(template: &str) -> bool {
    template.contains('/') && template.split('/').all(|segment| segment == "*" || is_word(segment))
}

/// The template with a placeholder for each `*`, and their names: the collection's, unless `path` has that.
fn spread(template: &str, name: &str, path: &str) -> (String, Vec<String>) {
    let (mut segments, mut names, mut collection) = (Vec::new(), Vec::<String>::new(), None);
    for (at, segment) in template.split('/').enumerate() {
        if segment == "*" {
            let is_free = |word: &String| !names.contains(word) && !path.contains(&format!("{{{word}}}"));
            let own = collection.take().filter(is_free).unwrap_or_else(|| format!("{name}_{at}"));
            segments.push(format!("{{{own}}}"));
            names.push(own);
        } else {
            collection = Some(segment.to_owned());
            segments.push(segment.to_owned());
        }
    }
    (segments.join("/"), names)
}

fn is_word(segment: &str) -> bool {
    !segment.is_empty() && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}
