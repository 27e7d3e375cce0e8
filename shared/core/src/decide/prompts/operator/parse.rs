//! The operator's answer, as one move.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantArray;

use super::menu::fallback_agent;
use crate::catalogue::tools::{AGENT, ASK, DECLINE, FIND, LOOKUP_PREFIX, SAID, WITHDRAW};
use crate::catalogue::{Agent, Bind, Catalogue, Command, Effect, Input};
use crate::common::limits::MAX_REASON_CHARS;
use crate::common::text::{bare, clip};
use crate::config::Config;
use crate::decide::dialogue::{ParsedCall, calls, one_call};
use crate::model::{Completion, Violation};
use crate::request::Brief;
use crate::request::thread::Relation;

/// The request in the model's own words. Writing them helps it choose. They supply no value.
pub const WANTS: &str = "wants";

/// A command as the operator called it. Nothing in it has been checked.
pub struct Choice<'c> {
    pub command: &'c Command,
    pub input: Input,
    /// For a value in other words than the requester's, those words.
    pub cited: Input,
    pub relation: Relation,
}

pub enum Move<'c> {
    Command(Choice<'c>),
    /// Several commands in one answer.
    Orders(Vec<Choice<'c>>),
    Lookup(Bind),
    Find(String),
    Agent(&'c Agent),
    Ask(String),
    Decline(String),
    /// The sentence asks for several things, and the answer does not give them all.
    Several,
    /// The tool that the sentence needs is not on the menu.
    Missing {
        /// What to search for.
        wanted: String,
        /// The command that the made-up name may be a slip for.
        nearest: Option<&'c Command>,
    },
    /// The sentence asks for no command, whatever was called.
    Talk,
    /// The sentence says not to do something.
    Refrain,
    /// The sentence takes back what was offered.
    Withdraw,
    /// It goes to whichever agent is the default here.
    Fallback,
}

/// The kind of sentence, which an answer may name beside its call.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Do,
    /// Beside an open offer.
    Also,
    /// In place of an open offer.
    Instead,
    Withdraw,
    Show,
    Discuss,
    Report,
    Forbid,
    Several,
}

pub fn parse<'c>(config: &'c Config, brief: &Brief, answer: &Completion) -> Result<Move<'c>, Violation> {
    match one_call(answer) {
        Err(several @ Violation::SeveralCalls(_)) => orders(config, brief, answer).ok_or(several),
        call => read(config, brief, call?),
    }
}

/// Nothing if a call is malformed, or is a lookup that the others may depend on.
fn orders<'c>(config: &'c Config, brief: &Brief, answer: &Completion) -> Option<Move<'c>> {
    let (mut choices, mut others) = (Vec::<Choice>::new(), Vec::new());
    for call in calls(answer) {
        let mut call = call.ok()?;
        // Said of the sentence, this is no reason to drop a call.
        for fields in [&mut call.remarks, &mut call.arguments] {
            fields.retain(|key, value| key != "kind" || value != "several");
        }
        match read(config, brief, call).ok()? {
            Move::Command(choice) => choices.push(choice),
            Move::Lookup(_) | Move::Find(_) => return None,
            other => others.push(other),
        }
    }
    choices.dedup_by(|next, one| next.command.name == one.command.name && next.input == one.input);
    match (choices.len(), others.pop()) {
        (0, _) => None,
        (_, Some(question @ Move::Ask(_))) => Some(question),
        (_, Some(_)) => Some(Move::Several),
        (1, None) => choices.pop().map(Move::Command),
        (_, None) => Some(Move::Orders(choices)),
    }
}

/// The only valid action among several calls, for when no repair is left.
pub fn salvage<'c>(config: &'c Config, brief: &Brief, answer: &Completion) -> Option<Move<'c>> {
    let moves = calls(answer).into_iter().filter_map(|call| read(config, brief, call.ok()?).ok());
    let is_action = |chosen: &Move| match chosen {
        Move::Command(choice) => choice.command.bind(choice.input.clone()).is_ok(),
        other => !matches!(other, Move::Lookup(_) | Move::Find(_)),
    };
    let actions: Vec<_> = moves.filter(is_action).collect();
    <[_; 1]>::try_from(actions).ok().map(|[only]| only)
}

fn read<'c>(config: &'c Config, brief: &Brief, mut call: ParsedCall) -> Result<Move<'c>, Violation> {
    let (catalogue, tool) = (&config.catalogue, call.tool.clone().ok_or(Violation::NoCall)?);
    // Where a call is all that a model may write, it names the kind among the arguments.
    let is_its_own = catalogue
        .by_tool(tool.trim_start_matches(LOOKUP_PREFIX))
        .is_some_and(|command| command.param("kind").is_some());
    let said = if is_its_own { None } else { call.arguments.shift_remove("kind") };
    // A small model sometimes gives the tool for the kind, which says nothing.
    let kind = said
        .or(call.remarks.shift_remove("kind"))
        .filter(|kind| *kind != tool)
        .map(serde_json::from_value)
        .transpose();
    let kind = kind.map_err(|error| Violation::Field(clip(&format!("kind: {error}"), 200)))?;
    let is_talk = matches!(kind, Some(Kind::Discuss | Kind::Report | Kind::Forbid));
    let relation = match kind {
        Some(Kind::Also) => Relation::New,
        Some(Kind::Instead) => Relation::Corrects,
        _ => Relation::Unmarked,
    };
    match tool.as_str() {
        WITHDRAW if catalogue.by_tool(WITHDRAW).is_none() => Ok(Move::Withdraw),
        _ if kind == Some(Kind::Withdraw) => Ok(Move::Withdraw),
        _ if kind == Some(Kind::Forbid) && !brief.context.offers.is_empty() => Ok(Move::Withdraw),
        DECLINE => sentence(call, "reason").map(Move::Decline),
        AGENT => Ok(match agent(config, call)? {
            Some(agent) if is_talk && agent.stakes.effect == Effect::Write => Move::Talk,
            Some(agent) => Move::Agent(agent),
            None if kind == Some(Kind::Several) => Move::Several,
            None if kind == Some(Kind::Forbid) => Move::Refrain,
            None => Move::Fallback,
        }),
        _ if kind == Some(Kind::Several) => Ok(Move::Several),
        ASK => sentence(call, "question").map(Move::Ask),
        _ if kind == Some(Kind::Forbid) => Ok(Move::Refrain),
        _ if is_talk => Ok(Move::Talk),
        FIND => sentence(call, "query").map(Move::Find),
        _ if is_made_up(catalogue, &call) => Ok(Move::Missing {
            wanted: clip(&call.remarks.get(WANTS).map(bare).unwrap_or_default(), MAX_REASON_CHARS),
            nearest: nearest_to(catalogue, named_tool(&call), kind),
        }),
        _ => {
            let looked_up = tool.strip_prefix(LOOKUP_PREFIX).and_then(|tool| catalogue.by_tool(tool));
            match (catalogue.by_tool(&tool), looked_up) {
                // A question about a change is no order to make it.
                (Some(command), _) if kind == Some(Kind::Show) && command.stakes.effect == Effect::Write => {
                    Ok(Move::Talk)
                }
                (Some(command), _) => {
                    let among_arguments =
                        command.param(SAID).is_none().then(|| call.arguments.shift_remove(SAID));
                    let cited = among_arguments.flatten().or(call.remarks.shift_remove(SAID));
                    let cited = cited.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
                    Ok(Move::Command(Choice {
                        command,
                        input: without_blanks(call.arguments),
                        cited,
                        relation,
                    }))
                }
                (None, Some(command)) if command.lookup => {
                    Ok(Move::Lookup(command.bind(without_blanks(call.arguments))?))
                }
                (None, _) => Err(Violation::OtherTool(clip(&tool, 80))),
            }
        }
    }
}

/// The first word of a tool's name, if it has several.
pub fn group_of(tool: &str) -> Option<&str> {
    tool.split_once('_').map(|(group, _)| group).filter(|group| !group.is_empty())
}

/// The name that the model wrote, which a forced call may then have had to depart from.
fn named_tool(call: &ParsedCall) -> &str {
    call.remarks.get("tool").and_then(Value::as_str).or(call.tool.as_deref()).unwrap_or_default()
}

/// Whether the answer says, as the prompt asks, that the tool for this request is missing. Where an agent
/// could do the work, the model is asked again instead.
fn is_made_up(catalogue: &Catalogue, call: &ParsedCall) -> bool {
    let named = named_tool(call);
    let is_of_its_group = |command: &Command| group_of(&command.tool()) == group_of(named);
    call.remarks.contains_key(WANTS)
        && catalogue.by_tool(named.trim_start_matches(LOOKUP_PREFIX)).is_none()
        && group_of(named).is_some()
        && catalogue.commands().any(is_of_its_group)
        && catalogue.agents().all(|agent| agent.stakes.effect == Effect::Read)
}

/// A model that starts a name in the wrong group still ends it with a telling word, unless many commands
/// have that word. A change must have it in its name: by its description, it may do the very opposite.
fn nearest_to<'c>(catalogue: &'c Catalogue, tool: &str, kind: Option<Kind>) -> Option<&'c Command> {
    let ending = &tool[tool.find('_')?..];
    let could_do_it = |command: &&Command| match kind {
        Some(Kind::Show) => command.stakes.effect == Effect::Read,
        _ => command.tool().ends_with(ending),
    };
    let matches = catalogue.search(ending).filter(|command| command.builtin().is_none()).filter(could_do_it);
    let matches: Vec<_> = matches.collect();
    matches.first().copied().filter(|_| matches.len() <= 2)
}

/// Models write an empty string where they mean to leave a value out.
fn without_blanks(mut input: Input) -> Input {
    input.retain(|_, value| value != "");
    input
}

/// The one text field of a tool.
fn sentence(call: ParsedCall, field: &str) -> Result<String, Violation> {
    match call.arguments.get(field).and_then(Value::as_str).map(str::trim) {
        Some(text) if !text.is_empty() && call.arguments.len() == 1 => Ok(clip(text, MAX_REASON_CHARS)),
        _ => Err(Violation::Field(format!("it takes exactly one field, the text {field}"))),
    }
}

/// Nothing for the agent that takes whatever no command does.
fn agent(config: &Config, call: ParsedCall) -> Result<Option<&Agent>, Violation> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Pick {
        name: String,
    }
    let (Pick { name }, fallback) = (call.of(AGENT)?, fallback_agent(config));
    if name.eq_ignore_ascii_case(fallback) {
        return Ok(None);
    }
    let unknown = || Violation::Field(format!("name must be {fallback}, or another agent that is listed"));
    config.catalogue.agent(&name).map(Some).ok_or_else(unknown)
}
