//! One level of a schema, with its references and its `allOf` folded in.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::references::{BadReference, MAX_CHAIN, References, entries, items};

#[derive(Default)]
pub struct Shape<'a> {
    /// Where parts disagree, the later and the outer win.
    pub keywords: IndexMap<&'a str, &'a Value>,
    /// Each with all that the parts say of it.
    pub properties: IndexMap<&'a str, Vec<&'a Value>>,
    pub required: IndexSet<&'a str>,
    /// Of `anyOf` or `oneOf`, when more than one is not null.
    pub alternatives: Vec<&'a Value>,
    pub nullable: bool,
    /// The parts, by address, so that each is folded in once.
    folded: HashSet<*const Value>,
}

impl<'a> Shape<'a> {
    /// Of a value that must fit all of `parts`.
    pub fn of(references: References<'a>, parts: &[&'a Value]) -> Result<Self, BadReference> {
        let mut shape = Self::default();
        parts.iter().try_for_each(|part| shape.fold(references, part, 0))?;
        Ok(shape)
    }

    fn fold(
        &mut self,
        references: References<'a>,
        part: &'a Value,
        depth: usize,
    ) -> Result<(), BadReference> {
        references.follow(part)?;
        if depth > MAX_CHAIN {
            return Err(BadReference::TooDeep);
        }
        if !self.folded.insert(part) {
            return Ok(());
        }
        let (nulls, mut alternatives): (Vec<_>, Vec<_>) =
            items(&part["oneOf"]).iter().chain(items(&part["anyOf"])).partition(|one| one["type"] == "null");
        let only = if alternatives.len() == 1 { alternatives.pop() } else { None };
        for inner in references.step(part)?.into_iter().chain(items(&part["allOf"])).chain(only) {
            self.fold(references, inner, depth + 1)?;
        }
        if !alternatives.is_empty() {
            self.alternatives = alternatives;
        }
        self.nullable |= part["nullable"] == true
            || part["x-nullable"] == true
            || !nulls.is_empty()
            || items(&part["type"]).iter().any(|name| name == "null");
        self.keywords.extend(entries(part));
        self.required.extend(items(&part["required"]).iter().filter_map(Value::as_str));
        for (name, property) in entries(&part["properties"]) {
            self.properties.entry(name).or_default().push(property);
        }
        Ok(())
    }

    /// Null when it is absent.
    pub fn get(&self, keyword: &str) -> &'a Value {
        self.keywords.get(keyword).copied().unwrap_or(&Value::Null)
    }

    /// The types that it names, or failing that the one that its keywords imply. Never null.
    pub fn types(&self) -> Vec<&'static str> {
        const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];
        let written =
            std::iter::once(self.get("type")).chain(items(self.get("type"))).filter_map(Value::as_str);
        let named: Vec<_> = TYPES
            .into_iter()
            .filter(|known| written.clone().any(|name| name.eq_ignore_ascii_case(known)))
            .collect();
        let choices = self.choices();
        // NestJS calls a field an object when it has to infer its type, and only the default tells.
        let is_untyped = named == ["object"] && self.properties.is_empty();
        match () {
            () if is_untyped && self.get("default").is_number() => vec!["number"],
            () if is_untyped && self.get("default").is_boolean() => vec!["boolean"],
            () if !named.is_empty() => named,
            () if !self.properties.is_empty() => vec!["object"],
            () if self.get("items").is_object() => vec!["array"],
            () if !choices.is_empty() && choices.iter().all(|choice| choice.is_string()) => vec!["string"],
            () => named,
        }
    }

    /// The values of `const` or `enum`, without null.
    pub fn choices(&self) -> Vec<&'a Value> {
        let listed =
            self.keywords.get("const").map_or(items(self.get("enum")), |one| std::slice::from_ref(*one));
        listed.iter().filter(|choice| !choice.is_null()).collect()
    }

    /// Only the server writes it.
    pub fn is_read_only(&self) -> bool {
        *self.get("readOnly") == true
    }
}
