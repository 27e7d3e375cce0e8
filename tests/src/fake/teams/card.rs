//! A card's limits, and what a person would read. `.ci/teams` checks the same cards with Microsoft's own tools.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde_json::Value;
use usher_core::common::digest::short_digest;
use usher_core::reply::Table;

use crate::{Button, Shown, Sight, Upload};

/// What Microsoft guarantees, in UTF-16 and without pictures.
const MAX_BYTES: usize = 80_000;
const MAX_ACTIONS: usize = 6;

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\{\{DATE\([-0-9]{10}T[:0-9]{8}Z, SHORT\)\}\} \{\{TIME\([-0-9]{10}T[:0-9]{8}Z\)\}\}$")
        .unwrap()
});
/// What Teams would not show as it is, even in a run.
static LIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\{(?:DATE|TIME)\(|<at>|  ").unwrap());

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn mentions(activity: &Value) -> &[Value] {
    list(&activity["attachments"][0]["content"]["msteams"]["entities"])
}

pub fn notified(activity: &Value) -> Vec<String> {
    let name = |mention: &Value| Some(mention["mentioned"]["id"].as_str()?.strip_prefix("29:")?.to_owned());
    mentions(activity).iter().filter_map(name).collect()
}

#[derive(Default)]
struct Reader<'a> {
    mentions: &'a [Value],
    mentioned: usize,
    picture_chars: usize,
    files: Vec<(String, Vec<u8>)>,
}

impl Reader<'_> {
    fn lines(&mut self, elements: &Value) -> Result<String, String> {
        let mut lines: Vec<String> = Vec::new();
        for element in list(elements) {
            match element["type"].as_str().unwrap_or_default() {
                "RichTextBlock" if !list(&element["inlines"]).is_empty() => {
                    lines.push(list(&element["inlines"]).iter().map(run).collect::<Result<_, _>>()?)
                }
                "Container" => lines.push(self.lines(&element["items"])?),
                "Table" => lines.push(self.table(element)?),
                "TextBlock" => *lines.last_mut().ok_or("mentions of nothing")? += &self.people(element)?,
                "Image" => {
                    let url = element["url"].as_str().unwrap_or_default();
                    let data = url.strip_prefix("data:image/png;base64,").ok_or("a picture is fetched")?;
                    self.picture_chars += data.len();
                    let bytes = BASE64_STANDARD.decode(data).map_err(|error| error.to_string())?;
                    self.files.push((element["altText"].as_str().ok_or("no altText")?.to_owned(), bytes));
                }
                _ => return Err(format!("an element is empty or unknown: {element}")),
            }
        }
        Ok(lines.join("\n"))
    }

    /// A `TextBlock` is Markdown, so it may hold nothing but mentions.
    fn people(&mut self, block: &Value) -> Result<String, String> {
        let (mut rest, mut read) = (block["text"].as_str().unwrap_or_default(), String::new());
        while !rest.is_empty() {
            let mention = self.mentions.get(self.mentioned).ok_or("a text block holds more than mentions")?;
            let marked = mention["text"].as_str().unwrap_or_default();
            rest = rest.strip_prefix(marked).ok_or("a mention does not match its entity")?.trim_start();
            read += &format!(" @{}", mention["mentioned"]["name"].as_str().ok_or("a mention has no name")?);
            self.mentioned += 1;
        }
        Ok(read)
    }

    fn table(&mut self, table: &Value) -> Result<String, String> {
        let mut rows = Vec::new();
        for row in list(&table["rows"]) {
            if list(&row["cells"]).len() != list(&table["columns"]).len() {
                return Err("a row does not fit the columns".into());
            }
            rows.push(
                list(&row["cells"])
                    .iter()
                    .map(|cell| self.lines(&cell["items"]))
                    .collect::<Result<_, _>>()?,
            );
        }
        if table.to_string().contains("\\n") {
            return Err("a cell of two lines looks like two rows".into());
        }
        Ok(Table { headings: rows.remove(0), rows }.to_string())
    }

    /// A button that unfolds another one counts as that one, and a button that unfolds text as a file.
    fn button(&mut self, action: &Value) -> Result<Option<Button>, String> {
        let title = action["title"].as_str().ok_or("a button has no title")?;
        match (action["type"].as_str(), title.strip_prefix("Show ")) {
            (Some("Action.Execute"), _) if action["verb"].is_string() && action["data"].is_object() => {
                Ok(Some(Button { label: title.to_owned(), native: action.clone() }))
            }
            (Some("Action.ShowCard"), Some(name)) => {
                let text = self.lines(&action["card"]["body"])?;
                self.files.push((name.to_owned(), text.into_bytes()));
                Ok(None)
            }
            (Some("Action.ShowCard"), None) => self.button(&action["card"]["actions"][0]),
            _ => Err(format!("a button is malformed: {action}")),
        }
    }
}

fn run(run: &Value) -> Result<String, String> {
    let text = run["text"].as_str().filter(|text| !text.is_empty()).ok_or("a run has no text")?;
    Ok(match TIME.is_match(text) {
        true => "(time)".to_owned(),
        false => LIVE.replace_all(text, "LIVE:$0").replace('\u{a0}', " ").replace('\u{200b}', ""),
    })
}

/// The message, and the files that its card holds.
pub fn shown(sight: Sight, activity: Value) -> Result<(Shown, Vec<Upload>), String> {
    let [attachment] = list(&activity["attachments"]) else { return Err("there is not one card".into()) };
    let card = &attachment["content"];
    if attachment["contentType"] != "application/vnd.microsoft.card.adaptive" || !activity["text"].is_null() {
        return Err("the message is not a card alone, so Teams would split it".into());
    }
    let mut reader = Reader { mentions: mentions(&activity), ..Reader::default() };
    let text = reader.lines(&card["body"])?;
    let buttons: Result<Vec<_>, _> =
        list(&card["actions"]).iter().map(|action| reader.button(action)).collect();
    let bytes = 2 * (activity.to_string().encode_utf16().count() - reader.picture_chars);
    if bytes > MAX_BYTES || list(&card["actions"]).len() > MAX_ACTIONS {
        return Err(format!("a message of {bytes} bytes is too large, or has too many buttons"));
    }
    if reader.mentioned != reader.mentions.len() {
        return Err("an entity has no mention".into());
    }
    keep(card);
    let files =
        reader.files.into_iter().map(|(name, bytes)| Upload { name, bytes, sight: sight.clone() }).collect();
    Ok((Shown { sight, text, buttons: buttons?.into_iter().flatten().collect(), native: activity }, files))
}

/// Saves the card under the name of its test, in the folder that `USHER_CARDS` names.
fn keep(card: &Value) {
    let Some(folder) = std::env::var_os("USHER_CARDS") else { return };
    let (test, card) = (std::thread::current(), card.to_string());
    let name =
        format!("{}.{}.json", test.name().unwrap_or("card").replace("::", "-"), short_digest(&[&card], 6));
    std::fs::write(std::path::Path::new(&folder).join(name), card).unwrap();
}
