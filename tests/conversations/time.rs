//! The door's clock: in calls, in offers and in prompts. Ben's Slack profile says Tokyo; Ana's has no zone.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use usher_adapters::job::Stage;
use usher_eval::Evaluator;
use usher_eval::replay::replay_on_schedule;
use usher_tests::*;

use crate::delivery::die_during_the_effect;

const SILENCE: &str = r#"
[commands."alert silence"]
description = "Mute an alert for a time."
effect = "write"
destructive = false
idempotent = true
risk = "Nobody is paged until {{ now | plus(length) }}."
call = { backend = "ops", method = "POST", path = "/silences", body = { from = "{{ now }}", to = "{{ now | plus(length) }}", review = "{{ review }}" } }
reply = "Muted at {{ now }}."
params.length = { type = "string", format = "duration", positional = true }
params.review = { type = "string", format = "date-time", required = false }
"#;

async fn team() -> Team {
    Setup::default().adding(SILENCE).changing("[door]", "[door]\ntimezone = \"Europe/Oslo\"").start().await
}

fn time(text: &Value) -> Timestamp {
    text.as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn now_is_taken_when_the_effect_starts_and_is_the_same_on_a_retry() {
    let mut team = team().await;
    let offer = team.offer(ANA, "alert silence '2 hours'").await;
    assert!(offer.text.contains("alert silence 2h\nRisk: Nobody is paged until 2"), "{offer}");
    team.clock.advance(Duration::from_secs(300));
    let clicked = team.now().as_second();
    team.post(team.press(ANA, &offer, "Run")).await;
    let job = die_during_the_effect(&team).await;
    team.clock.advance(Stage::Execute.visibility());
    team.handle(&job, false).await.unwrap();

    let [first, second] = [0, 1].map({
        let calls = team.backend.take();
        move |at| calls[at].json()
    });
    assert_eq!(first, second);
    assert!(time(&first["from"]).as_second() >= clicked);
    assert_eq!(time(&first["to"]), time(&first["from"]) + Duration::from_secs(7_200));
    team.hears_among(&format!("Muted at {}.", time(&first["from"])));
}

#[tokio::test]
async fn an_offer_shows_a_time_in_the_zone_of_its_requester_or_else_the_doors() {
    let mut team = team().await;
    for (who, shown) in [
        (BEN, "review is Sunday 2030-07-07 05:30 Asia/Tokyo (UTC+09:00)."),
        (ANA, "review is Saturday 2030-07-06 22:30 Europe/Oslo (UTC+02:00)."),
    ] {
        team.say(who, "alert silence 1h --review 2030-07-06T20:30:00Z").await;
        team.hears_among(shown);
    }
}

/// The line that tells the time, of each prompt so far. It must be in the last message alone.
fn times_told(team: &Team) -> Vec<String> {
    let told = |body: Value| {
        assert_eq!(body.to_string().matches("Now: ").count(), 1);
        let last = &body["messages"].as_array().unwrap().last().unwrap()["content"];
        last.as_str().unwrap().lines().find(|line| line.starts_with("Now: ")).unwrap().to_owned()
    };
    team.model.asked().into_iter().map(told).collect()
}

#[tokio::test]
async fn the_operator_and_the_verifier_are_told_the_time_and_a_replay_tells_the_same() {
    let mut team = team().await;
    team.model.binds("alert_silence", json!({"length": "1h"}));
    team.say(BEN, "keep it quiet for an hour").await;
    team.heard();
    let told = times_told(&team);
    assert!(told.len() == 2 && told[0] == told[1] && told[0].ends_with("Asia/Tokyo (UTC+09:00)"), "{told:?}");

    team.clock.advance(Duration::from_secs(3 * 3_600));
    team.model.binds("alert_silence", json!({"length": "1h"}));
    let evaluator = Evaluator { config: &team.door.config, model: team.door.model.as_deref().unwrap() };
    let until = team.now() + Duration::from_secs(900);
    replay_on_schedule(evaluator, &team.door.store, &team.clock, json!({}), until).await.unwrap();
    assert!(times_told(&team).ends_with(&told));
}
