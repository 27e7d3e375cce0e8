//! Removes secret-shaped text before it reaches a model, a table or a log line.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

pub const MARK: &str = "‹redacted›";

/// Each shape has up to one group: the text before the secret, which is kept.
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
    r"(uthorization: *Basic +)[A-Za-z0-9+/=]{8,}",
    r"(://[A-Za-z0-9._%-]*:)[!#-.0->@-~]+@",
];

/// Every match of a shape holds one of these. Most text has none, and then no pattern is even compiled.
const SIGNS: &[&str] = &[
    "-----BEGIN",
    "AKIA",
    "ASIA",
    "xox",
    "xapp-",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "npm_",
    "hf_",
    "sk-",
    "k_live_",
    "k_test_",
    "whsec_",
    "AIza",
    "eyJ",
    "hooks.slack",
    "earer ",
    "Basic ",
    "://",
];

/// How a name ends when it labels a secret.
const PASSWORDS: &[&str] = &["password", "passwd", "passphrase"];
const KEYS: &[&str] =
    &["secret", "token", "apikey", "accesskey", "secretkey", "privatekey", "signingkey", "clickkeys"];
/// Tokens that only mark a place in a listing, or a repeated request.
const CURSORS: &[&str] = &["page", "next", "continuation", "pagination", "idempotency"];

static SHAPED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?-u){}", SHAPES.join("|"))).expect("constant patterns"));

/// What follows a label: its separator, and a value in quotes or up to a space.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^["']?(=|[ \t]*[:=][ \t]*|[ \t]+)(?:["“]([^"”\n]{1,200})["”]|['‘]([^'’\n]{1,200})['’]|([^ \t\r\n"',;]+))"#).expect("a constant pattern")
});

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Password,
    Key,
}

impl Label {
    fn of(name: &str) -> Option<Self> {
        let name = name.replace(['_', '-', '.'], "").to_ascii_lowercase();
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        let is_key = ends_in(KEYS) && !CURSORS.iter().any(|cursor| name.starts_with(cursor));
        if ends_in(PASSWORDS) { Some(Self::Password) } else { is_key.then_some(Self::Key) }
    }

    /// `token=expired` and "invalid token: signature" are ordinary words. Where the value is not
    /// plainly `assigned`, it takes more to look like a secret.
    fn covers(self, value: &str, assigned: bool) -> bool {
        let (length, has_digit) = (value.chars().count(), value.contains(|c: char| c.is_ascii_digit()));
        let is_one_word = !value.contains(' ');
        match (self, assigned) {
            (Self::Password, true) => length >= 6,
            (Self::Password, false) => length >= 6 && has_digit,
            (Self::Key, true) => is_one_word && length >= if has_digit { 8 } else { 16 },
            (Self::Key, false) => is_one_word && length >= if has_digit { 12 } else { 24 },
        }
    }
}

pub fn redact(text: &str) -> Cow<'_, str> {
    let without_shape = |found: &Captures| {
        let before = found.iter().skip(1).flatten().next().map_or("", |before| before.as_str());
        format!("{before}{MARK}{}", if before.starts_with("://") { "@" } else { "" })
    };
    let text = if SIGNS.iter().any(|sign| text.contains(sign)) {
        SHAPED.replace_all(text, without_shape)
    } else {
        text.into()
    };
    without_labelled(&text).map_or(text, Cow::Owned)
}

/// Nothing when the text has no labelled secret.
fn without_labelled(text: &str) -> Option<String> {
    let (mut clean, mut copied, mut position) = (String::new(), 0, 0);
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c);
    for piece in text.split_inclusive(is_gap) {
        let name = piece.trim_end_matches(is_gap);
        let end = position + name.len();
        position += piece.len();
        let Some(label) = (name.len() >= 5 && end >= copied).then(|| Label::of(name)).flatten() else {
            continue;
        };
        let Some(found) = LABELLED.captures(&text[end..]) else { continue };
        let (separator, value) = (&found[1], found.iter().skip(2).flatten().next()?);
        let (is_spaced, is_quoted) = (separator.trim().is_empty(), found.get(4).is_none());
        if (!is_spaced || name.starts_with("--"))
            && label.covers(value.as_str(), separator == "=" || (is_quoted && !is_spaced))
        {
            clean.extend([&text[copied..end + value.start()], MARK]);
            copied = end + value.end();
        }
    }
    (copied > 0).then(|| clean + &text[copied..])
}

/// Redacts every string, and whatever sits under a key such as `password`.
pub fn redact_json(value: &mut Value) {
    redact_under(None, value);
}

fn redact_under(label: Option<Label>, value: &mut Value) {
    match value {
        Value::String(text) if label.is_some_and(|label| label.covers(text, true)) => *value = MARK.into(),
        Value::Number(number) if label.is_some_and(|label| label.covers(&number.to_string(), true)) => {
            *value = MARK.into()
        }
        Value::String(text) => {
            if let Cow::Owned(clean) = redact(text) {
                *text = clean;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact_under(label, item)),
        Value::Object(fields) => {
            // As in {"name": "DB_PASSWORD", "value": …} and {"secret": {"value": …}}.
            let named = ["name", "key", "Name"]
                .iter()
                .find_map(|key| Label::of(fields.get(*key)?.as_str()?))
                .or(label);
            for (key, field) in fields {
                redact_under(if key.eq_ignore_ascii_case("value") { named } else { Label::of(key) }, field);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

pub fn is_named_as_a_secret(param: &str) -> bool {
    Label::of(param).is_some()
}

/// Whether redaction would change this input, or already has. A parameter called `secret` usually
/// holds a secret's name, so its own name counts for as little as a flag's.
pub fn holds_secret(input: &Value) -> bool {
    input.as_object().into_iter().flatten().any(|(param, value)| {
        let mut clean = value.clone();
        redact_json(&mut clean);
        let is_labelled = Label::of(param)
            .zip(value.as_str())
            .is_some_and(|(label, text)| label.covers(text, label == Label::Password));
        is_labelled || clean.to_string().contains(MARK)
    })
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
    fn a_labelled_secret_goes_however_it_is_written() {
        for text in [
            "OPS_TOKEN=9f8e7d6c5b4a",
            "aws_secret_access_key = 9f8e7d6c5b4a3928",
            "password: 9f8e7d6c",
            "x-api-key: 9f8e7d6c5b4a3928",
            "--password 9f8e7d6c",
            "password=“my 9f8e7d6c horse”",
            "password = 'a 9f8e7d6c'",
            "password=abc&9f8e7d6c",
            "Authorization: Basic 9f8e7d6c5b4a",
            "postgres://app:p@9f8e7d6c@db",
        ] {
            assert!(!redact(text).contains("9f8e7d6c"), "{text}");
        }
        let mut result = serde_json::json!([
            {"ops_token": "9f8e7d6c"}, {"api_key": ["9f8e7d6c"]}, {"client_secret": {"value": "9f8e7d6c"}},
            {"name": "DB_PASSWORD", "value": "9f8e7d6c"}, {"has_password": "yes", "next_page_token": "a1b2c3d4e5"},
        ]);
        redact_json(&mut result);
        assert!(
            !result.to_string().contains("9f8e7d6c") && !result[4].to_string().contains(MARK),
            "{result}"
        );
    }

    #[test]
    fn a_parameter_may_name_a_secret_but_not_hold_one() {
        assert!(!holds_secret(&serde_json::json!({"secret": "db-main-2"})));
        assert!(holds_secret(&serde_json::json!({"secret": "9f8e7d6c5b4a3928"})));
    }

    #[test]
    fn ordinary_operations_text_is_left_alone() {
        for text in [
            "deploy 3f786850e387550fdab836ed7e6dc881de23001b to staging",
            "invalid token: signature expired",
            "logs search api --query token=expired",
            "reset the password for user12345",
            "scale sk-inventory-reconciler-worker to 3",
            "http://db.example.org:5432/a@b",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
