//! Secrets in parsed JSON, where keys, pairs and the kind of an object say what a value is.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::{Map, Value};

use super::assignment::is_scheme;
use super::names::{Half, Label, names_a_cursor, names_a_fact};
use super::values::Setting;
use super::{MARK, redact_text};

/// Beside a value, these say that it is secret: Terraform's, GitLab's, Bitbucket's and Azure's.
const SECRET_FLAGS: &[&str] = &["sensitive", "masked", "secured", "isSecret", "is_secret", "secret"];
/// Terraform marks the secret parts of the first of each pair in the second.
const MASKS: &[(&str, &str)] =
    &[("values", "sensitive_values"), ("before", "before_sensitive"), ("after", "after_sensitive")];
/// An object with more keys than this has data for keys, which does not repeat.
const MAX_KNOWN_KEYS: usize = 4_096;

pub fn redact(value: &mut Value, layers: u8) {
    Walk { layers, ..Walk::default() }.value(value, None);
}

/// Text that is JSON as a whole, written again without its secrets. Nothing if it has none.
pub fn redact_document(text: &str, layers: u8) -> Option<String> {
    let layers = layers.checked_sub(1).filter(|_| text.trim_start().starts_with(['{', '[']))?;
    let mut value = serde_json::from_str(text).ok()?;
    let mut walk = Walk { layers, ..Walk::default() };
    walk.value(&mut value, None);
    walk.has_changed
        .then(|| if text.trim().contains('\n') { format!("{value:#}") } else { value.to_string() })
}

#[derive(Default)]
struct Walk {
    layers: u8,
    has_changed: bool,
    /// The items of a long list have the same keys, so each is judged once.
    known_keys: HashMap<String, Key>,
}

#[derive(Clone, Copy)]
struct Key {
    label: Option<Label>,
    holds_secret: bool,
}

impl Walk {
    fn key(&mut self, key: &str) -> Key {
        if let Some(known) = self.known_keys.get(key) {
            return *known;
        }
        let judged = Key { label: Label::of(key), holds_secret: redact_text(key, 0) != key };
        if self.known_keys.len() < MAX_KNOWN_KEYS {
            self.known_keys.insert(key.to_owned(), judged);
        }
        judged
    }

    fn value(&mut self, value: &mut Value, label: Option<Label>) {
        match value {
            Value::String(text) if label.is_some_and(|label| covers(label, text)) => self.remove(value),
            Value::Number(number) if label.is_some_and(|label| covers(label, &number.to_string())) => {
                self.remove(value)
            }
            Value::String(text) => self.text(text, self.layers),
            Value::Array(items) => self.items(items, label),
            Value::Object(fields) => self.object(fields, label),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn text(&mut self, text: &mut String, layers: u8) {
        if let Cow::Owned(clean) = redact_text(text, layers) {
            *text = clean;
            self.has_changed = true;
        }
    }

    /// In a list of arguments, a flag labels the item after it.
    fn items(&mut self, items: &mut [Value], label: Option<Label>) {
        let mut flag = None;
        for item in items {
            match (flag, item.as_str()) {
                (Some(flag), Some(text)) if Label::covers(flag, text, Setting::Flag) => self.remove(item),
                _ => {
                    self.named_item(item);
                    self.value(item, label)
                }
            }
            flag = item
                .as_str()
                .filter(|text| text.starts_with('-') && !text.contains(['=', ' ']))
                .and_then(Label::of);
        }
    }

    /// An item that names its own value: `["DB_PASSWORD", …]`, or `DB_PASSWORD=…` with spaces in the value.
    fn named_item(&mut self, item: &mut Value) {
        let is_variable =
            |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        match item {
            Value::Array(pair) => {
                if let [Value::String(name), value @ Value::String(_)] = pair.as_mut_slice()
                    && !name.contains(' ')
                    && let Some(label) = Label::of(name)
                {
                    self.value(value, Some(label));
                }
            }
            Value::String(text) => {
                if let Some((name, value)) = text.split_once('=').filter(|(name, _)| is_variable(name))
                    && value.contains(' ')
                    && Label::of(name).is_some_and(|label| covers(label, value))
                {
                    (*text, self.has_changed) = (format!("{name}={MARK}"), true);
                }
            }
            _ => {}
        }
    }

    /// A database's answer, whose rows are lists in the order of its columns.
    fn rows(&mut self, fields: &mut Map<String, Value>) {
        let Some(Value::Array(columns)) = fields.get("columns") else { return };
        let label_of = |column: &Value| Label::of(column.as_str().or(column["name"].as_str())?);
        let labels: Vec<_> = columns.iter().map(label_of).collect();
        let lists =
            fields.iter_mut().filter(|(key, _)| *key != "columns").filter_map(|(_, it)| it.as_array_mut());
        for row in lists.flatten().filter_map(Value::as_array_mut) {
            for (cell, label) in row.iter_mut().zip(&labels).filter(|(_, label)| label.is_some()) {
                self.value(cell, *label);
            }
        }
    }

    fn object(&mut self, fields: &mut Map<String, Value>, label: Option<Label>) {
        self.kubernetes_secrets(fields);
        self.marked_as_secret(fields);
        self.rows(fields);
        let has_value = fields.keys().any(|key| Half::of(key) == Some(Half::Value));
        let names = fields.iter().filter(|(key, _)| has_value && Half::of(key) == Some(Half::Name));
        let paired = names.filter_map(|(_, name)| Label::of(name.as_str()?)).max();
        let patched = fields.get("path").and_then(Value::as_str).filter(|_| fields.contains_key("op"));
        let paired = paired.max(patched.and_then(|path| Label::of(path.rsplit('/').next()?)));
        let mut has_secret_key = false;
        for (key, field) in fields.iter_mut() {
            let Key { label: own, holds_secret } = self.key(key);
            has_secret_key |= holds_secret;
            match (field, Half::of(key)) {
                (Value::String(text), _) if text.len() >= 16 && names_a_cursor(key) => self.text(text, 0),
                (field, Some(Half::Value)) => self.value(field, own.max(paired).max(label)),
                // As in {"api_keys": {"billing": …}}.
                (field, _) if own.is_none() && label > Some(Label::Doubtful) && !names_a_fact(key) => {
                    self.value(field, Some(Label::Doubtful))
                }
                (field, _) => self.value(field, own),
            }
        }
        if has_secret_key {
            self.keys(fields);
        }
    }

    /// A key can be a secret too, as in a table of connections by their address.
    fn keys(&mut self, fields: &mut Map<String, Value>) {
        for (position, (mut key, field)) in std::mem::take(fields).into_iter().enumerate() {
            self.text(&mut key, 0);
            let key = if fields.contains_key(&key) { format!("{key} {position}") } else { key };
            fields.insert(key, field);
        }
    }

    /// The items of a list have no `kind`, and some tools drop it, so a Secret is also known by its `type`.
    fn kubernetes_secrets(&mut self, fields: &mut Map<String, Value>) {
        let text = |key| fields.get(key).and_then(Value::as_str).unwrap_or_default();
        let is_typed = matches!(text("type"), "Opaque" | "helm.sh/release.v1")
            || text("type").contains("kubernetes.io/");
        match text("kind") {
            "SecretList" => {
                let items = fields.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten();
                items.filter_map(Value::as_object_mut).for_each(|secret| self.kubernetes_secret(secret));
            }
            kind if kind == "Secret" || is_typed => self.kubernetes_secret(fields),
            _ => {}
        }
    }

    fn kubernetes_secret(&mut self, secret: &mut Map<String, Value>) {
        for key in ["data", "stringData"] {
            secret.get_mut(key).into_iter().for_each(|data| self.remove(data));
        }
        // Tools that apply a Secret keep a copy of it in an annotation.
        let annotations = secret.get_mut("metadata").and_then(|metadata| metadata.get_mut("annotations"));
        for note in annotations.and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut) {
            if note.as_str().is_some_and(|note| note.contains("data\"") || note.contains("Data\"")) {
                self.remove(note);
            }
        }
    }

    fn marked_as_secret(&mut self, fields: &mut Map<String, Value>) {
        let is_marked = fields.iter().any(|(key, field)| match field {
            Value::Bool(true) => SECRET_FLAGS.contains(&key.as_str()),
            Value::String(kind) => kind == "SecureString" && key.eq_ignore_ascii_case("type"),
            _ => false,
        });
        for (_, field) in fields.iter_mut().filter(|(key, _)| is_marked && key.eq_ignore_ascii_case("value"))
        {
            self.remove(field);
        }
        for (values, mask) in MASKS {
            if let (Some(mask), Some(values)) = (fields.get(*mask).cloned(), fields.get_mut(*values)) {
                self.masked(values, &mask);
            }
        }
    }

    fn masked(&mut self, value: &mut Value, mask: &Value) {
        match value {
            _ if *mask == true => self.remove(value),
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(key, field)| self.masked(field, &mask[key]))
            }
            Value::Array(items) => {
                items.iter_mut().enumerate().for_each(|(index, item)| self.masked(item, &mask[index]))
            }
            _ => {}
        }
    }

    /// Keys stay, so that the reader can see what is there.
    fn remove(&mut self, value: &mut Value) {
        match value {
            Value::Object(fields) => fields.values_mut().for_each(|field| self.remove(field)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.remove(item)),
            Value::Null => {}
            _ if *value == MARK => {}
            _ => (*value, self.has_changed) = (MARK.into(), true),
        }
    }
}

fn covers(label: Label, text: &str) -> bool {
    match text.split_once(' ') {
        Some((scheme, credential)) if is_scheme(scheme) && label != Label::Password => {
            Label::KeyOrItsName.covers(credential, Setting::Assigned)
        }
        // The first of several cookies, or a key with a note after it.
        Some((first, _)) if label.covers(first, Setting::Flag) && label != Label::Password => true,
        _ => label.covers(text, Setting::Assigned),
    }
}
