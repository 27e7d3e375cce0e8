//! Each provider, with each kind of forcing, against a fake that refuses what the real one would.

mod outages;
mod settings;

use serde_json::json;
use usher_tests::fake::model::Scripted;
use usher_tests::*;

const PROVIDERS: [&str; 3] = ["openai", "anthropic", "bedrock"];

fn setup(provider: &str, settings: &str) -> Setup {
    let key = if provider == "anthropic" { "api_key = 'ANTHROPIC_API_KEY'" } else { "" };
    let base = if provider == "bedrock" { "{model}" } else { "{model}/v1" };
    let setup = Setup::default()
        .changing("provider = \"openai\"", &format!("provider = \"{provider}\"\n{key}\n{settings}"));
    setup
        .changing("{model}/v1", base)
        .changing("\"scripted\"", "\"arn:aws:bedrock:eu-west-1:1:inference-profile/eu.claude:0\"")
}

#[tokio::test]
async fn every_provider_takes_a_re_ask_after_two_calls_and_after_silence() {
    for provider in PROVIDERS {
        for forcing in ["", "forcing = \"tool\"", "forcing = \"auto\""] {
            let mut team = setup(provider, forcing).start().await;
            let two = Scripted {
                calls: vec![("flag_list".into(), "{}".into()), ("repo_lst".into(), "{".into())],
                ..Scripted::default()
            };
            team.model.then(two).says("").binds("flag_list", json!({}));
            team.say(SAM, "show flags").await;
            team.hears("routed: flag list\nok");
            let usage = team.last_story().await.attempts[0].usage;
            assert_eq!((usage.input, usage.cached, usage.output), (100, 80, 10), "{provider}");
        }
    }
}

#[tokio::test]
async fn a_schema_answer_is_one_object_in_plain_text() {
    for provider in PROVIDERS {
        let mut team = setup(provider, "forcing = \"schema\"").start().await;
        team.model.refuses("choice of schemas");
        team.model
            .says("no")
            .says(r#"{"kind": "show", "tool": "deploy_status", "input": {"service": "api"}}"#);
        team.model.says("```json\n{\"reason\": \"Fits.\", \"agrees\": true}\n```");
        team.say(SAM, "what does api run?").await;
        team.hears("routed: deploy status api\nok");
        let asked = team.model.asked()[0].to_string();
        assert!(asked.contains("json_schema") && !asked.contains("\"tools\""), "{asked}");
    }
}

#[tokio::test]
async fn the_defaults_work_on_a_model_that_refuses_older_settings() {
    for provider in PROVIDERS {
        let mut team = setup(provider, "").start().await;
        team.model.refuses("forcing");
        if provider == "openai" {
            team.model.refuses("max_tokens").refuses("reasoning");
        }
        for _ in 0..2 {
            team.model.asked();
            team.model.binds("flag_list", json!({}));
            team.say(SAM, "show flags").await;
            team.hears("routed: flag list\nok");
        }
        assert_eq!(team.model.asked().len(), 2, "{provider} should remember what was refused");
    }
}

#[tokio::test]
async fn claude_gets_its_own_turn_back_untouched_and_a_prefix_to_cache() {
    let mut team = setup("anthropic", "").start().await;
    team.model.calls("nonsense", json!({})).binds("flag_list", json!({}));
    team.say(SAM, "show flags").await;
    team.hears_among("routed");
    let asked = team.model.asked();
    let (first, again) = (asked[0]["messages"].as_array().unwrap(), asked[1]["messages"].as_array().unwrap());
    assert_eq!(
        (&asked[0]["system"], &asked[0]["tools"], &first[..]),
        (&asked[1]["system"], &asked[1]["tools"], &again[..first.len()])
    );
    assert_eq!(
        again[first.len()]["content"][0],
        json!({"type": "thinking", "thinking": "", "signature": "sealed"})
    );
    assert_eq!(asked[0]["system"][0]["cache_control"], json!({"type": "ephemeral"}));
}

#[tokio::test]
async fn the_kind_of_sentence_counts_wherever_a_model_writes_it() {
    let mut team = Team::new().await;
    let (kind, call) = (r#"{"kind": "several"}"#, Scripted::call("flag_list", json!({})));
    let tagged = format!(r#"{kind} <tool_call>{{"name": "flag_list", "arguments": {{}}}}</tool_call>"#);
    team.model
        .then(Scripted { text: kind.into(), ..call })
        .says(&tagged)
        .calls("flag_list", json!({"kind": "several"}));
    for _ in 0..3 {
        team.say(SAM, "show flags and repos").await;
        team.hears_among("Which should come first?");
    }
}

#[tokio::test]
async fn empty_arguments_are_an_empty_object() {
    let mut team = Team::new().await;
    let empty = |tool: &str| Scripted { calls: vec![(tool.into(), String::new())], ..Scripted::default() };
    team.model.then(empty("deploy_status")).then(empty("flag_list")).agrees();
    team.say(SAM, "what is running?").await;
    team.hears("Which service, for deploy status?");
    team.say(SAM, "show flags").await;
    team.hears("routed: flag list\nok");
}

#[tokio::test]
async fn an_object_sent_as_a_string_is_asked_for_again_by_name() {
    let command = "[commands.\"pod find\"]\ndescription = \"Find pods.\"\neffect = \"read\"\nparams.labels = { type = \"object\" }\n\
                   call = { backend = \"ops\", method = \"GET\", path = \"/pods\" }";
    let mut team = Setup::default().adding(command).start().await;
    team.model
        .calls("pod_find", json!({"labels": r#"{"app": "api"}"#}))
        .binds("pod_find", json!({"labels": {"app": "api"}}));
    team.say(SAM, "pods whose app is api").await;
    team.hears_among("routed");
    assert!(team.model.asked()[1].to_string().contains("labels is not valid"));
    assert_eq!(team.backend.calls(), ["GET /pods?labels%5Bapp%5D=api"]);
}

#[tokio::test]
async fn claude_is_asked_again_without_what_it_refuses() {
    let list = "[commands.'pod find']\ndescription = 'Find pods.'\neffect = 'read'\nparams.names = { type = 'array' }\n\
                call = { backend = 'ops', method = 'GET', path = '/pods' }";
    for (provider, forcing, refused) in [
        ("bedrock", "", "cache points"),
        ("anthropic", "", "thinking"),
        ("anthropic", "forcing = 'schema'", "large schemas"),
        ("bedrock", "forcing = 'schema'", "large schemas"),
    ] {
        let mut team = setup(provider, forcing).adding(list).start().await;
        team.model.refuses(refused).says("hm").says(r#"{"tool": "flag_list", "input": {}}"#);
        team.model.says(r#"{"reason": "Fits.", "agrees": true}"#);
        team.say(SAM, "show flags").await;
        team.hears("routed: flag list\nok");
    }
}
