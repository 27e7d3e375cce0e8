//! A reply as Block Kit, within Slack's limits.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use usher_core::common::ids::{PersonId, RequestId, ThreadId};
use usher_core::reply::{Buttons, Part, Reply, Span, label};
use usher_core::request::{Place, Terms, Token};

use super::markup::escape;
use super::{GROUP_PREFIX, REALM};

/// A section's text may have 3,000 characters; the rest is for a code fence.
const SECTION_CHARS: usize = 2_990;
/// What `chat.update` takes as `text`, which Slack counts in bytes, less an ellipsis.
const FALLBACK_BYTES: usize = 3_990;

pub const RUN: &str = "run";
pub const CANCEL: &str = "cancel";
pub const CHOICE: &str = "choice";

/// A button's `value`, which Slack sends back with the click.
#[derive(Serialize, Deserialize)]
pub struct Pressed {
    #[serde(flatten)]
    pub meaning: Meaning,
    pub thread: Option<ThreadId>,
    pub private: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Meaning {
    Offer { token: Token, line: String, requester: PersonId },
    Choice { question: RequestId, text: String },
}

/// With link previews off: Slack would fetch any URL that a model or a backend wrote.
pub fn message(reply: &Reply, place: &Place) -> Value {
    let buttons =
        reply.buttons.iter().map(|buttons| json!({"type": "actions", "elements": elements(buttons, place)}));
    let blocks: Vec<_> = reply.parts.iter().flat_map(blocks).chain(buttons).collect();
    let mut text = escape(&reply.to_string());
    if text.len() > FALLBACK_BYTES {
        text.truncate(text.floor_char_boundary(FALLBACK_BYTES));
        // Half an entity would show as it is.
        text.truncate(text.rfind(['&', ';']).filter(|at| text[*at..].starts_with('&')).unwrap_or(text.len()));
        text.push('…');
    }
    json!({"text": text, "blocks": blocks, "mrkdwn": false, "parse": "none", "unfurl_links": false, "unfurl_media": false})
}

fn plain(text: &str) -> Value {
    json!({"type": "plain_text", "text": text, "emoji": false})
}

fn marked_up(text: &str) -> Value {
    json!({"type": "mrkdwn", "text": text, "verbatim": true})
}

/// Slack's markup has no way to escape its own signs, so text that holds them goes as plain text.
fn blocks(part: &Part) -> Vec<Value> {
    let whole = part.to_string();
    let texts: Vec<_> = match part {
        Part::Block(text) if !text.contains('`') => {
            pieces(text, SECTION_CHARS).iter().map(|piece| marked_up(&format!("```\n{piece}\n```"))).collect()
        }
        Part::Text(spans) | Part::Note(spans) if let Some(text) = with_markup(spans) => {
            vec![marked_up(&text)]
        }
        _ => pieces(&whole, SECTION_CHARS).iter().map(|piece| plain(piece)).collect(),
    };
    let block = |text| match part {
        Part::Note(_) => json!({"type": "context", "elements": [text]}),
        Part::Text(_) | Part::Block(_) => json!({"type": "section", "text": text}),
    };
    texts.into_iter().map(block).collect()
}

/// Nothing when the spans need no markup, or could not be shown faithfully in it.
fn with_markup(spans: &[Span]) -> Option<String> {
    let has_mention = spans.iter().any(|span| matches!(span, Span::Person(_) | Span::Notify(_)));
    let mention = |id: &str| match (id.split_once(':'), id.strip_prefix(GROUP_PREFIX)) {
        (Some((REALM, user)), _) => format!("<@{}>", escape(user)),
        (_, Some(group)) => format!("<!subteam^{}>", escape(group)),
        _ => escape(id),
    };
    let written = |span: &Span| match span {
        Span::Text(text) => (has_mention || !text.contains(['*', '_', '~', '`'])).then(|| escape(text)),
        Span::Code(code) => (!code.contains(['`', '\n'])).then(|| format!("`{}`", escape(code))),
        Span::Person(person) => Some(mention(person.as_str())),
        Span::Notify(member) => Some(mention(member)),
        Span::Time(time) => {
            Some(format!("<!date^{}^{{date_short_pretty}} at {{time}}|{span}>", time.as_second()))
        }
    };
    let text: String = spans.iter().map(written).collect::<Option<_>>()?;
    (!spans.iter().all(|span| matches!(span, Span::Text(_))) && text.len() <= SECTION_CHARS).then_some(text)
}

/// The text, escaped, in pieces of at most `max` characters that break at line ends where they can.
fn pieces(text: &str, max: usize) -> Vec<String> {
    let (mut pieces, mut size) = (vec![String::new()], 0);
    for line in text.split_inclusive('\n') {
        let whole = [escape(line)];
        let characters =
            || line.chars().map(|character| escape(character.encode_utf8(&mut [0; 4]))).collect();
        let units: Vec<_> = if whole[0].encode_utf16().count() <= max { whole.into() } else { characters() };
        for unit in units {
            let length = unit.encode_utf16().count();
            size += length;
            match pieces.last_mut() {
                Some(piece) if size <= max => piece.push_str(&unit),
                _ => (size, _) = (length, pieces.push(unit)),
            }
        }
    }
    pieces.retain(|piece| !piece.trim().is_empty());
    pieces
}

fn elements(buttons: &Buttons, place: &Place) -> Vec<Value> {
    let button = |action: &str, label: &str, meaning, place: &Place| {
        let pressed = Pressed { meaning, thread: place.thread.clone(), private: place.private };
        json!({"type": "button", "action_id": action, "text": plain(label), "value": json!(pressed).to_string()})
    };
    match buttons {
        Buttons::Offer { terms: Terms { line, requester, place }, run, cancel, dangerous } => {
            let meaning = |token: &Token| Meaning::Offer {
                token: token.clone(),
                line: line.clone(),
                requester: requester.clone(),
            };
            let mut run = button(RUN, label::RUN, meaning(run), place);
            run["style"] = if *dangerous { "danger" } else { "primary" }.into();
            if *dangerous {
                let (title, text) = (plain(label::CONFIRM_TITLE), plain(label::CONFIRM_TEXT));
                run["confirm"] = json!({"title": title, "text": text, "confirm": plain(label::RUN), "deny": plain(label::CONFIRM_NO), "style": "danger"});
            }
            vec![run, button(CANCEL, label::CANCEL, meaning(cancel), place)]
        }
        Buttons::Choices { question, choices } => {
            let choice = |(at, text): (usize, &String)| {
                button(
                    &format!("{CHOICE}-{at}"),
                    text,
                    Meaning::Choice { question: question.clone(), text: text.clone() },
                    place,
                )
            };
            choices.iter().enumerate().map(choice).collect()
        }
    }
}
