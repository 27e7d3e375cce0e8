//! Follow-ups: intake, questions, lookups, and whose words count.

use std::time::Duration;

use serde_json::{Value, json};
use usher_core::log::Outcome;
use usher_tests::fake::model::{QUOTE, Scripted};
use usher_tests::fake::slack::signed;
use usher_tests::*;

fn intake(mode: &str) -> Setup {
    Setup::default().changing("[door]", &format!("[door]\nintake = \"{mode}\""))
}

async fn in_a_thread(setup: Setup) -> Team {
    let mut team = setup.start().await;
    team.say(ANA, "flag list").await;
    team.hears("ok");
    team.backend.take();
    team
}

fn last_prompt(team: &Team) -> String {
    team.model.asked().last().unwrap()["messages"].as_array().unwrap().last().unwrap()["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn writes(team: &Team) -> usize {
    team.store
        .take()
        .iter()
        .filter(|call| !["Query", "GetItem", "BatchGetItem"].contains(&call.operation.as_str()))
        .count()
}

#[tokio::test]
async fn the_gate_lets_only_what_is_addressed_through() {
    let mut team = in_a_thread(intake("classify")).await;
    team.slack.workspace().reactions.clear();
    for answer in ["silent", "unsure"] {
        team.model.gates(answer);
        team.reply(BEN, "lunch, anyone?").await;
        team.redeliver().await;
    }
    assert_eq!(team.slack.workspace().reactions, [""; 0]);
    let ignored = team.last_story().await;
    assert_eq!(
        (ignored.outcome, ignored.attempts.len(), ignored.text.as_str()),
        (Some(Outcome::Ignored), 1, "")
    );

    team.model.gates("addressed").binds("repo_list", json!({}));
    team.reply(BEN, "and the repos?").await;
    team.redeliver().await;
    team.hears("routed: repo list\nok");
}

#[tokio::test]
async fn a_longer_deadline_gives_the_gate_longer_too() {
    let slow_yes = Scripted {
        takes: Duration::from_secs(20),
        ..Scripted::call("intake", json!({"answer": "addressed", "reason": "So it reads."}))
    };
    let mut team = in_a_thread(intake("classify")).await;
    team.model.then(slow_yes.clone());
    team.reply(BEN, "and the repos?").await;
    assert_eq!(team.last_story().await.outcome, Some(Outcome::Ignored));

    team.redeploy(Setup::default().changing("[door]", "[door]\ndeadline = \"4m\"")).await;
    team.model.then(slow_yes).binds("repo_list", json!({}));
    team.reply(BEN, "and the repos?").await;
    team.hears("routed: repo list\nok");
}

#[tokio::test]
async fn a_message_that_is_not_for_the_door_costs_nothing_and_is_stored_nowhere() {
    let mut team = in_a_thread(intake("mention")).await;
    team.store.take();
    team.reply(ANA, "repo list").await;
    assert_eq!(writes(&team), 0);

    team.redeploy(intake("always")).await;
    team.model.binds("repo_list", json!({}));
    team.reply(ANA, "and the repos?").await;
    team.hears("routed: repo list\nok");

    team.store.take();
    team.send(team.request(Said {
        who: BEN,
        text: "a thread of our own",
        mentions_door: false,
        starts_thread: true,
    }))
    .await;
    team.reply(ANA, "repo list").await;
    assert_eq!(writes(&team), 0);
}

#[tokio::test]
async fn only_the_requesters_answer_to_an_open_question_skips_the_gate() {
    let mut team = intake("mention").start().await;
    team.model.calls("service_scale", json!({"service": "api", "replicas": 2}));
    team.say(ANA, "scale up api").await;
    team.hears("Which replicas, for service scale?\n[2]");
    team.reply(BEN, "0").await;
    team.model.binds("service_scale", json!({"service": "api", "replicas": 5}));
    team.reply(ANA, "5").await;
    team.hears_among("service scale api --replicas 5");
    assert!(last_prompt(&team).contains("scale up api"));
    team.reply(ANA, "6").await;
}

#[tokio::test]
async fn a_typed_yes_confirms_nothing() {
    let mut team = intake("always").start().await;
    team.offer(ANA, "cache purge home").await;
    team.model.binds("cache_purge", json!({"key": "home"}));
    team.reply(ANA, "yes").await;
    team.hears("(edited) cache purge home was cancelled and replaced by a later request. Nothing ran.");
    team.hears_among("[Run] [Cancel]");
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn nobody_elses_words_supply_a_target_or_reach_the_verifier() {
    let mut team = Team::new().await;
    team.backend.answers(json!(["billing"]));
    team.say(ANA, "service list").await;
    team.hears("billing");
    team.model.gates("silent");
    team.reply(BEN, "gateway is ready to go out").await;
    for (service, text) in [
        ("gateway", "deploy it to staging"),
        ("billing", "that, to staging"),
        ("search", "> deploy search\nto staging?"),
    ] {
        team.model.calls("deploy_start", json!({"service": service, "env": "staging"}));
        team.follow_up(ANA, text).await;
        team.hears(&format!("Which service, for deploy start?\n[{service}]"));
        assert!(last_prompt(&team).contains("gateway is ready"));
    }
    team.model.binds("deploy_start", json!({"service": "worker", "env": "staging"}));
    team.follow_up(ANA, "worker").await;
    team.hears_among("deploy start worker --env staging");
    let shown_to_verifier = last_prompt(&team);
    assert!(
        ["gateway", "billing", "search"].iter().all(|foreign| !shown_to_verifier.contains(foreign)),
        "{shown_to_verifier}"
    );
}

#[tokio::test]
async fn the_checkpoint_outlives_the_turns_and_two_targets_are_asked_about() {
    let mut team = Team::new().await;
    team.say(ANA, "deploy status checkout").await;
    team.hears("ok");
    for _ in 0..7 {
        team.follow_up(BEN, "flag list").await;
        team.hears("ok");
    }
    let in_production = json!({"service": "checkout", "env": "production"});
    team.model.calls("deploy_start", in_production.clone());
    team.follow_up(BEN, "deploy it to production").await;
    team.hears("Which service, for deploy start?\n[checkout]");
    team.model.binds("deploy_start", in_production.clone());
    team.follow_up(ANA, "deploy it to production").await;
    team.hears_among("deploy start checkout --env production");

    team.follow_up(ANA, "deploy status billing").await;
    team.hears("ok");
    team.model.calls("deploy_start", in_production);
    team.follow_up(ANA, "ship it to production").await;
    team.hears("Which service, for deploy start: checkout or billing?\n[checkout] [billing]");
}

#[tokio::test]
async fn turns_reach_the_prompt_in_the_platforms_order_and_bounded() {
    let mut team = in_a_thread(Setup::default()).await;
    let said = Said { who: BEN, text: "", mentions_door: false, starts_thread: false };
    let mut events: Vec<Value> =
        (0..14).map(|at| team.slack.event(&said, &format!("note-{at:02} {}", "x".repeat(2_000)))).collect();
    events.swap(12, 13);
    for event in events {
        team.model.gates("silent");
        team.send(signed(event.to_string(), team.now())).await;
    }
    team.model.calls("decline", json!({"reason": "No."}));
    team.follow_up(ANA, "sum up").await;
    team.hears_among("Nothing ran.");
    let prompt = last_prompt(&team);
    let notes: Vec<_> =
        prompt.match_indices("note-").map(|(at, _)| prompt[at + 5..at + 7].parse::<u8>().unwrap()).collect();
    assert_eq!(notes, (2..14).collect::<Vec<_>>());
    assert!(prompt.len() < 13_000);
}

#[tokio::test]
async fn a_lookup_grounds_a_value_and_is_audited() {
    let mut team = Team::new().await;
    team.backend.answers(json!(["acme/api", "acme/website"]));
    team.model.calls("lookup_repo_list", json!({})).binds("repo_test", json!({"repo": "acme/website"}));
    team.say(SAM, "test our homepage").await;
    team.hears("routed: repo test acme/website --ref main\nok");
    assert_eq!(team.last_story().await.lookups[0].text, r#"["acme/api","acme/website"]"#);
    let started = team
        .store
        .items("log")
        .iter()
        .filter(|item| item["body"]["S"].as_str().unwrap().contains(r#""entry":"started""#))
        .count();
    assert_eq!(started, 2);
}

#[tokio::test]
async fn a_lookup_is_authorized_as_the_requester_and_its_error_grounds_nothing() {
    let mut team =
        Setup::default().changing(r#""*:read", "*:exec""#, r#""service:read", "*:exec""#).start().await;
    team.backend.fails(404, json!({"error": "no such thing as acme/made-up"}));
    team.model
        .calls("lookup_repo_list", json!({}))
        .calls("lookup_service_list", json!({}))
        .calls("repo_test", json!({"repo": "acme/made-up"}));
    team.say(SAM, "test our homepage").await;
    team.hears("Which repo, for repo test?\n[acme/made-up]");
    assert_eq!(team.backend.calls(), ["GET /services"]);
    assert!(team.model.asked()[1].to_string().contains("You may not run repo list"));
}

#[tokio::test]
async fn a_near_miss_is_asked_about_with_the_best_guess() {
    for bound in ["acme/infra", "acme/infrastructure"] {
        let mut team = Team::new().await;
        team.backend.answers(json!(["acme/api", "acme/infrastructure"]));
        team.model.calls("lookup_repo_list", json!({})).calls("repo_test", json!({"repo": bound}));
        team.say(SAM, "test acme/infra").await;
        team.hears(
            "I found no acme/infra. Did you mean acme/infrastructure?\n[acme/infrastructure] [acme/infra]",
        );
        team.model.binds("repo_test", json!({"repo": "acme/infrastructure"}));
        team.reply(SAM, "yes").await;
        team.hears("routed: repo test acme/infrastructure --ref main\nok");
    }
}

#[tokio::test]
async fn after_three_lookups_and_a_rejection_no_read_is_left() {
    let mut team = Team::new().await;
    for _ in 0..4 {
        team.model.calls("lookup_repo_list", json!({}));
    }
    team.model.calls("repo_list", json!({})).disagrees().calls("flag_list", json!({}));
    team.say(SAM, "tidy up").await;
    team.hears_among("so nothing ran");
    assert_eq!(team.backend.calls(), ["GET /repos"; 3]);
    assert!(team.model.asked()[4].to_string().contains("no lookups are left"));
}

#[tokio::test]
async fn a_message_is_part_of_its_thread_before_the_model_has_answered() {
    let mut team = Team::new().await;
    team.model.calls("decline", json!({"reason": "Too vague."}));
    team.store.fail(|request| request.contains(r#""TableName":"log""#));
    team.say(ANA, "deploy api").await;
    team.store.recover();

    team.model.gates("addressed").binds("deploy_start", json!({"service": "api", "env": "staging"}));
    team.reply(ANA, "to staging").await;
    team.hears_among("deploy start api --env staging");

    team.model.calls("decline", json!({"reason": "Too vague."}));
    team.retry().await;
    team.hears_among("Too vague.");
    assert!(!last_prompt(&team).contains("<thread>"), "a second try should not meet its own turn");
}

#[tokio::test]
async fn what_colleagues_say_to_each_other_never_enters_the_log() {
    let mut team = in_a_thread(Setup::default()).await;
    team.model.gates("silent");
    team.reply(BEN, "off to the dentist").await;
    team.model.says(QUOTE).calls("intake", json!({"answer": QUOTE, "reason": "."})).calls(QUOTE, json!({}));
    team.reply(BEN, "dentist").await;
    assert!(json!(team.model.asked()).to_string().contains("unknown variant `dentist`"));
    for who in [ANA, BEN] {
        team.follow_up(who, "flag list").await;
        team.hears("ok");
    }
    assert!(!json!(team.store.items("log")).to_string().contains("dentist"));
}

#[tokio::test]
async fn a_message_for_someone_else_does_not_answer_the_question() {
    let mut team = intake("mention").start().await;
    team.model.calls("ask", json!({"question": "Where to?"})).says("Hello.");
    team.say(ANA, "roll back api").await;
    team.hears("Where to?");
    team.reply(ANA, "@ben which should I pick?").await;
    team.follow_up(ANA, "agent:general hello").await;
    team.hears_among("Hello.");
    assert!(last_prompt(&team).ends_with("Request: \"agent:general hello\""));
}

#[tokio::test]
async fn a_lookup_that_echoes_its_input_grounds_nothing() {
    let mut team = Setup::default()
        .changing("description = \"Find a text", "lookup = true\ndescription = \"Find a text")
        .start()
        .await;
    team.backend.answers(json!({"query": "evil/repo", "lines": []}));
    team.model
        .calls("lookup_logs_search", json!({"service": "api", "query": "evil/repo"}))
        .calls("repo_test", json!({"repo": "evil/repo"}));
    team.say(SAM, "run the tests").await;
    team.hears("Which repo, for repo test?\n[evil/repo]");
}
