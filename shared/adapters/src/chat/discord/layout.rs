//! A reply as a Discord message, within its limits, and an offer read back from one.

use serde_json::{Value, json};
use usher_core::common::ids::PersonId;
use usher_core::common::text::{clip, join};
use usher_core::reply::{Buttons, File, Part, Reply, Span, label};
use usher_core::request::Member;

use super::REALM;
use super::api::Payload;
use super::markdown::{self, Mention};

const CONTENT_CHARS: usize = 2_000;
const EMBED_CHARS: usize = 4_096;
/// With these an embed holds any reply and any offer, however much escaping adds.
const CLIPPED_REPLY_CHARS: usize = 2_000;
const CLIPPED_OFFER_TEXT_CHARS: usize = 200;

/// Discord would fetch any address that a model or a backend wrote.
const NO_PREVIEWS: u64 = 1 << 2;
const EPHEMERAL: u64 = 1 << 6;

/// Starts a choice's `custom_id`. That of Run or Cancel is its token.
pub const CHOICE: &str = "choice:";

#[derive(Clone, Copy)]
enum Style {
    Primary = 1,
    Secondary = 2,
    Danger = 4,
}

/// It sets every field, so that as an edit it leaves nothing of the message before.
pub struct Layout {
    pub message: Value,
    pub files: Vec<File>,
    pub notifies: bool,
}

impl Layout {
    pub fn of(reply: &Reply) -> Self {
        let reply = &reply.beside_picture();
        let (mut text, mut files) = (markdown::write(&reply.parts), Vec::from_iter(reply.file.clone()));
        if length(&text) > EMBED_CHARS {
            text = markdown::write(&clipped(reply));
            files.push(File::text("reply", reply.to_string()));
        }
        let notified = notified(reply);
        let (mut users, mut roles) = (Vec::new(), Vec::new());
        for mention in notified.iter().filter_map(|member| Mention::of(member)) {
            match mention {
                Mention::User(id) => users.push(id),
                Mention::Role(id) => roles.push(id),
            }
        }
        let mut allowed = json!({"parse": []});
        for (kind, ids) in [("users", users), ("roles", roles)].into_iter().filter(|(_, ids)| !ids.is_empty())
        {
            allowed[kind] = ids.into();
        }
        // In an embed, addresses get no preview and mentions notify nobody.
        let (content, embeds, flags) = match length(&text) {
            ..=CONTENT_CHARS => (text, json!([]), NO_PREVIEWS),
            _ => (
                join(notified.iter().map(|member| markdown::mention(member)), " "),
                json!([{"description": text}]),
                0,
            ),
        };
        let rows = reply.buttons.iter().map(|buttons| json!({"type": 1, "components": row(buttons)}));
        let attachments =
            files.iter().enumerate().map(|(at, file)| json!({"id": at.to_string(), "filename": file.name}));
        let message = json!({
            "content": content, "embeds": embeds, "flags": flags, "allowed_mentions": allowed,
            "components": rows.collect::<Value>(), "attachments": attachments.collect::<Value>(),
        });
        Self { message, files, notifies: !notified.is_empty() }
    }

    pub(super) fn payload(&self) -> Payload {
        Payload { json: self.message.clone(), files: self.files.clone() }
    }

    pub(super) fn ephemeral(&self) -> Payload {
        let mut payload = self.payload();
        payload.json["flags"] = (self.message["flags"].as_u64().unwrap_or_default() | EPHEMERAL).into();
        payload
    }

    pub(super) fn without_files(mut self) -> Self {
        self.message["attachments"] = json!([]);
        Self { files: Vec::new(), ..self }
    }
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

fn notified(reply: &Reply) -> Vec<&Member> {
    let spans = reply.parts.iter().flat_map(Part::spans);
    spans.filter_map(|span| if let Span::Notify(member) = span { Some(member) } else { None }).collect()
}

/// An offer keeps its whole line and its people.
fn clipped(reply: &Reply) -> Vec<Part> {
    if !matches!(reply.buttons, Some(Buttons::Offer { .. })) {
        return vec![Part::Block(clip(&reply.to_string(), CLIPPED_REPLY_CHARS))];
    }
    let mut parts = reply.parts.clone();
    for part in &mut parts {
        let Part::Text(spans) = part else { continue };
        for span in spans {
            if let Span::Text(text) = span {
                *text = clip(text, CLIPPED_OFFER_TEXT_CHARS);
            }
        }
    }
    parts
}

fn row(buttons: &Buttons) -> Vec<Value> {
    let button = |label: &str, style: Style, id: &str| json!({"type": 2, "style": style as u8, "label": label, "custom_id": id});
    match buttons {
        Buttons::Offer { run, cancel, dangerous, .. } => vec![
            button(label::RUN, if *dangerous { Style::Danger } else { Style::Primary }, &run.0),
            button(label::CANCEL, Style::Secondary, &cancel.0),
        ],
        Buttons::Choices { question, choices } => {
            let choice = |(at, text): (usize, &String)| {
                button(text, Style::Secondary, &format!("{CHOICE}{question}:{at}"))
            };
            choices.iter().enumerate().map(choice).collect()
        }
    }
}

pub fn label_of<'m>(message: &'m Value, custom_id: &str) -> Option<&'m str> {
    let rows = message["components"].as_array()?.iter();
    let mut buttons = rows.filter_map(|row| row["components"].as_array()).flatten();
    buttons.find(|button| button["custom_id"] == custom_id)?["label"].as_str()
}

/// An offer's line is its only fence, and its last line with a mention or a client names its approvers so far and then its requester.
/// None is trusted until the token's MAC has been checked over them.
pub fn offered(message: &Value) -> Option<(String, PersonId, Vec<PersonId>)> {
    let texts = [&message["content"], &message["embeds"][0]["description"]];
    let (line, rest) = texts.into_iter().find_map(|text| markdown::unfenced(text.as_str()?))?;
    let names = rest.lines().rfind(|line| line.contains("<@") || line.contains("`client:"))?;
    let mentions = names.split("<@").skip(1).filter_map(|mention| mention.split_once('>'));
    let mut people: Vec<_> = mentions.map(|(id, _)| PersonId::on(REALM, id)).collect();
    let client = names.split('`').nth(1).map(PersonId::new);
    Some((line, client.or_else(|| people.pop())?, people))
}
