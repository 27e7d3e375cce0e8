//! Removes secret-shaped text before it reaches a model, a table or a log line.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

pub const MARK: &str = "‹redacted›";

/// Each shape has up to one group: the label before the secret, which is kept.
const SHAPES: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?su:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\b(?:xox[abcdeprs]|xapp)-[A-Za-z0-9-]{10,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_)[A-Za-z0-9_-]{20,}",
    r"\bsk-(?:(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{16,}|[A-Za-z0-9]{20,})",
    r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9+/=]{16,}",
    r"\bAIza[A-Za-z0-9_-]{35}",
    r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",
    r"(hooks\.slack\.com/[a-z]+/)[A-Za-z0-9/]{16,}",
    r"(\b[Bb]earer +)[A-Za-z0-9._~+/=-]{20,}",
    r"(://[A-Za-z0-9._%-]*:)[!-.0-?A-~]+@",
];

const LABELS: &str = "password|passwd|secret|secret[_-]?(?:access[_-]?)?key|api[_-]?key|private[_-]?key|\
                      (?:access|auth|api|bot|refresh|session|github|slack)[_-]?token";

static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let labelled = format!(r#"((?i:{LABELS}|\btoken)(?:=["']?|["']?: *["']))[!#-%(-+\--~]{{6,}}"#);
    Regex::new(&format!("(?-u){}|{labelled}", SHAPES.join("|"))).expect("constant patterns")
});

static SECRET_KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?i-u)(?:{LABELS}|^token)$")).expect("a constant pattern"));

pub fn redact(text: &str) -> Cow<'_, str> {
    SECRET.replace_all(text, |found: &Captures| {
        let label = found.iter().skip(1).flatten().next().map_or("", |label| label.as_str());
        let end = if label.starts_with("://") { "@" } else { "" };
        format!("{label}{MARK}{end}")
    })
}

/// Redacts every string, and whatever text sits under a key such as `password`.
pub fn redact_json(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(clean) = redact(text) {
                *text = clean;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(redact_json),
        Value::Object(fields) => {
            for (key, field) in fields {
                if field.is_string() && SECRET_KEY.is_match(key) {
                    *field = MARK.into();
                } else {
                    redact_json(field);
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Whether redaction would change this value, or already has.
pub fn holds_secret(value: &Value) -> bool {
    let mut clean = value.clone();
    redact_json(&mut clean);
    clean.to_string().contains(MARK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_their_labels_stay() {
        let token = format!("ghp_{}", "a1".repeat(18));
        assert_eq!(redact(&format!("use {token} now")), "use ‹redacted› now");
        assert_eq!(redact("DB_PASSWORD=hunter22 ok"), "DB_PASSWORD=‹redacted› ok");
        assert_eq!(redact(r#"{"api_key": "abcdef123"}"#), r#"{"api_key": "‹redacted›"}"#);
        assert_eq!(redact("postgres://app:pa55@db/main"), "postgres://app:‹redacted›@db/main");
    }

    #[test]
    fn ordinary_operations_text_is_left_alone() {
        for text in [
            "deploy 3f786850e387550fdab836ed7e6dc881de23001b to staging",
            "invalid token: signature expired",
            "scale sk-inventory-reconciler-worker to 3",
            "http://db.example.org:5432/a@b",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
