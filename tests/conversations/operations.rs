//! Everyday jobs of a platform team: workflows, incidents, private networks, secrets and approvals.

use std::time::Duration;

use serde_json::json;
use usher_core::log::Outcome;
use usher_core::request::{Entrance, Surface};
use usher_tests::*;

on_every_platform!(
    a_workflow_reports_its_end_without_owning_the_thread,
    a_sensitive_result_reaches_only_its_requester
);

const CI_TOKEN: &str = "ci-token-of-the-tests";
const RELEASE: &str = "release start v2 --env production";

fn setup(surface: Surface) -> Setup {
    Setup::on(surface).adding(include_str!("operations.toml"))
}

/// Dev and Sam carry the pager, Ben leads, and nobody else may release.
async fn in_production() -> Team {
    let team = setup(Surface::Slack).changing(r#"["*:write"]"#, r#"["cache:write"]"#).start().await;
    team.slack.workspace().channel = "C0PROD".into();
    team.slack.workspace().groups = [("S0PAGER", vec![DEV, SAM, GUEST]), ("S0LEADS", vec![BEN])].into();
    team
}

async fn a_workflow_reports_its_end_without_owning_the_thread(surface: Surface) {
    let mut team = setup(surface).start().await;
    let offer = team.offer(ANA, "release start v2 --env staging").await;
    team.click(ANA, &offer, "Run").await;
    team.hears("(edited) release start v2 --env staging is running.\nRun <id> for @ana\n[Stop]");
    let dispatch = team.backend.take()[0].json();
    let run = dispatch["inputs"]["run"].as_str().unwrap();
    assert_eq!(dispatch, json!({"ref": "main", "inputs": {"env": "staging", "version": "v2", "run": run}}));

    team.model.binds("cache_purge", json!({"key": "home"}));
    team.follow_up(ANA, "meanwhile, purge home").await;
    team.hears_among("[Run]");
    assert_eq!(team.report(run, "another-token", json!({"id": "1", "type": "done"})).await, 401);
    assert_eq!(
        team.report(run, CI_TOKEN, json!({"id": "1", "type": "done", "text": "v2 is live."})).await,
        202
    );
    team.hears("release start v2 --env staging has finished.\nv2 is live.");
    team.hears_among("(edited)");
}

#[tokio::test]
async fn a_job_that_never_reports_is_reported() {
    let mut team = setup(Surface::Slack).start().await;
    let answer = team.typed(Entrance::Line, "release start v2 --env staging").await;
    team.advance(Duration::from_secs(31 * 60)).await;
    let latest = team.door.store.accepted(&answer.id, None).await.unwrap().unwrap().answer.unwrap();
    assert_eq!((answer.outcome, latest.outcome), (Outcome::Started, Outcome::Unknown));
    assert!(latest.text.contains("has been silent for 30m"));
}

#[tokio::test]
async fn an_incident_is_acknowledged_as_the_requester() {
    let mut team = setup(Surface::Slack).start().await;
    let offer = team.offer(ANA, "incident ack Q1").await;
    team.click(ANA, &offer, "Run").await;
    team.hears_among("ok");
    let call = team.backend.take().remove(0);
    assert_eq!(call.to_string(), r#"PUT /incidents/Q1 {"incident":{"status":"acknowledged"}}"#);
    assert_eq!(
        (call.header("from"), call.header("authorization")),
        ("ana@example.org", "Token token=ops-token-of-the-tests")
    );
    assert!(team.typed(Entrance::Line, "incident ack Q1").await.text.contains("needs your email address"));
}

#[tokio::test]
async fn a_service_in_a_private_network_is_restarted_through_a_function() {
    let mut team = setup(Surface::Slack).start().await;
    let offer = team.offer(ANA, "pod restart api-1").await;
    team.click(ANA, &offer, "Run").await;
    team.hears_among("ok");
    let (call, id) = (team.backend.take().remove(0), team.last_story().await.id);
    assert_eq!(
        call.path,
        "/2015-03-31/functions/arn:aws:lambda:us-east-2:111122223333:function:cluster/invocations"
    );
    assert!(call.header("authorization").contains("/us-east-2/lambda/aws4_request"));
    let event = json!({
        "version": 1, "command": "pod restart", "input": {"pod": "api-1"},
        "request": {"id": id}, "requester": {"id": "slack:U0ANA"}, "approver": null, "run": null,
    });
    assert_eq!(call.json(), event);

    team.backend.responds((
        [("x-amz-function-error", "Unhandled")],
        r#"{"errorMessage": "no such pod", "stackTrace": ["a.py"]}"#,
    ));
    assert_eq!(team.typed(Entrance::Line, "pod restart nope").await.text, "pod restart failed: no such pod");
}

async fn a_sensitive_result_reaches_only_its_requester(surface: Surface) {
    let mut team = setup(surface).start().await;
    team.backend
        .answers(json!({"card": "card-4242"}))
        .answers(json!({"password": "card-4242"}))
        .answers(json!("card-4242"));
    team.say(ANA, "customer show 7").await;
    team.hears("(only ana) card: card-4242");

    team.follow_up(ANA, "customer reset 7").await;
    let offer = team.heard();
    team.click(ANA, &offer, "Run").await;
    team.hears("(edited) customer reset 7, confirmed by @ana\nThe result went to @ana alone.");
    team.hears("(only ana) customer reset 7, confirmed by @ana\npassword: card-4242");

    let answer = team.typed(Entrance::Line, "customer show 7").await;
    assert_eq!(answer.result, Some(json!("card-4242")));
    assert!(team.last_story().await.reply.starts_with("sha256:"));
    team.model.says("I cannot see it.");
    team.follow_up(ANA, "agent:general what was the card?").await;
    team.hears_among("I cannot see it.");
    assert!(!json!(team.model.asked()).to_string().contains("card-4242"));
    assert!(team.store.take().iter().all(|call| !call.request.contains("card-4242")));
}

#[tokio::test]
async fn production_takes_the_pager_group_its_channel_and_a_second_person() {
    let mut team = in_production().await;
    for who in [ANA, GUEST] {
        team.say(who, RELEASE).await;
        team.hears("You may not run release start like this: it takes the role pager, in slack:C0PROD.");
    }
    let offer = team.offer(DEV, RELEASE).await;
    assert!(
        offer
            .text
            .contains("Needs the approval of someone else with one of the roles lead, pager. @leads @pager"),
        "{offer}"
    );
    team.click(DEV, &offer, "Run").await;
    team.hears_among("(only dev) You cannot approve your own request");
    team.click(ANA, &offer, "Run").await;
    team.hears_among("(only ana) To approve or cancel this takes");

    team.advance(Duration::from_secs(50 * 60)).await;
    team.click(BEN, &offer, "Run").await;
    team.hears(
        "(edited) release start v2 --env production is running.\nRun <id> for @dev, approved by @ben\n[Stop]",
    );
    assert_eq!(team.backend.take()[0].json()["inputs"]["approver"], "slack:U0BEN");
    let attribution = json!(team.last_story().await);
    assert_eq!(
        json!([
            attribution["person"],
            attribution["role"],
            attribution["approver"],
            attribution["approver_role"]
        ]),
        json!(["slack:U0DEV", "pager", "slack:U0BEN", "lead"])
    );

    team.slack.workspace().channel = "C0OPS".into();
    team.say(DEV, RELEASE).await;
    team.hears_among("it takes the role pager");
}

#[tokio::test]
async fn both_people_are_checked_afresh_at_the_click() {
    let mut team = in_production().await;
    let offer = team.offer(DEV, RELEASE).await;
    team.slack.workspace().groups.insert("S0PAGER", vec![SAM]);
    team.click(SAM, &offer, "Run").await;
    team.hears_among("(only sam) Nothing ran: the requester may no longer run release start");

    team.slack.workspace().groups.insert("S0PAGER", vec![DEV]);
    team.slack.workspace().failures = vec![("usergroups.users.list", "internal_error"); 2];
    team.click(BEN, &offer, "Run").await;
    team.hears_among("The platform did not say who you are");
    team.click(DEV, &offer, "Cancel").await;
    team.hears_among("was cancelled by @dev");
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn no_spelling_and_no_surface_avoids_an_approval() {
    let mut team = setup(Surface::Slack).start().await;
    for line in ["release start v2 --env Production", "release start v2"] {
        team.say(ANA, line).await;
        team.hears_among("Needs the approval");
    }
    let answer = team.typed(Entrance::Line, RELEASE).await;
    assert_eq!(
        answer.text,
        "release start needs the approval of one of the roles lead, pager, which can only be given in chat. Nothing ran."
    );
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn approvers_see_an_offer_from_a_shared_channel_but_not_its_result() {
    let approval = "approval = { by = [\"oncall\"] }\nrisk = \"The origin";
    let mut team = Setup::default().changing("risk = \"The origin", approval).start().await;
    team.slack.workspace().is_shared = true;
    let offer = team.offer(ANA, "cache purge home").await;
    assert_eq!(offer.sight, Sight::Everyone);
    team.click(BEN, &offer, "Run").await;
    team.hears(
        "(edited) cache purge home, asked by @ana and approved by @ben\nThe result went to @ana alone.",
    );
    team.hears("(only ana) cache purge home, asked by @ana and approved by @ben\nok");
}

#[tokio::test]
async fn an_approval_is_not_asked_for_where_no_approver_could_see_it() {
    let mut team = setup(Surface::Slack).start().await;
    team.slack.workspace().channel = "D0ANA".into();
    team.say(ANA, RELEASE).await;
    team.hears("release start needs a second person's approval, so ask for it in a channel. Nothing ran.");
}

#[tokio::test]
async fn a_job_whose_start_is_in_doubt_can_still_report() {
    let mut team = setup(Surface::Slack).start().await;
    team.backend.fails(504, json!("upstream timed out"));
    let answer = team.typed(Entrance::Line, "release start v2 --env staging").await;
    assert_eq!(answer.outcome, Outcome::Unknown);
    let run = team.backend.take()[0].json()["inputs"]["run"].as_str().unwrap().to_owned();
    assert_eq!(team.report(&run, CI_TOKEN, json!({"id": "1", "type": "done"})).await, 202);
    assert_eq!(team.last_story().await.outcome, Some(Outcome::Ran));
}

#[tokio::test]
async fn a_job_that_has_reported_is_not_started_again_when_its_start_fails() {
    let mut team = setup(Surface::Slack)
        .changing("[commands.\"release start\"]\n", "[commands.\"release start\"]\nidempotent = true\n")
        .start()
        .await;
    let answer = team.backend.fails(502, json!("bad gateway")).holds_answers();
    let (backend, router) = (team.backend.clone(), team.gateway().router());
    let reporting = async move {
        while !backend.has_been_called() {
            tokio::task::yield_now().await;
        }
        let run = backend.take()[0].json()["inputs"]["run"].as_str().unwrap().to_owned();
        let report = axum::http::Request::post(format!("/v1/runs/{run}/events"))
            .header("authorization", format!("Bearer {CI_TOKEN}"))
            .header("content-type", "application/json")
            .body(json!({"id": "1", "type": "done"}).to_string());
        assert_eq!(tower::ServiceExt::oneshot(router, report.unwrap()).await.unwrap().status(), 202);
        drop(answer);
    };
    tokio::join!(team.typed(Entrance::Line, "release start v2 --env staging"), reporting);
    assert!(!team.backend.has_been_called());
    assert_eq!(team.last_story().await.outcome, Some(Outcome::Ran));
}
