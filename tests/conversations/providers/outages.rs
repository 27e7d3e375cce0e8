//! A provider that fails, limits or refuses.

use std::time::Duration;

use serde_json::json;
use usher_core::model::{Fault, Purpose, Violation};
use usher_tests::fake::model::{Failure, Scripted};
use usher_tests::*;

use super::{PROVIDERS, setup};

#[tokio::test]
async fn two_passing_failures_cost_no_attempt_and_no_repair() {
    for provider in PROVIDERS {
        let mut team = setup(provider, "").start().await;
        let failures = [429, 529, 500, 502, 503, 408].map(Failure::status);
        for failure in failures.into_iter().chain([Failure::Dropped, Failure::CutShort]) {
            team.model.fails_once(failure.clone()).fails_once(failure).calls("flag_list", json!({}));
            team.model.fails_once(Failure::status(529)).agrees();
            team.say(SAM, "show flags").await;
            team.hears("routed: flag list\nok");
            let attempts = team.last_story().await.attempts;
            assert_eq!(attempts.iter().map(|attempt| attempt.repairs_left).collect::<Vec<_>>(), [2, 2]);
            let asked = team.model.asked();
            assert!(asked.len() == 5 && asked[0] == asked[2], "{provider}");
        }
    }
}

#[tokio::test]
async fn the_providers_wait_is_kept() {
    let mut team = Team::new().await;
    let start = team.now();
    team.model.fails_once(Failure::status(429).with("retry-after", "20")).binds("flag_list", json!({}));
    team.say(SAM, "show flags").await;
    team.hears("routed: flag list\nok");
    assert!(team.now() >= start + Duration::from_secs(20));
}

#[tokio::test]
async fn nothing_is_sent_again_that_could_not_succeed_in_time() {
    let out_of_money = Failure::Status { status: 429, message: "insufficient_quota", header: None };
    for (failure, cause) in [
        (Failure::status(429).with("retry-after", "3600"), "is limiting our requests"),
        (out_of_money, "is limiting our requests"),
        (Failure::status(500).with("x-should-retry", "false"), "is having trouble (HTTP 500)"),
        (Failure::status(401), "has no valid key from us"),
    ] {
        let mut team = Team::new().await;
        team.model.fails_once(failure.clone()).fails_once(failure);
        team.say(SAM, "show flags").await;
        team.hears_among(cause);
        assert_eq!(team.model.asked().len(), 2, "one call of the operator, and one of the agent");
    }
}

#[tokio::test]
async fn a_refusal_is_not_asked_again_and_its_half_answer_is_not_used() {
    let wires = PROVIDERS.map(|provider| (provider, None)).into_iter();
    for (provider, refused) in wires.chain([("openai", Some("chat completions"))]) {
        let mut team = setup(provider, "").start().await;
        refused.map(|setting| team.model.refuses(setting));
        team.model.then(Scripted { refused: true, ..Scripted::call("flag_list", json!({})) });
        team.model.then(Scripted { refused: true, text: "First you".into(), ..Scripted::default() });
        team.say(SAM, "show flags").await;
        team.hears_among("gave no usable answer, so nothing ran");
        let attempts = team.last_story().await.attempts;
        assert_eq!(attempts[0].fault, Some(Fault::Violation(Violation::Refused)), "{provider}");
        assert_eq!((attempts[0].usage.input, attempts[1].caller), (100, Purpose::Agent));
    }
}
