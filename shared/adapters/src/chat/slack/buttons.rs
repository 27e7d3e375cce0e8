//! A reply's buttons, and the value that comes back when one is pressed.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use usher_core::common::ids::{PersonId, RequestId, ThreadId};
use usher_core::reply::{Buttons, label};
use usher_core::request::{Place, Terms, Token};

use super::blocks::plain;
use super::markup::{escape, unescape};

pub const RUN: &str = "run";
pub const CANCEL: &str = "cancel";
pub const CHOICE: &str = "choice";

/// Slack may escape these signs in a value, so each travels as its small form, which Slack leaves
/// alone. A JSON escape would be six times as long, and a value has only 2,000 characters.
const STAND_INS: [(char, char); 3] = [('&', '\u{fe60}'), ('<', '\u{fe64}'), ('>', '\u{fe65}')];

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
    Offer {
        token: Token,
        line: String,
        requester: PersonId,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        approvers: Vec<PersonId>,
    },
    Choice {
        question: RequestId,
        text: String,
    },
}

impl Pressed {
    fn write(&self) -> String {
        STAND_INS.iter().fold(json!(self).to_string(), |json, (sign, stand_in)| {
            let typed_stand_in = format!("\\u{:04x}", u32::from(*stand_in));
            json.replace(*stand_in, &typed_stand_in).replace(*sign, &stand_in.to_string())
        })
    }

    pub fn read(value: &str) -> Option<Self> {
        // A button that was posted before an upgrade may hold the signs themselves, escaped or not.
        let json = Some(unescape(value)).filter(|json| escape(json) == value).unwrap_or_else(|| value.into());
        let json =
            STAND_INS.iter().fold(json, |json, (sign, stand_in)| json.replace(*stand_in, &sign.to_string()));
        serde_json::from_str(&json).ok()
    }
}

pub fn elements(buttons: &Buttons, place: &Place) -> Vec<Value> {
    let button = |action: &str, label: &str, meaning, place: &Place| {
        let pressed = Pressed { meaning, thread: place.thread.clone(), private: place.private };
        json!({"type": "button", "action_id": action, "text": plain(label), "value": pressed.write()})
    };
    match buttons {
        Buttons::Offer { terms: Terms { line, requester, place, approvers }, run, cancel, dangerous } => {
            let meaning = |token: &Token| Meaning::Offer {
                token: token.clone(),
                line: line.clone(),
                requester: requester.clone(),
                approvers: approvers.clone(),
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
