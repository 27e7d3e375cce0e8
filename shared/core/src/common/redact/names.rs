//! What a name says about its value. A name is judged by its whole words, so `PAGERDUTY_TOKEN` is no page token.

/// From the weakest sign of a secret to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    /// Such as `STRIPE_KEY` or `sig`, which as often label something harmless.
    Doubtful,
    /// Such as `secret` or `tlsSecret`: a secret, or the name under which one is kept.
    KeyOrItsName,
    /// Such as `API_TOKEN`: one word that a machine made.
    Key,
    /// Anything that a person may have chosen, spaces included.
    Password,
}

/// After a secret's word, these make the name one of a fact about the secret, as in `token_url`.
#[rustfmt::skip]
const FACTS: &[&str] = &[
    "accessor", "algorithm", "alias", "arn", "at", "checksum", "count", "date", "digest", "dir", "endpoint", "etag",
    "file", "filename", "fingerprint", "id", "identifier", "issuer", "kind", "length", "name", "namespace", "owner",
    "path", "policy", "prefix", "provider", "ref", "reference", "revision", "selector", "sha", "sha256", "source",
    "status", "thumbprint", "time", "ttl", "type", "uid", "uri", "url", "user", "username", "uuid", "version",
];
/// After a secret's word, these say only how it is written or which one it is.
#[rustfmt::skip]
const VARIANTS: &[&str] = &[
    "b64", "base", "base64", "binary", "confirmation", "current", "data", "dev", "hash", "hex", "json", "live", "new",
    "old", "pem", "plain", "plaintext", "previous", "prod", "production", "raw", "staging", "string", "test", "text",
    "value",
];
/// Before `token`, these make it a place in a listing or the mark of a repeated request.
#[rustfmt::skip]
const CURSORS: &[&str] = &[
    "backward", "change", "continuation", "continue", "cursor", "delta", "forward", "idempotency", "next", "nextpage",
    "pagination", "paging", "prev", "request", "resume", "scroll", "skip", "starting", "sync",
];
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "access", "account", "api", "click", "encryption", "licence", "license", "master", "private", "secret", "signing",
];
const LIKELY_KEYS: &[&str] =
    &["admin", "app", "auth", "client", "hmac", "jwt", "shared", "ssh", "subscription", "tls"];
#[rustfmt::skip]
const HARMLESS_KEYS: &[&str] = &[
    "aggregation", "alert", "cache", "correlation", "dedup", "deduplication", "evaluated", "foreign", "gpg", "group",
    "hash", "host", "idempotency", "incident", "issue", "kms", "lock", "object", "partition", "project", "pub",
    "public", "publishable", "range", "row", "s3", "shard", "site", "sort", "start",
];
/// Before `secret`, these leave no doubt that the value is the secret itself.
#[rustfmt::skip]
const OWN_SECRETS: &[&str] =
    &["api", "app", "client", "consumer", "cookie", "hmac", "jwt", "session", "shared", "signing", "webhook"];
/// Words that are often written with no break before them, as in `PGPASSWORD`.
const JOINED: &[&str] = &["password", "passwd", "passphrase", "secret", "token"];

impl Label {
    pub fn of(name: &str) -> Option<Self> {
        // Of a path or an annotation, the last part names the value. Helm's `checksum/secret` is a digest.
        let (folder, name) = name.rsplit_once('/').unwrap_or(("", name));
        if folder.ends_with("checksum") {
            return None;
        }
        let spaced = spaced(name);
        let words: Vec<_> = spaced.split_ascii_whitespace().collect();
        let (position, label) = (0..words.len()).rev().find_map(|position| {
            Some((position, Self::of_word(words[position], &words[..position], name)?))
        })?;
        let (before, after) = (&words[..position], &words[position + 1..]);
        let is_variant =
            |word: &&str| VARIANTS.contains(word) || word.bytes().all(|byte| byte.is_ascii_digit());
        match (words[position], after) {
            _ if before.contains(&"existing") => None,
            ("secret", ["string" | "value" | "binary" | "data" | "text"]) => Some(Self::Password),
            // Vault's is a credential, and that of AWS is a name.
            ("secret", ["id"]) if name.contains('_') => Some(Self::KeyOrItsName),
            _ if after.iter().any(|word| is_among(FACTS, word)) => None,
            _ if after.iter().all(is_variant) => Some(label),
            _ => Some(Self::Doubtful),
        }
    }

    fn of_word(word: &str, before: &[&str], name: &str) -> Option<Self> {
        let previous = before.last().copied().unwrap_or_default();
        let is_variable = !before.is_empty() && !name.contains(|c: char| c.is_ascii_lowercase());
        Some(match word {
            "password" | "passwords" | "passwd" | "passphrase" | "passcode" | "pwd" | "psk"
            | "requirepass" | "masterauth" | "dbpass" | "storepass" | "keypass" | "sshpass" | "bindpw"
            | "rootpw" => Self::Password,
            "pass" | "pw" if !before.is_empty() => Self::Password,
            "token" if is_cursor(before) => return None,
            // In AWS this marks a repeated request, and is a UUID.
            "token" if previous == "client" && name.ends_with("Token") => Self::Doubtful,
            "secret" if matches!(previous, "pull" | "tls") => Self::Doubtful,
            "secret" if is_variable || OWN_SECRETS.contains(&previous) => Self::Key,
            "key" | "keys" if SECRET_KEYS.contains(&previous) => Self::Key,
            "key" | "keys" if LIKELY_KEYS.contains(&previous) => Self::KeyOrItsName,
            "key" | "keys" if HARMLESS_KEYS.contains(&previous) => return None,
            "token" | "apikey" | "accesskey" | "secretkey" | "privatekey" | "signingkey" | "accountkey"
            | "masterkey" | "authkey" | "clickkeys" | "pass" => Self::Key,
            "secret" | "secrets" | "tokens" | "apikeys" | "credential" | "credentials" | "creds" | "auth"
            | "authorization" | "bearer" | "cookie" | "jwt" | "pat" | "pw" => Self::KeyOrItsName,
            "key" | "keys" | "appkey" | "sig" | "signature" | "salt" | "pepper" | "seed" => Self::Doubtful,
            "plaintext" if before.is_empty() => Self::Doubtful,
            _ => return None,
        })
    }
}

/// Whether `before` and then `token` name a cursor. `STATUS_PAGE_TOKEN` does not.
fn is_cursor(before: &[&str]) -> bool {
    match before {
        ["page"] | [.., "next" | "prev" | "previous" | "start" | "last", "page"] => true,
        [.., previous] => CURSORS.contains(previous),
        [] => false,
    }
}

/// A cursor may be base64 of anything, and must come back whole.
pub fn names_a_cursor(name: &str) -> bool {
    match spaced(name).split_ascii_whitespace().collect::<Vec<_>>().as_slice() {
        [.., "continue" | "cursor" | "marker"] => true,
        [before @ .., "token"] => is_cursor(before),
        _ => false,
    }
}

/// Such as `id` or `createdAt`, which hold no secret even inside an object called `token`.
pub fn names_a_fact(name: &str) -> bool {
    spaced(name).split_ascii_whitespace().next_back().is_some_and(|word| is_among(FACTS, word))
}

/// The half of a name and value pair that a key stands for, as `Key` and `ParameterValue` do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Name,
    Value,
}

impl Half {
    pub fn of(key: &str) -> Option<Self> {
        let ends_in = |ending: &str| {
            let start = key.len().checked_sub(ending.len());
            start.is_some_and(|start| key.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
        };
        if ends_in("value") || ends_in("values") {
            Some(Self::Value)
        } else {
            (ends_in("name") || ends_in("key") || ends_in("variable")).then_some(Self::Name)
        }
    }
}

fn is_among(words: &[&str], word: &str) -> bool {
    words.contains(&word) || word.strip_suffix('s').is_some_and(|singular| words.contains(&singular))
}

/// The end of a name in lower case, with spaces between its words: `dbAPIKey2` is `db api key 2`.
fn spaced(name: &str) -> String {
    const MAX_NAME_BYTES: usize = 80;
    let bytes = &name.as_bytes()[name.len().saturating_sub(MAX_NAME_BYTES)..];
    let mut spaced = String::with_capacity(bytes.len() + 8);
    for (position, byte) in bytes.iter().enumerate() {
        let previous = position.checked_sub(1).map_or(b' ', |previous| bytes[previous]);
        let next = bytes.get(position + 1).copied().unwrap_or(b' ');
        let starts_word = match byte {
            b'A'..=b'Z' => previous.is_ascii_lowercase() || next.is_ascii_lowercase(),
            // `s3` and `base64` are words, and `password2` is two.
            b'0'..=b'9' => JOINED.iter().chain(&["key", "pass"]).any(|word| spaced.ends_with(word)),
            _ => false,
        };
        if starts_word || !byte.is_ascii_alphanumeric() {
            end_word(&mut spaced);
        }
        if byte.is_ascii_alphanumeric() {
            spaced.push(byte.to_ascii_lowercase().into());
        }
    }
    end_word(&mut spaced);
    spaced
}

fn end_word(spaced: &mut String) {
    if let Some(joined) = JOINED.iter().find(|joined| spaced.ends_with(**joined)) {
        spaced.insert(spaced.len() - joined.len(), ' ');
    }
    spaced.push(' ');
}
