use std::time::Duration;

use serde_json::{Value, json};
use usher_adapters::store::{Filter, Reader};
use usher_eval::Evaluator;
use usher_eval::cases::export;
use usher_eval::replay::{Finding, ScheduleError, Stop, Summary, replay_on_schedule};
use usher_tests::*;

async fn replay_within(team: &Team, event: Value, time: Duration) -> Result<Summary, ScheduleError> {
    let evaluator = Evaluator { config: &team.door.config, model: team.door.model.as_deref().unwrap() };
    replay_on_schedule(evaluator, &team.door.store, &team.clock, event, team.now() + time).await
}

async fn replay(team: &Team, event: Value) -> Summary {
    replay_within(team, event, Duration::from_secs(900)).await.unwrap()
}

fn purges(team: &Team, key: &str) {
    team.model.binds("cache_purge", json!({"key": key}));
}

fn declines(team: &Team) {
    team.model.calls("decline", json!({"reason": "Nothing fits."}));
}

/// Asks for a purge in a sentence, and clicks the offer if a label is given.
async fn record(team: &mut Team, key: &str, label: Option<&str>) {
    purges(team, key);
    team.say(ANA, &format!("please drop {key} from the cache")).await;
    let offer = team.heard();
    if let Some(label) = label {
        team.click(ANA, &offer, label).await;
        team.heard();
    }
    team.backend.take();
}

async fn team_with(keys: &[&str]) -> Team {
    let mut team = Team::new().await;
    for key in keys {
        record(&mut team, key, None).await;
    }
    team
}

#[tokio::test]
async fn a_click_is_evidence_and_a_replay_touches_nothing_but_its_bookmark() {
    let mut team = Team::new().await;
    for (key, label) in [("home", "Run"), ("cart", "Cancel"), ("menu", "Run"), ("logo", "Cancel")] {
        record(&mut team, key, Some(label)).await;
    }
    team.say(ANA, "help").await;
    team.heard();
    team.store.take();

    purges(&team, "home");
    declines(&team);
    declines(&team);
    purges(&team, "logo");
    let summary = replay(&team, json!({"detail-type": "Scheduled Event", "detail": {}})).await;
    let found = [Finding::Upheld, Finding::Improved, Finding::Regressed, Finding::Repeated];
    assert_eq!((found.map(|finding| summary.count(finding)), summary.skipped), ([1; 4], 1));
    let changed: Vec<_> = summary.changes.iter().map(|change| change.text.as_str()).collect();
    assert_eq!(changed, ["please drop menu from the cache", "please drop cart from the cache"]);
    assert!(summary.metrics().contains(&("ReplayRegressed".to_owned(), 1.0)));

    assert!(!team.backend.has_been_called());
    for exchange in team.store.take() {
        let is_bookmark = exchange.request.contains(r#""pk":{"S":"replay#"#);
        assert!(exchange.operation == "Query" || is_bookmark, "{exchange:?}");
    }
    assert_eq!(
        team.door.store.bookmark::<Summary>(Reader::Schedule).await.unwrap().unwrap().summary,
        summary
    );
}

#[tokio::test]
async fn it_stops_at_its_caps_and_goes_on_from_there() {
    let team = team_with(&["one", "two", "six"]).await;
    purges(&team, "one");
    let first = replay(&team, json!({"max_requests": 1})).await;
    assert_eq!((first.replayed, first.stopped), (1, Stop::Requests));

    purges(&team, "two");
    let cap = first.cost.tokens() * 2 - 1;
    let second = replay(&team, json!({"max_tokens": cap})).await;
    assert_eq!((second.replayed, second.changed, second.stopped), (1, 0, Stop::Tokens));

    purges(&team, "six");
    let third = replay(&team, Value::Null).await;
    assert_eq!((third.replayed, third.changed, third.stopped), (1, 0, Stop::End));
    assert_eq!(replay(&team, json!("any JSON")).await.replayed, 0);

    purges(&team, "one");
    assert_eq!(replay(&team, json!({"since": "2000-01-01T00:00:00Z", "max_requests": 1})).await.replayed, 1);
}

#[tokio::test]
async fn an_outage_changes_no_decision_and_its_requests_come_again() {
    let team = team_with(&["one", "two"]).await;
    purges(&team, "one");
    team.model.fails(503);
    let summary = replay(&team, json!({})).await;
    assert_eq!(
        (summary.replayed, summary.changed, summary.outages, summary.stopped),
        (1, 0, 1, Stop::Outage)
    );
    purges(&team, "two");
    assert_eq!(replay(&team, json!({})).await.count(Finding::Unchanged), 1);
}

#[tokio::test]
async fn a_request_that_the_provider_refuses_does_not_block_the_rest() {
    let team = team_with(&["one", "two"]).await;
    team.model.fails(413);
    purges(&team, "two");
    assert_eq!(replay(&team, json!({})).await.stopped, Stop::End);
    assert_eq!(replay(&team, json!({})).await.outages, 0);
}

#[tokio::test]
async fn with_no_time_left_it_asks_nothing_and_loses_nothing() {
    let team = team_with(&["one"]).await;
    assert_eq!(replay_within(&team, json!({}), Duration::ZERO).await.unwrap().stopped, Stop::Deadline);
    purges(&team, "one");
    assert_eq!(replay(&team, json!({})).await.replayed, 1);
}

#[tokio::test]
async fn a_cap_that_is_no_count_is_refused() {
    let error =
        replay_within(&Team::new().await, json!({"max_tokens": -1}), Duration::ZERO).await.unwrap_err();
    assert!(error.to_string().contains("must be counts"), "{error}");
}

#[tokio::test]
async fn a_request_keeps_its_thread_and_its_lookups_in_a_replay_and_as_a_case() {
    let mut team = Team::new().await;
    team.model.calls("ask", json!({"question": "Name the service."}));
    team.say(ANA, "scale up to 3").await;
    team.heard();
    let looks_up_and_binds = |team: &Team| {
        team.model.calls("lookup_service_list", json!({}));
        team.model.binds("service_scale", json!({"service": "mailer", "replicas": 3}));
    };
    looks_up_and_binds(&team);
    team.backend.answers(json!(["mailer"]));
    team.model.asked();
    team.reply(ANA, "the one that sends email").await;
    let (offer, asked_then) = (team.heard(), team.model.asked());
    team.click(ANA, &offer, "Run").await;
    team.heard();
    team.backend.take();

    declines(&team);
    looks_up_and_binds(&team);
    assert_eq!(replay(&team, json!({})).await.count(Finding::Upheld), 1);
    let texts = |asked: &[Value]| -> Vec<Value> {
        let turns = asked.iter().flat_map(|body| body["messages"].as_array().unwrap());
        turns.map(|turn| turn["content"].clone()).collect()
    };
    assert_eq!(texts(&team.model.asked()[1..]), texts(&asked_then));
    assert!(!team.backend.has_been_called());

    let mut file = Vec::new();
    assert_eq!(export(&team.door.store, &Filter::default(), None, &mut file).await.unwrap().cases, 2);
    let case: Value = serde_json::from_str(str::from_utf8(&file).unwrap().lines().last().unwrap()).unwrap();
    assert_eq!(
        (&case["kind"], &case["question"]),
        (&json!("confirmed"), &json!({"request": ["scale up to 3"]}))
    );
    assert_eq!(
        case["accept"],
        json!([{"command": "service scale", "input": {"service": "mailer", "replicas": 3}}])
    );
    assert!(case["lookups"][0]["result"].as_str().unwrap().contains("mailer"));
}

#[tokio::test]
async fn an_export_proposes_examples_from_clicks() {
    let mut team = Team::new().await;
    for (key, label) in [("home", Some("Run")), ("cart", Some("Cancel")), ("faq", None)] {
        record(&mut team, key, label).await;
    }
    let exported = export(&team.door.store, &Filter::default(), None, Vec::new()).await.unwrap();
    assert_eq!(
        exported.examples.to_toml(&team.door.config.catalogue).unwrap(),
        "[commands.\"cache purge\"]\nexamples = [\"please drop home from the cache\"]\n\
         counterexamples = [\"please drop cart from the cache\"]\n"
    );
}

#[tokio::test]
async fn a_write_that_would_lose_its_click_is_a_change_and_comes_first() {
    let mut team = Team::new().await;
    record(&mut team, "home", Some("Cancel")).await;
    record(&mut team, "cart", Some("Run")).await;
    let risk = "destructive = false\nrisk = \"The origin will serve the next request for {{ key }}.\"";
    team.redeploy(Setup::default().changing(risk, "action = \"cache:exec\"")).await;
    purges(&team, "home");
    declines(&team);
    let summary = replay(&team, json!({})).await;
    let findings: Vec<_> = summary.changes.iter().map(|change| change.finding).collect();
    assert_eq!((findings, summary.regressions()), (vec![Finding::Unguarded, Finding::Regressed], 2));
}
