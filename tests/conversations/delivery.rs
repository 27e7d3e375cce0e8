//! Jobs that come twice, late, or to a function that dies.

use std::time::Duration;

use serde_json::json;
use usher_adapters::job::Stage;
use usher_core::log::Outcome;
use usher_tests::*;

async fn post(team: &mut Team, text: &str) {
    team.post(team.request(Said { who: ANA, text, mentions_door: true, starts_thread: true })).await;
}

/// Execute takes the next job, and is killed while the backend has it. Returns the job.
pub async fn die_during_the_effect(team: &Team) -> String {
    let job = team.queue.pop().unwrap();
    team.backend.hangs();
    let is_called = async {
        while !team.backend.has_been_called() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::select! {
        _ = team.handle(&job, false) => panic!("the job should not have finished"),
        () = is_called => job,
    }
}

#[tokio::test]
async fn every_hop_may_come_twice() {
    let mut team = Team::new().await;
    team.model.binds("repo_test", json!({"repo": "acme/api"}));
    post(&mut team, "test acme/api").await;
    for _ in 0..2 {
        let job = team.step().await.unwrap();
        team.handle(&job, false).await.unwrap();
    }
    team.work().await;
    team.hears("routed: repo test acme/api --ref main\nok");
    assert_eq!((team.backend.calls().len(), team.last_story().await.attempts.len()), (1, 2));
}

#[tokio::test]
async fn an_effect_whose_function_died_is_reported_as_unknown() {
    let mut team = Team::new().await;
    let offer = team.offer(ANA, "cache purge home").await;
    team.post(team.press(ANA, &offer, "Run")).await;
    let job = die_during_the_effect(&team).await;
    assert_eq!(team.last_story().await.outcome, Some(Outcome::Started));
    assert!(team.handle(&job, false).await.unwrap_err().is_duplicate());

    team.clock.advance(Stage::Execute.visibility());
    team.handle(&job, false).await.unwrap();
    team.hears_among("(edited) cache purge home was started, but its outcome is unknown");
    assert_eq!(team.backend.calls().len(), 1);
}

#[tokio::test]
async fn an_idempotent_effect_is_sent_again_under_the_same_key() {
    let mut team = Team::new().await;
    let offer = team.offer(ANA, "flag set beta on").await;
    team.post(team.press(ANA, &offer, "Run")).await;
    let job = die_during_the_effect(&team).await;
    team.clock.advance(Stage::Execute.visibility());
    team.handle(&job, false).await.unwrap();
    team.hears_among("confirmed by @ana\nok");
    let calls = team.backend.take();
    assert_eq!((calls.len(), calls[0].header("idempotency-key").len()), (2, 24));
    assert_eq!(calls[0].header("idempotency-key"), calls[1].header("idempotency-key"));
}

#[tokio::test]
async fn a_read_whose_function_died_is_made_again_and_never_said_not_to_have_run() {
    for is_dead_letter in [false, true] {
        let mut team = Team::new().await;
        post(&mut team, "deploy status api").await;
        team.step().await;
        let job = die_during_the_effect(&team).await;
        team.clock.advance(Stage::Execute.visibility());
        team.handle(&job, is_dead_letter).await.unwrap();
        team.hears_among(if is_dead_letter { "was started, but its outcome is unknown" } else { "ok" });
        assert_eq!(team.backend.calls().len(), if is_dead_letter { 1 } else { 2 });
    }
}

#[tokio::test]
async fn a_checkpoint_that_was_not_stored_with_its_reads_start_is_stored_with_its_end() {
    let mut team = Team::new().await;
    team.store.fail(|request| request.contains(r#""pk":{"S":"checkpoint#"#) && request.contains(r#""Item""#));
    team.say(ANA, "deploy status api").await;
    assert!(!team.backend.has_been_called());
    team.store.recover();
    team.retry().await;
    team.hears("ok");
    assert!(json!(team.store.items("state")).to_string().contains("checkpoint#"));
}

#[tokio::test]
async fn with_the_log_down_no_effect_starts() {
    let mut team = Team::new().await;
    let offer = team.offer(ANA, "cache purge home").await;
    team.store.fail(|request| request.contains(r#""TableName":"log""#));
    team.click(ANA, &offer, "Run").await;
    team.say(ANA, "flag list").await;
    assert_eq!((team.failed.len(), team.backend.has_been_called()), (2, false));
    team.store.recover();
    team.retry().await;
    team.hears_among("confirmed by @ana");
    team.hears("ok");
}

#[tokio::test]
async fn a_job_that_is_too_old_or_a_dead_letter_ends_in_one_reply() {
    let mut team = Team::new().await;
    post(&mut team, "repo test acme/api").await;
    team.advance(Duration::from_secs(16 * 60)).await;
    team.hears_among("This request waited more than 15 minutes, so nothing ran.");

    post(&mut team, "repo test acme/api").await;
    let job = team.queue.pop().unwrap();
    team.handle(&job, true).await.unwrap();
    team.hears_among("this request was given up. Nothing ran.");
    assert_eq!(team.last_story().await.text, "repo test acme/api");
    team.queue.push(job);
    team.work().await;
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_bind_from_before_a_deployment_is_refused() {
    let mut team = Team::new().await;
    post(&mut team, "repo test acme/api").await;
    team.step().await;
    team.redeploy(Setup::default().changing("/tests", "/releases")).await;
    team.work().await;
    team.hears_among("The definition of repo test has changed");
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn nothing_on_a_request_path_scans_and_every_item_has_a_version() {
    let mut team = Team::new().await;
    let offer = team.offer(ANA, "cache purge home").await;
    team.click(ANA, &offer, "Run").await;
    team.hears_among("ok");
    let scan = |table: &str| team.store.items(table);
    assert!(
        team.store.take().iter().all(|call| call.operation != "Scan" && !call.request.contains("/respond/"))
    );
    assert!(
        scan("log").len() >= 4 && scan("log").iter().chain(&scan("state")).all(|item| item["v"]["N"] == "1")
    );
}

const BUILD: &str = r#"
[commands."build start"]
description = "Start a build."
effect = "write"
action = "build:exec"
idempotent = true
async = { timeout = "30m" }
call = { backend = "ops", method = "POST", path = "/builds", body = { run = "{{ run.id }}", token = "{{ run.token }}" } }
"#;

/// The build is started, and the door dies before the answer. Returns the job, and the run's id and token.
async fn die_while_starting_a_build(team: &mut Team) -> (String, String, String) {
    post(team, "build start").await;
    team.step().await;
    let job = die_during_the_effect(team).await;
    team.clock.advance(Stage::Execute.visibility());
    let start = team.backend.take()[0].json();
    let text = |name: &str| start[name].as_str().unwrap().to_owned();
    (job, text("run"), text("token"))
}

#[tokio::test]
async fn a_job_that_is_started_again_gets_the_token_that_it_already_holds() {
    let mut team = Setup::default().adding(BUILD).start().await;
    let (job, run, token) = die_while_starting_a_build(&mut team).await;
    let keys = "a-newer-key-that-signs-from-now-on, the-click-key-that-the-tests-sign-with";
    team.redeploy(Setup::default().adding(BUILD).secret("USHER_CLICK_KEYS", keys)).await;
    team.handle(&job, false).await.unwrap();
    team.hears_among("build start is running.");
    assert_eq!(team.backend.take()[0].json()["token"], token);
    assert_eq!(team.report(&run, &token, json!({"id": "1", "type": "done"})).await, 202);
    team.hears("build start has finished.");
    team.hears_among("(edited)");
}

#[tokio::test]
async fn a_job_that_has_ended_is_not_started_again_and_stays_ended() {
    let mut team = Setup::default().adding(BUILD).start().await;
    let (job, run, token) = die_while_starting_a_build(&mut team).await;
    team.report(&run, &token, json!({"id": "1", "type": "done"})).await;
    team.hears("build start has finished.");
    team.handle(&job, false).await.unwrap();
    team.hears("build start has finished.\nRun <id> for @ana");
    assert!(!team.backend.has_been_called());
    assert_eq!(team.last_story().await.outcome, Some(Outcome::Ran));
    assert!(team.door.store.open_runs().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_click_that_began_and_can_no_longer_be_checked_has_an_unknown_outcome() {
    for (keys, is_dead_letter) in [("", true), ("", false), ("another-key-of-thirty-two-characters", true)] {
        let mut team = Team::new().await;
        let offer = team.offer(ANA, "cache purge home").await;
        team.post(team.press(ANA, &offer, "Run")).await;
        let job = die_during_the_effect(&team).await;
        team.clock.advance(Stage::Execute.visibility());
        let mut setup = Setup::default();
        setup.secrets.retain(|(name, _)| *name != "USHER_CLICK_KEYS");
        team.redeploy(setup.secret("USHER_CLICK_KEYS", keys)).await;
        team.handle(&job, is_dead_letter).await.unwrap();
        team.hears_among("(edited) cache purge home was started, but its outcome is unknown");
    }
}

#[tokio::test]
async fn runs_are_listed_only_to_those_who_could_have_seen_them_or_may_stop_them() {
    let mut team = Setup::default().adding(BUILD).start().await;
    let run = team.typed(usher_core::request::Entrance::Line, "build start").await.run.unwrap();
    team.say(SAM, "runs list").await;
    team.hears("Nothing is running.");
    team.say(SAM, &format!("runs show {run}")).await;
    team.hears_among("There is no run");
    team.say(BEN, "runs list").await;
    team.hears_among("(only ben) <id>  build start  local:ana");

    team.say(ANA, "build start").await;
    team.heard();
    team.say(SAM, "runs list").await;
    let listed = team.hears_among("<id>  build start  slack:U0ANA");
    assert_eq!((listed.sight, listed.text.lines().count()), (Sight::Everyone, 1));
}
