//! Typed lines, as chat clients really send them. The model has no answer, so asking it fails a test.

use serde_json::json;
use usher_core::log::Outcome;
use usher_core::request::{Entrance, Surface};
use usher_tests::*;

on_every_platform!(
    a_typed_read_runs_and_is_recorded,
    a_line_reads_the_same_however_it_was_typed,
    a_mistyped_line_gets_its_usage_or_the_nearest_command,
    a_line_that_hides_something_is_refused,
    a_role_allows_only_the_input_that_it_names,
    help_lists_what_the_person_may_run,
    a_mistyped_line_tells_nothing_of_a_command_that_help_hides,
);

async fn a_typed_read_runs_and_is_recorded(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    team.backend.answers(json!({"person": "Ben"}));
    team.say(SAM, "oncall show payments").await;
    team.hears("Ben is on call for payments.");
    assert_eq!(team.backend.take()[0].header("authorization"), "Bearer ops-token-of-the-tests");
    let attribution = team.last_story().await.attribution.unwrap();
    assert_eq!(
        (attribution.line.unwrap(), attribution.role.unwrap().to_string()),
        ("oncall show payments".into(), "staff".into())
    );
}

async fn a_line_reads_the_same_however_it_was_typed(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    for (typed, query) in [
        ("logs search api --query “a b”", "a+b"),
        ("logs search api --query ‘a b’", "a+b"),
        ("logs search api —query x", "x"),
        ("logs search api --query it's", "it%27s"),
        ("logs search api --query '(&(a=1))'", "%28%26%28a%3D1%29%29"),
        ("logs search api --query '&amp;'", "%26amp%3B"),
        ("Logs Search api --Query=x", "x"),
        ("`logs search api --query x`", "x"),
        ("logs search api --query x?", "x"),
        ("logs search api --query 'x?'.", "x%3F"),
        ("**logs search api --query x**", "x"),
        ("\u{26a0}\u{fe0f} logs search api --query x", "x"),
        (":mag: logs search api --query x!", "x"),
        ("```\r\nlogs search api --query x\r\n```", "x"),
        ("\u{feff}\n logs\u{a0}search  --query x api\n\n", "x"),
    ] {
        team.say(SAM, typed).await;
        team.hears("ok");
        assert_eq!(team.backend.calls(), [format!("GET /services/api/logs?query={query}")], "{typed}");
    }
}

async fn a_mistyped_line_gets_its_usage_or_the_nearest_command(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let usage = "Usage: deploy start <service> --env staging|production [--version <version>]";
    for (typed, cause) in [
        ("deploy start api --evn staging", "There is no flag --evn. Did you mean --env?"),
        ("deploy strat api --env staging", "There is no such command. Did you mean deploy start?"),
        ("deploy start api --env", "--env needs a value."),
        ("deploy start api --env prod --env staging", "--env is given twice."),
        ("deploy start --env staging", "deploy start did not run: service is missing."),
        ("deploy start a b --env staging", "b is one word too many; put a value with spaces in quotes."),
        ("deploy start api --version 'v1", "A quote is opened and never closed."),
        (
            "deploy start api --env moon",
            "deploy start did not run: env is not valid: \"moon\" is not one of staging, production.",
        ),
        (
            "deploy start .. --env staging",
            "deploy start did not run: service is not valid: \"..\" cannot be part of a path.",
        ),
    ] {
        team.say(ANA, typed).await;
        team.hears(&format!("{cause}\n{usage}"));
    }
    assert!(!team.backend.has_been_called());
}

async fn a_line_that_hides_something_is_refused(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    team.say(ANA, "cache purge home\u{202e}ne").await;
    team.hears_among("the invisible character U+202E");
    team.say(ANA, &format!("cache purge {}", "k".repeat(1_600))).await;
    team.hears("cache purge was not offered: its line is too long to show whole. Nothing ran.");
    team.say(ANA, &"k".repeat(16_001)).await;
    team.hears("That message is over the limit of 16000 characters, so nothing ran.");

    let token = format!("ghp_{}", "z9".repeat(18));
    team.say(ANA, &format!("logs search api --query {token}")).await;
    team.hears_among("logs search did not run: query holds what looks like a secret.");
    assert!(!team.backend.has_been_called());
    assert!(team.store.take().iter().all(|call| !call.request.contains(&token)));
}

async fn a_role_allows_only_the_input_that_it_names(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    team.offer(DEV, "deploy start api --env staging").await;
    team.say(DEV, "deploy start api --env PROD").await;
    team.hears("You may not run deploy start like this: it takes the role oncall.");
    team.say(SAM, "deploy start api --env staging").await;
    team.hears("You may not run deploy start like this: it takes one of the roles developer, oncall.");
}

async fn help_lists_what_the_person_may_run(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    team.say(DEV, "help").await;
    let help = team.hears_among("deploy start <service>").text;
    assert!(
        help.contains("repo test") && help.contains("agent:general") && !help.contains("cache purge"),
        "{help}"
    );
    team.say(ANA, "help purging").await;
    team.hears("cache purge <key>\n    Drop one key from the cache.");
    team.say(ANA, "help deploy start").await;
    team.hears_among("Class: write; destructive when env is production.");
    team.say(GUEST, "help").await;
    team.hears("No role lets you run anything here.");
}

#[tokio::test]
async fn on_a_typed_surface_only_the_line_entrance_writes() {
    let mut team = Team::new().await;
    assert_eq!(team.typed(Entrance::Prose, "cache purge home").await.text, "To run this: cache purge home");
    team.model.binds("cache_purge", json!({"key": "it's"}));
    assert_eq!(
        team.typed(Entrance::Prose, "please drop it's from the cache").await.text,
        "To run this: cache purge \"it's\""
    );
    assert!(
        team.typed(Entrance::Line, "please drop home from the cache")
            .await
            .text
            .starts_with("There is no such command.")
    );
    assert!(!team.backend.has_been_called());
    assert_eq!(team.typed(Entrance::Line, "cache purge a/b?c").await.text, "ok");
    assert_eq!(team.backend.calls(), ["DELETE /cache/a%2Fb%3Fc"]);
}

#[tokio::test]
async fn without_a_model_a_sentence_gets_the_nearest_commands() {
    let mut team = Setup::default()
        .changing("[model]\nprovider = \"openai\"\nname = \"scripted\"\nbase_url = \"{model}/v1\"", "")
        .start()
        .await;
    team.say(SAM, "who is on call?").await;
    team.hears_among(
        "No model is set up here, so only typed lines work.\nThe nearest commands:\noncall show <team>",
    );
}

async fn a_mistyped_line_tells_nothing_of_a_command_that_help_hides(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    for typed in ["flag set --x", "flag set beta --state sideways", "flag set beta --stat on"] {
        team.say(SAM, typed).await;
        team.hears("You may not run flag set like this: it takes the role oncall.");
        assert_eq!(team.last_story().await.outcome, Some(Outcome::Denied));
    }
    team.say(SAM, "flag sett --x").await;
    let told = team.hears_among("There is no such command.").to_string();
    assert!(!told.contains("flag set"), "{told}");
}

#[tokio::test]
async fn a_denial_names_the_channel_in_which_a_role_holds() {
    let role = "[roles.night]\nmembers = [\"slack:U0SAM\"]\nchannels = [\"slack:C0NIGHT\"]\nallow = [\"cache:write\"]";
    let mut team = Setup::default().adding(role).start().await;
    team.say(SAM, "cache purge home").await;
    team.hears(
        "You may not run cache purge like this: it takes one of the roles oncall, night (in slack:C0NIGHT).",
    );

    team.redeploy(Setup::default().adding(role).changing("\"slack:*\", ", "")).await;
    team.say(SAM, "who is on call?").await;
    team.hears_among("night (in slack:C0NIGHT).");
}

const SERVICE_STOP: &str = r#"
[commands."service stop"]
description = "Stop services until a time."
effect = "write"
destructive = { services = "payments" }
approval = { when = { services = "payments" }, by = ["oncall"] }
risk = "Stops {{ services | join(', ') }}."
call = { backend = "ops", method = "POST", path = "/stops" }
params.services = { type = "array", items = { type = "string" }, positional = true }
params.end = { type = "string", format = "date-time", required = false }
"#;

#[tokio::test]
async fn a_list_is_typed_as_words_and_a_value_with_a_full_stop_survives_its_click() {
    let mut team = Setup::default().adding(SERVICE_STOP).start().await;
    let offer = team.offer(ANA, "service stop api, web worker.").await;
    team.click(ANA, &offer, "Run").await;
    team.heard();
    assert_eq!(team.backend.take()[0].json(), json!({"services": ["api", "web", "worker"]}));

    let offer = team.offer(ANA, "cache purge 'example.org.'").await;
    team.click(ANA, &offer, "Run").await;
    team.heard();
    assert_eq!(team.backend.calls(), ["DELETE /cache/example.org."]);
}

#[tokio::test]
async fn what_could_mean_the_guarded_value_needs_the_approver() {
    let mut team = Setup::default().adding(SERVICE_STOP).start().await;
    for services in ["[]", "''", "api,payments", "web payments/", "p%61yments", "p\u{430}yments"] {
        let answer = team.typed(Entrance::Line, &format!("service stop {services}")).await;
        assert!(answer.text.contains("needs the approval of the role oncall"), "{services}: {}", answer.text);
    }
    assert!(!team.backend.has_been_called());
    assert_eq!(team.typed(Entrance::Line, "service stop api web").await.text, "ok");
}

#[tokio::test]
async fn a_time_in_another_form_is_refused_before_any_offer() {
    let mut team = Setup::default().adding(SERVICE_STOP).start().await;
    team.say(ANA, "service stop api --end 2h").await;
    team.hears_among("end is not valid: \"2h\" is not a date and time such as 2027-01-31T14:00:00Z");
}

#[tokio::test]
async fn an_approver_in_the_wrong_channel_is_told_the_right_one() {
    let role = "[roles.night]\nmembers = [\"slack:U0SAM\"]\nchannels = [\"slack:C0NIGHT\"]";
    let command = SERVICE_STOP.replace("by = [\"oncall\"]", "by = [\"night\"]");
    let mut team = Setup::default().adding(&command).adding(role).start().await;
    team.say(ANA, "service stop payments").await;
    let offer = team.heard();
    team.click(SAM, &offer, &offer.buttons[0].label).await;
    team.hears_among("To approve or cancel this takes the role night (in slack:C0NIGHT).");
}
