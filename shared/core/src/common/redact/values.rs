//! Whether a labelled value is the secret, or only says something about it.

use super::names::Label;
use super::{MARK, head};

/// How plainly a value belongs to its label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// `password=…`, a field of JSON, or a line of YAML.
    Assigned,
    /// `--password …`, "password: …" inside a sentence, or "the password is …".
    Flag,
    /// The next word, as in a `.netrc` or a table.
    Beside,
}

/// What tools print in a secret's place, and how their complaints about one begin.
#[rustfmt::skip]
const STATES: &[&str] = &[
    "absent", "accepted", "active", "allowed", "available", "bearer", "blank", "can't", "cannot", "changed",
    "configured", "created", "default", "deleted", "denied", "disabled", "does", "empty", "enabled", "encrypted",
    "error", "expired", "expires", "expiring", "failed", "failure", "false", "field", "filtered", "forbidden",
    "generated", "hidden", "inactive", "incorrect", "invalid", "is", "malformed", "managed", "mandatory", "masked",
    "mismatch", "missing", "must", "never", "nil", "no", "none", "not", "null", "obsolete", "omitted", "optional",
    "password", "pending", "please", "present", "provided", "redacted", "refreshed", "rejected", "removed", "renewed",
    "required", "reset", "revoked", "rotated", "sensitive", "should", "skipped", "string", "success", "too", "true",
    "unauthorized", "unavailable", "unchanged", "undefined", "unknown", "unset", "updated", "valid", "verified",
    "weak", "wrong",
];

impl Label {
    pub fn covers(self, value: &str, setting: Setting) -> bool {
        let value = head(value.trim());
        let length = value.chars().count();
        let is_one_word = !value.contains(' ');
        let is_made_up = |least| length >= least && is_one_word && !is_wordy(value);
        let has_digit = value.contains(|c: char| c.is_ascii_digit());
        let is_plausible = match (self, setting) {
            (Self::Password, Setting::Assigned) => length >= if value.parse::<f64>().is_ok() { 6 } else { 4 },
            (Self::Password, Setting::Flag) => length >= 6 && (has_digit || is_made_up(6)),
            (Self::Password, Setting::Beside) => is_made_up(8),
            (Self::Key, Setting::Assigned) => length >= 8 && is_one_word,
            (Self::KeyOrItsName, Setting::Assigned) => is_made_up(8),
            (Self::Key | Self::KeyOrItsName, Setting::Flag) => is_made_up(12),
            (Self::Key, Setting::Beside) | (Self::Doubtful, Setting::Assigned) => is_random(value),
            (Self::KeyOrItsName, Setting::Beside) | (Self::Doubtful, Setting::Flag | Setting::Beside) => {
                false
            }
        };
        is_plausible
            && !is_state(value)
            && !is_placeholder(value)
            && !is_reference(value)
            && !is_measure(value)
    }
}

/// Such as `required`, `not_set`, or "must be at least 8 characters".
fn is_state(value: &str) -> bool {
    let lower = value.trim_end_matches(['.', '!', '?', ':']).to_ascii_lowercase();
    match lower.split_once(' ') {
        Some((first, rest)) => {
            STATES.contains(&first.trim_end_matches([',', ':']))
                || rest.contains("must ")
                || rest.contains(" not ")
        }
        // Alone, this one is a password all too often.
        None => {
            lower != "password" && lower.split(['_', '-']).all(|word| STATES.contains(&word) || word == "set")
        }
    }
}

/// Such as `****`, `<none>`, `${DB_PASSWORD}` or `(sensitive value)`.
pub fn is_placeholder(value: &str) -> bool {
    let is_variable = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_bracketed = value.strip_prefix(['<', '(', '[']).is_some_and(|inside| {
        let inside = inside.trim_end_matches(['>', ')', ']']);
        let first = inside.split(' ').next().unwrap_or_default();
        is_wordy(first) && !first.contains(|c: char| c.is_ascii_digit())
    });
    is_bracketed
        || value.starts_with(MARK)
        || ["${", "$(", "{{", "%("].iter().any(|opener| value.starts_with(opener))
        || value.strip_prefix(['$', '%']).is_some_and(|name| is_variable(name.trim_end_matches('%')))
        || value.chars().all(|c| "*•xX.…#-_ ".contains(c))
        || value.starts_with("****")
}

/// Where the secret is kept: a file, an address, an ARN or a variable of a program.
fn is_reference(value: &str) -> bool {
    const PLACES: &[&str] = &["arn:", "http://", "https://", "file:", "vault:", "op://", "ssm:", "projects/"];
    const PATHS: &[&str] = &[
        "/",
        "./",
        "../",
        "~/",
        "var.",
        "local.",
        "data.",
        "module.",
        "random_",
        "process.env.",
        "os.environ",
    ];
    let is_image = value.split_once('/').is_some_and(|(host, _)| host.contains('.') && is_wordy(host));
    PLACES.iter().any(|place| value.starts_with(place))
        || (is_wordy(value) && (is_image || PATHS.iter().any(|path| value.starts_with(path))))
}

/// A size, a date, a time or a version.
fn is_measure(value: &str) -> bool {
    if value.strip_suffix(" bytes").is_some_and(|size| size.parse::<u32>().is_ok()) {
        return true;
    }
    let mut parts = value.strip_prefix('v').unwrap_or(value).splitn(3, ['.', '-', '/']);
    let mut is_number = || parts.next().is_some_and(|part| part.len() <= 4 && part.parse::<u16>().is_ok());
    let starts_with_numbers = is_number() && is_number();
    starts_with_numbers
        && parts.next().is_none_or(|rest| rest.split(['.', '-', ':', '+', 'T', ' ']).all(is_word))
        && value.split('-').count() <= 4
}

/// Made of words and numbers, as names are: `regcred-2024`, `default-token-x7k2p`, `ClusterAdmin`.
pub fn is_wordy(value: &str) -> bool {
    value.split(['-', '_', '.', '/', ':', '@', '~']).all(is_word)
}

fn is_word(part: &str) -> bool {
    let letters = part.trim_matches(|c: char| c.is_ascii_digit());
    let capitals = letters.bytes().filter(u8::is_ascii_uppercase).count();
    let vowels = letters.bytes().filter(|byte| b"aeiouy".contains(&byte.to_ascii_lowercase())).count();
    let is_one_case = capitals == 0 || capitals == letters.len();
    let longest = match (letters.len() < part.len(), is_one_case) {
        (true, _) => 13,
        (false, true) => 15,
        (false, false) => 40,
    };
    let is_spelt = letters.bytes().all(|byte| byte.is_ascii_alphabetic())
        && (is_one_case || capitals * 4 <= letters.len() + 1)
        && (letters.len() < 12 || vowels * 4 >= letters.len())
        && part.len() <= longest;
    letters.is_empty()
        || is_spelt
        || (part.len() <= 5 && part.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

/// Hex or base64 of some length. A UUID, a pod's name and a file's path are not.
pub fn is_random(value: &str) -> bool {
    let is_encoded = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-%".contains(&byte));
    let is_path = value.split_once('/').is_some_and(|(folder, _)| {
        folder.len() > 2 && !folder.contains(|c: char| c.is_ascii_uppercase()) && is_wordy(folder)
    });
    let has = |kind: fn(&u8) -> bool| value.as_bytes().iter().any(kind);
    let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase) && has(u8::is_ascii_digit);
    let is_long = |part: &str| part.len() >= if is_mixed { 10 } else { 16 } && !is_word(part);
    let starts_with_words = value
        .split(['-', '_'])
        .take(2)
        .all(|part| part.len() >= 4 && part.bytes().all(|byte| byte.is_ascii_alphabetic()) && is_word(part));
    value.len() >= 16 && is_encoded && !is_path && !starts_with_words && value.split(['-', '_']).any(is_long)
}
