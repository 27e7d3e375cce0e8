//! The operator's answer, as one move.

use serde::Deserialize;
use serde_json::Value;
use strum::{EnumString, VariantNames};

use super::{AGENT, ASK, DECLINE, FIND, KIND_FIELD, LOOKUP_PREFIX};
use crate::catalogue::{Agent, Bind, Catalogue, Command, Input};
use crate::limits::MAX_REASON_CHARS;
use crate::model::Answer;
use crate::seam::{Call, Violation, calls, one_call};
use crate::text::{clip, join};

pub enum Move<'c> {
    Command(&'c Command, Bind),
    Lookup(Bind),
    Find(String),
    Agent(&'c Agent),
    Ask(String),
    Decline(String),
    /// The sentence asks for several things.
    Several,
    /// The sentence asks for no command, whatever was called.
    Talk,
}

#[derive(Clone, Copy, EnumString, VariantNames, PartialEq)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
enum Kind {
    Order,
    Question,
    Discussion,
    Report,
    Prohibition,
    Several,
}

pub fn kinds() -> &'static [&'static str] {
    Kind::VARIANTS
}

pub fn parse<'c>(catalogue: &'c Catalogue, answer: &Answer) -> Result<Move<'c>, Violation> {
    read(catalogue, one_call(answer)?)
}

/// The only valid action among several calls, for when no repair is left.
pub fn salvage<'c>(catalogue: &'c Catalogue, answer: &Answer) -> Option<Move<'c>> {
    let moves = calls(answer).into_iter().filter_map(|call| read(catalogue, call.ok()?).ok());
    let actions: Vec<_> = moves.filter(|valid| !matches!(valid, Move::Lookup(_) | Move::Find(_))).collect();
    <[_; 1]>::try_from(actions).ok().map(|[only]| only)
}

fn read(catalogue: &Catalogue, mut call: Call) -> Result<Move<'_>, Violation> {
    let said = call.arguments.shift_remove(KIND_FIELD).or_else(|| call.remarks.shift_remove("kind"));
    let unknown_kind =
        || Violation::Field(format!("the kind of sentence must be one of {}", kinds().join(", ")));
    let kind = said
        .map(|said| said.as_str().and_then(|said| said.parse().ok()).ok_or_else(unknown_kind))
        .transpose()?;
    let tool = call.tool.clone().ok_or(Violation::NoCall)?;
    let is_talk = matches!(kind, Some(Kind::Discussion | Kind::Report | Kind::Prohibition));
    match tool.as_str() {
        ASK => sentence(call, "question").map(Move::Ask),
        DECLINE => sentence(call, "reason").map(Move::Decline),
        // The examples name an agent, which this catalogue may not have.
        AGENT if catalogue.agents().next().is_none() => Ok(Move::Talk),
        AGENT => agent(catalogue, call).map(Move::Agent),
        _ if kind == Some(Kind::Several) => Ok(Move::Several),
        _ if is_talk => Ok(Move::Talk),
        FIND => sentence(call, "query").map(Move::Find),
        _ => {
            let looked_up = tool.strip_prefix(LOOKUP_PREFIX).and_then(|tool| catalogue.by_tool(tool));
            match (catalogue.by_tool(&tool), looked_up) {
                (Some(command), _) => Ok(Move::Command(command, bind(command, call.arguments)?)),
                (None, Some(command)) if command.lookup => Ok(Move::Lookup(bind(command, call.arguments)?)),
                (None, _) => Err(Violation::OtherTool(clip(&tool, 80))),
            }
        }
    }
}

/// Models write an empty string where they mean to leave an optional value out.
fn bind(command: &Command, mut input: Input) -> Result<Bind, Violation> {
    input.retain(|name, value| value != "" || command.param(name).is_none_or(|param| param.required));
    Ok(command.bind(input)?)
}

/// The one text field of a tool.
fn sentence(call: Call, field: &str) -> Result<String, Violation> {
    match call.arguments.get(field).and_then(Value::as_str).map(str::trim) {
        Some(text) if !text.is_empty() && call.arguments.len() == 1 => Ok(clip(text, MAX_REASON_CHARS)),
        _ => Err(Violation::Field(format!("it takes exactly one field, the text {field}"))),
    }
}

fn agent(catalogue: &Catalogue, call: Call) -> Result<&Agent, Violation> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Pick {
        name: String,
    }
    let known = || join(catalogue.agents().map(|agent| &agent.name), ", ");
    catalogue
        .agent(&call.of::<Pick>(AGENT)?.name)
        .ok_or_else(|| Violation::Field(format!("name must be one of {}", known())))
}
