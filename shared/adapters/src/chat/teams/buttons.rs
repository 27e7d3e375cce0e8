//! A card's buttons, and the data that comes back when one is pressed.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use usher_core::common::ids::{PersonId, RequestId, ThreadId};
use usher_core::reply::{Buttons, label};
use usher_core::request::{Place, Terms, Token};

use super::elements::{Style, paragraph, runs};

const RUN: &str = "run";
pub const CANCEL: &str = "cancel";
pub const CHOICE: &str = "choice";

/// It comes back from a client, so an offer's terms count only once its token has been checked over them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pressed {
    pub token: String,
    /// An offer's line, or a choice's text.
    pub line: String,
    pub requester: PersonId,
    pub approvers: Vec<PersonId>,
    pub question: Option<RequestId>,
    pub thread: Option<ThreadId>,
    pub private: bool,
    /// One person alone sees the card, and Teams edits such a card in another way.
    pub targeted: bool,
}

impl Pressed {
    pub fn in_place(place: &Place) -> Self {
        Self { thread: place.thread.clone(), private: place.private, ..Self::default() }
    }
}

/// `here` says where the card goes.
pub fn actions(buttons: &Buttons, here: &Pressed) -> Vec<Value> {
    let action = |verb: &str, title: &str, data: Pressed| json!({"type": "Action.Execute", "verb": verb, "title": title, "data": data});
    match buttons {
        Buttons::Offer { terms: Terms { line, requester, approvers, place }, run, cancel, dangerous } => {
            let data = |Token(token): &Token| Pressed {
                token: token.clone(),
                line: line.clone(),
                requester: requester.clone(),
                approvers: approvers.clone(),
                targeted: here.targeted,
                ..Pressed::in_place(place)
            };
            let mut run = action(RUN, label::RUN, data(run));
            run["style"] = if *dangerous { "destructive" } else { "positive" }.into();
            if *dangerous {
                let warning = [(label::CONFIRM_TITLE, Style::Bold), (label::CONFIRM_TEXT, Style::Plain)];
                let body = warning.map(|(text, style)| paragraph(runs(text, style)));
                let card = json!({"type": "AdaptiveCard", "body": body, "actions": [run]});
                run = json!({"type": "Action.ShowCard", "title": label::RUN, "card": card});
            }
            vec![run, action(CANCEL, label::CANCEL, data(cancel))]
        }
        Buttons::Choices { question, choices } => {
            let data = |text: &String| Pressed {
                question: Some(question.clone()),
                line: text.clone(),
                ..here.clone()
            };
            choices.iter().map(|text| action(CHOICE, text, data(text))).collect()
        }
    }
}
