//! Messages that were not said to the door: a thread's earlier ones, and one that was forwarded.

use std::time::Duration;

use indexmap::IndexSet;
use jiff::Timestamp;
use serde_json::Value;
use usher_core::common::text::join;
use usher_core::request::Origin;

use super::inbound::time_of;
use super::{Api, plain_text};

/// Slack gives the oldest first, and gives some apps only one page a minute.
const PAGE: &str = "200";
/// The request waits for this, and can do without it.
const PATIENCE: Duration = Duration::from_secs(2);

pub async fn earlier(api: &Api, origin: &Origin) -> Vec<(Timestamp, String)> {
    let (Some(thread), Some(message)) = (&origin.place.thread, &origin.message) else { return Vec::new() };
    if thread.as_str() == message.as_str() {
        return Vec::new();
    }
    let query = [
        ("channel", origin.place.channel.as_str()),
        ("ts", thread.as_str()),
        ("latest", message.as_str()),
        ("limit", PAGE),
    ];
    let page = match tokio::time::timeout(PATIENCE, api.get("conversations.replies", &query)).await {
        Ok(Ok(page)) => page,
        failed => {
            let cause = failed
                .ok()
                .and_then(Result::err)
                .map_or("it took too long".to_owned(), |error| error.to_string());
            tracing::warn!(cause, "a thread's earlier messages could not be read");
            return Vec::new();
        }
    };
    let before = time_of(message.as_str());
    let read = |earlier: &Value| {
        Some((time_of(earlier["ts"].as_str()?).filter(|at| Some(*at) < before)?, words([earlier])?))
    };
    items(&page["messages"]).filter_map(read).collect()
}

/// Slack attaches a forwarded message as it does one that is linked to.
pub fn forwarded(event: &Value) -> Option<String> {
    words(
        items(&event["attachments"])
            .filter(|attached| attached["is_share"] == true || attached["is_msg_unfurl"] == true),
    )
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A bot's words may be only in its blocks or attachments, and may be in several of them.
fn words<'v>(messages: impl IntoIterator<Item = &'v Value>) -> Option<String> {
    let mut found = IndexSet::new();
    messages.into_iter().for_each(|message| gather(message, &mut found));
    Some(join(found.iter().map(|text| plain_text(text, None)), "\n")).filter(|text| !text.trim().is_empty())
}

fn gather<'v>(value: &'v Value, found: &mut IndexSet<&'v str>) {
    match value {
        Value::String(text) if !text.trim().is_empty() => _ = found.insert(text),
        Value::Array(items) => items.iter().for_each(|item| gather(item, found)),
        // Buttons say nothing of the matter.
        Value::Object(_) if value["type"] != "actions" => {
            // What a person typed is in `text`, and again, piece by piece, in its rich text.
            let has_text = value["text"].as_str().is_some_and(|text| !text.is_empty());
            let before = found.len();
            for key in ["pretext", "title", "text", "value", "fields", "elements", "attachments"] {
                gather(&value[key], found);
            }
            let blocks = items(&value["blocks"]).filter(|block| !(has_text && block["type"] == "rich_text"));
            blocks.for_each(|block| gather(block, found));
            if found.len() == before {
                gather(&value["fallback"], found);
            }
        }
        _ => {}
    }
}
