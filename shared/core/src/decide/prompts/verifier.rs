//! The verifier: does this exact bind fulfil the request? It sees nothing that others wrote.

use serde::Deserialize;
use serde_json::json;

use super::{Draft, checkpoint, clock, quoted, tool};
use crate::catalogue::{Command, Input};
use crate::common::limits::MAX_REASON_CHARS;
use crate::common::text::join;
use crate::config::Forcing;
use crate::decide::dialogue::one_call;
use crate::model::{Completion, Violation};
use crate::request::Brief;

pub const TOOL: &str = crate::catalogue::tools::VERIFY;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opinion {
    pub agrees: bool,
    pub reason: String,
}

pub fn draft(brief: &Brief, command: &Command, input: &Input, forcing: Forcing) -> Draft {
    let earlier: String =
        brief.own_turns().iter().map(|turn| format!("Earlier: {}\n", quoted(turn))).collect();
    let request = quoted(&brief.own_request().replace('\n', ", "));
    let input = join(input.iter().map(|(name, value)| format!("{}: {value}", quoted(name))), ", ");
    // A small model that has read the action retells the request in its words. So the request comes
    // last, and the reason, which comes first, quotes it.
    let fields = json!({"reason": {"type": "string", "description": "One short sentence."}, "agrees": {"type": "boolean"}});
    Draft::with_one_tool(
        include_str!("text/verifier.txt"),
        tool(TOOL, "Say whether the action is what was asked for.", fields),
        forcing,
        include_str!("text/verifier-examples.txt"),
        format!(
            "{}Action: {} {{{input}}}\n{earlier}{}Request: {request}",
            clock(brief),
            command.description,
            checkpoint(brief)
        ),
    )
}

pub fn parse(answer: &Completion) -> Result<Opinion, Violation> {
    let opinion: Opinion = one_call(answer)?.of(TOOL)?;
    if opinion.reason.trim().is_empty() || opinion.reason.chars().count() > MAX_REASON_CHARS {
        return Err(Violation::Field(format!("reason must have 1 to {MAX_REASON_CHARS} characters")));
    }
    Ok(opinion)
}
