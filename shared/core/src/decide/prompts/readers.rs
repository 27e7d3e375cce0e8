//! The choice of an agent: which of the agents that change nothing should answer?

use serde::Deserialize;
use serde_json::json;

use super::{Draft, quoted, tool};
use crate::catalogue::{Agent, Catalogue};
use crate::common::text::join;
use crate::config::Forcing;
use crate::decide::dialogue::one_call;
use crate::model::{Completion, Violation};
use crate::request::Brief;

pub const TOOL: &str = crate::catalogue::tools::ROUTE;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Route {
    agent: String,
    #[serde(rename = "reason")]
    _reason: String,
}

pub fn draft(catalogue: &Catalogue, brief: &Brief, forcing: Forcing) -> Draft {
    let names: Vec<_> = catalogue.readers().map(|agent| &agent.name).collect();
    let menu = join(catalogue.readers().map(|agent| format!("{}: {}", agent.name, agent.description)), "\n");
    Draft::with_one_tool(
        &format!("{}{menu}", include_str!("text/readers.txt")),
        tool(
            TOOL,
            "Pick the agent.",
            json!({"agent": {"type": "string", "enum": names}, "reason": {"type": "string"}}),
        ),
        forcing,
        "",
        format!("Request: {}", quoted(&brief.request())),
    )
}

pub fn parse<'c>(catalogue: &'c Catalogue, answer: &Completion) -> Result<&'c Agent, Violation> {
    let Route { agent, .. } = one_call(answer)?.of(TOOL)?;
    let known = || join(catalogue.readers().map(|reader| &reader.name), ", ");
    let reader = catalogue.readers().find(|reader| reader.name.as_str() == agent);
    reader.ok_or_else(|| Violation::Field(format!("agent must be one of {}", known())))
}
