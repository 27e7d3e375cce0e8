//! An operation's request body.

use anyhow::{Result, bail};
use serde_json::{Value, json};
use usher_core::catalogue::encoding::Encoding;
use usher_core::common::text::join;

use super::operation::Operation;
use super::parameters::{as_scalar, mark_list};
use crate::field::{Field, Place, properties, text};
use crate::references::entries;
use crate::schema::expand;
use crate::shape::Shape;

pub const JSON: &str = "application/json";

#[derive(Default)]
pub struct Body {
    pub fields: Vec<Field>,
    /// Where it is not plain JSON.
    pub content_type: Option<String>,
}

/// One of the media types that a body may have.
pub struct Media<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    /// How the fields of a form are written.
    pub encoding: &'a Value,
}

pub fn read(operation: &Operation, notes: &mut Vec<String>) -> Result<Body> {
    let request = operation.references.follow(&operation.own["requestBody"])?;
    let offered = entries(&request["content"]).map(|(name, media)| Media {
        name,
        schema: &media["schema"],
        encoding: &media["encoding"],
    });
    of(operation, offered.collect(), request, notes)
}

pub fn of<'a>(
    operation: &Operation<'a>,
    offered: Vec<Media<'a>>,
    request: &Value,
    notes: &mut Vec<String>,
) -> Result<Body> {
    let references = operation.references;
    let usable = offered.iter().filter_map(|media| {
        let (encoding, name) = sendable(media.name)?;
        Some(((encoding, Fit::of(operation, name, media.schema)), name, media))
    });
    let Some(((encoding, fit), content_type, media)) = usable.min_by_key(|(rank, ..)| *rank) else {
        match join(offered.iter().map(|media| media.name), " or ") {
            none if none.is_empty() => return Ok(Body::default()),
            types => bail!("its body is {types}, and a command sends only JSON, a form or text"),
        }
    };
    let (schema, is_required) = (media.schema, request["required"] == true);
    let whole =
        |value, required| vec![Field { wire: "body".into(), place: Place::WholeBody, required, value }];
    let shape = Shape::of(references, &[schema])?;
    let mut fields = match encoding {
        Encoding::Text => whole(text(), true),
        Encoding::Json if fit == Fit::MisdescribedJsonPatch => {
            let steps = json!({"type": "array", "items": {"type": "object", "required": ["op", "path"]}});
            whole(expand(references, &[&steps])?, true)
        }
        Encoding::Json | Encoding::Form => properties(references, schema, Place::Body, notes)?,
    };
    let is_closed = *shape.get("additionalProperties") == false || !shape.properties.is_empty();
    if fields.is_empty() && !is_closed {
        fields = whole(expand(references, &[schema])?, is_required);
    }
    for field in fields.iter_mut().filter(|_| encoding == Encoding::Form) {
        let written = &media.encoding[&field.wire];
        if written["style"] == "deepObject" {
            mark_list(field);
        } else if written["explode"] == false {
            field.value = as_scalar(std::mem::take(&mut field.value));
        }
    }
    let content_type = (content_type != JSON && !fields.is_empty()).then(|| content_type.to_owned());
    Ok(Body { fields, content_type })
}

/// How well a media type suits its schema, best first. A PATCH often lists several formats under
/// one schema, and the server reads the body by the one that it is told.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// Kubernetes merges a list's items by name under this, where a merge patch would replace the list.
    StrategicMerge,
    Plain,
    Other,
    JsonPatch,
    /// A list in a PATCH is most likely a JSON Patch, so that name goes first.
    List,
    /// A JSON Patch is a list of steps, whatever its schema says.
    MisdescribedJsonPatch,
}

impl Fit {
    fn of<'a>(operation: &Operation<'a>, name: &str, schema: &'a Value) -> Self {
        let is_list =
            || Shape::of(operation.references, &[schema]).is_ok_and(|shape| shape.types() == ["array"]);
        match name.to_lowercase() {
            name if operation.method != "patch" => {
                if name == JSON {
                    Self::Plain
                } else {
                    Self::Other
                }
            }
            name if name.contains("/json-patch") => {
                if is_list() {
                    Self::JsonPatch
                } else {
                    Self::MisdescribedJsonPatch
                }
            }
            _ if is_list() => Self::List,
            name if name.contains("/strategic-merge-patch") => Self::StrategicMerge,
            name if name == JSON => Self::Plain,
            _ => Self::Other,
        }
    }
}

/// How the door would write this media type, and the name that it would give.
fn sendable(name: &str) -> Option<(Encoding, &str)> {
    let essence = name.split(';').next().unwrap_or_default().trim().to_lowercase();
    match Encoding::of(name) {
        _ if ["*/*", "application/*", "application/*+json", JSON].contains(&essence.as_str()) => {
            Some((Encoding::Json, JSON))
        }
        _ if essence == "text/*" => Some((Encoding::Text, "text/plain")),
        Encoding::Text
            if !essence.starts_with("text/")
                && !["xml", "yaml", "ndjson", "graphql"].iter().any(|kind| essence.ends_with(kind)) =>
        {
            None
        }
        encoding => Some((encoding, name)),
    }
}
