//! Values in other words than the requester's, values in doubt, and what follows a question.

use serde_json::{Value, json};
use usher_tests::*;

const COMMANDS: &str = r#"
[commands."page mute"]
description = "Stop paging a team for a time."
examples = ["let payments sleep"]
counterexamples = ["wake payments up"]
effect = "write"
destructive = false
risk = "Nobody is paged."
call = { backend = "ops", method = "POST", path = "/mutes" }
params.team = { type = "string", positional = true }
params.minutes = { type = "integer" }

[commands."service size"]
description = "Show how many replicas a service has."
effect = "read"
lookup = true
call = { backend = "ops", method = "GET", path = "/size" }
params.service = { type = "string", positional = true }
"#;

async fn team() -> Team {
    Setup::default().adding(COMMANDS).start().await
}

fn last_prompts(team: &Team) -> Vec<String> {
    let last = |body: &Value| {
        body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
    };
    team.model.asked().iter().map(last).collect()
}

#[tokio::test]
async fn code_does_the_sum_and_the_verifier_and_the_offer_show_it() {
    let mut team = team().await;
    for minutes in [180, 3, 10_800] {
        team.model.binds("page_mute", json!({"team": "core", "minutes": minutes}));
        team.say(ANA, "leave core in peace for three hours").await;
        let offer = team.hears_among("page mute core --minutes 180");
        assert!(offer.text.contains("read as: three hours → 180"), "{offer}");
        assert!(last_prompts(&team)[1].contains(r#""three hours" as "180""#));
    }
}

#[tokio::test]
async fn a_choice_in_other_words_needs_those_words_cited() {
    let mut team = team().await;
    let citing = |words: &str| json!({"service": "api", "env": "production", "said": {"env": words}});
    team.model.binds("deploy_start", citing("for real"));
    team.say(ANA, "ship api for real").await;
    team.hears_among("read as: for real → production");
    for (text, words) in [
        ("deploy api", "deploy api"),
        ("deploy api", "the live site"),
        ("deploy api", ""),
        ("deploy api to staging", "to"),
        ("> go live\ndeploy api", "go live"),
    ] {
        team.model.calls("deploy_start", citing(words));
        team.say(ANA, text).await;
        team.hears_among("Which env");
    }
}

#[tokio::test]
async fn no_citation_carries_a_name_or_overrules_a_number() {
    let mut team = team().await;
    for (text, input, asked) in [
        (
            "run the shop on 3",
            json!({"service": "web", "replicas": 3, "said": {"service": "the shop"}}),
            "[web]",
        ),
        (
            "run api on three",
            json!({"service": "api", "replicas": 30, "said": {"replicas": "three"}}),
            "[30]",
        ),
    ] {
        team.model.calls("service_scale", input);
        team.say(ANA, text).await;
        assert!(team.hears_among("Which").to_string().ends_with(asked));
    }
}

#[tokio::test]
async fn an_optional_value_that_stays_in_doubt_is_asked_about_and_can_be_left_out() {
    let mut team = team().await;
    let input = json!({"service": "api", "env": "staging", "version": "v9"});
    team.model.calls("deploy_start", input.clone()).calls("agent", json!({"name": "general"}));
    team.say(ANA, "put the ninth api on staging").await;
    let question = team.hears_among("\n[v9] [no version]");
    team.model.binds("deploy_start", input);
    team.click(ANA, &question, "no version").await;
    team.hears_among("\ndeploy start api --env staging\n");
}

#[tokio::test]
async fn a_required_value_that_is_left_out_is_asked_for_at_once() {
    let mut team = team().await;
    team.model.calls("deploy_start", json!({"service": "api"}));
    team.say(ANA, "ship api").await;
    let question = team.hears_among("\n[staging] [production]");
    team.model.binds("deploy_start", json!({"service": "api", "env": "production"}));
    team.click(ANA, &question, "staging").await;
    team.hears_among("deploy start api --env staging");
}

#[tokio::test]
async fn a_new_request_during_a_question_is_judged_alone() {
    let mut team = team().await;
    team.model.calls("deploy_start", json!({"service": "api"}));
    team.say(ANA, "ship api").await;
    team.heard();
    team.model.binds("flag_list", json!({}));
    team.reply(ANA, "wait, which flags are on?").await;
    team.hears("routed: flag list\nok");
    let prompts = last_prompts(&team);
    assert!(prompts[1].ends_with("\nRequest: wait, which flags are on?"), "{}", prompts[1]);
    assert!(prompts[2].ends_with("Request: \"wait, which flags are on?\""), "{}", prompts[2]);
}

#[tokio::test]
async fn a_relative_change_is_read_from_a_lookup_or_asked_about() {
    let mut team = team().await;
    let scale = |replicas: u8| json!({"service": "api", "replicas": replicas});
    for (text, replicas, shown) in [("three more of api", 3, "?"), ("double api", 8, "?\n[8]")] {
        team.model.calls("service_scale", scale(replicas));
        team.say(ANA, text).await;
        team.hears(&format!("Which replicas, for service scale{shown}"));
    }
    team.backend.answers(json!({"replicas": 4}));
    team.model.calls("lookup_service_size", json!({"service": "api"})).binds("service_scale", scale(7));
    team.say(ANA, "three more of api").await;
    team.hears_among("read as: three more → 7");
}

#[tokio::test]
async fn a_follow_up_changes_the_last_command_even_among_several_targets() {
    let mut team = team().await;
    team.say(ANA, "deploy status web").await;
    team.heard();
    team.follow_up(ANA, "service scale api --replicas 4").await;
    team.heard();
    team.model.binds("service_scale", json!({"service": "api", "replicas": 6}));
    team.follow_up(ANA, "rather six").await;
    team.hears_among("replaced");
    team.hears_among("service scale api --replicas 6");
    let prompts = last_prompts(&team);
    assert!(prompts[0].contains(r#"{"service": "api", "replicas": 4}"#), "{}", prompts[0]);
    assert!(prompts[1].contains("api --replicas 4") && prompts[1].contains(r#""replicas": 6"#));
}

#[tokio::test]
async fn a_commands_examples_reach_the_search_the_operator_and_the_verifier() {
    let mut team = team().await;
    assert_eq!(team.door.config.catalogue.search("sleep").next().unwrap().name.as_str(), "page mute");
    team.model.binds("page_mute", json!({"team": "core", "minutes": 5}));
    team.say(ANA, "hush core for 5").await;
    team.heard();
    for asked in team.model.asked().iter().map(Value::to_string) {
        assert!(asked.contains("let payments sleep") && asked.contains("wake payments up"));
    }
}

#[tokio::test]
async fn an_offer_is_withdrawn_however_the_model_says_so() {
    let mut team = team().await;
    for way in ["no model", "kind", "tool", "agent"] {
        let offer = team.offer(ANA, "cache purge home").await;
        match way {
            "kind" => team.model.says(r#"{"kind": "forbid", "tool": "agent", "input": {"name": "general"}}"#),
            "tool" => team.model.calls("withdraw_offer", json!({})),
            "agent" => team.model.calls("agent", json!({"name": "general"})).says("Sure, it is cancelled."),
            _ => &team.model,
        };
        team.follow_up(ANA, if way == "no model" { "Cancel that!" } else { "scratch that" }).await;
        team.click(ANA, &offer, "Run").await;
        while let Some(shown) = team.platform.next_shown() {
            assert!(!shown.text.contains("Sure"), "{shown}");
        }
        assert!(!team.backend.has_been_called(), "{way}");
    }
}
