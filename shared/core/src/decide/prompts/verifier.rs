//! The verifier: does this exact bind fulfil the request? It sees nothing that others wrote.

use serde::Deserialize;
use serde_json::json;

use super::{Draft, checkpoint, clock, quoted, tool, values};
use crate::catalogue::line::canonical;
use crate::catalogue::{Bind, Catalogue, Command, Input};
use crate::common::limits::MAX_REASON_CHARS;
use crate::config::Forcing;
use crate::decide::Rewording;
use crate::decide::dialogue::one_call;
use crate::decide::provenance::has_words;
use crate::model::{Completion, Violation};
use crate::request::Brief;

pub const TOOL: &str = crate::catalogue::tools::VERIFY;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opinion {
    pub agrees: bool,
    pub reason: String,
}

/// Nothing if the command has left the catalogue.
pub fn draft(
    catalogue: &Catalogue,
    brief: &Brief,
    bind: &Bind,
    then: &[Bind],
    rewordings: &[Rewording],
    forcing: Forcing,
) -> Option<Draft> {
    let command = catalogue.command(&bind.command)?;
    let further = then.iter().map(|bind| Some((catalogue.command(&bind.command)?, &bind.input)));
    let further = further.collect::<Option<Vec<_>>>()?;
    let actions = || [(command, &bind.input)].into_iter().chain(further.iter().copied());
    let last = brief.context.checkpoint.last();
    let last = last.and_then(|last| Some(quoted(&canonical(catalogue.command(&last.command)?, &last.input))));
    let earlier = brief.own_turns();
    let all = |sentences: &[String]| sentences.iter().map(|sentence| quoted(sentence)).collect::<Vec<_>>();
    let rewordings =
        rewordings.iter().map(|read| format!("{} as {}", quoted(&read.words), quoted(&read.value)));
    // A small model that has read the action retells the request in its words, so the request comes last.
    let request = [
        if actions().any(|(command, input)| has_a_time(command, input)) {
            clock(brief)
        } else {
            String::new()
        },
        lines(
            "Action",
            actions().map(|(command, input)| format!("{} {}", described(command, brief), values(input))),
        ),
        lines(
            "Together",
            (!then.is_empty())
                .then(|| "in this order, they must do all that is asked and nothing else.".into()),
        ),
        lines("It reads", rewordings),
        lines("It is right for", all(&command.examples)),
        lines("It is wrong for", all(&command.counterexamples)),
        if earlier.is_empty() { checkpoint(brief) } else { lines("Earlier", all(&earlier)) },
        lines("Earlier command", last),
        format!("Request: {}", quoted(&brief.own_request().replace('\n', ", "))),
    ];
    // The reason comes first, so that the answer can follow from it.
    let fields = json!({"reason": {"type": "string", "description": "One short sentence."}, "agrees": {"type": "boolean"}});
    Some(Draft::with_one_tool(
        include_str!("text/verifier.txt"),
        tool(TOOL, "Say whether the action is what was asked for.", fields),
        forcing,
        include_str!("text/verifier-examples.txt"),
        request.concat(),
    ))
}

/// A small model holds a command's name against the request's own verb, so it sees the description.
/// That is led by the name's last word where the request uses it, since it may be the team's jargon.
fn described(command: &Command, brief: &Brief) -> String {
    let verb = command.name.as_str().rsplit(' ').next().unwrap_or_default();
    if has_words(&brief.own_request(), verb) && !has_words(&command.description, verb) {
        format!("{verb}: {}", command.description)
    } else {
        command.description.clone()
    }
}

/// Whether a value may have been worked out from the date. Elsewhere the date only distracts a small model.
fn has_a_time(command: &Command, input: &Input) -> bool {
    let mut given = command.params.iter().filter(|param| input.contains_key(&param.name));
    given.any(|param| param.format().is_some() || (!param.stated && param.choices().is_empty()))
}

fn lines(label: &str, texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().map(|text| format!("{label}: {text}\n")).collect()
}

pub fn parse(answer: &Completion) -> Result<Opinion, Violation> {
    let opinion: Opinion = one_call(answer)?.of(TOOL)?;
    if opinion.reason.trim().is_empty() || opinion.reason.chars().count() > MAX_REASON_CHARS {
        return Err(Violation::Field(format!("reason must have 1 to {MAX_REASON_CHARS} characters")));
    }
    Ok(opinion)
}
