//! A name that was written as prose takes its spelling from a lookup.

use serde_json::json;
use usher_tests::*;

const COMMANDS: &str = r#"
[commands."host list"]
description = "List the hosts."
effect = "read"
lookup = true
call = { backend = "ops", method = "GET", path = "/hosts" }

[commands."host show"]
description = "Show a host."
effect = "read"
call = { backend = "ops", method = "GET", path = "/hosts/{name}" }
params.name = { type = "string", positional = true }
"#;

#[tokio::test]
async fn the_same_words_in_a_lookup_give_the_spelling() {
    let mut team = Setup::default().adding(COMMANDS).start().await;
    for (text, name, real) in [
        ("how is the mail relay?", "mail relay", "mail-relay"),
        ("how is the mail relay?", "mail_relay", "mail-relay"),
        ("how is Vault?", "Vault", "vault"),
    ] {
        team.advance(std::time::Duration::from_secs(60)).await;
        team.backend.answers(json!({"items": [{"name": "mail-relay"}, {"name": "vault"}]}));
        team.model.binds("host_show", json!({"name": name}));
        team.say(ANA, text).await;
        team.hears_among(&format!("host show {real}"));
        assert_eq!(team.backend.calls(), ["GET /hosts".to_owned(), format!("GET /hosts/{real}")]);
    }
}

#[tokio::test]
async fn a_lookup_that_fails_or_lacks_the_name_refuses_nothing() {
    let mut team = Setup::default().adding(COMMANDS).start().await;
    for fails in [true, false] {
        match fails {
            true => team.backend.fails(403, json!({})),
            false => team.backend.answers(json!([{"name": "mail-relay", "role": "vault"}])),
        };
        team.model.binds("host_show", json!({"name": "Vault"}));
        team.say(ANA, "how is Vault?").await;
        team.hears_among("host show Vault");
        assert_eq!(team.backend.calls(), ["GET /hosts", "GET /hosts/Vault"]);
    }
}

#[tokio::test]
async fn a_plain_name_and_a_typed_line_cost_no_lookup() {
    let mut team = Setup::default().adding(COMMANDS).start().await;
    team.model.binds("host_show", json!({"name": "vault"}));
    team.say(ANA, "how is vault?").await;
    team.hears_among("host show vault");
    team.say(ANA, "host show Vault").await;
    team.heard();
    assert_eq!(team.backend.calls(), ["GET /hosts/vault", "GET /hosts/Vault"]);
}
