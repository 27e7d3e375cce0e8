//! Where Swagger 2 differs from OpenAPI 3: the address, the styles of lists, and bodies as parameters.

use anyhow::{Result, bail};
use serde_json::Value;
use usher_core::catalogue::ValueKind;
use usher_core::catalogue::encoding::Encoding;
use usher_core::common::text::join;

use super::body::{self, Body, JSON, Media};
use super::operation::Operation;
use super::parameters::{Declared, as_scalar, value};
use crate::field::{Field, Place};
use crate::references::items;

const FORM: &str = "application/x-www-form-urlencoded";

pub fn is_swagger(document: &Value) -> bool {
    document["openapi"].is_null()
}

/// Without a host, only the path.
pub fn base_url(document: &Value) -> String {
    let path = document["basePath"].as_str().unwrap_or_default().trim_matches('/');
    let Some(host) = document["host"].as_str() else { return path.to_owned() };
    let lists = |scheme: &str| items(&document["schemes"]).iter().any(|listed| listed == scheme);
    let scheme = if lists("http") && !lists("https") { "http" } else { "https" };
    format!("{scheme}://{host}/{path}").trim_end_matches('/').to_owned()
}

/// A parameter's `style` and `explode`, as OpenAPI 3 would have them.
pub fn style(parameter: &Value) -> (&'static str, bool) {
    match parameter["collectionFormat"].as_str() {
        Some("multi") => ("form", true),
        Some("ssv") => ("spaceDelimited", false),
        Some("pipes") => ("pipeDelimited", false),
        Some("tsv") => ("tabDelimited", false),
        _ => ("form", false),
    }
}

/// Takes the body's parameters from `declared`.
pub fn body<'a>(
    operation: &Operation<'a>,
    declared: &mut Declared<'a>,
    notes: &mut Vec<String>,
) -> Result<Body> {
    let references = operation.references;
    let consumes = [operation.own, references.0].into_iter().find_map(|owner| owner.get("consumes"));
    let consumes: Vec<_> = consumes.into_iter().flat_map(items).filter_map(Value::as_str).collect();
    let mut take =
        |wanted| declared.extract_if(.., |(location, _), _| *location == wanted).collect::<Vec<_>>();
    // The operation's own comes last, and replaces its path's.
    if let Some((_, parameter)) = take("body").pop() {
        let names = if consumes.is_empty() { vec![JSON] } else { consumes };
        let media = |name| Media { name, schema: &parameter["schema"], encoding: &Value::Null };
        return body::of(operation, names.into_iter().map(media).collect(), parameter, notes);
    }
    let form = take("formData");
    if form.is_empty() {
        return Ok(Body::default());
    }
    let takes_a_form = consumes.iter().any(|name| Encoding::of(name) == Encoding::Form);
    if !takes_a_form && consumes.iter().any(|name| name.starts_with("multipart/")) {
        bail!("its body is {}, and a command sends only JSON, a form or text", join(consumes, " or "));
    }
    let mut fields = Vec::new();
    for ((_, name), parameter) in form {
        let required = parameter["required"] == true;
        match parameter["type"].as_str() {
            Some("file") if required => bail!("it requires the file `{name}`, which a command cannot send"),
            Some("file") => notes.push(format!("`{name}` is a file, and was left out")),
            _ => {
                let (value, (_, explodes)) = (value(references, parameter)?, style(parameter));
                let is_joined = ValueKind::of(&value.schema) == ValueKind::List && !explodes;
                let value = if is_joined { as_scalar(value) } else { value };
                fields.push(Field { wire: name.to_owned(), place: Place::Body, required, value });
            }
        }
    }
    Ok(Body { content_type: (!fields.is_empty()).then(|| FORM.to_owned()), fields })
}
