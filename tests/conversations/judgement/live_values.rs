//! A parameter's `values`: real names from the backend, for lines and sentences alike.

use std::time::Duration;

use serde_json::{Value, json};
use usher_core::config::Config;
use usher_core::log::Outcome;
use usher_core::request::Entrance;
use usher_tests::*;

const COMMANDS: &str = r#"
[commands."zone list"]
description = "List the zones."
effect = "read"
call = { backend = "ops", method = "GET", path = "/zones" }

[commands."host list"]
description = "List the hosts of a zone."
effect = "read"
call = { backend = "ops", method = "GET", path = "/zones/{zone}/hosts" }
params.zone = { type = "string" }

[commands."host show"]
description = "Show a host."
effect = "read"
call = { backend = "ops", method = "GET", path = "/hosts/{name}" }
params.name = { type = "string", positional = true, values = { command = "host list", input = { zone = "main" }, pick = "result.items | map(attribute='name')" } }

[commands."host drain"]
description = "Take some hosts out of service."
effect = "write"
destructive = false
risk = "Stops their work."
call = { backend = "ops", method = "POST", path = "/drains" }
params.names = { type = "array", items = { type = "string" }, positional = true, values = { command = "host list", input = { zone = "{{ zone }}" }, pick = "result.items | map(attribute='name')" } }
params.zone = { type = "string", default = "main", values = { command = "zone list" } }
"#;

const MODEL: &str = "[model]\nprovider = \"openai\"\nname = \"scripted\"\nbase_url = \"{model}/v1\"\n";

fn setup() -> Setup {
    Setup::default().adding(COMMANDS)
}

fn hosts(names: &[&str]) -> Value {
    json!({"items": names.iter().map(|name| json!({"name": name})).collect::<Value>()})
}

fn lists(team: &Team) {
    team.backend.answers(hosts(&["mail-relay", "build-agent", "vault"]));
}

#[tokio::test]
async fn a_typo_in_a_line_is_put_right_with_one_press_and_no_model() {
    let mut team = setup().changing(MODEL, "").start().await;
    lists(&team);
    team.say(SAM, "host show mail-realy").await;
    let question = team.hears("host show has no name mail-realy. Did you mean mail-relay?\n[mail-relay]");
    team.click(SAM, &question, "mail-relay").await;
    team.hears("ok");
    assert_eq!(team.backend.calls(), ["GET /zones/main/hosts", "GET /hosts/mail-relay"]);
}

#[tokio::test]
async fn the_same_words_are_taken_and_the_reading_is_shown() {
    let mut team = setup().start().await;
    lists(&team);
    team.model.binds("host_show", json!({"name": "Mail Relay"}));
    team.say(SAM, "how is the Mail Relay doing?").await;
    team.hears("routed: host show mail-relay\nread as: Mail Relay → mail-relay\nok");
    let story = team.last_story().await;
    assert_eq!((story.attempts.len(), story.attempts[1].reads_left), (2, 3));
    assert_eq!(story.lookups[0].text, r#"["mail-relay","build-agent","vault"]"#);
}

#[tokio::test]
async fn a_name_that_does_not_exist_is_never_offered() {
    let mut team = setup().start().await;
    lists(&team);
    team.model.calls("host_drain", json!({"names": ["database"]}));
    team.say(ANA, "take the database out").await;
    team.hears_among("nor one like it. Which names: mail-relay or build-agent or vault?");
    lists(&team);
    team.model.calls("host_drain", json!({"names": ["invented"]}));
    team.say(ANA, "take something out").await;
    team.hears_among("?\n[mail-relay] [build-agent] [vault]");
}

#[tokio::test]
async fn a_missing_name_gets_buttons_and_a_count_of_the_rest() {
    let mut team = setup().start().await;
    team.backend.answers(hosts(&["a", "b", "c", "d", "e", "f", "help"]));
    team.say(SAM, "host show").await;
    let question = team.hears_among("or send the name of one of the other 2\n[a] [b] [c] [d] [e]");
    team.click(SAM, &question, "c").await;
    team.hears("ok");
    assert!(team.model.asked().is_empty());
}

#[tokio::test]
async fn a_list_that_depends_on_another_value_waits_for_that_one() {
    let mut team = setup().start().await;
    team.backend.answers(json!(["main", "eu-north"])).answers(hosts(&["vault", "cache"]));
    team.say(ANA, "host drain cache valut --zone EU_north").await;
    let question = team.hears_among("Did you mean vault?");
    assert_eq!(team.backend.calls(), ["GET /zones", "GET /zones/eu-north/hosts"]);
    team.click(ANA, &question, "vault").await;
    team.hears_among(r#"host drain '["cache","vault"]' --zone eu-north"#);
}

#[tokio::test]
async fn a_list_is_kept_briefly_for_one_person_and_never_hides_a_new_name() {
    let mut team = setup().start().await;
    let mut reads = async |who, name: &str, wait, listed: Option<&[&str]>| {
        team.advance(Duration::from_secs(wait)).await;
        listed.map(|names| team.backend.answers(hosts(names)));
        team.say(who, &format!("host show {name}")).await;
        team.hears("ok");
        assert_eq!(team.backend.take().len(), 1 + usize::from(listed.is_some()));
    };
    reads(SAM, "vault", 0, Some(&["vault"])).await;
    reads(SAM, "vault", 0, None).await;
    reads(ANA, "vault", 0, Some(&["vault"])).await;
    reads(SAM, "fresh", 0, Some(&["vault", "fresh"])).await;
    reads(SAM, "vault", 11, Some(&["vault"])).await;
}

#[tokio::test]
async fn without_its_list_a_write_stops_and_a_read_goes_on() {
    let mut team = setup().start().await;
    team.backend.fails(403, json!({"error": "not for you"}));
    let answer = team.typed(Entrance::Line, "host drain vault").await;
    assert_eq!(answer.outcome, Outcome::Failed);
    assert!(answer.text.contains("could not be checked against") && answer.text.contains("not for you"));
    team.backend.answers(json!("<html>"));
    team.say(SAM, "host show vault").await;
    team.hears("ok");
    assert_eq!(team.backend.calls(), ["GET /zones/main/hosts", "GET /zones/main/hosts", "GET /hosts/vault"]);
}

#[tokio::test]
async fn nobody_is_shown_names_that_they_may_not_list() {
    let hidden = "description = \"List the hosts of a zone.\"\naction = \"inventory:list\"";
    let mut team = setup().changing("description = \"List the hosts of a zone.\"", hidden).start().await;
    team.say(ANA, "host drain valut").await;
    team.hears_among("You may not run host list");
    team.say(SAM, "host drain valut").await;
    team.hears_among("You may not run host drain");
    assert!(!team.backend.has_been_called());
}

#[test]
fn check_names_each_mistake_in_values() {
    let file =
        setup().file.replace("{model}", "http://127.0.0.1:1").replace("{backend}", "http://127.0.0.1:1");
    let file = file.replace("{slack}", "http://127.0.0.1:1").replace("{discord}", "http://127.0.0.1:1");
    for (written, expected) in [
        (r#"{ command = "zone lsit" }"#, "did you mean `zone list`"),
        (r#"{ command = "cache purge", input = { key = "a" } }"#, "must come from a plain read"),
        (r#"{ command = "host list" }"#, "`host list` needs `zone`"),
        (r#"{ command = "host list", input = { zone = "{{ names }}" } }"#, "whose values depend on"),
        (r#"{ command = "zone list", pick = "{{ result }}" }"#, "not a template"),
        (r#"{ command = "zone list", pikc = "result" }"#, "unknown field `pikc`"),
    ] {
        let problems = Config::check(&file.replace(r#"{ command = "zone list" }"#, written)).err().unwrap();
        assert!(format!("{problems:?}").contains(expected), "{problems:?}");
    }
}
