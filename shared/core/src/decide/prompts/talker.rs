//! A `model` agent, which answers in words.

use super::operator::shortlist;
use super::{Draft, examples, open_offers, quoted, thread};
use crate::catalogue::line::usage;
use crate::catalogue::{Agent, Catalogue};
use crate::common::text::join;
use crate::config::Forcing;
use crate::model::Format;
use crate::request::Brief;

pub fn draft(catalogue: &Catalogue, agent: &Agent, brief: &Brief) -> Draft {
    let commands = shortlist(catalogue, brief, &[])
        .into_iter()
        .map(|command| format!("{}: {}", usage(command), command.description));
    let offers = open_offers(brief, "If the request takes that back, answer only: Withdrawn.\n");
    Draft {
        system: format!(
            "{}Your role: {}\n\nCommands:\n{}",
            include_str!("text/talker.txt"),
            agent.description,
            join(commands, "\n")
        ),
        format: Format::Words,
        examples: examples::read(include_str!("text/talker-examples.txt"), Forcing::Schema, ""),
        request: format!("{}{offers}Request: {}", thread(brief), quoted(&brief.request())),
    }
}

/// Whether the answer says that something was called off, as the prompt asks or in the model's own way.
pub fn claims_a_withdrawal(text: &str) -> bool {
    let text = text.to_lowercase();
    ["withdrawn", "withdrew", "cancelled", "canceled", "called off"].iter().any(|claim| text.contains(claim))
}
