//! The intake gate: is a reply that does not mention the door meant for it?

use serde::Deserialize;
use serde_json::json;

use super::{Draft, quoted, thread, tool};
use crate::config::Forcing;
use crate::decide::dialogue::one_call;
use crate::model::{Completion, Violation};
use crate::request::Brief;

pub const TOOL: &str = crate::catalogue::tools::INTAKE;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Intake {
    answer: Addressee,
    #[serde(rename = "reason")]
    _reason: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Addressee {
    Addressed,
    Silent,
    Unsure,
}

pub fn draft(brief: &Brief, forcing: Forcing) -> Draft {
    // Quoting the message first keeps a small model from judging the thread instead.
    let fields = json!({"reason": {"type": "string"}, "answer": {"type": "string", "enum": ["addressed", "silent", "unsure"]}});
    let is_working = brief.context.owner.as_ref().is_some_and(|owner| owner.requester == brief.requester);
    let working = if is_working {
        "The bot is still working for the requester, and takes their corrections.\n"
    } else {
        ""
    };
    Draft::with_one_tool(
        include_str!("text/intake.txt"),
        tool(TOOL, "Say whether the new message is for the bot.", fields),
        forcing,
        include_str!("text/intake-examples.txt"),
        format!("{}{working}Last message: {}", thread(brief), quoted(&brief.text)),
    )
}

/// Whether the message is for the door. `unsure` is silent.
pub fn parse(answer: &Completion) -> Result<bool, Violation> {
    Ok(one_call(answer)?.of::<Intake>(TOOL)?.answer == Addressee::Addressed)
}
