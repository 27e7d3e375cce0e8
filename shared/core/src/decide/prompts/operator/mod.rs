//! The operator: sees the menu, the thread and the request, and picks one action.

mod menu;
mod parse;

use std::collections::BTreeSet;

use serde_json::json;

pub use menu::{found_commands, line_of, shortlist};
pub use parse::{Choice, Move, parse, salvage};

use super::{
    Draft, checkpoint, clock, closed_object, examples, open_offers, quoted, thread, unquoted, values,
};
use crate::catalogue::tools::AGENT;
use crate::catalogue::{Class, Command, Param, tool_name};
use crate::common::ids::CommandName;
use crate::common::text::join;
use crate::config::{Config, Forcing};
use crate::decide::dialogue::again_with;
use crate::model::{Example, Format};
use crate::request::Brief;
use crate::request::thread::Recalled;
use menu::Item;
use parse::{Kind, WANTS, group_of};

/// `found` are the commands that the operator has searched out beyond the shortlist.
pub fn draft(config: &Config, brief: &Brief, found: &[CommandName], forcing: Forcing) -> Draft {
    let commands = shortlist(&config.catalogue, brief, found);
    let menu = menu::items(config, &commands);
    let hotel = examples::read(include_str!("../text/operator-examples.txt"), forcing, "");
    let (in_system, mut examples) = examples::placed(hotel, forcing);
    let rules = format!("{}{in_system}", include_str!("../text/operator.txt"));
    if forcing != Forcing::Auto {
        examples.extend(introduction(config, &menu, forcing));
    }
    let (system, format) = match forcing {
        Forcing::Schema => (rules, answer_schema(menu, &commands)),
        Forcing::Tool | Forcing::Auto => {
            let tools = menu.into_iter().map(|item| item.tool).collect();
            (
                format!(
                    "{rules}\nMake one call, of one of your own tools: {AGENT}, where the tool is missing. Only if the request lists several things, and your tools can do them all, make one call for each, in order."
                ),
                Format::Tools { tools, forced: forcing == Forcing::Tool },
            )
        }
    };
    let request = [
        &clock(brief),
        form_reminder(&commands),
        &thread(brief),
        &checkpoint(brief),
        &last_command(brief),
        &offers(brief),
        &request(brief),
    ]
    .concat();
    Draft { system, format, examples, request }
}

fn offers(brief: &Brief) -> String {
    open_offers(brief, include_str!("../text/operator-offers.txt"))
}

fn last_command(brief: &Brief) -> String {
    let call = |last: &Recalled| {
        format!("The requester's last call: {} {}\n", tool_name(last.command.as_str()), values(&last.input))
    };
    brief.context.checkpoint.last().map(call).unwrap_or_default()
}

/// A small model does best with one merged request, but only the model can tell a longer answer from a new request.
fn request(brief: &Brief) -> String {
    match &brief.parts()[..] {
        [asked @ .., _] if !asked.is_empty() && !brief.is_plainly_an_answer() => format!(
            "The request is a new one, or else it completes {}.\nRequest: {}",
            quoted(&asked.join(", ")),
            unquoted(&brief.text)
        ),
        parts => format!("Request: {}", unquoted(&parts.join(", "))),
    }
}

/// How a re-ask ends. Without the request before its eyes, a small model copies its last answer.
pub fn again(brief: &Brief) -> String {
    format!("{}\n{}", again_with("one of your tools"), request(brief))
}

/// The rules say to copy values. A small model makes this exception only if it stands beside the request.
fn form_reminder(commands: &[&Command]) -> &'static str {
    let reads = commands.iter().filter(|command| command.stakes.base_class() == Class::Read);
    if reads.flat_map(|command| &command.params).any(Param::shows_a_form) {
        "Write each value in the format of its field's example, adding any part that is missing, and quote the words that it came from in \"said\".\n"
    } else {
        ""
    }
}

/// The last example lists the real tools. A small model picks better from short lines close to the
/// request than from the tools' JSON, and a shortlist here leaves all before it cached.
fn introduction(config: &Config, menu: &[Item], forcing: Forcing) -> Option<Example> {
    let lines = join(menu.iter().map(|item| &item.lines), "\n");
    let request =
        format!("That was the hotel. From here on, your tools are:\n{lines}\nRequest: good morning");
    let agent = json!(menu::fallback_agent(config));
    let call = format!(r#""tool": "{AGENT}", "input": {{"name": {agent}}}"#);
    let answer = format!(r#"{{"kind": "discuss", "wants": "Nothing.", {call}}}"#);
    examples::one(&request, &answer, forcing, "")
}

/// Forced to act, a model acts on everything. So the kind of sentence comes first, and once it has
/// said that a sentence only reports or forbids, no command is left to choose. Held to the real names,
/// it would end `order_` with the nearest of them, so it may also make one up.
fn answer_schema(menu: Vec<Item>, commands: &[&Command]) -> Format {
    let answer = |kinds: &[Kind], tool, input| {
        let (kind, wants) = (json!({"type": "string", "enum": kinds}), json!({"type": "string"}));
        closed_object(json!({"kind": kind, WANTS: wants, "tool": tool, "input": input}))
    };
    let real =
        |Item { tool, kinds, .. }| answer(kinds, json!({"type": "string", "const": tool.name}), tool.schema);
    let tools: Vec<_> = commands.iter().map(|command| command.tool()).collect();
    let groups: BTreeSet<_> = tools.iter().filter_map(|tool| group_of(tool)).collect();
    let made_up = (!groups.is_empty()).then(|| {
        let name = json!({"type": "string", "pattern": format!("^({})_[a-z_]{{1,24}}$", join(groups, "|"))});
        answer(&[Kind::Do, Kind::Show], name, closed_object(json!({})))
    });
    let answers: Vec<_> = menu.into_iter().map(real).chain(made_up).collect();
    Format::Schema { name: "decision".into(), schema: json!({"anyOf": answers}) }
}
