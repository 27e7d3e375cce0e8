//! A reply as an Adaptive Card, within the size of a Teams message.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use usher_core::common::ids::PersonId;
use usher_core::common::text::{clip, join};
use usher_core::reply::{self, Buttons, Content, File, Part, Reply, Span, label};
use usher_core::request::{Member, Place};

use super::buttons::{Pressed, actions};
use super::elements::{Style, block, grid, link, paragraph, runs, time};
use super::people::Account;

/// Microsoft guarantees 80 KB, counted in UTF-16 and without pictures. The rest is for the activity around the card.
const CARD_UNITS: usize = 38_000;
/// What Teams shows in a card.
const PICTURES: [&str; 3] = ["image/gif", "image/jpeg", "image/png"];
const MAX_PICTURE_BYTES: usize = 1024 * 1024;
/// Each is tried in turn on every part of a reply that is too large.
const CLIPPED_CHARS: [usize; 4] = [8_000, 2_000, 400, 40];
const SUMMARY_CHARS: usize = 80;
const NAME_CHARS: usize = 80;

/// The people whom a reply names, as far as Teams knows them.
pub type Names = HashMap<PersonId, Account>;

#[derive(Clone, Copy)]
enum Fit {
    Whole,
    /// A grid takes many times the room of its text.
    TablesAsText,
    Clipped(usize),
}

pub struct Card<'a> {
    reply: &'a Reply,
    names: &'a Names,
    here: Pressed,
}

impl<'a> Card<'a> {
    pub fn new(reply: &'a Reply, names: &'a Names, place: &Place) -> Self {
        Self { reply, names, here: Pressed::in_place(place) }
    }

    /// For a message that one person alone sees.
    pub(super) fn targeted(mut self) -> Self {
        self.here.targeted = true;
        self
    }

    /// The activity that carries the card.
    pub fn activity(&self) -> Value {
        let picture = self.reply.file.as_ref().filter(|file| is_picture(file));
        let reply = match &self.reply.file {
            Some(_) if picture.is_some() => self.reply.beside_picture(),
            Some(File { content: Content::Bytes(_), .. }) => self.reply.clone().then(reply::file_not_shown()),
            _ => self.reply.clone(),
        };
        let mut card = Value::Null;
        for fit in [Fit::Whole, Fit::TablesAsText].into_iter().chain(CLIPPED_CHARS.map(Fit::Clipped)) {
            card = self.card(&reply, fit);
            if units(&card) <= CARD_UNITS {
                break;
            }
        }
        if let Some(File { name, content: Content::Text(text), .. }) = &reply.file {
            let folded = self.folded(name, text, CARD_UNITS.saturating_sub(units(&card)));
            push(&mut card["actions"], folded);
        }
        if let Some(file) = picture {
            let url = format!("data:{};base64,{}", file.media_type, BASE64_STANDARD.encode(file.as_bytes()));
            let image =
                json!({"type": "Image", "url": url, "altText": file.name, "msteams": {"allowExpand": true}});
            push(&mut card["body"], image);
        }
        // What a notification shows.
        let opening = reply.parts.iter().find(|part| matches!(part, Part::Text(_)));
        let summary = opening.map(|part| clip(&part.to_string(), SUMMARY_CHARS).replace(['<', '>'], ""));
        let attachment = json!({"contentType": "application/vnd.microsoft.card.adaptive", "content": card});
        let mut activity = json!({"type": "message", "attachments": [attachment]});
        if let Some(summary) = summary {
            activity["summary"] = summary.into();
        }
        activity
    }

    fn card(&self, reply: &Reply, fit: Fit) -> Value {
        let is_offer = matches!(reply.buttons, Some(Buttons::Offer { .. }));
        let (mut body, mut entities) = (Vec::new(), Vec::new());
        for part in &reply.parts {
            if let (Part::Block(line), true) = (part, is_offer) {
                body.push(block(line, Style::Line));
                continue;
            }
            let too_long = match fit {
                Fit::Clipped(chars) => Some(chars).filter(|chars| part.to_string().chars().count() > *chars),
                Fit::Whole | Fit::TablesAsText => None,
            };
            body.push(match (part, too_long, fit) {
                (Part::Text(_) | Part::Note(_), Some(chars), _) => {
                    paragraph(runs(&clip(&part.to_string(), chars), Style::Plain))
                }
                (_, Some(chars), _) => block(&clip(&part.to_string(), chars), Style::Code),
                (Part::Text(spans), ..) => paragraph(self.inlines(spans)),
                (Part::Note(spans), ..) => self.note(spans),
                (Part::Table(table), _, Fit::Whole) => grid(table),
                (Part::Block(_) | Part::Table(_) | Part::Chart(_), ..) => {
                    block(&part.to_string(), Style::Code)
                }
            });
            let mentions = self.mentions(part);
            if !mentions.is_empty() {
                // Teams reads a mention only in a `TextBlock`, so this one holds nothing else.
                let text = join(mentions.iter().filter_map(|mention| mention["text"].as_str()), " ");
                body.push(json!({"type": "TextBlock", "text": text, "wrap": true, "spacing": "none"}));
                entities.extend(mentions);
            }
        }
        json!({
            "type": "AdaptiveCard", "version": "1.5", "body": body,
            "actions": reply.buttons.iter().flat_map(|buttons| actions(buttons, &self.here)).collect::<Value>(),
            "msteams": {"width": "Full", "entities": entities},
        })
    }

    fn inlines(&self, spans: &[Span]) -> Vec<Value> {
        // Those who are notified get a line of their own.
        let is_said = |span: &Span| !matches!(span, Span::Notify(_)) && *span != Span::from(" ");
        let said = &spans[..spans.iter().rposition(is_said).map_or(0, |last| last + 1)];
        let inline = |span: &Span| match span {
            Span::Text(text) => runs(text, Style::Plain),
            Span::Code(code) => runs(code, Style::Code),
            Span::Link(address) => link(address),
            Span::Person(person) => match self.name_of(person) {
                Some(name) => runs(&format!("@{name}"), Style::Bold),
                None => runs(person.as_str(), Style::Plain),
            },
            Span::Notify(_) => Vec::new(),
            Span::Time(at) => vec![time(*at)],
        };
        said.iter().flat_map(inline).collect()
    }

    fn note(&self, spans: &[Span]) -> Value {
        let mut inlines = self.inlines(spans);
        for run in &mut inlines {
            (run["size"], run["isSubtle"]) = ("small".into(), true.into());
        }
        paragraph(inlines)
    }

    /// Teams cannot notify a group of the directory, or someone who is not in the conversation.
    fn mentions(&self, part: &Part) -> Vec<Value> {
        let mention = |span: &Span| {
            let Span::Notify(Member::Person(person)) = span else { return None };
            let (id, name) = (&self.names.get(person)?.id, self.name_of(person)?);
            let text = format!("<at>{name}</at>");
            Some(json!({"type": "mention", "text": text, "mentioned": {"id": id, "name": name}}))
        };
        part.spans().iter().filter_map(mention).collect()
    }

    /// People choose their own names, so nothing is kept that could be markup.
    fn name_of(&self, person: &PersonId) -> Option<String> {
        let name = self.names.get(person)?.name.as_ref()?;
        let plain = name.replace(|c: char| !c.is_alphanumeric() && !" ,'-".contains(c), "");
        Some(clip(plain.trim(), NAME_CHARS)).filter(|name| !name.is_empty())
    }

    /// A bot cannot attach a file, so a button unfolds as much of its text as there is `room` for.
    fn folded(&self, name: &str, text: &str, room: usize) -> Value {
        let text = text.trim_start_matches('\u{feff}');
        let mut end = text.floor_char_boundary(room);
        loop {
            let mut shown = &text[..end];
            let mut body = Vec::new();
            if end < text.len() {
                shown = shown.rsplit_once('\n').map_or(shown, |(whole_lines, _)| whole_lines);
                body.extend(reply::file_cut(shown, text).parts.iter().map(|part| self.note(part.spans())));
            }
            body.push(block(shown, Style::Code));
            let card = json!({"type": "AdaptiveCard", "body": body});
            let action = json!({"type": "Action.ShowCard", "title": label::show(name), "card": card});
            if end == 0 || units(&action) <= room {
                return action;
            }
            end = text.floor_char_boundary(end * 7 / 8);
        }
    }
}

fn is_picture(file: &File) -> bool {
    PICTURES.contains(&file.media_type.as_str()) && file.as_bytes().len() <= MAX_PICTURE_BYTES
}

fn units(element: &Value) -> usize {
    element.to_string().encode_utf16().count()
}

fn push(list: &mut Value, item: Value) {
    if let Value::Array(items) = list {
        items.push(item);
    }
}
