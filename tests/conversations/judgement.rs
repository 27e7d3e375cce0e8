//! Sentences: the operator, its guards, the verdict and every fallback.

mod labels;
mod live_values;
mod missing_tools;
mod respelling;
mod rewording;

use std::time::Duration;

use serde_json::{Value, json};
use usher_core::catalogue::Class;
use usher_core::model::Purpose;
use usher_core::request::Surface;
use usher_tests::fake::model::{Failure, Scripted};
use usher_tests::*;

on_every_platform!(
    an_inferred_read_runs_after_exactly_two_model_calls,
    a_failed_command_is_reported_and_starts_no_other_guess,
    violations_are_named_and_repaired,
    a_missing_value_is_asked_for_and_the_answer_completes_the_request,
    a_listing_does_not_answer_a_request_to_change_something,
);

const FOOTER: &str = "reply agent:general to run it another way";
const SECOND_READER: &str =
    "[agents.docs]\nkind = \"model\"\ndescription = \"Knows the manual.\"\neffect = \"read\"";

fn footer(surface: Surface) -> String {
    format!("{FOOTER}{}", if surface == Surface::Discord { ", with /usher" } else { "" })
}

fn last_turn(asked: &Value) -> String {
    asked["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
}

async fn an_inferred_read_runs_after_exactly_two_model_calls(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    team.model.binds("deploy_status", json!({"service": "api"}));
    team.backend.answers(json!({"staging": "v2", "production": "v1"}));
    team.say(SAM, "what is api running?").await;
    team.hears("routed: deploy status api\nstaging: v2\nproduction: v1");
    let callers: Vec<_> = team
        .last_story()
        .await
        .attempts
        .iter()
        .map(|attempt| (attempt.caller, attempt.usage.input))
        .collect();
    assert_eq!(callers, [(Purpose::Operator, 100), (Purpose::Verifier, 100)]);
}

async fn a_failed_command_is_reported_and_starts_no_other_guess(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    team.model.binds("repo_test", json!({"repo": "acme/new"}));
    team.backend.fails(404, json!({"error": "acme/new is not onboarded"}));
    team.say(SAM, "test acme/new").await;
    team.hears(&format!(
        "routed: repo test acme/new --ref main\nrepo test failed: acme/new is not onboarded (HTTP 404)\n{}",
        footer(surface)
    ));
}

async fn violations_are_named_and_repaired(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    team.model.says("Sure, I will list them.").calls("list_flags", json!({})).binds("flag_list", json!({}));
    team.say(SAM, "which flags are on?").await;
    team.hears("routed: flag list\nok");
    let faults: Vec<_> =
        team.last_story().await.attempts.iter().map(|attempt| json!(attempt.fault)).collect();
    assert_eq!(
        faults,
        [
            json!({"violation": "prose"}),
            json!({"violation": {"other_tool": "list_flags"}}),
            Value::Null,
            Value::Null
        ]
    );
    assert!(last_turn(&team.model.asked()[2]).contains("there is no tool list_flags"));
}

async fn a_missing_value_is_asked_for_and_the_answer_completes_the_request(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    team.model.calls("deploy_start", json!({"service": "checkout", "env": "production"}));
    team.say(ANA, "deploy checkout").await;
    let question = team.hears("Which env, for deploy start: staging or production?\n[staging] [production]");

    team.click(BEN, &question, "production").await;
    team.hears("(only ben) That question is not open for you. Say what you want in a new message.");
    team.model.binds("deploy_start", json!({"service": "checkout", "env": "staging"}));
    team.click(ANA, &question, "staging").await;
    team.hears_among("deploy start checkout --env staging");
    assert!(last_turn(team.model.asked().last().unwrap()).contains("deploy checkout"));
}

async fn a_listing_does_not_answer_a_request_to_change_something(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    // Proposed again, the same command gets no second verdict, which might go the other way by chance.
    team.model.calls("repo_list", json!({})).disagrees().calls("repo_list", json!({}));
    team.say(SAM, "fix it").await;
    team.hears(&format!("I found no command that does just what you asked, so nothing ran.\nThe nearest commands:\nrepo list\n{}", footer(surface)));
    let [_, _, repair] = &team.model.asked()[..] else { panic!("the verifier was asked again") };
    assert!(last_turn(repair).contains("Something else was asked."));
    assert!(!team.backend.has_been_called());

    team.model.binds("repo_list", json!({}));
    team.follow_up(SAM, "which repos are connected?").await;
    team.hears("routed: repo list\nok");
}

#[tokio::test]
async fn from_prose_only_reads_and_execs_are_invoked() {
    let added = "[commands.\"queue drain\"]\ndescription = \"Empty a queue.\"\neffect = \"write\"\ndestructive = true\nrisk = \"Loses jobs.\"\n\
                 call = { backend = \"ops\", method = \"POST\", path = \"/drain\" }";
    let mut team = Setup::default().adding(added).start().await;
    let (config, mut execs) = (team.door.config.clone(), Vec::new());
    for command in config.catalogue.configured() {
        let value = |param: &usher_core::catalogue::Param| match param.choices().first() {
            Some(choice) => json!(choice),
            None if param.schema["type"] == "integer" => json!(3),
            None => json!("acme/api"),
        };
        let input: Value = command
            .params
            .iter()
            .filter(|param| param.required)
            .map(|param| (param.name.clone(), value(param)))
            .collect();
        team.model.binds(&command.tool(), input);
        team.say(ANA, "please, for acme/api in staging, 3").await;
        let (is_offered, is_invoked) = (!team.heard().buttons.is_empty(), !team.backend.take().is_empty());
        let runs_at_once = matches!(command.stakes.base_class(), Class::Read | Class::Exec);
        assert_eq!((is_invoked, is_offered), (runs_at_once, !runs_at_once), "{}", command.name);
        execs.extend(
            (is_invoked && command.stakes.effect.to_string() == "write").then(|| command.name.to_string()),
        );
    }
    assert_eq!(execs, ["repo test", "repo build"]);
}

#[tokio::test]
async fn three_malformed_answers_reach_each_callers_floor_unseen() {
    let mut team = Setup::default().adding(SECOND_READER).start().await;
    let fallbacks = async |team: &Team| {
        team.last_story()
            .await
            .fallbacks
            .iter()
            .map(|fallback| format!("{}: {}", fallback.caller, fallback.reason))
            .collect::<Vec<_>>()
    };
    let babble = |team: &Team| {
        team.model.says("hm").says("").calls("nonsense", json!({}));
    };

    babble(&team);
    babble(&team);
    team.model.says("I can only talk.");
    team.say(SAM, "do the thing").await;
    team.hears("I can only talk.\nagent:general answered in words; nothing ran");
    assert_eq!(fallbacks(&team).await, ["operator: non_decision", "readers: default_agent"]);

    team.model.calls("flag_list", json!({}));
    babble(&team);
    team.follow_up(SAM, "show flags").await;
    team.hears_among("so nothing ran");
    assert_eq!(fallbacks(&team).await, ["verifier: disagree"]);

    babble(&team);
    team.reply(SAM, "anyone?").await;
    assert_eq!(fallbacks(&team).await, ["intake: error"]);
}

#[tokio::test]
async fn the_readers_route_picks_among_read_agents_and_a_named_agent_needs_no_route() {
    let mut team = Setup::default().adding(SECOND_READER).start().await;
    team.model
        .says(r#"{"kind": "discuss", "tool": "flag_list", "input": {}}"#)
        .calls("route", json!({"agent": "docs", "reason": "A how-to."}))
        .says("Like so.");
    team.say(SAM, "how do flags work?").await;
    team.hears_among("agent:docs answered");
    team.model.says("Hello.");
    team.say(SAM, "hi, Agent:Docs").await;
    team.hears_among("agent:docs answered");
    team.say(SAM, "agent:nobody hi").await;
    team.hears_among("There is no agent:nobody.");
}

#[tokio::test]
async fn an_outage_is_named_once_and_typed_lines_still_work() {
    let mut team = Team::new().await;
    team.model.fails(529).fails(529);
    team.say(SAM, "which flags are on?").await;
    team.hears("The model provider is having trouble (HTTP 529), so nothing ran; typed commands still work.");
    let callers: Vec<_> = team.last_story().await.attempts.iter().map(|attempt| attempt.caller).collect();
    assert_eq!(callers, [Purpose::Operator, Purpose::Agent]);
    team.reply(SAM, "flag list").await;
    team.hears("ok");
}

#[tokio::test]
async fn an_operator_past_the_deadline_is_floored_without_a_re_ask() {
    let mut team = Team::new().await;
    team.model
        .then(Scripted { takes: Duration::from_secs(61), ..Scripted::call("flag_list", json!({})) })
        .says("Try flag list.");
    team.say(SAM, "which flags are on?").await;
    team.hears_among("Try flag list.");
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn no_doubtful_verdict_is_a_yes() {
    let mut team = Team::new().await;
    let verdict = |arguments| Scripted::call("verify", arguments);
    let yes = verdict(json!({"agrees": true, "reason": "Fits."}));
    for (doubtful, tries) in [
        (Scripted::default(), 3),
        (verdict(json!({"agrees": true, "reason": "Fits.", "command": "x"})), 3),
        (verdict(json!({"agrees": true, "reason": " "})), 3),
        (verdict(json!({"agrees": true, "reason": "x".repeat(301)})), 3),
        (verdict(json!({"agrees": "true", "reason": "Fits."})), 3),
        (Scripted { cut_off: true, ..yes.clone() }, 3),
        (Scripted { takes: Duration::from_secs(61), ..yes.clone() }, 1),
        (Scripted { failure: Some(Failure::status(500)), ..yes }, 3),
    ] {
        team.model.calls("flag_list", json!({}));
        for _ in 0..tries {
            team.model.then(doubtful.clone());
        }
        team.say(SAM, "show flags").await;
        assert!(team.hears_among("nothing ran").text.ends_with(FOOTER));
    }
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn an_invented_optional_value_is_a_violation() {
    let mut team = Team::new().await;
    team.model.calls("deploy_start", json!({"service": "api", "env": "staging", "version": "v9"}));
    team.model.binds("deploy_start", json!({"service": "api", "env": "staging", "version": ""}));
    team.say(ANA, "put api on staging").await;
    team.hears_among("\ndeploy start api --env staging\n");
    let re_ask = last_turn(&team.model.asked()[1]);
    assert!(re_ask.contains("leave version out") && re_ask.ends_with("\nRequest: put api on staging"));
}

#[tokio::test]
async fn the_kind_of_sentence_can_hold_a_call_back() {
    let mut team = Team::new().await;
    team.model.says(r#"{"kind": "forbid", "tool": "cache_purge", "input": {"key": "home"}}"#);
    team.say(ANA, "do not purge home").await;
    team.hears("Nothing ran. This does not stop anything that has started, or that others ask for.");
    team.model.says(r#"{"kind": "several", "tool": "cache_purge", "input": {"key": "home"}}"#);
    team.say(ANA, "purge home and list the flags").await;
    team.hears_among("Which should come first?");
    team.model.calls("cache_purge", json!({"kind": "show", "key": "home"})).says("I cannot see that.");
    team.say(ANA, "was home purged?").await;
    team.hears_among("I cannot see that.");
}

#[tokio::test]
async fn the_only_valid_action_among_several_calls_is_taken_once_repairs_run_out() {
    let mut team = Team::new().await;
    let two = Scripted {
        calls: vec![("flag_list".into(), "{}".into()), ("nonsense".into(), "{}".into())],
        ..Scripted::default()
    };
    team.model.then(two.clone()).then(two.clone()).then(two).agrees();
    team.say(SAM, "show flags").await;
    team.hears("routed: flag list\nok");
}

#[tokio::test]
async fn a_denied_bind_costs_no_verdict_and_everyone_sees_one_menu() {
    let mut team = Team::new().await;
    team.model.calls("cache_purge", json!({"key": "home"}));
    team.say(SAM, "drop home from the cache").await;
    team.hears("You may not run cache purge like this: it takes the role oncall.");
    team.model.binds("cache_purge", json!({"key": "home"}));
    team.say(ANA, "drop home from the cache").await;
    team.hears_among("[Run]");
    let asked = team.model.asked();
    assert_eq!(asked[0], asked[1]);
}

#[tokio::test]
async fn a_secret_reaches_neither_the_model_nor_a_table() {
    let mut team = Team::new().await;
    team.model.calls("decline", json!({"reason": "No command stores keys."}));
    team.say(ANA, "save password=hunter2hunter2 for me").await;
    team.hears_among("Nothing ran. No command stores keys.");
    assert!(!json!(team.model.asked()).to_string().contains("hunter2"));
    assert!(team.store.take().iter().all(|call| !call.request.contains("hunter2")));
}

#[tokio::test]
async fn one_person_cannot_run_up_the_model_bill() {
    let mut team = Setup::default().changing("[door]", "[door]\nsentences_per_hour = 1").start().await;
    let to_next_hour = 3600 - team.now().as_second().unsigned_abs() % 3600;
    team.advance(Duration::from_secs(to_next_hour)).await;
    for (who, is_allowed) in [(SAM, true), (SAM, false), (ANA, true)] {
        if is_allowed {
            team.model.binds("flag_list", json!({}));
        }
        team.say(who, "show flags").await;
        team.hears_among(if is_allowed { "routed" } else { "the limit of 1 sentences an hour" });
    }
    team.say(SAM, "flag list").await;
    team.hears("ok");
}

#[tokio::test]
async fn a_name_gets_back_the_hyphen_that_the_model_changed() {
    let mut team = Team::new().await;
    team.model.binds("cache_purge", json!({"key": "home_page"}));
    team.say(ANA, "drop home-page from the cache").await;
    team.hears_among("\ncache purge home-page\n");
}

#[tokio::test]
async fn nothing_takes_a_choice_from_a_word_that_merely_starts_like_it() {
    let read = "[commands.'env show']\ndescription = 'Show an environment.'\neffect = 'read'\n\
                params.env = { type = 'string', enum = ['staging', 'production'] }\n\
                call = { backend = 'ops', method = 'GET', path = '/env' }";
    let mut team = Setup::default().adding(read).start().await;
    team.model.calls("env_show", json!({"env": "staging"}));
    team.say(ANA, "how is stage?").await;
    team.hears_among("Which env");
    team.model.calls("deploy_start", json!({"service": "api", "env": "staging"}));
    team.say(ANA, "get api ready for the stage show").await;
    team.hears_among("Which env");
}
