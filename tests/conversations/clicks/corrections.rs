//! An offer that its requester has corrected or withdrawn can no longer be run.

use serde_json::json;
use usher_core::log::Outcome;
use usher_core::request::Surface;
use usher_tests::*;

on_every_platform!(
    a_correction_spends_the_offer_that_it_corrects,
    a_withdrawal_spends_the_offer,
    only_ones_own_offers_of_that_command_in_that_thread_are_replaced,
);

const HANDLED: &str = "(only ana) This offer has already been handled.";

async fn a_correction_spends_the_offer_that_it_corrects(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let production = team.offer(ANA, "deploy start api --env production").await;
    team.model.binds("deploy_start", json!({"service": "api", "env": "staging"}));
    team.follow_up(ANA, "no wait, I meant staging").await;
    team.hears("(edited) deploy start api --env production was cancelled and replaced by a later request. Nothing ran.");
    let staging = team.hears_among("deploy start api --env staging");

    team.click(ANA, &production, "Run").await;
    team.hears(HANDLED);
    team.click(ANA, &staging, "Run").await;
    team.hears_among("confirmed by @ana");
    assert_eq!(team.backend.calls(), [r#"POST /services/api/deploys {"env":"staging"}"#]);
    let outcomes: Vec<_> = team.audit().await.iter().filter_map(|story| story.outcome).collect();
    assert_eq!(outcomes, [Outcome::Cancelled, Outcome::Ran]);
}

async fn a_withdrawal_spends_the_offer(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let offer = team.offer(ANA, "cache purge home").await;
    team.follow_up(ANA, "cancel").await;
    team.hears("(edited) cache purge home was cancelled by @ana. Nothing ran.");
    team.hears("Your offer is cancelled. Nothing ran.");
    team.click(ANA, &offer, "Run").await;
    team.hears(HANDLED);
    assert!(!team.backend.has_been_called());
}

async fn only_ones_own_offers_of_that_command_in_that_thread_are_replaced(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let elsewhere = team.offer(ANA, "cache purge one").await;
    let here = team.offer(ANA, "cache purge two").await;
    team.follow_up(BEN, "cache purge three").await;
    team.hears_among("[Run] [Cancel]");
    team.follow_up(ANA, "flag set beta on").await;
    team.hears_among("[Run] [Cancel]");
    for offer in [&elsewhere, &here] {
        team.click(ANA, offer, "Run").await;
        team.hears_among("confirmed by @ana");
    }

    // What has run is not called cancelled afterwards.
    team.follow_up(ANA, "cache purge four").await;
    team.hears_among("[Run] [Cancel]");
}

#[tokio::test]
async fn a_correction_that_overtakes_its_request_still_wins() {
    let mut team = Team::new().await;
    for (env, starts_thread) in [("production", true), ("staging", false)] {
        let text = &format!("deploy start api --env {env}");
        team.post(team.request(Said { who: ANA, text, mentions_door: true, starts_thread })).await;
    }
    let first = team.queue.pop().unwrap();
    team.work().await;
    team.hears_among("--env staging");
    team.queue.push(first);
    team.work().await;
    team.hears(
        "deploy start api --env production was cancelled and replaced by a later request. Nothing ran.",
    );
}

#[tokio::test]
async fn of_two_offers_made_at_once_one_stays_open() {
    let mut team = Team::new().await;
    for (text, starts_thread) in [("cache purge one", true), ("cache purge two", false)] {
        team.post(team.request(Said { who: ANA, text, mentions_door: true, starts_thread })).await;
    }
    team.step().await;
    team.step().await;
    let (first, second) = (team.queue.pop().unwrap(), team.queue.pop().unwrap());
    tokio::try_join!(team.handle(&first, false), team.handle(&second, false)).unwrap();
    let shown: Vec<_> = std::iter::from_fn(|| team.platform.next_shown()).collect();
    for offer in shown.iter().filter(|shown| !shown.buttons.is_empty()) {
        team.click(ANA, offer, "Run").await;
        team.heard();
    }
    assert_eq!(team.backend.calls(), ["DELETE /cache/two"]);
}

#[tokio::test]
async fn a_click_that_does_nothing_is_listed_under_whoever_clicked() {
    let mut team = Team::new().await;
    let offer = team.offer(ANA, "cache purge home").await;
    let mut forged = offer.clone();
    forged.native["channel"] = "C0OTHER".into();
    team.click(SAM, &forged, "Run").await;
    team.click(BEN, &offer, "Run").await;
    team.advance(std::time::Duration::from_secs(11 * 60)).await;
    team.click(ANA, &offer, "Run").await;
    for why in ["signature", "Only @ana", "expired"] {
        team.hears_among(why);
    }

    let listed: Vec<_> = team.audit().await.into_iter().skip(1).collect();
    let rows: Vec<_> = listed
        .iter()
        .map(|story| (story.attribution.as_ref().unwrap().person.as_str(), story.outcome.unwrap()))
        .collect();
    assert_eq!(
        rows,
        [
            ("slack:U0SAM", Outcome::Refused),
            ("slack:U0BEN", Outcome::Denied),
            ("slack:U0ANA", Outcome::Refused)
        ]
    );
    assert!(listed.iter().all(|story| story.text == "Pressed Run on: cache purge home"));
}

#[tokio::test]
async fn a_correction_that_ends_in_a_question_or_a_veto_still_spends_the_offer() {
    let mut team = Team::new().await;
    for (input, is_vetoed) in
        [(json!({"service": "web"}), false), (json!({"service": "web", "env": "staging"}), true)]
    {
        let offer = team.offer(ANA, "deploy start api --env staging").await;
        team.model.says(&json!({"kind": "instead", "tool": "deploy_start", "input": input}).to_string());
        if is_vetoed {
            team.model.disagrees().calls("decline", json!({"reason": "That is unclear."}));
        }
        team.follow_up(ANA, "wrong one, web").await;
        team.hears("(edited) deploy start api --env staging was cancelled by @ana. Nothing ran.");
        team.hears_among(if is_vetoed { "That is unclear." } else { "Which env" });
        team.click(ANA, &offer, "Run").await;
        team.hears(HANDLED);
    }
    assert!(!team.backend.has_been_called());
}
