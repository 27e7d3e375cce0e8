//! The HTML of a Teams message, undone.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use usher_core::catalogue::line::undecorated;

/// Only the tags that Teams writes, so that `Vec<u8>` survives in a message that came without its HTML.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let names = "a|at|attachment|b|blockquote|br|code|codeblock|div|em|emoji|h[1-6]|hr|i|img|li|ol|p|pre|\
                 quoted|s|span|strike|strong|table|tbody|td|th|thead|tr|u|ul";
    Regex::new(&format!(r#"<(/?)({names})((?:\s(?:[^<>"]|"[^"]*")*)?/?)>"#)).expect("a constant pattern")
});
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([a-z]+)="([^"]*)""#).expect("a constant pattern"));
static ENTITY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("&#?[0-9A-Za-z]{1,8};").expect("a constant pattern"));

/// One of an activity's `entities`. Without one, what looks like a mention is text.
pub struct Mention {
    /// Teams sends a mention for each word of a name.
    pub name: String,
    /// Whom it names; `None` is the door.
    pub whom: Option<String>,
}

/// An element whose text is rewritten when it closes, with where that text starts.
enum Open {
    Mention(usize),
    Link(usize, String),
}

#[derive(Default)]
struct Reader {
    typed: String,
    open: Option<Open>,
    quotes: usize,
    fences: usize,
    /// Where the last mention stands in `typed`, and whom it named.
    last_mention: Option<(usize, Option<String>)>,
    /// Of the first and the latest mention of the door.
    door: Option<[std::ops::Range<usize>; 2]>,
}

/// The message as it was typed, without a mention of the door at its start or end.
pub fn as_typed(html: &str, mentions: &[Mention]) -> String {
    let (mut reader, mut mentions, mut read) = (Reader::default(), mentions.iter().peekable(), 0);
    for tag in TAG.captures_iter(html) {
        let whole = tag.get(0).expect("every match has one");
        reader.text(&decoded(&html[read..whole.start()]));
        read = whole.end();
        let attribute = |name| {
            ATTRIBUTE.captures_iter(&tag[3]).find(|found| &found[1] == name).map(|found| decoded(&found[2]))
        };
        let is_a = |kind| attribute("itemtype").is_some_and(|url| url.ends_with(kind));
        match (&tag[2], tag[1].is_empty(), &reader.open) {
            ("at", true, _) => reader.open = Some(Open::Mention(reader.start())),
            ("span", true, _) if is_a("/Mention") => reader.open = Some(Open::Mention(reader.start())),
            ("at" | "span", false, &Some(Open::Mention(start))) => {
                let name = reader.typed[start..].trim().to_owned();
                if let Some(mention) = mentions.next_if(|mention| decoded(&mention.name).trim() == name) {
                    reader.mention(start, &mention.whom);
                }
                reader.open = None;
            }
            ("a", true, None) => reader.open = attribute("href").map(|url| Open::Link(reader.start(), url)),
            ("a", false, Some(Open::Link(..))) => reader.close_link(),
            ("img", true, _) if is_a("/Emoji") => reader.text(&attribute("alt").unwrap_or_default()),
            ("emoji", true, _) => reader.text(&attribute("alt").unwrap_or_default()),
            ("br", true, _) => reader.text("\n"),
            ("td" | "th", false, _) => reader.text(" "),
            ("code", ..) if reader.fences == 0 => reader.text("`"),
            ("pre" | "codeblock", opens, _) => {
                let was_inside = reader.fences > 0;
                reader.fences = if opens { reader.fences + 1 } else { reader.fences.saturating_sub(1) };
                if was_inside != (reader.fences > 0) {
                    reader.end_line();
                    reader.text("```\n");
                }
            }
            ("blockquote", opens, _) => {
                reader.end_line();
                reader.quotes = if opens { reader.quotes + 1 } else { reader.quotes.saturating_sub(1) };
            }
            ("p" | "div" | "li" | "tr" | "hr" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6", ..) => {
                reader.end_line()
            }
            _ => {}
        }
    }
    reader.text(&decoded(&html[read..]));
    reader.without_door()
}

/// Teams writes a no-break space for many an ordinary one.
fn decoded(html: &str) -> String {
    let character = |entity: &Captures| match &entity[0] {
        "&nbsp;" => " ".to_owned(),
        entity => quick_xml::escape::unescape(entity).unwrap_or(entity.into()).into_owned(),
    };
    ENTITY.replace_all(html, character).replace('\u{a0}', " ").replace('\r', "")
}

impl Reader {
    fn is_at_line_start(&self) -> bool {
        self.typed.is_empty() || self.typed.ends_with('\n')
    }

    /// Where the next text will stand. Every line of a quotation is marked, so that none counts as the person's own.
    fn start(&mut self) -> usize {
        if self.quotes > 0 && self.is_at_line_start() {
            self.typed.push_str("> ");
        }
        self.typed.len()
    }

    fn text(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            // Teams puts line breaks between its blocks.
            if line != "\n" || self.fences > 0 || !self.is_at_line_start() {
                self.start();
                self.typed.push_str(line);
            }
        }
    }

    fn end_line(&mut self) {
        if !self.is_at_line_start() {
            self.typed.push('\n');
        }
    }

    fn mention(&mut self, start: usize, whom: &Option<String>) {
        let goes_on = |(end, last): &(usize, _)| last == whom && self.typed[*end..start].trim().is_empty();
        let same_name_from = self.last_mention.take().filter(goes_on).map(|(end, _)| end);
        match (whom, same_name_from) {
            (Some(_), Some(end)) => self.typed.truncate(end),
            (Some(id), None) => self.typed.replace_range(start.., &format!("@{id}")),
            (None, _) => {
                self.typed.insert_str(start, if same_name_from.is_some() { "" } else { "@" });
                let here = start..self.typed.len();
                let [first, latest] = self.door.get_or_insert([here.clone(), here.clone()]);
                *latest = same_name_from.map_or(start, |_| latest.start)..here.end;
                if first.start == latest.start {
                    *first = latest.clone();
                }
            }
        }
        self.last_mention = Some((self.typed.len(), whom.clone()));
    }

    /// Teams links an address by itself, and may show a page's title in its place.
    fn close_link(&mut self) {
        let Some(Open::Link(start, url)) = self.open.take() else { return };
        let label = self.typed[start..].trim().trim_end_matches('/').to_lowercase();
        let address = url.trim_end_matches('/').to_lowercase();
        let bare = address.split_once(':').map_or("", |(_, rest)| rest.trim_start_matches('/'));
        if label.ends_with('…') || label.ends_with("...") {
            self.typed.truncate(start);
            self.text(&url);
        } else if label != address && label != bare && !address.starts_with("tel:") {
            self.text(&format!(" ({url})"));
        }
    }

    fn without_door(mut self) -> String {
        if let Some([first, latest]) = self.door {
            let is_last = !self.typed[latest.end..].contains(char::is_alphanumeric);
            if is_last {
                self.typed.replace_range(latest.clone(), "");
            }
            let own_line = self.typed[..first.start].rsplit('\n').next().unwrap_or_default();
            if undecorated(own_line).trim().is_empty() && !(is_last && first == latest) {
                let rest = &self.typed[first.end..];
                let end = self.typed.len() - rest.trim_start_matches([':', ',', ' ']).len();
                // A colon may also open an emoji.
                let end = if undecorated(rest).starts_with([':', ',']) { end } else { first.end };
                self.typed.replace_range(first.start..end, "");
            }
        }
        self.typed.trim().to_owned()
    }
}
