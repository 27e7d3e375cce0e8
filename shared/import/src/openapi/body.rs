//! An operation's request body.

use anyhow::{Result, bail};
use serde_json::Value;
use usher_core::catalogue::Method;
use usher_core::catalogue::encoding::Encoding;
use usher_core::common::text::join;

use super::parameters::{as_scalar, mark_list};
use crate::field::{Field, Place, properties, text};
use crate::references::{References, entries};
use crate::schema::expand;
use crate::shape::Shape;

const JSON: &str = "application/json";

#[derive(Default)]
pub struct Body {
    pub fields: Vec<Field>,
    /// Where it is not plain JSON.
    pub content_type: Option<String>,
}

pub fn read<'a>(
    references: References<'a>,
    request: &'a Value,
    method: Method,
    notes: &mut Vec<String>,
) -> Result<Body> {
    let request = references.follow(request)?;
    let offered = entries(&request["content"]);
    let usable = offered.clone().filter_map(|(name, media)| Some((sendable(name)?, media)));
    let Some(((encoding, content_type), media)) =
        usable.min_by_key(|((encoding, name), _)| (*encoding, *name != JSON))
    else {
        match join(offered.map(|(name, _)| name), " or ") {
            none if none.is_empty() => return Ok(Body::default()),
            types => bail!("its body is {types}, and a command sends only JSON, a form or text"),
        }
    };
    let (schema, is_required) = (&media["schema"], request["required"] == true);
    let whole =
        |value, required| vec![Field { wire: "body".into(), place: Place::WholeBody, required, value }];
    let shape = Shape::of(references, &[schema])?;
    let mut fields = match encoding {
        Encoding::Text => whole(text(), true),
        Encoding::Json | Encoding::Form => properties(references, schema, Place::Body, notes)?,
    };
    let is_closed = *shape.get("additionalProperties") == false || !shape.properties.is_empty();
    if fields.is_empty() && !is_closed {
        fields = whole(expand(references, &[schema])?, is_required);
    }
    for field in fields.iter_mut().filter(|_| encoding == Encoding::Form) {
        let written = &media["encoding"][&field.wire];
        if written["style"] == "deepObject" {
            mark_list(field);
        } else if written["explode"] == false {
            field.value = as_scalar(std::mem::take(&mut field.value));
        }
    }
    // The door sends every default, and in a partial update that would overwrite what nobody mentioned.
    if method == Method::Patch {
        let reset: Vec<_> = fields
            .iter_mut()
            .filter_map(|field| field.value.schema.shift_remove("default").map(|_| field.wire.clone()))
            .collect();
        notes.extend((!reset.is_empty()).then(|| {
            format!("a partial update sends no default, so these have none: {}", join(reset, ", "))
        }));
    }
    let content_type = (content_type != JSON && !fields.is_empty()).then(|| content_type.to_owned());
    Ok(Body { fields, content_type })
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
