use usher_core::log::Outcome;
use usher_core::request::Entrance;

use super::*;

fn frozen(keys: &str) -> Setup {
    cluster(Surface::Slack).adding(&format!(
        "[freezes.audit]\nfrom = '2020-01-01'\nto = '2999-01-01'\nreason = 'The auditors are in.'\n{keys}"
    ))
}

#[tokio::test]
async fn a_freeze_stops_the_writes_that_it_names_on_every_surface_and_nothing_else() {
    let mut team = cluster(Surface::Slack).start().await;
    let early = team.offer(ANA, "deploy start api --env production").await;
    team.redeploy(frozen("actions = ['deploy:*']\nwhen = { env = 'production' }")).await;
    let told =
        "deploy start is frozen.\nThe freeze audit holds until (time): The auditors are in.\nNothing ran.";
    team.click(ANA, &early, "Run").await;
    team.hears(&format!("(only ana) {told}"));
    team.say(ANA, "deploy start api --env prod").await;
    team.hears(told);
    assert_eq!(
        team.typed(Entrance::Line, "deploy start api --env production").await.outcome,
        Outcome::Refused
    );
    assert!(!team.backend.has_been_called());

    for line in ["deploy start api --env staging", "deploy status api", "cache purge home"] {
        assert_eq!(team.typed(Entrance::Line, line).await.outcome, Outcome::Ran);
    }
}

#[tokio::test]
async fn a_runbook_is_no_way_around_the_freeze_of_one_of_its_steps() {
    let mut team = frozen("actions = ['pod:write']").start().await;
    team.say(ANA, "node drain n1").await;
    team.hears_among("node drain is frozen.");
}

#[tokio::test]
async fn an_override_is_an_approval_of_an_offer_that_names_the_freeze() {
    let mut team = cluster(Surface::Slack).start().await;
    let early = team.offer(ANA, "node drain n1").await;
    team.redeploy(frozen("actions = ['*']\noverride = ['lead']")).await;
    team.click(BEN, &early, "Run").await;
    let offer = team.hears_among("The auditors are in. This offer overrides it.\nNeeds the approval of someone else with the role lead.");
    team.click(ANA, &offer, "Run").await;
    team.hears_among("You cannot approve your own request");
    assert!(team.typed(Entrance::Line, "node drain n1").await.text.contains("Ask for it in a channel"));
    assert!(!team.backend.has_been_called());

    team.backend.answers(json!({})).answers(pods(&[]));
    team.click(BEN, &offer, "Run").await;
    assert!(last_shown(&team).text.starts_with("node drain n1 has finished."));
}

#[tokio::test]
async fn a_freeze_from_chat_stops_a_plan_under_way_and_no_wildcard_ends_it() {
    let setup = |allow: &str| cluster(Surface::Slack).adding("[freezes]").changing(r#"["*:write"]"#, allow);
    let mut team = setup(r#"["*"]"#).start().await;
    let offer = team.offer(ANA, "app release api").await;
    team.click(ANA, &offer, "Run").await;
    last_shown(&team);
    let job = team.backend.take()[0].json()["run"].as_str().unwrap().to_owned();

    assert!(confirm(&mut team, BEN, "freeze start 'an outage'").await.text.ends_with(
        "The freeze holds until it is ended.\nNobody can end it until a role allows freeze:end by name."
    ));
    team.report(&job, "ci-token-of-the-tests", json!({"id": "1", "type": "done"})).await;
    assert!(last_shown(&team).text.contains("app replace is frozen."));
    assert!(!team.backend.has_been_called());
    team.say(SAM, "freeze list").await;
    team.hears_among("holds until it is ended: an outage");

    team.say(BEN, "freeze end").await;
    team.hears_among("You may not run freeze end");
    team.redeploy(setup(r#"["*", "freeze:end"]"#)).await;
    confirm(&mut team, BEN, "freeze end").await;
    team.offer(ANA, "cache purge home").await;
}
