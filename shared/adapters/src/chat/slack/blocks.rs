//! A reply as Block Kit, within Slack's limits.

use serde_json::{Value, json};
use usher_core::common::links;
use usher_core::reply::{Buttons, Part, Reply, Span};
use usher_core::request::{Member, Place, Surface};

use super::REALM;
use super::buttons::elements;
use super::markup::escape;

/// A section's text may have 3,000 characters; the rest is for a code fence.
const SECTION_CHARS: usize = 2_990;
/// What `chat.update` takes as `text`, which Slack counts in bytes, less an ellipsis.
const FALLBACK_BYTES: usize = 3_990;

const DATE_FORMAT: &str = "{date_short_pretty} at {time}";

/// With link previews off: Slack would fetch any URL that a model or a backend wrote.
pub fn message(reply: &Reply, place: &Place) -> Value {
    let reply = &reply.beside_picture();
    let buttons =
        reply.buttons.iter().map(|buttons| json!({"type": "actions", "elements": elements(buttons, place)}));
    let blocks: Vec<_> = reply.parts.iter().flat_map(|part| blocks(part, reply)).chain(buttons).collect();
    let mut text = escape(&reply.to_string());
    if text.len() > FALLBACK_BYTES {
        text.truncate(text.floor_char_boundary(FALLBACK_BYTES));
        // Half an entity would show as it is.
        text.truncate(text.rfind(['&', ';']).filter(|at| text[*at..].starts_with('&')).unwrap_or(text.len()));
        text.push('…');
    }
    json!({"text": text, "blocks": blocks, "mrkdwn": false, "parse": "none", "unfurl_links": false, "unfurl_media": false})
}

pub fn plain(text: &str) -> Value {
    json!({"type": "plain_text", "text": text, "emoji": false})
}

fn marked_up(text: &str) -> Value {
    json!({"type": "mrkdwn", "text": text, "verbatim": true})
}

/// Slack's markup has no way to escape its own signs. Text that holds them goes as plain text, or
/// as rich text where it needs a link, a mention or a fixed width.
fn blocks(part: &Part, reply: &Reply) -> Vec<Value> {
    let (whole, is_offer) = (part.to_string(), matches!(reply.buttons, Some(Buttons::Offer { .. })));
    let texts: Vec<_> = match part {
        Part::Text(spans) | Part::Note(spans) if let Some(text) = with_markup(spans) => {
            vec![marked_up(&text)]
        }
        Part::Text(spans) | Part::Note(spans) if spans.iter().any(is_live) => {
            return vec![rich_text("rich_text_section", spans)];
        }
        Part::Block(_) | Part::Table(_) | Part::Chart(_) if !whole.contains('`') => {
            let pieces = pieces(&whole, SECTION_CHARS, if is_offer { escape } else { with_links });
            pieces.iter().map(|piece| marked_up(&format!("```\n{piece}\n```"))).collect()
        }
        Part::Block(_) | Part::Table(_) | Part::Chart(_) if !is_offer && whole.contains('\n') => {
            return vec![rich_text("rich_text_preformatted", &Span::Text(whole).linked())];
        }
        _ => pieces(&whole, SECTION_CHARS, escape).iter().map(|piece| plain(piece)).collect(),
    };
    let block = |text| match part {
        Part::Note(_) => json!({"type": "context", "elements": [text]}),
        // Slack folds a long section, and would show Run under half a line.
        _ if is_offer => json!({"type": "section", "text": text, "expand": true}),
        _ => json!({"type": "section", "text": text}),
    };
    texts.into_iter().map(block).collect()
}

fn is_live(span: &Span) -> bool {
    matches!(span, Span::Link(_) | Span::Person(_) | Span::Notify(_))
}

fn with_links(line: &str) -> String {
    let (mut written, mut done) = (String::new(), 0);
    for link in links::find(line) {
        written.extend([&escape(&line[done..link.start]), "<", &escape(&line[link.clone()]), ">"]);
        done = link.end;
    }
    written + &escape(&line[done..])
}

enum Mention<'a> {
    User(&'a str),
    Group(&'a str),
}

/// Nothing for a member of another platform.
fn mention(span: &Span) -> Option<Mention<'_>> {
    match span {
        Span::Person(person) | Span::Notify(Member::Person(person)) if person.realm() == REALM => {
            Some(Mention::User(person.native()))
        }
        Span::Notify(member @ Member::Group(group)) if member.surface() == Some(Surface::Slack) => {
            Some(Mention::Group(group.native()))
        }
        _ => None,
    }
}

/// Whether Slack could read some of it as style, a quote or an emoji. An underscore inside a word is a letter.
fn looks_like_markup(text: &str) -> bool {
    let is_inside_word = |(at, _): (usize, &str)| {
        text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric)
    };
    let is_emoji_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_+-".contains(c));
    let between_colons = text.split_once(':').and_then(|(_, rest)| rest.rsplit_once(':'));
    text.contains(['*', '~', '`'])
        || !text.match_indices('_').all(is_inside_word)
        || text.lines().any(|line| line.starts_with('>'))
        || between_colons
            .is_some_and(|(between, _)| between.split(':').any(|name| is_emoji_name(name) && !is_clock(name)))
}

/// The minutes of `14:05:30`. No emoji has a name of two digits.
fn is_clock(name: &str) -> bool {
    name.len() == 2 && name.bytes().all(|byte| byte.is_ascii_digit())
}

/// Nothing when the spans need no markup, or could not be shown faithfully in it.
fn with_markup(spans: &[Span]) -> Option<String> {
    let written = |span: &Span| match (span, mention(span)) {
        (_, Some(Mention::User(id))) => Some(format!("<@{}>", escape(id))),
        (_, Some(Mention::Group(id))) => Some(format!("<!subteam^{}>", escape(id))),
        (Span::Text(text), _) => (!looks_like_markup(text)).then(|| escape(text)),
        (Span::Code(code), _) => (!code.contains(['`', '\n'])).then(|| format!("`{}`", escape(code))),
        (Span::Link(address), _) => Some(format!("<{}>", escape(address))),
        (Span::Time(time), _) => Some(format!("<!date^{}^{DATE_FORMAT}|{span}>", time.as_second())),
        (Span::Person(_) | Span::Notify(_), None) => Some(escape(&span.to_string())),
    };
    let text: String = spans.iter().map(written).collect::<Option<_>>()?;
    (!spans.iter().all(|span| matches!(span, Span::Text(_))) && text.len() <= SECTION_CHARS).then_some(text)
}

/// Slack reads no markup in the text of these elements.
fn rich_text(kind: &str, spans: &[Span]) -> Value {
    let element = |span: &Span| match (span, mention(span)) {
        (_, Some(Mention::User(id))) => json!({"type": "user", "user_id": id}),
        (_, Some(Mention::Group(id))) => json!({"type": "usergroup", "usergroup_id": id}),
        (Span::Code(code), _) => json!({"type": "text", "text": code, "style": {"code": true}}),
        (Span::Link(address), _) => json!({"type": "link", "url": address}),
        (Span::Time(time), _) => {
            json!({"type": "date", "timestamp": time.as_second(), "format": DATE_FORMAT, "fallback": span.to_string()})
        }
        (Span::Text(_) | Span::Person(_) | Span::Notify(_), None) => {
            json!({"type": "text", "text": span.to_string()})
        }
    };
    let elements: Vec<_> = spans.iter().map(element).filter(|element| element["text"] != "").collect();
    json!({"type": "rich_text", "elements": [{"type": kind, "elements": elements}]})
}

/// The text, escaped, in pieces of at most `max` characters that break at line ends where they can.
fn pieces(text: &str, max: usize, write_line: fn(&str) -> String) -> Vec<String> {
    let (mut pieces, mut size) = (vec![String::new()], 0);
    for line in text.split_inclusive('\n') {
        let whole = [write_line(line)];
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
