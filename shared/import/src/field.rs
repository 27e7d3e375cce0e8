//! The values that a request takes, before they are named as parameters.

use std::collections::VecDeque;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};
use usher_core::catalogue::ValueKind;

use crate::names::slug;
use crate::references::{BadReference, References, entries, items};
use crate::schema::{Expanded, any_of, expand};
use crate::shape::Shape;

/// Bounds the alternatives of alternatives that one body is searched for.
const MAX_VARIANTS: usize = 100;
const MAX_FIELDS: usize = 500;

/// What APIs commonly call a field of free text or a date. A schema seldom says which of its strings those are.
pub const USUAL_UNSTATED: &str = "at,body,comment,content,date,datetime,deadline,description,details,instructions,markdown,\
    message,note,notes,prompt,q,query,question,reason,search,since,subject,summary,text,time,timestamp,title,until";

/// A field whose name ends in one of these words holds free text or a date, which a model may reword.
#[derive(Clone)]
pub struct Unstated {
    pub endings: Vec<String>,
}

impl Default for Unstated {
    fn default() -> Self {
        Self { endings: USUAL_UNSTATED.split(',').map(str::to_owned).collect() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Path,
    Query,
    /// In the query, as the text that this template filter makes of it.
    Filtered(&'static str),
    Header,
    Body,
    WholeBody,
}

pub struct Field {
    /// The server's name for it.
    pub wire: String,
    pub place: Place,
    pub required: bool,
    pub value: Expanded,
}

impl Field {
    pub fn kind(&self) -> ValueKind {
        ValueKind::of(&self.value.schema)
    }

    pub fn is_reworded(&self, free_names: &[String]) -> bool {
        let free_names = if self.place == Place::Path { &[] } else { free_names };
        is_reworded(&self.wire, &self.value.schema.clone().into(), free_names)
    }
}

/// Whether people give this value in other words than the server wants: free text, or a date.
/// Where the schema does not say, the last word of the name is looked for in `free_names`.
pub fn is_reworded(name: &str, schema: &Value, free_names: &[String]) -> bool {
    let names_a_standard = schema["description"].as_str().is_some_and(|text| {
        ["ISO 8601", "RFC 3339", "YYYY", "HH:MM"].iter().any(|mark| text.to_uppercase().contains(mark))
    });
    let is_moment = names_a_standard
        || ["date", "date-time", "time", "duration"].iter().any(|format| schema["format"] == *format);
    let is_named_free =
        || free_names.iter().any(|free| slug(name).rsplit('-').next() == Some(&free.to_lowercase()));
    match schema["type"].as_str() {
        _ if schema["enum"].is_array() => false,
        Some("string") => is_moment || (schema["pattern"].is_null() && is_named_free()),
        Some("array") => is_reworded(name, &schema["items"], free_names),
        Some("object") => {
            entries(&schema["properties"]).any(|(name, field)| is_reworded(name, field, free_names))
        }
        _ => items(&schema["anyOf"]).iter().any(|one| is_reworded(name, one, free_names)),
    }
}

/// A field for each property of an object. Of alternatives, only what all of them require is required.
pub fn properties<'a>(
    references: References<'a>,
    object: &'a Value,
    place: Place,
    notes: &mut Vec<String>,
) -> anyhow::Result<Vec<Field>> {
    let variants = variants(references, object)?;
    let objects: Vec<_> =
        variants.iter().filter(|variant| matches!(variant.types()[..], [] | ["object"])).collect();
    let mut definitions: IndexMap<&str, Vec<&[&Value]>> = IndexMap::new();
    for (name, parts) in objects.iter().flat_map(|variant| &variant.properties) {
        let known = definitions.entry(name).or_default();
        if !known.contains(&parts.as_slice()) {
            known.push(parts);
        }
    }
    if definitions.is_empty() {
        return Ok(Vec::new());
    }
    anyhow::ensure!(
        definitions.len() <= MAX_FIELDS,
        "its input has more fields than the limit of {MAX_FIELDS}"
    );
    for name in objects.iter().flat_map(|variant| &variant.required) {
        definitions.entry(name).or_insert_with(|| vec![&[]]);
    }
    if variants.len() > 1 {
        notes.push("its input has alternative forms; the server checks which fields go together".into());
    }
    if objects
        .iter()
        .map(|variant| variant.get("additionalProperties"))
        .any(|other| other.is_object() || *other == true)
    {
        notes.push("fields beyond the named ones cannot be given".into());
    }
    let mut fields = Vec::new();
    for (name, definitions) in definitions {
        let shape = Shape::of(references, definitions[0])?;
        if shape.is_read_only() {
            continue;
        }
        let expanded: Result<_, _> = definitions.iter().map(|parts| expand(references, parts)).collect();
        let mut value = either(expanded?);
        // A default of one form would be sent with the others too.
        if !objects.iter().all(|variant| variant.properties.contains_key(name)) {
            value.schema.shift_remove("default");
        }
        let required = objects.iter().all(|variant| variant.required.contains(name));
        if required && shape.nullable {
            value.losses.insert("it is required and may be null, but null cannot be sent".into());
        }
        fields.push(Field { wire: name.to_owned(), place, required, value });
    }
    Ok(fields)
}

/// Each form that the object can take, with what all its forms share.
fn variants<'a>(references: References<'a>, object: &'a Value) -> Result<Vec<Shape<'a>>, BadReference> {
    let (mut pending, mut variants) = (VecDeque::from([vec![object]]), Vec::new());
    let mut forks = 0;
    while let Some(parts) = pending.pop_front() {
        let shape = Shape::of(references, &parts)?;
        let is_chosen = |one: &&Value| parts.iter().any(|part| std::ptr::eq(*part, *one));
        if shape.alternatives.is_empty() || shape.alternatives.iter().any(is_chosen) || forks >= MAX_VARIANTS
        {
            variants.push(shape);
        } else {
            forks += shape.alternatives.len();
            pending.extend(shape.alternatives.iter().map(|one| [parts.as_slice(), &[one]].concat()));
        }
    }
    Ok(variants)
}

fn either(mut definitions: Vec<Expanded>) -> Expanded {
    if definitions.len() == 1 {
        return definitions.remove(0);
    }
    let mut description = None;
    let mut losses = IndexSet::new();
    let constraints = |Expanded { mut schema, losses: lost }| {
        losses.extend(lost);
        schema.shift_remove("default");
        description = description.take().or(schema.shift_remove_entry("description"));
        schema
    };
    let mut schema = any_of(definitions.into_iter().map(constraints).collect());
    schema.extend(description);
    Expanded { schema, losses }
}

/// Any text.
pub fn text() -> Expanded {
    Expanded { schema: Map::from_iter([("type".into(), json!("string"))]), ..Expanded::default() }
}
