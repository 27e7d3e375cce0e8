//! The leaderboard's own rule for whether a call is right.

use serde_json::{Map, Value};
use usher_core::catalogue::Catalogue;
use usher_core::common::ids::CommandName;

use crate::{BoundCommand, same_value};

pub struct Truth {
    pub command: CommandName,
    /// A list of values for each argument. `""` among them means that it may be left out.
    pub allowed: Map<String, Value>,
}

impl Truth {
    pub fn allows(&self, action: &BoundCommand, catalogue: &Catalogue) -> bool {
        let Some(command) = catalogue.command(&action.command).filter(|named| named.name == self.command)
        else {
            return false;
        };
        // Binding fills in defaults, so a default may be an argument that the model left out.
        let mut given = action.input.clone();
        given.retain(|name, value| {
            let default = command.param(name).and_then(|param| param.default());
            let is_default = default.is_some_and(|default| same_value(default, value));
            !(is_default && self.allowed.get(name).is_none_or(may_be_left_out))
        });
        fields_match(&given, &self.allowed)
    }
}

fn options(allowed: &Value) -> &[Value] {
    allowed.as_array().map_or(std::slice::from_ref(allowed), Vec::as_slice)
}

fn may_be_left_out(allowed: &Value) -> bool {
    options(allowed).iter().any(|option| option == "")
}

fn fields_match(given: &Map<String, Value>, allowed: &Map<String, Value>) -> bool {
    given.keys().all(|name| allowed.contains_key(name))
        && allowed.iter().all(|(name, allowed)| match given.get(name) {
            Some(value) => options(allowed).iter().any(|option| is_match(value, option)),
            None => may_be_left_out(allowed),
        })
}

fn is_match(given: &Value, option: &Value) -> bool {
    match (given, option) {
        (Value::String(given), Value::String(option)) => plain(given) == plain(option),
        (Value::Array(given), Value::Array(option)) => {
            given.len() == option.len() && given.iter().zip(option).all(|(a, b)| is_match(a, b))
        }
        (Value::Array(given), Value::String(option)) => given.is_empty() && option.is_empty(),
        (Value::Object(given), Value::Object(allowed)) => fields_match(given, allowed),
        _ => same_value(given, option),
    }
}

/// Letter case, spaces and some punctuation do not count.
fn plain(text: &str) -> String {
    text.replace([' ', ',', '.', '/', '-', '_', '*', '^'], "").replace('\'', "\"").to_lowercase()
}
