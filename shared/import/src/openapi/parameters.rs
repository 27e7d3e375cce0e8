//! An operation's parameters: in its path, its query and its headers.

use anyhow::{Result, bail};
use indexmap::IndexMap;
use serde_json::Value;
use usher_core::catalogue::ValueKind;
use usher_core::common::redact::is_named_as_a_secret;

use super::operation::Operation;
use super::{path, swagger};
use crate::field::{Field, Place, properties, text};
use crate::references::{References, entries, items};
use crate::schema::{Expanded, expand};

/// The backend's table or the door sets these, and a requester must not.
#[rustfmt::skip]
const SET_HEADERS: &[&str] = &[
    "accept", "authorization", "connection", "content-length", "content-type", "cookie", "host",
    "idempotency-key", "proxy-authorization", "transfer-encoding",
];

/// Parameters, by their location and name.
pub type Declared<'a> = IndexMap<(&'a str, &'a str), &'a Value>;

pub fn declared<'a>(operation: &Operation<'a>) -> Result<Declared<'a>> {
    let references = operation.references;
    let mut declared = IndexMap::new();
    for parameter in items(&operation.shared["parameters"]).iter().chain(items(&operation.own["parameters"]))
    {
        let parameter = references.follow(parameter)?;
        let (Some(location), Some(name)) = (parameter["in"].as_str(), parameter["name"].as_str()) else {
            bail!("one of its parameters lacks `name` or `in`");
        };
        declared.insert((location, name), parameter);
    }
    Ok(declared)
}

/// The path as a command has it, and the fields: those of the path first, in its order.
pub fn read<'a>(
    operation: &Operation<'a>,
    mut declared: Declared<'a>,
    notes: &mut Vec<String>,
) -> Result<(String, Vec<Field>)> {
    let references = operation.references;
    let (path, mut fields) = path::read(operation, &mut declared)?;
    for ((location, name), parameter) in declared {
        let required = parameter["required"] == true;
        let field = |place, value| Field { wire: name.to_owned(), place, required, value };
        match location {
            _ if is_credential(references, location, name) => {
                notes.push(format!("`{name}` is a credential, and is left to the backend's table"));
            }
            "query" => fields.extend(in_query(
                references,
                parameter,
                field(Place::Query, value(references, parameter)?),
                notes,
            )?),
            "header" if SET_HEADERS.contains(&name.to_lowercase().as_str()) => {
                notes.push(format!("the header {name} is left to the door and the backend's table"));
            }
            "header" => fields.push(field(Place::Header, as_scalar(value(references, parameter)?))),
            "path" => notes.push(format!("`{name}` has no place in the path, and was left out")),
            _ if required => bail!("it requires `{name}` in a {location}, which a command cannot send"),
            _ => notes.push(format!("`{name}` goes in a {location}, and was left out")),
        }
    }
    Ok((path, fields))
}

fn is_credential(references: References, location: &str, name: &str) -> bool {
    let schemes = entries(&references.0["components"]["securitySchemes"]);
    let is_declared = schemes.chain(entries(&references.0["securityDefinitions"])).any(|(_, scheme)| {
        scheme["in"] == location
            && scheme["name"].as_str().is_some_and(|known| known.eq_ignore_ascii_case(name))
    });
    is_declared || (location == "header" && is_named_as_a_secret(name))
}

pub fn value<'a>(references: References<'a>, parameter: &'a Value) -> Result<Expanded> {
    // In Swagger 2 a parameter is its own schema.
    let own = if parameter.get("type").is_some() { parameter } else { &parameter["schema"] };
    let schema = entries(&parameter["content"]).next().map_or(own, |(_, media)| &media["schema"]);
    let mut value = expand(references, &[schema])?;
    if value.schema.is_empty() {
        value.schema = text().schema;
    }
    value.describe(&parameter["description"]);
    Ok(value)
}

/// A path segment or a header is one piece of text, so whatever is more than a scalar is typed as that.
pub fn as_scalar(mut value: Expanded) -> Expanded {
    match ValueKind::of(&value.schema) {
        ValueKind::Text | ValueKind::Number | ValueKind::Boolean => return value,
        ValueKind::List | ValueKind::Object => {
            value.losses.insert("it is given as one text, with commas".into());
        }
        ValueKind::Any => {}
    }
    let mut schema = text().schema;
    schema.extend(value.schema.shift_remove_entry("description"));
    Expanded { schema, ..value }
}

/// The door repeats a list's name and writes an object as `name[field]`; other styles need more.
fn in_query<'a>(
    references: References<'a>,
    parameter: &'a Value,
    mut field: Field,
    notes: &mut Vec<String>,
) -> Result<Vec<Field>> {
    let style = parameter["style"].as_str().unwrap_or("form");
    let explodes = parameter["explode"].as_bool().unwrap_or(style == "form");
    let (style, explodes) =
        if swagger::is_swagger(references.0) { swagger::style(parameter) } else { (style, explodes) };
    let is_json = entries(&parameter["content"]).any(|(media, _)| media.contains("json"));
    match (field.kind(), style) {
        _ if is_json => field.place = Place::Filtered("tojson"),
        (_, "deepObject") => mark_list(&mut field),
        (ValueKind::List, _) if explodes => {}
        (ValueKind::List, "spaceDelimited") => field.place = Place::Filtered("join(' ')"),
        (ValueKind::List, "pipeDelimited") => field.place = Place::Filtered("join('|')"),
        (ValueKind::List, "tabDelimited") => field.place = Place::Filtered("join('\\t')"),
        (ValueKind::List, _) => field.place = Place::Filtered("join(',')"),
        (ValueKind::Object, _) if explodes => {
            let mut spread = properties(references, &parameter["schema"], Place::Query, notes)?;
            if spread.is_empty() && field.required {
                bail!("`{}` stands for query keys that have no names", field.wire);
            }
            notes.extend(spread.is_empty().then(|| {
                format!("`{}` stands for query keys that have no names, and was left out", field.wire)
            }));
            spread.iter_mut().for_each(|one| one.required &= field.required);
            return Ok(spread);
        }
        (ValueKind::Object | ValueKind::Any, _) if !explodes => field.value = as_scalar(field.value),
        _ => {}
    }
    Ok(vec![field])
}

/// Servers that read `name[field]` take a list of scalars as `name[]`.
pub fn mark_list(field: &mut Field) {
    let item = field.value.schema.get("items").and_then(Value::as_object).map(ValueKind::of);
    if item.is_some_and(|item| item != ValueKind::Object) && !field.wire.ends_with("[]") {
        field.wire += "[]";
    }
}
