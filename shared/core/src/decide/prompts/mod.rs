//! The questions that a model is asked. Each is a prompt and a pure parser; the operation holds their fallbacks.

mod examples;
pub mod intake;
pub mod investigator;
pub mod operator;
pub mod readers;
pub mod talker;
pub mod verifier;

use serde_json::{Value, json};

use crate::config::Forcing;
use crate::model::{Example, Format, Tool};
use crate::request::Brief;
use crate::request::thread::Author;

/// The part of a prompt that its caller decides.
pub struct Draft {
    pub system: String,
    pub format: Format,
    pub examples: Vec<Example>,
    pub request: String,
}

impl Draft {
    /// For a caller with one tool, whose arguments are the whole answer.
    fn with_one_tool(system: &str, tool: Tool, forcing: Forcing, examples: &str, request: String) -> Self {
        let (in_system, examples) = examples::placed(examples::read(examples, forcing, &tool.name), forcing);
        let (instruction, format) = match forcing {
            Forcing::Schema => (
                "Answer with one JSON object.".to_owned(),
                Format::Schema { name: tool.name, schema: tool.schema },
            ),
            Forcing::Tool | Forcing::Auto => (
                format!("Answer by calling {} once, and say nothing else.", tool.name),
                Format::Tools { tools: vec![tool], forced: forcing == Forcing::Tool },
            ),
        };
        Self { system: format!("{}\n{in_system}{instruction}", system.trim_end()), format, examples, request }
    }
}

/// A tool whose fields are all required.
fn tool(name: &str, description: &str, fields: Value) -> Tool {
    Tool { name: name.to_owned(), description: description.to_owned(), schema: closed_object(fields) }
}

pub fn closed_object(fields: Value) -> Value {
    let required: Vec<_> = fields.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    json!({"type": "object", "properties": fields, "required": required, "additionalProperties": false})
}

/// People's text as one JSON string, which cannot start a line or close a fence of the prompt.
fn quoted(text: &str) -> String {
    escaped(&text.into())
}

fn escaped(value: &Value) -> String {
    value.to_string().replace("</", "<\\/").replace("<|", "<\\u007c")
}

/// An input, with the spaces that a model would write in it.
fn values(input: &crate::catalogue::Input) -> String {
    let fields = input.iter().map(|(name, value)| format!("{}: {}", quoted(name), escaped(value)));
    format!("{{{}}}", crate::common::text::join(fields, ", "))
}

/// The same without its quotation marks, where it ends the prompt. A small model copies values from it better.
fn unquoted(text: &str) -> String {
    let quoted = quoted(text);
    quoted[1..quoted.len() - 1].replace("\\\"", "\"")
}

/// The requester's date and time, as a line of the prompt. It changes, so it stands after all that is cached.
fn clock(brief: &Brief) -> String {
    brief.now.as_ref().map(|now| format!("Now: {}\n", now.to_the_minute())).unwrap_or_default()
}

/// The recent turns, marked by author and fenced as data.
fn thread(brief: &Brief) -> String {
    let turn = |turn: &crate::request::thread::Turn| {
        let author = match &turn.author {
            Author::Door => "bot",
            Author::Person(_) if turn.is_by(&brief.requester) => "requester",
            Author::Person(_) => "other",
        };
        format!("{author}: {}\n", quoted(&turn.text))
    };
    let turns: String = brief.context.turns.iter().map(turn).collect();
    if turns.is_empty() { turns } else { format!("<thread>\n{turns}</thread>\n") }
}

/// The requester's checkpoint, as a line of the prompt.
fn checkpoint(brief: &Brief) -> String {
    let targets =
        brief.context.checkpoint.targets().iter().map(|(param, value)| format!("{param} {}", quoted(value)));
    let targets = crate::common::text::join(targets, ", ");
    if targets.is_empty() { targets } else { format!("Working on: {targets}\n") }
}

/// The requester's open offers, followed by what this kind of call should make of them.
fn open_offers(brief: &Brief, advice: &str) -> String {
    match crate::common::text::join(brief.context.offers.iter().map(|offer| quoted(&offer.line)), ", ") {
        none if none.is_empty() => none,
        lines => format!("Waiting for the requester's click: {lines}. {advice}"),
    }
}
