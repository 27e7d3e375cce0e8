//! Conversations that no person begins: an alert with its suggestion, and a client's write that waits for a click.

use std::time::Duration;

use serde_json::{Value, json};
use usher_core::common::ids::RequestId;
use usher_core::log::Outcome;
use usher_tests::{Shown, Sight};

use super::ledger::{Conversation, Effect};
use super::outside::World;
use super::queue::{Errand, Post};

/// Each is an opening, and also the token that its sender bears.
pub const ALERT: &str = "alert-of-the-fault-run";
pub const CLIENT: &str = "client-of-the-fault-run";
/// The receipts of an alert's start and end.
const FIRING: &str = "Firing";
const RESOLVED: &str = "Resolved";
/// The end comes after the last try of the repeat, which would otherwise start the alert anew.
const ALERT_NEWS: [(u64, &str); 3] = [(0, FIRING), (5, FIRING), (300, RESOLVED)];

pub fn fire_alert(world: &World, index: usize) {
    for (second, status) in ALERT_NEWS {
        let body =
            json!({"id": index, "name": "Broken", "status": status, "labels": {"item": format!("m{index}")}});
        send(world, second, ("/v1/triggers/alerts", ALERT), body, index, status);
    }
}

/// Twice, under one key.
pub fn ask_as_client(world: &World, index: usize) -> RequestId {
    let key = format!("m{index}");
    for second in [0, world.chaos.pick(&[0, 2, 90])] {
        send(
            world,
            second,
            ("/v1/commands", CLIENT),
            json!({"line": format!("item drop {key}")}),
            index,
            &key,
        );
    }
    RequestId::derive(&["typed", "client:robot", &key])
}

fn send(
    world: &World,
    second: u64,
    (path, token): (&'static str, &'static str),
    body: Value,
    conversation: usize,
    receipt: &str,
) {
    let post =
        Post::Program { path, token, body: body.to_string(), conversation, receipt: receipt.to_owned() };
    world.agenda.add(Duration::from_secs(second), Errand::Post { post, retries: 3 });
}

/// The opening that a message outside every known thread is about. A round has at most one of each.
pub fn opening_of(shown: &Shown) -> &'static str {
    if shown.text.contains("client:robot") || matches!(shown.sight, Sight::Only(_)) { CLIENT } else { ALERT }
}

/// An alert is told in a thread or a summary, and so is its end. A pressed suggestion is answered in its thread.
pub fn is_alert_told(conversation: &Conversation) -> bool {
    let is_told = |words: &str| conversation.shown.iter().any(|shown| shown.text.contains(words));
    let [fired, ended] = [FIRING, RESOLVED].map(|receipt| conversation.acknowledged.contains(receipt));
    let mut in_thread = conversation.shown.iter().filter(|shown| shown.native["thread_ts"].is_string());
    let is_own = |shown: &Shown| ["item show", "Suggested"].iter().any(|start| shown.text.starts_with(start));
    (!fired || is_told(": Broken"))
        && (!(fired && ended) || is_told("Resolved: Broken"))
        && (conversation.line_presses() == 0 || in_thread.any(|shown| !is_own(shown)))
}

/// Whether it was clicked, cancelled, given up or left to expire, the client can read how it ended.
pub fn is_client_told(conversation: &Conversation) -> bool {
    conversation.acknowledged.is_empty()
        || conversation.told.is_some_and(|outcome| outcome != Outcome::Offered)
}

pub fn is_client_told_the_truth(Conversation { told, effects, .. }: &Conversation) -> bool {
    match told {
        Some(Outcome::Ran) => effects.iter().any(Effect::is_write),
        Some(Outcome::Unknown) => true,
        _ => effects.is_empty(),
    }
}
