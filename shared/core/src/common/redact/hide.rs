//! A command's `hide`: the parts of its result that no rule could know to be private.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::MARK;

/// Keys with dots between them, where `*` stands for every key or item.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct HiddenPath(String);

impl TryFrom<String> for HiddenPath {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        // A key that holds dots is found without quotes, but people will write them.
        let path = written.replace(['"', '\''], "");
        let mut keys = path.split('.');
        let why =
            if path.contains(['[', ']', '{', '}', '\\']) || path.starts_with("$.") || path.starts_with('/') {
                "it is written in another notation"
            } else if keys.clone().any(|key| key.is_empty() || key.trim() != key) {
                "one of its keys is empty, or has a space at its edge"
            } else if keys.any(|key| key != "*" && key.contains('*')) {
                "`*` can only stand for one whole key"
            } else {
                return Ok(Self(path));
            };
        Err(format!(
            "`{written}` is not a path to hide: {why}. Write keys with dots between, as in \"items.*.spec.env\""
        ))
    }
}

impl HiddenPath {
    /// Puts a mark wherever this path could have removed something, so that a copy is known to be incomplete.
    pub fn mark_in(&self, result: &mut Value) {
        mark(result, self.0.strip_prefix("result.").unwrap_or(&self.0));
    }

    /// Where a path can be read in two ways, both are removed.
    pub fn remove_from(&self, result: &mut Value) {
        remove(result, &self.0);
        // Templates call the whole answer `result`.
        if let Some(path) = self.0.strip_prefix("result.") {
            remove(result, path);
        }
    }
}

fn remove(value: &mut Value, path: &str) {
    // Whether the field with this key stays, once the rest of the path has been removed from it.
    let keeps = |key: &str, field: &mut Value| match path.strip_prefix('*').or_else(|| path.strip_prefix(key))
    {
        Some("") => false,
        rest => {
            rest.and_then(|rest| rest.strip_prefix('.')).into_iter().for_each(|rest| remove(field, rest));
            true
        }
    };
    match value {
        Value::Object(fields) => fields.retain(|key, field| keeps(key, field)),
        Value::Array(items) if path.starts_with(|c: char| c == '*' || c.is_ascii_digit()) => {
            let mut indices = 0_usize..;
            items.retain_mut(|item| keeps(&indices.next().unwrap_or_default().to_string(), item));
        }
        // A path that leaves out the `*` of a list means each of its items.
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, path)),
        _ => {}
    }
}

fn mark(value: &mut Value, path: &str) {
    let (key, rest) = path.split_once('.').map_or((path, None), |(key, rest)| (key, Some(rest)));
    let is_any_item = key == "*" || key.parse::<usize>().is_ok();
    match (value, rest) {
        (Value::Array(items), None) if is_any_item => items.push(MARK.into()),
        (Value::Array(items), _) => {
            items.iter_mut().for_each(|item| mark(item, rest.filter(|_| is_any_item).unwrap_or(path)))
        }
        (Value::Object(fields), Some(rest)) if key == "*" => {
            fields.values_mut().for_each(|field| mark(field, rest))
        }
        (Value::Object(fields), Some(rest)) if fields.contains_key(key) => mark(&mut fields[key], rest),
        // What is left of the path may be one key with dots in it.
        (Value::Object(fields), _) => drop(fields.insert(path.to_owned(), MARK.into())),
        _ => {}
    }
}
