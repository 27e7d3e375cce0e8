//! Outside agents, and the threads that their runs own.

use std::time::Duration;

use serde_json::{Value, json};
use usher_core::log::Outcome;
use usher_core::request::{Entrance, Surface};
use usher_tests::*;

on_every_platform!(a_run_starts_on_a_click_reports_and_ends, a_silent_run_is_reported_and_frees_its_thread);

const AGENTS: &str = r#"
[agents.ship]
kind = "http"
description = "Changes code."
effect = "write"
destructive = false
risk = "Opens a pull request."
url = "{backend}/ship"
signing_secret = "HOOK_SECRET"

[agents.scout]
kind = "http"
description = "Investigates."
effect = "read"
url = "{backend}/scout"
signing_secret = "HOOK_SECRET"
timeout = "10m"
"#;

struct Run {
    id: String,
    token: String,
}

/// The one webhook since the last look, which must be signed.
fn webhook(team: &Team) -> Value {
    let [call] = &team.backend.take()[..] else { panic!("expected one webhook") };
    assert!(call.is_signed());
    call.json()
}

fn run_of(start: &Value) -> Run {
    Run {
        id: start["run"]["id"].as_str().unwrap().into(),
        token: start["run"]["token"].as_str().unwrap().into(),
    }
}

async fn scouting(surface: Surface) -> (Team, Run) {
    let mut team = Setup::on(surface).adding(AGENTS).start().await;
    team.say(ANA, "agent:scout why is api slow?").await;
    let how = if surface == Surface::Discord { "use /usher" } else { "reply" };
    team.hears(&format!("agent:scout is running.\nRun <id> for @ana; {how} here to steer it\n[Stop]"));
    let run = run_of(&webhook(&team));
    (team, run)
}

fn event(id: &str, kind: &str, text: &str) -> Value {
    json!({"id": id, "type": kind, "text": text})
}

async fn a_run_starts_on_a_click_reports_and_ends(surface: Surface) {
    let mut team = Setup::on(surface).adding(AGENTS).start().await;
    team.model.calls("agent", json!({"name": "ship"}));
    team.say(ANA, "fix the login test").await;
    let offer = team.hears_among(
        "agent:ship <id>\nIt gets the whole message: fix the login test\nRisk: Opens a pull request.",
    );
    team.click(ANA, &offer, "Run").await;
    team.hears_among("(edited) agent:ship is running.");
    let start = webhook(&team);
    let Run { id, token } = run_of(&start);
    assert_eq!((&start["type"], &start["text"]), (&json!("run.start"), &json!("fix the login test")));
    assert_eq!(start["run"]["url"], format!("https://door.example.org/v1/runs/{id}/events"));

    assert_eq!(team.report(&id, &token, event("1", "progress", "Reading the test.")).await, 202);
    team.hears_among("(edited) agent:ship is running.\nReading the test.");
    assert_eq!(team.report(&id, &token, event("2", "done", "Opened pull request 7.")).await, 202);
    team.hears("agent:ship has finished.\nOpened pull request 7.");
    team.hears("(edited) agent:ship has finished.\nRun <id> for @ana");
    assert_eq!(team.last_story().await.outcome, Some(Outcome::Ran));
    assert!(team.store.take().iter().all(|call| !call.request.contains(&token)));

    team.follow_up(ANA, "agent:scout what next?").await;
    team.hears_among("agent:scout is running.");
}

async fn a_silent_run_is_reported_and_frees_its_thread(surface: Surface) {
    let (mut team, Run { id, token }) = scouting(surface).await;
    team.advance(Duration::from_secs(9 * 60)).await;
    team.report(&id, &token, event("1", "progress", "Still here.")).await;
    team.hears_among("Still here.");
    team.advance(Duration::from_secs(9 * 60)).await;
    team.advance(Duration::from_secs(2 * 60)).await;
    team.hears(
        "agent:scout has been silent for 10m, so its outcome is unknown and the door has stopped waiting.",
    );
    team.hears_among("(edited) agent:scout went silent.");
    team.advance(Duration::from_secs(60)).await;
    assert_eq!(team.report(&id, &token, event("2", "done", "Too late.")).await, 410);
    team.follow_up(ANA, "agent:scout again").await;
    team.hears_among("agent:scout is running.");
}

#[tokio::test]
async fn in_an_owned_thread_only_lines_and_reads_escape_the_fold() {
    let (mut team, run) = scouting(Surface::Slack).await;
    let steered = |team: &Team, text: &str| {
        team.hears("Passed on to run <id>. Typed lines still run as typed.");
        let steer = webhook(team);
        assert_eq!(
            (&steer["type"], &steer["run"]["id"], &steer["text"]),
            (&json!("run.steer"), &json!(run.id), &json!(text))
        );
    };
    team.model.gates("addressed").calls("agent", json!({"name": "general"}));
    team.reply(ANA, "look at the database too").await;
    steered(&team, "look at the database too");
    team.reply(ANA, "agent:ship take over").await;
    steered(&team, "agent:ship take over");
    team.model.calls("cache_purge", json!({"key": "home"}));
    team.follow_up(ANA, "and purge home when you are done").await;
    steered(&team, "and purge home when you are done");

    team.model.binds("flag_list", json!({}));
    team.follow_up(ANA, "which flags are on?").await;
    team.hears("routed: flag list\nok");
    team.follow_up(ANA, "cache purge home").await;
    team.hears_among("[Run] [Cancel]");
    team.model.binds("cache_purge", json!({"key": "home"}));
    team.follow_up(BEN, "purge home").await;
    team.hears_among("[Run] [Cancel]");
    team.follow_up(BEN, "agent:scout and me?").await;
    team.hears_among("is still working in this thread");
    assert_eq!(team.backend.calls(), ["GET /flags"]);
}

#[tokio::test]
async fn two_requests_that_race_start_one_run() {
    let mut team = Setup::default().adding(AGENTS).start().await;
    for (text, starts_thread) in [("agent:scout one", true), ("agent:scout two", false)] {
        team.post(team.request(Said { who: ANA, text, mentions_door: true, starts_thread })).await;
    }
    team.step().await;
    team.step().await;
    let (first, second) = (team.queue.pop().unwrap(), team.queue.pop().unwrap());
    tokio::try_join!(team.handle(&first, false), team.handle(&second, false)).unwrap();
    let mut kinds: Vec<_> = team.backend.take().iter().map(|call| call.json()["type"].to_string()).collect();
    kinds.sort();
    assert_eq!(kinds, [r#""run.start""#, r#""run.steer""#]);
    assert_ne!(team.heard().text, team.heard().text);
}

#[tokio::test]
async fn runs_stop_in_the_thread_is_taken_as_typed() {
    let (mut team, run) = scouting(Surface::Slack).await;
    team.follow_up(BEN, "runs list").await;
    team.hears_among("<id>  agent:scout  slack:U0ANA");
    team.reply(ANA, &format!("runs stop {}", run.id)).await;
    let offer = team.hears_among("runs stop <id>");
    team.click(ANA, &offer, "Run").await;
    team.hears_among("(edited) agent:scout was stopped.");
    team.hears("(edited) runs stop <id>, confirmed by @ana\nRun <id> was stopped.");
    assert_eq!(webhook(&team)["type"], "run.stop");
    team.follow_up(BEN, &format!("runs show {}", run.id)).await;
    team.hears_among("agent:scout was stopped.");
    team.follow_up(BEN, "runs list").await;
    team.hears("Nothing is running.");
}

#[tokio::test]
async fn a_bad_callback_gets_its_status_and_changes_nothing() {
    let (mut team, Run { id, token }) = scouting(Surface::Slack).await;
    team.say(BEN, "agent:scout something else").await;
    team.hears_among("is running");
    let other = run_of(&webhook(&team));
    team.report(&id, &token, event("seen", "progress", "One.")).await;
    team.hears_among("One.");
    for (run, token, body, status) in [
        (&*id, "wrong", event("a", "done", ""), 401),
        (&id, &other.token, event("a", "done", ""), 401),
        (&id, "ci-token-of-the-tests", event("a", "done", ""), 401),
        ("nonsense", &token, event("a", "done", ""), 401),
        (&id, &token, event("seen", "done", ""), 409),
        (&id, &token, event("a", "finished", ""), 400),
        (&id, &token, json!({"type": "done"}), 400),
        (&id, &token, event("a", "done", &"x".repeat(16_001)), 413),
    ] {
        assert_eq!(team.report(run, token, body).await, status);
    }
    assert_eq!(team.report(&id, &token, event("end", "failed", "No access.")).await, 202);
    assert_eq!(team.report(&id, &token, event("end", "failed", "No access.")).await, 410);
    team.hears("agent:scout has failed.\nNo access.");
    team.hears_among("(edited)");
}

#[tokio::test]
async fn a_steer_that_cannot_be_delivered_is_retried_and_then_reported() {
    let (mut team, _) = scouting(Surface::Slack).await;
    for _ in 0..3 {
        team.backend.fails(503, json!({"error": "restarting"}));
    }
    team.follow_up(ANA, "agent:scout try the cache").await;
    team.hears(
        "Your message could not be passed on to run <id>: restarting (HTTP 503); it was tried 3 times",
    );
    let tries = team.backend.take();
    assert!(tries.iter().all(|call| call.header("webhook-id") == tries[0].header("webhook-id")));
}

#[tokio::test]
async fn a_steer_stays_a_steer_when_the_run_ends_meanwhile() {
    let (mut team, Run { id, token }) = scouting(Surface::Slack).await;
    team.post(team.request(Said {
        who: ANA,
        text: "agent:scout one more thing",
        mentions_door: true,
        starts_thread: false,
    }))
    .await;
    team.step().await;
    let steer = team.queue.pop().unwrap();
    team.report(&id, &token, event("1", "done", "")).await;
    team.hears("agent:scout has finished.");
    team.hears_among("(edited)");
    team.handle(&steer, false).await.unwrap();
    team.hears("Run <id> ended before your message reached it. Nothing new was started.");
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_start_that_fails_owns_nothing() {
    let mut team = Setup::default().adding(AGENTS).start().await;
    team.backend.fails(500, json!({"error": "out of workers"}));
    team.say(ANA, "agent:scout look").await;
    team.hears("agent:scout failed: out of workers (HTTP 500)");
    team.follow_up(ANA, "agent:scout look").await;
    team.hears_among("agent:scout is running.");
}

#[tokio::test]
async fn on_a_typed_surface_a_writing_agent_starts_only_from_a_line() {
    let mut team = Setup::default().adding(AGENTS).start().await;
    team.model.calls("agent", json!({"name": "ship"}));
    assert_eq!(
        team.typed(Entrance::Prose, "fix the test").await.text,
        "To run this: agent:ship 'fix the test'"
    );
    assert_eq!(team.typed(Entrance::Line, "agent:ship 'fix the test'").await.outcome, Outcome::Started);
    assert_eq!(webhook(&team)["type"], "run.start");
}

#[tokio::test]
async fn a_reply_steers_even_where_only_mentions_count() {
    let (mut team, _) = scouting(Surface::Slack).await;
    team.redeploy(Setup::default().adding(AGENTS).changing("[door]", "[door]\nintake = \"mention\"")).await;
    team.reply(BEN, "interesting").await;
    team.model.calls("agent", json!({"name": "general"}));
    team.reply(ANA, "look at the database too").await;
    team.hears_among("Passed on to run");
    assert_eq!(webhook(&team)["text"], "look at the database too");
}

#[tokio::test]
async fn an_approver_is_never_shown_only_part_of_an_agents_words() {
    let approved =
        AGENTS.replace("destructive = false", "destructive = false\napproval = { by = [\"oncall\"] }");
    let mut team = Setup::default().adding(&approved).start().await;
    team.say(ANA, &format!("agent:ship {} and push to main", "fix it ".repeat(200))).await;
    team.hears_among("too long to show whole");
}

#[tokio::test]
async fn stop_under_a_live_run_means_that_run_and_is_not_passed_on() {
    let (mut team, run) = scouting(Surface::Slack).await;
    for words in ["Stop!", "runs stop"] {
        team.reply(ANA, words).await;
        let shown: Vec<_> = std::iter::from_fn(|| team.platform.next_shown()).collect();
        let offer = shown.last().unwrap();
        assert!(offer.text.contains(&format!("runs stop {}", run.id)) && offer.buttons.len() == 2, "{offer}");
    }
    assert!(team.backend.take().is_empty());
}

#[tokio::test]
async fn the_stop_button_ends_an_agents_run() {
    let mut team = Setup::default().adding(AGENTS).start().await;
    team.say(ANA, "agent:scout why is api slow?").await;
    let status = team.hears_among("[Stop]");
    webhook(&team);
    team.click(ANA, &status, "Stop").await;
    team.hears("(edited) agent:scout was stopped.\nRun <id> for @ana");
    team.hears_among("Run <id> was stopped.");
    assert_eq!(webhook(&team)["type"], "run.stop");
}
