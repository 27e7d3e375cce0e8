//! The intake gate: is a reply that does not mention the door meant for it?

use serde::Deserialize;
use serde_json::json;
use strum::Display;

use super::{Draft, open_offers, quoted, thread, tool};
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

#[derive(Clone, Copy, Display, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Addressee {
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
    let offers = open_offers(brief, "Correcting that or taking it back is for the bot.\n");
    Draft::with_one_tool(
        include_str!("text/intake.txt"),
        tool(TOOL, "Say whether the new message is for the bot.", fields),
        forcing,
        include_str!("text/intake-examples.txt"),
        format!("{}{working}{offers}Last message: {}", thread(brief), quoted(&brief.text)),
    )
}

pub fn parse(answer: &Completion) -> Result<Addressee, Violation> {
    Ok(one_call(answer)?.of::<Intake>(TOOL)?.answer)
}
