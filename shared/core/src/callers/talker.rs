//! A `model` agent, which answers in words.

use super::operator::shortlist;
use super::{Draft, examples, quoted, thread};
use crate::catalogue::{Agent, Catalogue};
use crate::config::Forcing;
use crate::line::usage;
use crate::model::Format;
use crate::operation::Brief;
use crate::text::join;

pub fn draft(catalogue: &Catalogue, agent: &Agent, brief: &Brief) -> Draft {
    let commands = shortlist(catalogue, brief, &[])
        .into_iter()
        .map(|command| format!("{}: {}", usage(command), command.description));
    Draft {
        system: format!(
            "{}Your role: {}\n\nCommands:\n{}",
            include_str!("prompts/talker.txt"),
            agent.description,
            join(commands, "\n")
        ),
        format: Format::Words,
        examples: examples::read(include_str!("prompts/talker-examples.txt"), Forcing::Schema, ""),
        request: format!("{}Request: {}", thread(brief), quoted(&brief.request())),
    }
}
