//! Every sentence that the door says to a person, in functions named for the situation.
//!
//! A reply is structure and plain text. Each surface escapes and lays it out in its own way.

pub mod alerts;
pub mod chart;
pub mod clicks;
pub mod confirmations;
pub mod decisions;
pub mod door;
pub mod failures;
mod file;
pub mod findings;
pub mod guards;
mod json;
pub mod layout;
mod links;
mod listing;
pub mod plans;
pub mod questions;
pub mod results;
pub mod runs;
mod shorten;
mod table;
pub mod why;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use file::{Content, File};
pub use json::readable;
pub use table::{Table, one_line};

use crate::common::ids::{PersonId, RequestId};
use crate::common::text::join;
use crate::request::{Member, Terms, Token};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub parts: Vec<Part>,
    pub buttons: Option<Buttons>,
    /// The whole of something that `parts` only previews or describes.
    pub file: Option<File>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(Vec<Span>),
    /// Shown in a fixed-width block, exactly as it is.
    Block(String),
    /// [`Reply::shortened`] makes a block of it for a chat that has no grid.
    Table(Table),
    /// Sparklines in a fixed-width block, unless the surface shows its picture.
    Chart(chart::Chart),
    /// Small print: a receipt, a footer, a count.
    Note(Vec<Span>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Span {
    Text(String),
    Code(String),
    /// A web address, which shows as itself.
    Link(String),
    Person(PersonId),
    /// A person or a group, who is to be notified.
    Notify(Member),
    Time(Timestamp),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Buttons {
    /// Run and Cancel. The reply's only [`Part::Block`] is the line of `terms`.
    Offer { terms: Terms, run: Token, cancel: Token, dangerous: bool },
    /// Pressing one says its text, as an answer to this question.
    Choices { question: RequestId, choices: Vec<String> },
}

impl From<&str> for Span {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Span {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&PersonId> for Span {
    fn from(person: &PersonId) -> Self {
        Self::Person(person.clone())
    }
}

impl From<Timestamp> for Span {
    fn from(time: Timestamp) -> Self {
        Self::Time(time)
    }
}

fn code(text: impl ToString) -> Span {
    Span::Code(text.to_string())
}

macro_rules! spans {
    ($($span:expr),* $(,)?) => { vec![$($crate::reply::Span::from($span)),*] };
}
use spans;

impl std::fmt::Display for Span {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) | Self::Code(text) | Self::Link(text) => f.write_str(text),
            Self::Notify(member) => member.fmt(f),
            Self::Person(person) => person.fmt(f),
            Self::Time(time) => time.strftime("%Y-%m-%d %H:%M UTC").fmt(f),
        }
    }
}

impl Part {
    /// Those of a text or a note.
    pub fn spans(&self) -> &[Span] {
        match self {
            Self::Text(spans) | Self::Note(spans) => spans,
            Self::Block(_) | Self::Table(_) | Self::Chart(_) => &[],
        }
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(spans) | Self::Note(spans) => spans.iter().try_for_each(|span| span.fmt(f)),
            Self::Block(text) => f.write_str(text),
            Self::Table(table) => table.fmt(f),
            Self::Chart(chart) => chart.fmt(f),
        }
    }
}

/// The reply as plain text, without its buttons or its file.
impl std::fmt::Display for Reply {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&join(&self.parts, "\n"))
    }
}

impl Reply {
    fn saying(spans: Vec<Span>) -> Self {
        Self::default().text(spans)
    }

    fn text(self, spans: Vec<Span>) -> Self {
        self.part(Part::Text(spans))
    }

    fn note(self, spans: Vec<Span>) -> Self {
        self.part(Part::Note(spans))
    }

    fn block(self, text: impl Into<String>) -> Self {
        self.part(Part::Block(text.into()))
    }

    fn part(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }

    pub fn then(mut self, mut rest: Self) -> Self {
        self.parts.append(&mut rest.parts);
        Self { parts: self.parts, buttons: rest.buttons.or(self.buttons), file: rest.file.or(self.file) }
    }
}

/// In place of a file that the platform would not take.
pub fn unreachable(person: &PersonId) -> Reply {
    Reply::saying(spans!["A private reply could not be sent to ", person, ", who takes no direct messages."])
}

pub fn file_not_sent(cause: &str) -> Reply {
    Reply::default().note(spans![format!("The file with the whole result could not be sent: {cause}.")])
}

pub fn file_not_shown() -> Reply {
    Reply::default().note(spans!["The file cannot be shown here. ", code("usher run"), " gets all of it."])
}

/// Above the start of a file's text, where a message has no room for all of it.
pub fn file_cut(shown: &str, whole: &str) -> Reply {
    let amount = match shown.lines().count() {
        0 | 1 => format!("{} of {} characters", shown.chars().count(), whole.chars().count()),
        lines => format!("{lines} of {} lines", whole.lines().count()),
    };
    Reply::default().note(spans![format!("Only {amount} fit here. "), code("usher run"), " gets all of it."])
}

/// The labels of an offer's buttons, and of the platform's own confirmation.
pub mod label {
    pub const RUN: &str = "Run";
    pub const CANCEL: &str = "Cancel";
    pub const STOP: &str = "Stop";
    pub const UNDO: &str = "Undo";
    pub const CONFIRM_TITLE: &str = "Run a destructive command?";
    pub const CONFIRM_TEXT: &str = "Read the line and its risk once more. This may not be reversible.";
    pub const CONFIRM_NO: &str = "Go back";
    pub const RECEIVED: &str = "Received.";

    pub fn show(file: &str) -> String {
        format!("Show {file}")
    }
}
