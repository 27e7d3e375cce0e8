//! A person's message, read from its `rich_text` blocks.
//!
//! An event's `text` writes a bold `api` and a typed `*api*` alike. The blocks keep style apart from text.

use serde_json::Value;

use super::markup::escape;

/// The message in Slack's markup, less its style marks. Nothing when it has no such blocks, or
/// holds an element that is not known here: `text` then says more than the blocks would.
pub fn unstyled(blocks: &Value, text: &str) -> Option<String> {
    let mut paragraphs = Vec::new();
    for block in blocks.as_array().filter(|blocks| !blocks.is_empty())? {
        for element in elements(block).filter(|_| block["type"] == "rich_text")? {
            paragraphs.push(paragraph(element, text)?);
        }
    }
    let lines: Vec<_> = paragraphs.iter().map(|text| text.strip_suffix('\n').unwrap_or(text)).collect();
    Some(lines.join("\n"))
}

fn elements(parent: &Value) -> Option<&Vec<Value>> {
    parent["elements"].as_array()
}

fn paragraph(element: &Value, text: &str) -> Option<String> {
    let written = match element["type"].as_str()? {
        "rich_text_section" | "rich_text_quote" => section(element, text)?,
        "rich_text_preformatted" => format!("```{}```", run(elements(element)?, text)?),
        "rich_text_list" => {
            let item = |(item, number): (&Value, u32)| {
                let sign = if element["style"] == "ordered" { format!("{number}.") } else { "•".into() };
                Some(format!("{sign} {}", section(item, text)?))
            };
            elements(element)?.iter().zip(1..).map(item).collect::<Option<Vec<_>>>()?.join("\n")
        }
        _ => return None,
    };
    // A quote keeps its sign, because what someone quotes is not their own order.
    let is_quoted = element["type"] == "rich_text_quote" || element["border"] == 1;
    Some(if is_quoted { written.lines().map(|line| format!("&gt; {line}\n")).collect() } else { written })
}

fn section(section: &Value, text: &str) -> Option<String> {
    let is_code = |element: &Value| element["style"]["code"] == true;
    // What is struck through from end to end was taken back, and its marks keep it from being a line.
    let is_word = |element: &&Value| element["text"].as_str().is_some_and(|text| !text.trim().is_empty());
    let mut words = elements(section)?.iter().filter(is_word).peekable();
    if words.peek().is_some() && words.all(|word| word["style"]["strike"] == true) {
        return None;
    }
    let mut written = String::new();
    for alike in elements(section)?.chunk_by(|one, next| is_code(one) == is_code(next)) {
        let run = run(alike, text)?;
        if alike.iter().all(is_code) && needs_quotes(run.trim()) {
            written.extend(["`", &run, "`"]);
        } else {
            written.push_str(&run);
        }
    }
    Some(written)
}

/// A line reads backticks as quotes, which keep a value's spaces and its closing punctuation.
fn needs_quotes(code: &str) -> bool {
    !code.starts_with("--") && (code.contains(char::is_whitespace) || code.ends_with(['.', '?', '!']))
}

fn run(elements: &[Value], text: &str) -> Option<String> {
    elements.iter().map(|element| inline(element, text)).collect()
}

fn inline(element: &Value, text: &str) -> Option<String> {
    let field = |name: &str| element[name].as_str();
    // Only `text` has the name of a channel or a group.
    let token = |target: String| {
        let label = text.split_once(&format!("<{target}|")).and_then(|(_, rest)| rest.split_once('>'));
        label.map_or_else(|| format!("<{target}>"), |(label, _)| format!("<{target}|{label}>"))
    };
    Some(match field("type")? {
        "text" => escape(field("text")?),
        "link" => match field("text").filter(|label| !label.is_empty()) {
            Some(label) => format!("<{}|{}>", escape(field("url")?).replace('|', "%7C"), escape(label)),
            None => escape(field("url")?),
        },
        "emoji" => {
            let tone = element["skin_tone"].as_u64().map(|tone| format!(":skin-tone-{tone}:"));
            format!(":{}:{}", field("name")?, tone.unwrap_or_default())
        }
        "user" => token(format!("@{}", field("user_id")?)),
        "channel" => token(format!("#{}", field("channel_id")?)),
        "usergroup" => token(format!("!subteam^{}", field("usergroup_id")?)),
        "broadcast" => token(format!("!{}", field("range")?)),
        "color" => escape(field("value")?),
        _ => return None,
    })
}
