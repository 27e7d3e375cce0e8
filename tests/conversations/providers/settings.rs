//! What is sent by default, what `[model]` adds, and what a model turns out not to take.

use serde_json::{Value, json};
use usher_tests::fake::model::Scripted;
use usher_tests::*;

use super::setup;

/// The bodies of the requests that it took.
async fn show_flags(team: &mut Team) -> Vec<Value> {
    team.model.says(r#"{"tool": "flag_list", "input": {}}"#).says(r#"{"reason": "Fits.", "agrees": true}"#);
    team.say(SAM, "show flags").await;
    team.hears("routed: flag list\nok");
    team.model.asked()
}

#[tokio::test]
async fn a_model_that_takes_tools_only_as_responses_needs_no_setting() {
    for refused in ["tools in chat", "chat completions"] {
        let mut team = Team::new().await;
        let only_thought = Scripted { cut_off: true, ..Scripted::default() };
        team.model.refuses(refused).calls("nonsense", json!({})).then(only_thought);
        team.model.binds("deploy_status", json!({"service": "api"}));
        team.say(SAM, "what does api run?").await;
        team.hears("routed: deploy status api\nok");
        let usage = team.last_story().await.attempts[0].usage;
        assert_eq!((usage.input, usage.cached, usage.output), (100, 80, 10));
        assert!(
            team.model.asked().iter().any(|body| body["input"].to_string().contains("encrypted_content"))
        );

        let asked = show_flags(&mut team).await;
        assert_eq!(asked.len(), 2, "it remembers where to ask");
        let sent = (&asked[0]["store"], &asked[0]["reasoning"]["effort"], &asked[0]["tools"][0]["strict"]);
        assert_eq!(sent, (&json!(false), &json!("low"), &json!(false)));
    }
}

#[tokio::test]
async fn an_answer_from_chat_completions_is_carried_over_to_responses() {
    let mut team = setup("openai", "").start().await;
    team.model
        .then(Scripted { then_refuses: Some("chat completions"), ..Scripted::call("nonsense", json!({})) });
    assert!(show_flags(&mut team).await[2]["input"].to_string().contains("function_call_output"));
}

#[tokio::test]
async fn effort_is_low_until_a_model_refuses_it() {
    for (provider, field) in
        [("anthropic", "output_config"), ("bedrock", "outputConfig"), ("openai", "reasoning")]
    {
        let mut team = setup(provider, "forcing = 'schema'").start().await;
        if provider == "openai" {
            team.model.refuses("chat completions");
        }
        assert_eq!(show_flags(&mut team).await.last().unwrap()[field]["effort"], "low");
        team.model.refuses("effort");
        assert_eq!(show_flags(&mut team).await.len(), 3, "{provider}");
        let asked = show_flags(&mut team).await;
        assert!(asked.len() == 2 && asked[0].to_string().contains("json_schema"), "{provider}");
    }
    let mut team = setup("bedrock", "").changing("claude", "nova").start().await;
    assert_eq!(show_flags(&mut team).await[0].get("outputConfig"), None);
}

#[tokio::test]
async fn a_model_that_takes_no_schema_is_asked_without_one_from_then_on() {
    for (provider, refused) in
        [("bedrock", "schemas"), ("bedrock", "output settings"), ("anthropic", "schemas")]
    {
        let mut team = setup(provider, "forcing = 'schema'").start().await;
        team.model.refuses(refused);
        show_flags(&mut team).await;
        assert_eq!(show_flags(&mut team).await.len(), 2, "{provider}: {refused}");
    }
}

#[tokio::test]
async fn options_are_merged_into_each_request() {
    let options =
        "forcing = 'schema'\noptions = { output_config = { effort = 'high' }, service_tier = 'auto' }";
    let mut team = setup("anthropic", options).start().await;
    for body in show_flags(&mut team).await {
        let output = &body["output_config"];
        assert_eq!(
            [&output["effort"], &output["format"]["type"], &body["service_tier"]],
            ["high", "json_schema", "auto"]
        );
    }

    let mut team = setup("openai", "options = { reasoning_effort = 'medium' }").start().await;
    team.model.refuses("reasoning");
    let asked = show_flags(&mut team).await;
    assert_eq!([&asked[0]["reasoning_effort"], &asked[1]["reasoning"]["effort"]], ["medium"; 2]);
}

#[tokio::test]
async fn another_server_gets_the_providers_key_only_by_name() {
    for (setting, sent) in
        [("", None), ("api_key = 'OPENAI_API_KEY'", Some("Bearer in-the-shell".to_owned()))]
    {
        let mut team = setup("openai", setting).secret("OPENAI_API_KEY", "in-the-shell").start().await;
        show_flags(&mut team).await;
        assert_eq!(team.model.last_authorization(), sent);
    }
}
