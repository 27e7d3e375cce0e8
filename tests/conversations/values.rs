//! A model's copy of a value, where it is not letter for letter what the requester wrote.

use serde_json::{Value, json};
use usher_tests::*;

const COMMANDS: &str = r#"
[commands."branch list"]
description = "List a repository's branches."
effect = "read"
call = { backend = "ops", method = "GET", path = "/branches" }
params.owner = { type = "string", positional = true }
params.name = { type = "string", positional = true }

[commands."sales show"]
description = "Show the sales of a state."
effect = "read"
call = { backend = "ops", method = "GET", path = "/sales" }
params.state = { type = "string", positional = true, examples = ["OR"] }

[commands."sales stop"]
description = "Stop selling in a state."
effect = "write"
destructive = false
risk = "Stops every sale there."
call = { backend = "ops", method = "POST", path = "/stops" }
params.state = { type = "string", positional = true, examples = ["OR"] }

[commands."ticket find"]
description = "Find tickets."
effect = "read"
call = { backend = "ops", method = "POST", path = "/tickets" }
params.filter = { type = "object", properties = { state = { enum = ["in_progress", "done"] } } }
params.archived = { type = "string", enum = ["true", "false"] }
params.days = { type = "integer" }
"#;

async fn team() -> Team {
    Setup::default().adding(COMMANDS).start().await
}

/// The door asks for `param`, and spends no verdict.
async fn is_asked_for(team: &mut Team, param: &str, text: &str, tool: &str, input: Value) {
    team.model.calls(tool, input);
    team.say(ANA, text).await;
    let question = team.heard().text;
    assert!(question.contains(param) && question.contains('?'), "{question}");
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_path_may_be_split_among_values_but_may_not_lose_a_part() {
    let mut team = team().await;
    let input = json!({"owner": "acme", "name": "api"});
    is_asked_for(&mut team, "owner", "branches of old/acme/api?", "branch_list", input.clone()).await;
    let swapped = json!({"owner": "api", "name": "acme"});
    is_asked_for(&mut team, "owner", "branches of acme/api?", "branch_list", swapped).await;
    team.model.binds("branch_list", input);
    team.say(ANA, "branches of acme/api?").await;
    team.hears("routed: branch list acme api\nok");
}

#[tokio::test]
async fn a_word_that_the_call_already_holds_is_taken_off_a_name() {
    let mut team = team().await;
    team.model.binds("flag_set", json!({"flag": "quick_pay_flag", "state": "on"}));
    team.say(ANA, "switch on the quick-pay flag").await;
    team.hears_among("\nflag set quick-pay on\n");
    team.model.binds("deploy_start", json!({"service": "staging_mailer", "env": "staging"}));
    team.say(ANA, "redeploy staging mailer").await;
    team.hears_among("\ndeploy start mailer --env staging\n");
    team.model.binds("deploy_start", json!({"service": "bulk-mailer", "env": "staging"}));
    team.say(ANA, "put bulk mailer on staging").await;
    team.hears_among("read as: bulk mailer → bulk-mailer");
    assert_eq!(team.backend.calls(), ["GET /services"]);
    let placeholder = json!({"flag": "that_flag", "state": "off"});
    is_asked_for(&mut team, "flag", "turn off that flag", "flag_set", placeholder).await;
    let apart = json!({"service": "staging_it", "env": "staging"});
    is_asked_for(&mut team, "service", "put it on staging", "deploy_start", apart).await;
}

#[tokio::test]
async fn a_name_may_become_its_code_only_in_a_read_that_cites_it() {
    let mut team = team().await;
    let cited = json!({"state": "UT", "said": {"state": "Utah"}});
    is_asked_for(&mut team, "state", "stop selling in Utah", "sales_stop", cited.clone()).await;
    is_asked_for(&mut team, "state", "how are sales in Utah?", "sales_show", json!({"state": "UT"})).await;
    team.model.binds("sales_show", cited);
    team.say(ANA, "how are sales in Utah?").await;
    team.hears("routed: sales show UT\nread as: Utah → UT\nok");
}

#[tokio::test]
async fn the_operator_is_reminded_of_forms_only_where_a_read_shows_one() {
    for (mut team, has_forms) in [(team().await, true), (Team::new().await, false)] {
        team.model.binds("flag_list", json!({}));
        team.say(ANA, "which flags are on?").await;
        team.hears_among("routed: flag list");
        let prompt = team.model.asked()[0]["messages"].to_string();
        assert_eq!(prompt.contains("in the format of its field's example"), has_forms);
        assert_eq!(prompt.contains(r#"[such as \"OR\"]"#), has_forms);
    }
}

#[tokio::test]
async fn choices_switches_and_counts_count_as_people_say_them() {
    let mut team = team().await;
    team.model
        .binds("ticket_find", json!({"filter": {"state": "in_progress"}, "archived": "false", "days": 30}));
    team.say(ANA, "current tickets in progress, over a 30-day window").await;
    team.hears_among("routed: ticket find");
}

#[tokio::test]
async fn a_write_takes_no_number_from_a_name_and_drops_no_sign() {
    let mut team = team().await;
    let input = json!({"service": "api", "replicas": 2});
    for text in ["scale api by -2", "scale up the 2-factor api"] {
        is_asked_for(&mut team, "replicas", text, "service_scale", input.clone()).await;
    }
}

#[tokio::test]
async fn under_a_schema_a_read_is_asked_once_for_the_words_behind_a_value() {
    let setup = Setup::default().adding(COMMANDS).changing("[model]", "[model]\nforcing = 'schema'");
    let mut team = setup.start().await;
    let call = |tool| json!({"kind": "do", "tool": tool, "input": {"state": "UT"}}).to_string();
    team.model.says(&call("sales_show")).says(r#"{"state": "Utah"}"#);
    team.model.says(r#"{"reason": "Same.", "agrees": true}"#);
    team.say(ANA, "sales in Utah?").await;
    team.hears_among("Utah → UT");
    let choices = r#"["sales","in","Utah","sales in","in Utah","sales in Utah",""]"#;
    assert!(team.model.asked()[1]["response_format"].to_string().contains(choices));
    team.backend.take();

    for words in [r#"{"state": ""}"#, r#"{"state": "Nevada"}"#, r#"{"state": "sales"}"#, "I cannot say."] {
        team.model.says(&call("sales_show")).says(words);
        team.say(ANA, "how are sales?").await;
        team.hears_among("Which state");
    }
    team.model.says(&call("sales_stop"));
    team.say(ANA, "stop selling in Utah").await;
    team.hears_among("Which state");
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn after_a_veto_the_request_before_is_not_bound_again() {
    let mut team = team().await;
    team.model.binds("sales_show", json!({"state": "Utah"}));
    team.say(ANA, "how are sales in Utah?").await;
    team.hears("routed: sales show Utah\nok");
    team.backend.take();
    team.model.calls("sales_show", json!({"state": "Ohio"})).disagrees();
    is_asked_for(&mut team, "state", "and Ohio?", "sales_show", json!({"state": "Utah"})).await;
}
