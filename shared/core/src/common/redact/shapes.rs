//! Secrets that need no label: private keys, vendors' tokens, and base64 of any secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::values::{is_random, is_wordy};
use super::{Span, head, redact_text, run_end, runs};

/// Nothing but a token begins so.
#[rustfmt::skip]
const SURE_PREFIXES: &[&str] = &[
    "xoxa-", "xoxb-", "xoxc-", "xoxd-", "xoxe-", "xoxe.", "xoxp-", "xoxr-", "xoxs-", "xapp-", "glpat-", "glrt-",
    "gldt-", "glptt-", "sk-ant-", "sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-", "GOCSPX-",
    "AGE-SECRET-KEY-", "pypi-AgE", "tskey-", "PMAK-", "NRAK-", "dckr_pat_",
];
/// Names begin so too, as `npm_config_registry` does, so the rest must look random.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "npm_", "hf_", "sk-", "sk_live_", "sk_test_", "rk_live_",
    "rk_test_", "AIza", "ya29.", "SG.", "hvs.", "hvb.", "hvr.", "dop_v1_", "doo_v1_", "dor_v1_", "glsa_", "glc_",
    "shpat_", "shpss_", "shpca_", "sq0atp-", "sq0csp-", "lin_api_", "ntn_", "sntrys_", "sntryu_", "pul-", "dp.pt.",
    "dp.st.", "dapi", "gsk_", "xai-", "pplx-", "r8_", "sbp_", "nfp_", "bkua_", "CCIPAT_", "ATATT", "AKCp", "figd_",
    "rubygems_", "xkeysib-", "pscale_tkn_", "pscale_pw_", "atlasv1.", "ops_eyJ", "squ_", "sqp_", "HRKU-",
];
/// What follows these, up to a space or a quote, lets its holder post.
const WEBHOOKS: &[&str] = &[
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "hooks.slack.com/triggers/",
    "hooks.slack.com/actions/",
    "hooks.slack.com/commands/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "webhook.office.com/webhookb2/",
    "api.telegram.org/bot",
];
const PASSWORD_HASHES: &[&str] = &["$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2"];
const MIN_TOKEN_BYTES: usize = 15;

pub fn find(text: &str, layers: u8, spans: &mut Vec<Span>) {
    if text.len() < MIN_TOKEN_BYTES {
        return;
    }
    private_keys(text, spans);
    spans.extend(
        runs(text, is_in_token).filter(|run| run.len() >= MIN_TOKEN_BYTES).filter_map(|run| token(text, run)),
    );
    if text.contains(".com/") || text.contains(".org/") {
        after_any(text, WEBHOOKS, |byte| is_in_token(byte) || b"/@:".contains(&byte), spans);
    }
    after_any(text, &["whsec_"], |byte| is_base64(byte) || byte == b'=', spans);
    if text.contains('$') {
        after_any(text, PASSWORD_HASHES, |byte| is_in_token(byte) || b"/$+=,".contains(&byte), spans);
    }
    if let Some(layers) = layers.checked_sub(1) {
        encoded(text, layers, spans);
    }
}

fn is_in_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_')
}

/// A key whose end is missing takes the rest of the text with it.
fn private_keys(text: &str, spans: &mut Vec<Span>) {
    const BEGIN: &str = "-----BEGIN ";
    const END: &str = "-----END ";
    let title_end = |start| run_end(text, start, |byte| byte.is_ascii_uppercase() || b" 2".contains(&byte));
    let mut position = 0;
    while let Some(start) = text[position..].find(BEGIN).map(|found| position + found) {
        position = title_end(start + BEGIN.len());
        if text[start..position].contains("PRIVATE KEY") {
            let end = text[position..].find(END).map(|found| title_end(position + found + END.len()));
            position = end.map_or(text.len(), |end| run_end(text, end, |byte| byte == b'-'));
            spans.push(start..position);
        }
    }
}

/// From the first place in this run where a vendor's token begins.
fn token(text: &str, run: Span) -> Option<Span> {
    let bytes = text.as_bytes();
    let end = run.start + text[run.clone()].trim_end_matches('.').len();
    // A token may follow an escape such as `\n` or `%3D` with no break.
    let begins_word = |start: &usize| match &bytes[..*start] {
        [.., b'\\', _] | [.., b'%', _, _] | [] => true,
        [.., previous] => !previous.is_ascii_alphanumeric(),
    };
    let mut starts = (run.start..(end + 1).saturating_sub(MIN_TOKEN_BYTES)).filter(begins_word);
    let start = starts.find(|start| is_token(head(&text[*start..end])))?;
    // Some are base64, whose last characters are no part of the run.
    let is_padded = text[end..].starts_with(['+', '=']);
    let rest = head(&text[end..]).bytes().take_while(|byte| is_padded && (is_base64(*byte) || *byte == b'='));
    Some(start..end + rest.count())
}

fn is_token(word: &str) -> bool {
    let first = word.as_bytes()[0];
    let after = |prefixes: &[&str]| {
        let mut alike = prefixes.iter().filter(|prefix| prefix.as_bytes()[0] == first);
        alike.find_map(|prefix| word.strip_prefix(prefix))
    };
    let is_aws = after(&["AKIA", "ASIA"]).is_some_and(|rest| {
        let id = rest.split(['-', '_', '.']).next().unwrap_or_default();
        id.len() == 16 && !id.contains(|c: char| c.is_ascii_lowercase())
    });
    // The header of a JSON Web Token may be longer than what is judged.
    let is_jwt = word.starts_with("eyJ")
        && (word.contains(".eyJ") || word.matches('.').count() >= 2 || is_jwt_header(word));
    is_aws
        || is_jwt
        || after(SURE_PREFIXES).is_some_and(|rest| rest.len() >= 16 || (rest.len() >= 10 && first == b'x'))
        || after(PREFIXES)
            .is_some_and(|rest| rest.len() >= 16 && !is_wordy(rest) && rest.split('.').any(is_random))
}

fn is_jwt_header(word: &str) -> bool {
    ["eyJhbGciOi", "eyJ0eXAiOi", "eyJraWQiOi"].iter().any(|start| word.starts_with(start))
}

fn after_any(text: &str, openers: &[&str], belongs: fn(u8) -> bool, spans: &mut Vec<Span>) {
    for opener in openers {
        let mut position = 0;
        while let Some(found) = text[position..].find(opener) {
            let start = position + found + opener.len();
            position = run_end(text, start, belongs);
            if position - start >= 16 {
                spans.push(start..position);
            }
        }
    }
}

/// Base64 whose text holds a secret, on one line or wrapped over several.
fn encoded(text: &str, layers: u8, spans: &mut Vec<Span>) {
    const MIN_WRAPPED_BYTES: usize = 60;
    let mut read = 0;
    for run in runs(text, is_base64).filter(|run| run.len() >= 16) {
        if run.start < read || decoded(&text[run.start..run.start + 16]).is_none() {
            continue;
        }
        let mut line = run.clone();
        while line.len() >= MIN_WRAPPED_BYTES && text[line.end..].starts_with(['\r', '\n']) {
            let start = run_end(text, line.end, |byte| byte.is_ascii_whitespace());
            let end = run_end(text, start, is_base64);
            if start == end || !(end == text.len() || text[end..].starts_with(['\r', '\n', '='])) {
                break;
            }
            line = start..end;
        }
        read = run_end(text, line.end, |byte| byte == b'=');
        let holds_secret = |plain: String| redact_text(&plain, layers) != plain;
        if decoded(&text[run.start..line.end]).is_some_and(holds_secret) {
            spans.push(run.start..read);
        }
    }
}

/// The text that these characters of either alphabet begin with. Nothing if they begin with other bytes.
fn decoded(encoded: &str) -> Option<String> {
    let standard = |byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    };
    let mut bytes: Vec<_> = encoded.bytes().filter(|byte| is_base64(*byte)).map(standard).collect();
    // Filling the last group lets a value that was cut short be read too.
    bytes.resize(bytes.len().next_multiple_of(4), b'A');
    let plain = STANDARD_NO_PAD.decode(bytes).ok()?;
    let start = plain.utf8_chunks().next()?.valid().trim_end_matches('\0');
    (start.len() >= 9).then(|| start.to_owned())
}
