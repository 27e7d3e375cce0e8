//! Recorded requests as cases for `usher eval`.

use std::io::Write;
use std::pin::pin;

use anyhow::Result;
use futures::TryStreamExt;
use usher_adapters::store::{Filter, Store};
use usher_core::common::ids::CommandName;
use usher_core::log::{DecisionKind, Lookup};
use usher_core::request::Verb;
use usher_core::request::thread::{Author, Turn};

use super::Examples;
use super::case::{Asked, Given, Said, Speaker, Written};
use crate::BoundCommand;
use crate::replay::{Recorded, stories};

#[derive(Default)]
pub struct Exported {
    pub cases: u64,
    pub examples: Examples,
}

pub async fn export(
    store: &Store,
    filter: &Filter,
    at_most: Option<u64>,
    mut to: impl Write,
) -> Result<Exported> {
    let (mut stories, mut exported) = (pin!(stories(store, filter, None)), Exported::default());
    while at_most.is_none_or(|cap| exported.cases < cap)
        && let Some((story, _)) = stories.try_next().await?
    {
        // In a case the requester holds every role, so a refusal would be a wrong label.
        if let Some(recorded) = Recorded::of(&story).filter(|it| it.decided.kind != DecisionKind::Refusal) {
            writeln!(to, "{}", serde_json::to_string(&case(&recorded))?)?;
            exported.cases += 1;
            exported.examples.consider(&recorded);
        }
    }
    to.flush()?;
    Ok(exported)
}

fn case(recorded: &Recorded) -> Written {
    let Recorded { story, brief, decided } = *recorded;
    let bound = decided.command.as_ref().zip(decided.input.clone());
    let bound = bound
        .map(|(command, input)| BoundCommand::followed_by(CommandName::new(command), input, &decided.then));
    let (kind, accepted) = match recorded.click() {
        Some(Verb::Run) => ("confirmed", bound),
        Some(Verb::Cancel) => ("cancelled", None),
        None => ("unconfirmed", bound),
    };
    let said = |turn: &Turn| Said {
        from: match turn.author {
            Author::Door => Speaker::Door,
            Author::Person(_) if turn.is_by(&brief.requester) => Speaker::Requester,
            Author::Person(_) => Speaker::Other,
        },
        text: turn.text.clone(),
    };
    let given =
        |Lookup { command, input, ok, text }| Given { command, input, result: text.into(), failed: !ok };
    let context = &brief.context;
    let open = brief.open_question().map(|open| Asked {
        request: open.request.clone(),
        guess: open.guess.clone(),
        unfinished: open.unfinished.clone(),
    });
    // In a thread both are spelled out even when empty, because a case would otherwise infer them.
    let is_in_thread = !context.turns.is_empty() || context.checkpoint != Default::default();
    let own_run = context.owner.as_ref().filter(|owner| owner.requester == brief.requester);
    Written {
        now: brief.now.as_ref().map(|now| now.at),
        timezone: brief.now.as_ref().map(|now| now.zone.clone()),
        id: story.id.to_string(),
        kind: Some(kind.to_owned()),
        turns: context.turns.iter().map(said).collect(),
        text: brief.text.clone(),
        accept: Some(vec![accepted]),
        addressed: None,
        lookups: story.lookups.iter().cloned().map(given).collect(),
        checkpoint: is_in_thread.then(|| context.checkpoint.targets().to_vec()),
        last: context.checkpoint.last().cloned(),
        offers: is_in_thread.then(|| context.offers.iter().map(|offer| offer.line.clone()).collect()),
        proposed: None,
        question: is_in_thread.then(|| open.unwrap_or_default()),
        running: own_run.map(|owner| owner.agent.clone()),
    }
}
