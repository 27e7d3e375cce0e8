//! A message's limits, and what a person would read.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::name_of;
use crate::{Button, Shown, Sight};

const SUPPRESS_EMBEDS: u64 = 1 << 2;
pub const EPHEMERAL: u64 = 1 << 6;
const FIELDS: &[&str] = &[
    "content",
    "embeds",
    "allowed_mentions",
    "components",
    "attachments",
    "flags",
    "nonce",
    "enforce_nonce",
];

/// Read from left to right, as Discord's client does. `live` is what would format someone's text.
static MARKDOWN: LazyLock<Regex> = LazyLock::new(|| {
    let rules = [
        r"```\n(?<fence>(?s:.*?))\n?```",
        r"`(?<code>[^`]+)`",
        r"\\(?<escaped>[[:punct:]])",
        r"<(?<address>https?://[^\s>]+)>",
        r"<@&?(?<mention>\d+)>",
        r"(?<time><t:\d+:f>)",
        r"^-# ",
        r"(?<live>[*_~`|<\[]|^ *[#>-]|@everyone|@here|://)",
    ];
    Regex::new(&format!("(?m){}", rules.join("|"))).unwrap()
});

pub fn within(value: &Value, size: RangeInclusive<usize>) -> Result<&str, String> {
    let fitting = value.as_str().filter(|text| size.contains(&text.chars().count()));
    fitting.ok_or_else(|| format!("a text must have {size:?} characters"))
}

fn list(value: &Value, max: usize) -> Result<&[Value], String> {
    value
        .as_array()
        .map(Vec::as_slice)
        .filter(|all| all.len() <= max)
        .ok_or(format!("a list must have at most {max} items"))
}

fn read(markdown: &str) -> String {
    let seen = |found: &Captures| {
        let group = |name| found.name(name).map(|group| group.as_str());
        let plain = ["code", "escaped", "address"].into_iter().find_map(group).map(str::to_owned);
        plain
            .or(group("fence").map(|text| text.replace('\u{200b}', "")))
            .or(group("mention").map(|id| format!("@{}", name_of(id))))
            .or(group("time").map(|_| "(time)".to_owned()))
            .or(group("live").map(|sign| format!("LIVE:{sign}")))
            .unwrap_or_default()
    };
    MARKDOWN.replace_all(markdown, seen).into_owned()
}

/// Those whom the content mentions and `allowed_mentions` lets through.
pub fn notified(message: &Value) -> Vec<String> {
    let content = message["content"].as_str().unwrap_or_default();
    let of_kind = |(kind, sign): (&str, &'static str)| {
        let ids =
            message["allowed_mentions"][kind].as_array().into_iter().flatten().filter_map(Value::as_str);
        ids.filter(move |id| content.contains(&format!("<{sign}{id}>"))).map(name_of)
    };
    [("users", "@"), ("roles", "@&")].into_iter().flat_map(of_kind).collect()
}

pub fn shown(sight: Sight, message: Value) -> Result<Shown, String> {
    if let Some(field) =
        message.as_object().ok_or("no message")?.keys().find(|key| !FIELDS.contains(&key.as_str()))
    {
        return Err(format!("a message has no field {field}"));
    }
    if message["allowed_mentions"]["parse"] != json!([]) {
        return Err("the message could notify anyone that it mentions".into());
    }
    let has_previews = message["flags"].as_u64().unwrap_or_default() & SUPPRESS_EMBEDS == 0;
    let content = within(&message["content"], 0..=2_000)?;
    let text = match list(&message["embeds"], 1)? {
        [embed] if has_previews => within(&embed["description"], 1..=4_096)?,
        _ => content,
    };
    if text.trim().is_empty() || (has_previews && content.contains("://")) {
        return Err("the message is empty, or could fetch a link".into());
    }
    let mut buttons = Vec::<Button>::new();
    for row in list(&message["components"], 5)? {
        for button in list(&row["components"], 5)? {
            let id = within(&button["custom_id"], 1..=100)?;
            let is_button =
                row["type"] == 1 && button["type"] == 2 && matches!(button["style"].as_u64(), Some(1..=4));
            if !is_button || buttons.iter().any(|other| other.native["custom_id"] == id) {
                return Err("a button is malformed, or its custom_id is repeated".into());
            }
            buttons
                .push(Button { label: within(&button["label"], 1..=80)?.to_owned(), native: button.clone() });
        }
    }
    Ok(Shown { sight, text: read(text), buttons, native: message })
}
