//! The operator says that no command fits by making up a name for the one that is missing.

use serde_json::json;
use usher_tests::fake::model::Scripted;
use usher_tests::*;

#[tokio::test]
async fn a_made_up_name_goes_to_the_agent_whatever_was_called_after_it() {
    let mut team = Team::new().await;
    let remark = json!({"kind": "do", "wants": "Rename the flag beta.", "tool": "flag_rename"});
    let alone = json!({"kind": "do", "wants": "Rename the flag beta.", "tool": "flag_rename", "input": {}});
    for answer in [
        Scripted { text: alone.to_string(), ..Scripted::default() },
        Scripted { text: remark.to_string(), ..Scripted::call("flag_list", json!({})) },
    ] {
        team.model.then(answer).says("No command renames a flag.");
        team.say(ANA, "rename the beta flag").await;
        team.hears_among("No command renames a flag.");
        assert_eq!(team.model.asked().len(), 2);
    }
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_made_up_name_that_ends_like_a_real_one_is_asked_about_once() {
    let mut team = Team::new().await;
    let near = json!({"kind": "do", "wants": "Run the tests.", "tool": "service_test", "input": {}});
    team.model.says(&near.to_string()).binds("repo_test", json!({"repo": "acme/api"}));
    team.say(ANA, "check acme/api").await;
    team.hears_among("repo test acme/api");
    assert!(
        team.model.asked()[1].to_string().contains("does what is wanted: Run the tests of a repository.")
    );

    team.model.says(&near.to_string()).says(&near.to_string()).says("No command does that.");
    team.say(ANA, "load-test the gateway").await;
    team.hears_among("No command does that.");
}

#[tokio::test]
async fn a_name_from_outside_the_catalogues_groups_is_only_a_slip() {
    let mut team = Team::new().await;
    let remark = json!({"kind": "show", "wants": "Show the status of api.", "tool": "api_status"});
    let call = Scripted::call("deploy_status", json!({"service": "api"}));
    team.model.then(Scripted { text: remark.to_string(), ..call }).agrees();
    team.say(ANA, "what is api running?").await;
    team.hears_among("deploy status api");
}

#[tokio::test]
async fn a_large_catalogue_is_searched_for_what_its_shortlist_lacks() {
    let command = |number| {
        format!(
            r#"[commands."flag report{number}"]
            description = "Show the history number{number}."
            effect = "read"
            call = {{ backend = "ops", method = "GET", path = "/reports/{number}" }}
            params.brief = {{ type = "boolean", required = false }}
            "#
        )
    };
    let commands: String = (0..60).map(command).collect();
    let mut team = Setup::default().adding(&commands).start().await;
    for tool in ["flag_story", "flag_report57"] {
        let answer = json!({"kind": "show", "wants": "Show number57.", "tool": tool, "input": {}});
        team.model.says(&answer.to_string()).binds("flag_report57", json!({"brief": true}));
        team.say(ANA, "in kurzer Form, bitte").await;
        team.hears_among("routed: flag report57 --brief");
        assert!(team.model.asked()[1].to_string().contains("These are now among your tools: flag_report57"));
    }
}
