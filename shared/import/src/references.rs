//! `$ref` within one document. Nothing is ever fetched.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use usher_core::common::text::clip;

pub const MAX_CHAIN: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum BadReference {
    #[error("`{0}` is a remote reference, and import fetches nothing; bundle the description into one file")]
    Remote(String),
    #[error("the reference `{0}` is cyclic: it leads only back to itself")]
    Cyclic(String),
    #[error("the reference `{0}` leads nowhere")]
    Dangling(String),
    #[error("its references pass the depth limit of {MAX_CHAIN}")]
    TooDeep,
}

#[derive(Clone, Copy)]
pub struct References<'a>(pub &'a Value);

impl<'a> References<'a> {
    /// What `value` refers to, if it is a reference.
    pub fn step(self, value: &Value) -> Result<Option<&'a Value>, BadReference> {
        let Some(reference) = value["$ref"].as_str() else { return Ok(None) };
        let pointer = reference.strip_prefix('#').ok_or_else(|| BadReference::Remote(named(value)))?;
        let target = self.0.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
        target.map(Some).ok_or_else(|| BadReference::Dangling(named(value)))
    }

    /// The end of the chain of references that starts at `value`.
    pub fn follow(self, mut value: &'a Value) -> Result<&'a Value, BadReference> {
        let mut passed: Vec<&Value> = Vec::new();
        while let Some(target) = self.step(value)? {
            passed.push(value);
            if passed.iter().any(|earlier| std::ptr::eq(*earlier, target)) {
                return Err(BadReference::Cyclic(named(value)));
            }
            if passed.len() > MAX_CHAIN {
                return Err(BadReference::TooDeep);
            }
            value = target;
        }
        Ok(value)
    }
}

fn named(reference: &Value) -> String {
    clip(reference["$ref"].as_str().unwrap_or_default(), 200)
}

/// The items of a list, or none of anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The fields of an object, or none of anything else.
pub fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> + Clone {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}
