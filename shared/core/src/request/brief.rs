//! All that an operation knows when it starts. The log keeps it, so a request can be decided again.

use serde::{Deserialize, Serialize};

use crate::common::ids::{PersonId, RoleName};
use crate::common::limits::{MAX_MESSAGE_CHARS, MAX_TURN_CHARS};
use crate::common::redact::redact;
use crate::common::text::{clip, join, own_words, tidy};
use crate::common::time::LocalTime;
use crate::request::Entrance;
use crate::request::thread::{Context, OpenQuestion, Recalled, Unfinished};

/// A request and the answers that complete it; past this, a chain of questions has lost its way.
const MAX_PARTS: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub requester: PersonId,
    pub roles: Vec<RoleName>,
    pub entrance: Entrance,
    /// The newest message, redacted.
    pub text: String,
    /// The message was past the limit, and `text` is only its start.
    pub overlong: bool,
    pub addressed: bool,
    pub context: Context,
    /// Deciding has found that the message is a request of its own, and answers no question.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub starts_anew: bool,
    /// Deciding has found that the message corrects an open offer, whatever else comes of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub corrects: bool,
    /// When it was asked, in the requester's zone. A model is told no time when there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub now: Option<LocalTime>,
}

impl Brief {
    pub fn new(
        requester: PersonId,
        roles: Vec<RoleName>,
        entrance: Entrance,
        text: &str,
        context: Context,
    ) -> Self {
        let overlong = text.chars().nth(MAX_MESSAGE_CHARS).is_some();
        let text = redact(&tidy(text)).into_owned();
        let text = if overlong { clip(&text, MAX_TURN_CHARS) } else { text };
        Self {
            requester,
            roles,
            entrance,
            text,
            overlong,
            addressed: true,
            starts_anew: false,
            corrects: false,
            context,
            now: None,
        }
    }

    /// The question that this message answers. One that opens by naming a person or an agent answers none.
    pub fn open_question(&self) -> Option<&OpenQuestion> {
        let is_for_another =
            self.text.starts_with('@') || agent_pick(&self.text).is_some_and(|(_, opens)| opens);
        self.context.question_for(&self.requester).filter(|_| !is_for_another && !self.starts_anew)
    }

    /// The choice that this message picks, by its button, by name, or by a yes to the only guess.
    pub fn chosen(&self) -> Option<(&Unfinished, &str)> {
        let question = self.open_question()?;
        let unfinished = question.unfinished.as_ref()?;
        let said = self.text.trim_end_matches(['.', '!']).to_lowercase();
        let choices = || unfinished.choices.iter();
        let choice = choices().find(|choice| **choice == self.text);
        let choice = choice.or_else(|| choices().find(|choice| choice.to_lowercase() == said));
        Some((unfinished, choice.or(question.guess.as_ref().filter(|_| said == "yes"))?))
    }

    /// A choice or a single word, after a question, is too little for a new request.
    pub fn is_plainly_an_answer(&self) -> bool {
        // In a script without spaces, only its length tells a word from a sentence.
        let is_one_word = !self.text.contains(char::is_whitespace)
            && (self.text.is_ascii() || self.text.chars().count() <= 4);
        self.chosen().is_some() || is_one_word
    }

    /// The message, after the request that it completes if it answers a question.
    pub fn parts(&self) -> Vec<String> {
        let asked = self
            .open_question()
            .map(|question| question.request.as_slice())
            .filter(|asked| asked.len() < MAX_PARTS);
        asked.unwrap_or_default().iter().chain([&self.text]).cloned().collect()
    }

    /// The command that the open question is about, and the last one that ran or was offered.
    pub fn earlier_commands(&self) -> impl Iterator<Item = &Recalled> {
        let asked = self.open_question().and_then(|question| question.unfinished.as_ref());
        asked.map(|asked| &asked.so_far).into_iter().chain(self.context.checkpoint.last())
    }

    /// For the lasting log, which keeps nothing that colleagues said to each other.
    pub fn without_asides(mut self) -> Self {
        self.context.turns.retain(|turn| !turn.aside);
        self
    }

    pub fn request(&self) -> String {
        self.parts().join("\n")
    }

    /// The request without a leading `agent:<name>`, which a small model takes for its subject.
    pub fn request_to_agent(&self) -> String {
        let request = self.request();
        match request.split_once(char::is_whitespace) {
            Some((first, rest)) if agent_pick(first).is_some() => rest.to_owned(),
            _ => request,
        }
    }

    /// The request without what it quotes.
    pub fn own_request(&self) -> String {
        self.parts().iter().map(|part| own_words(part)).collect::<Vec<_>>().join("\n")
    }

    /// The requester's earlier turns that are not part of the request, without what they quote.
    pub fn own_turns(&self) -> Vec<String> {
        let parts = self.parts();
        let own = self
            .context
            .turns
            .iter()
            .filter(|turn| turn.is_by(&self.requester) && !parts.contains(&turn.text));
        own.map(|turn| own_words(&turn.text)).filter(|text| !text.trim().is_empty()).collect()
    }
}

/// The name after `agent:` in the person's own words, and whether it opens the message.
pub fn agent_pick(text: &str) -> Option<(String, bool)> {
    let outside_code = join(own_words(text).split("```").step_by(2), " … ");
    outside_code.split_whitespace().enumerate().find_map(|(position, word)| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        Some((clip(word.strip_prefix("agent:")?, 80), position == 0))
    })
}
