//! Removes secrets before they reach a queue, a model, a table, a message or a log line.
//!
//! A secret is known by its own shape (`shapes`, `addresses`), by the name that labels it (`names`,
//! `labelled`, `columns`, `json`) or by the document that holds it (`manifests`). Every rule reads a bounded
//! stretch of text for each place that it looks at, so the whole is linear.

mod addresses;
mod assignment;
mod columns;
mod hide;
mod json;
mod labelled;
mod manifests;
mod names;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

pub use hide::HiddenPath;
use names::Label;
use values::Setting;

pub const MARK: &str = "‹redacted›";

/// How many layers of base64, or of JSON inside a string, are opened.
const MAX_LAYERS: u8 = 3;
/// No rule matches less than `pwd=1a2b`.
const MIN_TEXT_BYTES: usize = 8;

/// Where a secret stands in a text.
type Span = Range<usize>;

/// The text with a mark in place of each secret. Redacting it again changes nothing.
pub fn redact(text: &str) -> Cow<'_, str> {
    redact_text(text, MAX_LAYERS)
}

/// Redacts every string, and whatever sits under a key such as `password`.
pub fn redact_json(value: &mut Value) {
    json::redact(value, MAX_LAYERS);
}

pub fn is_named_as_a_secret(param: &str) -> bool {
    Label::of(param).is_some_and(|label| label >= Label::KeyOrItsName)
}

/// Whether redaction would change this input, or already has. A parameter called `secret` usually
/// holds a secret's name, so its own name counts for as little as a flag's.
pub fn holds_secret(input: &Value) -> bool {
    input.as_object().into_iter().flatten().any(|(param, value)| {
        let mut clean = value.clone();
        redact_json(&mut clean);
        let is_labelled = Label::of(param).zip(value.as_str()).is_some_and(|(label, text)| {
            label.covers(text, if label == Label::Password { Setting::Assigned } else { Setting::Flag })
        });
        is_labelled || clean.to_string().contains(MARK)
    })
}

fn redact_text(text: &str, layers: u8) -> Cow<'_, str> {
    if text.len() < MIN_TEXT_BYTES {
        return text.into();
    }
    let text = json::redact_document(text, layers).map_or(Cow::Borrowed(text), Cow::Owned);
    let mut spans = Vec::new();
    shapes::find(&text, layers, &mut spans);
    addresses::find(&text, &mut spans);
    labelled::find(&text, &mut spans);
    columns::find(&text, &mut spans);
    manifests::find(&text, &mut spans);
    spans.retain(|span| !span.is_empty() && &text[span.clone()] != MARK);
    if spans.is_empty() { text } else { marked(&text, spans).into() }
}

/// Spans that overlap get one mark.
fn marked(text: &str, mut spans: Vec<Span>) -> String {
    spans.sort_unstable_by_key(|span| span.start);
    let (mut clean, mut copied) = (String::new(), 0);
    for span in spans {
        if span.start > copied || clean.is_empty() {
            clean.extend([&text[copied..span.start], MARK]);
        }
        copied = copied.max(span.end);
    }
    clean + &text[copied..]
}

/// Each longest run of these ASCII bytes.
fn runs(text: &str, belongs: impl Fn(u8) -> bool) -> impl Iterator<Item = Span> {
    let (bytes, mut position) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = position + bytes[position..].iter().position(|byte| belongs(*byte))?;
        position = run_end(text, start, &belongs);
        Some(start..position)
    })
}

fn run_end(text: &str, start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    start + text.as_bytes()[start..].iter().take_while(|byte| belongs(**byte)).count()
}

/// As much of a value as is read in order to judge it.
fn head(text: &str) -> &str {
    const JUDGED_BYTES: usize = 128;
    &text[..text.floor_char_boundary(JUDGED_BYTES)]
}
