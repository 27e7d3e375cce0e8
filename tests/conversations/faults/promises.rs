//! What must be true of each conversation once everything has come to rest.

use std::collections::BTreeSet;

use usher_core::log::{Entry, Outcome};
use usher_tests::{Shown, Sight};

use super::ledger::{Conversation, Effect, LINE_PRESS, PlanWas};
use super::outside::World;
use super::programs::{self, ALERT, CLIENT};
use super::store::entries;

/// The ranks of the steps that end a message, a click and a run.
const ENDING: u8 = 50;
const CLICK: u8 = 60;
const RUN_END: u8 = 70;
const STEPS: [&str; 4] = ["open", "show", "pin", "shut"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Promise {
    /// Every acknowledged message and click is answered, and every run that started is reported on.
    Answered,
    /// No write without the requester's click.
    Clicked,
    /// No effect twice, unless it is idempotent and under one key.
    DoneOnce,
    /// No effect before its audit entry.
    Audited,
    /// One decision and one answer a request.
    DecidedOnce,
    /// What ran is never reported as not having run, nor the reverse.
    Truthful,
    /// A plan's steps come in order, and none starts after a failure, a stop or the plan's end.
    InOrder,
    /// No write before as many others as it needs have approved.
    Approved,
    /// The steps of two plans that need one lock never mix.
    OneHolder,
    /// No write in its freeze.
    Frozen,
}

type Log = Vec<(u8, Entry)>;

fn outcomes(log: &Log, ranks: &[u8]) -> Vec<Outcome> {
    let of = |(rank, entry): &(u8, Entry)| match entry {
        Entry::Ended(ending) if ranks.contains(rank) => Some(ending.outcome),
        _ => None,
    };
    log.iter().filter_map(of).collect()
}

pub fn broken(world: &World) -> Vec<(Promise, String)> {
    let (ledger, mut broken) = (world.ledger.lock().unwrap(), Vec::new());
    for (index, conversation) in ledger.conversations.iter().enumerate() {
        let logs: Vec<_> = conversation.requests.iter().map(|id| entries(&world.embedded, id)).collect();
        let endings: Vec<_> = logs.iter().map(|log| outcomes(log, &[ENDING, CLICK, RUN_END])).collect();
        endings.iter().flatten().for_each(|outcome| world.chaos.count(format!("outcome {outcome}")));
        let effects = &conversation.effects;
        for (promise, holds) in [
            (Promise::Answered, is_answered(conversation, &logs, &ledger.responded)),
            (Promise::Clicked, effects.iter().all(|effect| effect.had_consent || !effect.is_write())),
            (Promise::DoneOnce, is_done_once(effects)),
            (Promise::Audited, effects.iter().all(|effect| effect.had_audit_entry)),
            (Promise::DecidedOnce, is_decided_once(conversation, &logs)),
            (Promise::Truthful, is_truthful(conversation, &logs)),
            (Promise::InOrder, !conversation.is_runbook() || is_in_order(effects)),
            (Promise::Approved, effects.iter().all(|effect| effect.name != "wipe" || effect.approvers >= 2)),
            (Promise::OneHolder, ledger.steps.chunk_by(usize::eq).filter(|run| run[0] == index).count() <= 1),
            (Promise::Frozen, !effects.iter().any(|effect| effect.was_frozen)),
        ] {
            if !holds {
                let shown: Vec<_> = conversation.shown.iter().map(ToString::to_string).collect();
                let Conversation { opening, acknowledged, .. } = conversation;
                let how = format!("`{opening}`\n{acknowledged:?}\n{shown:?}\n{effects:?}\n{endings:?}");
                broken.push((promise, how));
            }
        }
    }
    broken
}

/// Slack has no idempotent post, so the same words twice are one answer.
fn answers(conversation: &Conversation) -> usize {
    let posts = conversation.shown.iter().filter(|shown| shown.sight == Sight::Everyone);
    posts.map(|shown| &shown.text).collect::<BTreeSet<_>>().len()
}

fn is_answered(conversation: &Conversation, logs: &[Log], responded: &BTreeSet<String>) -> bool {
    let (clicks, messages): (Vec<_>, Vec<_>) = conversation
        .acknowledged
        .iter()
        .filter(|receipt| !receipt.starts_with(LINE_PRESS))
        .partition(|receipt| receipt.starts_with('/'));
    if !clicks.into_iter().all(|click| responded.contains(click)) {
        return false;
    } else if conversation.opens_with(ALERT) {
        return programs::is_alert_told(conversation);
    } else if conversation.opens_with(CLIENT) {
        return programs::is_client_told(conversation);
    }
    let runs = logs.iter().filter(|log| outcomes(log, &[ENDING, CLICK]).contains(&Outcome::Started)).count();
    let mut requests = conversation.requests.iter().zip(logs);
    // A plan ends in the message that began it.
    let has_ended = |shown: &Shown| shown.buttons.is_empty() && shown.text.contains("1. item open");
    let is_reported = match conversation.is_runbook() {
        true => {
            answers(conversation) >= messages.len() + conversation.line_presses().min(1)
                && (runs == 0 || conversation.shown.iter().any(has_ended))
        }
        false => answers(conversation) >= messages.len() + runs,
    };
    requests.all(|(id, log)| !messages.contains(&&id.to_string()) || !outcomes(log, &[ENDING]).is_empty())
        && is_reported
}

fn is_done_once(effects: &[Effect]) -> bool {
    effects.iter().enumerate().filter(|(_, effect)| !effect.is_read()).all(|(position, effect)| {
        let mut earlier = effects[..position].iter().filter(|earlier| earlier.name == effect.name);
        // Each press of Stop is a request of its own, and two that race may both reach the agent.
        effect.name == "run.stop"
            || earlier.all(|earlier| effect.is_idempotent() && earlier.key == effect.key)
    })
}

fn is_decided_once(conversation: &Conversation, logs: &[Log]) -> bool {
    let is_single = |log: &Log| {
        log.iter().filter(|(_, entry)| matches!(entry, Entry::Decision(_))).count() <= 1
            && [ENDING, CLICK, RUN_END].iter().all(|rank| outcomes(log, &[*rank]).len() <= 1)
    };
    let endings: usize = logs.iter().map(|log| outcomes(log, &[ENDING, RUN_END]).len()).sum();
    // An alert's posts end no request of a person's.
    logs.iter().all(is_single)
        && (conversation.opens_with(ALERT) || answers(conversation) <= endings + conversation.lines_pressed)
}

fn is_in_order(effects: &[Effect]) -> bool {
    let steps: Vec<_> = effects.chunk_by(|one, next| one.key == next.key).map(|tries| &tries[0]).collect();
    // The step that was under way at a stop may still land, so it is the last.
    let before_last = &steps[..steps.len().saturating_sub(1)];
    steps.iter().map(|step| step.name.as_str()).eq(STEPS.into_iter().take(steps.len()))
        && before_last.iter().all(|step| !step.failed && step.plan == PlanWas::Open)
        && effects.iter().all(|effect| matches!(effect.plan, PlanWas::Open | PlanWas::Stopped))
}

fn is_truthful(conversation: &Conversation, logs: &[Log]) -> bool {
    if conversation.opens_with(CLIENT) && !programs::is_client_told_the_truth(conversation) {
        return false;
    }
    if conversation.is_runbook() {
        let is_complete = conversation.effects.iter().any(|effect| effect.name == "shut");
        return match outcomes(&logs[0], &[ENDING, CLICK, RUN_END]).last() {
            Some(Outcome::Ran) => is_complete,
            Some(Outcome::Unknown) => true,
            Some(Outcome::Failed | Outcome::Stopped) => !is_complete,
            _ => conversation.effects.is_empty(),
        };
    }
    conversation.requests.iter().zip(logs).all(|(id, log)| {
        let mut effects = conversation.effects.iter().filter(|effect| effect.key == id.as_str());
        match outcomes(log, &[ENDING, CLICK]).last() {
            Some(Outcome::Ran | Outcome::Started | Outcome::Steered) => effects.next().is_some(),
            Some(Outcome::Unknown) => true,
            _ => effects.all(Effect::is_read),
        }
    })
}
