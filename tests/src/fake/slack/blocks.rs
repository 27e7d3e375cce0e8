//! Block Kit's limits, and what a person would read.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::name_of;
use crate::{Button, Shown, Sight};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new("<([^>]*)>").unwrap());
static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?s)```\n(.*?)\n```|`([^`\n]*)`").unwrap());
static STYLED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)\*.+\*|\b_.+_\b|~.+~|^&gt;|:[a-z_]+:").unwrap());
/// Slack folds a section from about here, unless it is told to expand it.
const FOLDED_CHARS: usize = 300;

fn within(value: &Value, max: usize) -> Result<&str, String> {
    let fitting = value.as_str().filter(|text| (1..=max).contains(&text.encode_utf16().count()));
    fitting.ok_or_else(|| format!("invalid_blocks: a text must have 1 to {max} characters"))
}

fn read(object: &Value, max: usize) -> Result<String, String> {
    let mut text = within(&object["text"], max)?.to_owned();
    if object["type"] == "mrkdwn" {
        let token = |found: &Captures| match found[1].split_once('^') {
            _ if found[1].starts_with("http") && !found[1].contains('|') => found[1].to_owned(),
            Some(("!date", _)) => "(time)".to_owned(),
            Some(("!subteam", group)) => format!("@{}", name_of(group)),
            _ => found[1]
                .strip_prefix('@')
                .map_or_else(|| format!("LIVE:{}", &found[1]), |user| format!("@{}", name_of(user))),
        };
        if STYLED.is_match(&CODE.replace_all(&TOKEN.replace_all(&text, "x"), "x")) {
            return Err(format!("Slack would style some of {text:?}"));
        }
        text = CODE.replace_all(&TOKEN.replace_all(&text, token), "$1$2").into_owned();
        if object["verbatim"] != true {
            return Err("text that is not verbatim would be linked".into());
        }
    }
    Ok(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
}

fn read_rich_text(block: &Value) -> Result<String, String> {
    let [part] = block["elements"].as_array().map_or(&[][..], Vec::as_slice) else {
        return Err("invalid_blocks: rich text has no elements".into());
    };
    let (is_code, elements) = (part["type"] == "rich_text_preformatted", part["elements"].as_array());
    let read = |element: &Value| match element["type"].as_str() {
        Some("text") => within(&element["text"], 12_000).map(str::to_owned),
        Some("link") if element["text"].is_null() => within(&element["url"], 3_000).map(str::to_owned),
        Some("user") if !is_code => Ok(format!("@{}", name_of(within(&element["user_id"], 20)?))),
        Some("usergroup") if !is_code => Ok(format!("@{}", name_of(within(&element["usergroup_id"], 20)?))),
        Some("date") if !is_code && element["timestamp"].is_i64() => Ok("(time)".into()),
        _ => Err(format!("invalid_blocks: {element}")),
    };
    elements.ok_or("invalid_blocks: rich text has no elements")?.iter().map(read).collect()
}

pub fn shown(sight: Sight, message: Value) -> Result<Shown, String> {
    let blocks = message["blocks"]
        .as_array()
        .filter(|blocks| blocks.len() <= 50)
        .ok_or("invalid_blocks: at most 50")?;
    if message["text"].as_str().is_some_and(|text| text.len() > 4_000) {
        return Err("msg_too_long".into());
    }
    if within(&message["text"], 4_000)?.contains('<')
        || message["unfurl_links"] != false
        || message["unfurl_media"] != false
    {
        return Err("the message could mention someone or fetch a link".into());
    }
    let (mut lines, mut buttons) = (Vec::new(), Vec::<Button>::new());
    let has_run = blocks.iter().any(|block| block["elements"][0]["action_id"] == "run");
    for block in blocks {
        match block["type"].as_str() {
            Some("section") if has_run && block["expand"] != true => {
                let text = read(&block["text"], 3_000)?;
                lines.push(usher_core::common::text::clip(&text, FOLDED_CHARS))
            }
            Some("rich_text") => lines.push(read_rich_text(block)?),
            Some("section") => lines.push(read(&block["text"], 3_000)?),
            Some("context") => lines.push(read(&block["elements"][0], 3_000)?),
            Some("actions") => {
                for button in block["elements"]
                    .as_array()
                    .filter(|all| (1..=25).contains(&all.len()))
                    .ok_or("invalid_blocks: 1 to 25 elements")?
                {
                    within(&button["value"], 2_000).and(within(&button["action_id"], 255))?;
                    if buttons.iter().any(|other| other.native["action_id"] == button["action_id"]) {
                        return Err("invalid_blocks: an action_id is repeated".into());
                    }
                    for (part, max) in [("title", 100), ("text", 300), ("confirm", 30), ("deny", 30)] {
                        button.get("confirm").map(|dialog| read(&dialog[part], max)).transpose()?;
                    }
                    buttons.push(Button { label: read(&button["text"], 75)?, native: button.clone() });
                }
            }
            other => return Err(format!("invalid_blocks: {other:?}")),
        }
    }
    let text = if blocks.is_empty() { read(&message, 4_000)? } else { lines.join("\n") };
    Ok(Shown { sight, text, buttons, native: message })
}
