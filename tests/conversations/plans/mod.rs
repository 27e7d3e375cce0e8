//! Runbooks, and the guards before and after a click.

mod access;
mod approvals;
mod check;
mod freezes;
mod locks;
mod nesting;
mod orders;
mod previews;
mod runbooks;

use serde_json::{Value, json};
use usher_core::request::Surface;
use usher_tests::*;

const MINUTE: std::time::Duration = std::time::Duration::from_secs(60);

fn cluster(surface: Surface) -> Setup {
    Setup::on(surface).adding(include_str!("cluster.toml"))
}

fn pods(names: &[&str]) -> Value {
    json!({"items": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()})
}

/// A plan edits its message as it goes. This reads every version, and returns the last.
fn last_shown(team: &Team) -> Shown {
    std::iter::from_fn(|| team.platform.next_shown()).last().expect("the door said nothing")
}

/// The calls that could have changed something.
fn writes(team: &Team) -> Vec<String> {
    team.backend.calls().into_iter().filter(|call| !call.starts_with("GET")).collect()
}

/// Leaves a drain of n1 waiting for its one evicted pod to go. Returns its message.
async fn draining(team: &mut Team, who: Who) -> Shown {
    let offer = team.offer(who, "node drain n1").await;
    team.backend.answers(json!({})).answers(pods(&["a"])).answers(json!({})).answers(pods(&["a"]));
    team.click(who, &offer, "Run").await;
    team.backend.take();
    last_shown(team)
}

/// What the next preview finds.
fn has_replicas(team: &Team, replicas: u32) {
    team.backend.answers(json!({"replicas": replicas}));
}

/// Types a write, and confirms it.
async fn confirm(team: &mut Team, who: Who, line: &str) -> Shown {
    let offer = team.offer(who, line).await;
    team.click(who, &offer, "Run").await;
    team.heard()
}
