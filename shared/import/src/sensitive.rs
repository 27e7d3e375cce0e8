//! Whether an operation's result is likely to hold secrets. A starter's `*:read` would show it to
//! a whole channel, so in doubt it counts as one. Names are judged by their whole words.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use crate::names::slug;
use crate::references::References;
use crate::shape::Shape;

/// An envelope, the things that it lists, and their settings.
const MAX_LEVELS: usize = 3;
const MAX_NODES: usize = 5_000;

#[rustfmt::skip]
const SECRETS: &[&str] = &[
    "secret", "password", "passwd", "passphrase", "credential", "apikey", "keypair", "kubeconfig", "dsn",
];
/// Each has many harmless meanings, which the word before it tells apart.
const AMBIGUOUS: &[&str] = &["key", "token"];
#[rustfmt::skip]
const SECRET_KINDS: &[&str] = &[
    "access", "account", "admin", "api", "app", "auth", "bearer", "bot", "deploy", "encryption", "id", "integration",
    "license", "master", "oauth", "private", "refresh", "routing", "secret", "security", "session", "shared",
    "signing", "webhook",
];
#[rustfmt::skip]
const HARMLESS_KINDS: &[&str] = &[
    "by", "cache", "completion", "continuation", "count", "design", "flag", "foreign", "idempotency", "input", "issue",
    "label", "next", "output", "page", "partition", "primary", "public", "sort", "tag", "translation",
];
/// What is about a secret, and is not one.
const HARMLESS_ENDINGS: &[&str] = &["count", "limit", "metric", "policy", "result", "usage"];
/// What a name may add to the thing that it holds.
const WRAPPERS: &[&str] = &["base64", "data", "list", "pem", "plaintext", "response", "string", "value"];

/// In lower case, and in the singular.
fn words(name: &str) -> Vec<String> {
    slug(name)
        .split('-')
        .map(|word| word.strip_suffix('s').filter(|stem| !stem.ends_with('s')).unwrap_or(word).to_owned())
        .collect()
}

/// `name` is a path's segment, a tag, or the name of an operation or a tool.
pub fn is_about_secrets(name: &str) -> bool {
    let words = words(name);
    let is_among = |at: Option<usize>, list: &[&str]| {
        at.and_then(|at| words.get(at)).is_some_and(|word| list.contains(&&**word))
    };
    (0..words.len()).any(|at| {
        let is_key = is_among(Some(at), AMBIGUOUS) && !is_among(at.checked_sub(1), HARMLESS_KINDS);
        (is_key || is_among(Some(at), SECRETS)) && !is_among(Some(at + 1), HARMLESS_ENDINGS)
    })
}

/// The last word says what a field or a type holds: `secretName` holds a name.
fn holds_a_secret(name: &str) -> bool {
    let words = words(name);
    let mut backwards = words.iter().rev().map(String::as_str).peekable();
    if words.ends_with(&["connection".into(), "string".into()]) {
        return true;
    }
    while backwards.next_if(|word| WRAPPERS.contains(word)).is_some() {}
    match (backwards.next(), backwards.next()) {
        (Some("token"), None) => true,
        (Some(last), Some(kind)) if AMBIGUOUS.contains(&last) => SECRET_KINDS.contains(&kind),
        (last, _) => last.is_some_and(|last| SECRETS.contains(&last)),
    }
}

/// The first field or type in a result's schema that holds a secret.
pub fn secret_in<'a>(references: References<'a>, result: &'a Value) -> Option<&'a str> {
    let (mut pending, mut seen) = (VecDeque::from([("", vec![result], 0)]), HashSet::new());
    while let Some((field, parts, level)) = pending.pop_front().filter(|_| seen.len() < MAX_NODES) {
        if !seen.insert(parts.iter().map(|part| std::ptr::from_ref(*part)).collect::<Vec<_>>()) {
            continue;
        }
        let Ok(shape) = Shape::of(references, &parts) else { continue };
        if *shape.get("writeOnly") == true {
            continue;
        }
        let is_text = shape.types().contains(&"string") && shape.choices().is_empty();
        if is_text && (holds_a_secret(field) || *shape.get("format") == "password") {
            return Some(if field.is_empty() { "password" } else { field });
        }
        let type_name = shape.get("$ref").as_str().and_then(|path| path.rsplit(['/', '.']).next());
        if let Some(name) = type_name.filter(|name| holds_a_secret(name)) {
            return Some(name);
        }
        let contents = [shape.get("items"), shape.get("additionalProperties")]
            .into_iter()
            .filter(|inner| inner.is_object());
        pending.extend(contents.chain(shape.alternatives).map(|inner| (field, vec![inner], level)));
        if level < MAX_LEVELS {
            pending.extend(shape.properties.into_iter().map(|(name, parts)| (name, parts, level + 1)));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_is_judged_by_whole_words_and_their_neighbours() {
        let secret = "secrets listAccessKeys api-keys get_token rotatePassword APIKeys credentials deploy_keys listKeys";
        let plain = "secretary tokenize keyboards monkeys count_tokens getIssueByKey public-key tokenUsage key_results \
            password-policy passengers foreignKeys";
        secret.split(' ').for_each(|name| assert!(is_about_secrets(name), "{name}"));
        plain.split(' ').for_each(|name| assert!(!is_about_secrets(name), "{name}"));
    }

    #[test]
    fn a_field_is_judged_by_what_it_holds() {
        let secret = "token client_secret SecretAccessKey SecretString privateKeyPem dbPassword connectionString accessToken";
        let plain = "key secretName nextPageToken continuation_token publicKey accessKeyId topologyKey token_type value \
            passwordChangedAt";
        secret.split(' ').for_each(|name| assert!(holds_a_secret(name), "{name}"));
        plain.split(' ').for_each(|name| assert!(!holds_a_secret(name), "{name}"));
    }
}
