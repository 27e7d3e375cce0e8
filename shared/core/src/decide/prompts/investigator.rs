//! A `model` agent with `reads`. Each answer either asks for reads, as lines, or ends the investigation.

use serde::Deserialize;
use serde_json::json;

use super::operator::shortlist;
use super::{Draft, clock, quoted, thread, tool};
use crate::catalogue::line::usage;
use crate::catalogue::{Agent, Command, Effect};
use crate::common::limits::{READS_AT_ONCE, WHOLE_MENU};
use crate::common::text::join;
use crate::config::{Config, Forcing};
use crate::decide::dialogue::one_call;
use crate::model::{Completion, Violation};
use crate::request::Brief;

pub const TOOL: &str = "investigate";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Move {
    /// Writing this down first helps a small model choose its next read. Nobody is shown it.
    #[serde(rename = "known")]
    _known: String,
    pub reads: Vec<String>,
    pub answer: String,
    pub suggestions: Vec<String>,
}

pub fn draft(config: &Config, agent: &Agent, brief: &Brief, may_read: bool, forcing: Forcing) -> Draft {
    let may_run = |command: &&Command| config.policy.allows(&brief.roles, &command.stakes.action);
    let likely = shortlist(&config.catalogue, brief, &[]);
    let mut reads: Vec<_> =
        config.catalogue.configured().filter(|command| agent.may_read(command)).filter(may_run).collect();
    if reads.len() > WHOLE_MENU {
        reads.sort_by_key(|read| !likely.iter().any(|command| command.name == read.name));
        reads.truncate(WHOLE_MENU);
    }
    let changes = likely
        .into_iter()
        .filter(|command| command.stakes.effect == Effect::Write && command.builtin().is_none())
        .filter(may_run);
    let menu = |commands: Vec<&Command>| {
        join(commands.iter().map(|command| format!("{}: {}", usage(command), command.description)), "\n")
    };
    let system = format!(
        "{}Your role: {}\n\nReads:\n{}\n\nOnly to suggest:\n{}",
        include_str!("text/investigator.txt"),
        agent.description,
        menu(reads),
        menu(changes.collect())
    );
    let lines = |description: String| json!({"type": "array", "items": {"type": "string"}, "description": description});
    let mut fields = json!({"known": {"type": "string"}});
    // A schema can hold the model to an answer. Tools must stay the same, for the sake of its cache.
    if may_read || forcing != Forcing::Schema {
        fields["reads"] = lines(format!("Up to {READS_AT_ONCE} lines to run now."));
    }
    fields["answer"] = json!({"type": "string"});
    fields["suggestions"] = lines("Lines for a person to run, with the answer.".into());
    let request = format!("{}{}Request: {}", clock(brief), thread(brief), quoted(&brief.request_to_agent()));
    Draft::with_one_tool(&system, tool(TOOL, "Run reads, or give the answer.", fields), forcing, "", request)
}

/// Plain words are an answer too.
pub fn parse(answer: &Completion) -> Result<Move, Violation> {
    let chosen = match one_call(answer) {
        Err(Violation::Prose) => Move { answer: answer.text.clone(), ..Move::default() },
        call => call?.of(TOOL)?,
    };
    if chosen.reads.is_empty() && chosen.answer.trim().is_empty() {
        return Err(Violation::Field("either reads or answer must be given".into()));
    }
    Ok(chosen)
}

/// `results` has each line with what it gave, or why it gave nothing.
pub fn feedback(results: &[(String, Result<String, String>)], rounds_left: u8) -> String {
    let told = results.iter().map(|(line, result)| match result {
        Ok(text) => format!("{} gave this data: {}\n", quoted(line), quoted(text)),
        Err(cause) => format!("{} gave nothing: {}\n", quoted(line), quoted(cause)),
    });
    let next = if rounds_left == 0 {
        "No more reads are allowed. Give the answer."
    } else if results.iter().all(|(_, result)| result.is_err()) {
        "That says nothing about the cause. Run other reads, written just as they are under Reads."
    } else {
        "If that shows the cause, give the answer. If it only shows that something is wrong, read on."
    };
    told.chain([next.to_owned()]).collect()
}
