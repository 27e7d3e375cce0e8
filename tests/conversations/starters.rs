//! The GitHub and PagerDuty starters. The expected requests follow each service's published description.

use axum::body::Body;
use axum::http::{Request, StatusCode};
use insta::assert_snapshot;
use serde_json::{Value, json};
use usher::starter::{ModelChoice, Starter, configuration};
use usher_core::config::Config;
use usher_tests::*;

const WORKFLOW_TOKEN: &str = "token-of-the-workflows";

async fn team_with_starters() -> Team {
    let mut setup = Setup::default();
    let own_tables = setup.file.find("[backends.ops]").unwrap();
    setup.file.truncate(own_tables);
    setup
        .adding(Starter::Github.catalogue())
        .adding(Starter::Pagerduty.catalogue())
        .changing("https://api.github.com", "{backend}")
        .changing("https://api.pagerduty.com", "{backend}")
        .secret("GITHUB_TOKEN", "github-key")
        .secret("PAGERDUTY_KEY", "pagerduty-key")
        .secret("USHER_CI_TOKEN", WORKFLOW_TOKEN)
        .start()
        .await
}

fn report(run: &Value, kind: &str) -> Request<Body> {
    let event =
        json!({"id": "17-1", "type": kind, "text": "https://github.com/your-org/api/actions/runs/17"});
    Request::post(format!("/v1/runs/{}/events", run.as_str().unwrap()))
        .header("authorization", format!("Bearer {WORKFLOW_TOKEN}"))
        .header("content-type", "application/json")
        .body(event.to_string().into())
        .unwrap()
}

#[test]
fn each_starter_passes_the_check_without_a_warning() {
    use Starter::*;
    for starters in [&[Github][..], &[Pagerduty], &[Github, Pagerduty], &[Operations, Pagerduty]] {
        let checked =
            Config::check(&configuration(&ModelChoice::None, starters)).map(|(_, warnings)| warnings);
        assert!(checked.as_ref().is_ok_and(Vec::is_empty), "{starters:?}: {checked:?}");
    }
}

#[tokio::test]
async fn repositories_and_pull_requests_read_as_lists() {
    let mut team = team_with_starters().await;
    team.backend.answers(json!([
        {"name": "api", "description": "The public API"},
        {"name": "old", "description": null, "archived": true},
    ]));
    team.say(SAM, "repo list").await;
    assert_eq!(team.heard().text, "api: The public API\nold (archived)");

    team.backend.answers(json!([
        {"number": 7, "title": "Retry", "draft": true, "user": {"login": "ben"}, "html_url": "https://github.com/7"},
        {"number": 6, "title": "Tidy", "user": null, "html_url": "https://github.com/6"},
    ]));
    team.say(SAM, "pr list api").await;
    assert_eq!(
        team.heard().text,
        "#7 Retry (draft), by ben: https://github.com/7\n#6 Tidy: https://github.com/6"
    );

    team.backend.answers(json!([]));
    team.say(SAM, "pr list api --state closed").await;
    assert_snapshot!(team.heard(), @"api has no closed pull requests.");

    let calls = team.backend.take();
    assert_eq!(calls[0].path, "/orgs/your-org/repos?sort=pushed&direction=desc&per_page=100");
    assert_eq!(calls[1].path, "/repos/your-org/api/pulls?per_page=30&state=open");
    assert_eq!(calls[1].header("authorization"), "Bearer github-key");
}

#[tokio::test]
async fn a_full_page_says_how_to_get_the_next() {
    let mut team = team_with_starters().await;
    team.backend.answers(vec![json!({"number": 1, "title": "A", "user": null, "html_url": "u"}); 30].into());
    let answer = team.typed(usher_core::request::Entrance::Line, "pr list api").await;
    assert!(answer.text.ends_with("There may be more: add --page 2."), "{}", answer.text);
}

#[tokio::test]
async fn tests_and_builds_are_workflow_runs_that_report_back() {
    for verb in ["test", "build"] {
        let mut team = team_with_starters().await;
        team.backend.responds(StatusCode::NO_CONTENT);
        team.say(SAM, &format!("repo {verb} api --ref fix")).await;
        assert!(team.heard().text.contains("is running"));
        let dispatch = team.backend.take().remove(0);
        let run = &dispatch.json()["inputs"]["usher_run"];
        assert_eq!(dispatch.path, format!("/repos/your-org/api/actions/workflows/{verb}.yml/dispatches"));
        assert_eq!(dispatch.json(), json!({"ref": "fix", "inputs": {"usher_run": run}}));

        team.send(report(run, "failed")).await;
        let said = [team.heard().text, team.heard().text].join("\n");
        assert!(said.contains("has failed") && said.contains("actions/runs/17"), "{said}");
    }
}

#[tokio::test]
async fn a_deploy_waits_for_its_click_and_runs_the_workflow_on_main() {
    let mut team = team_with_starters().await;
    team.say(ANA, "deploy start api --env prod --version v2").await;
    let offer = team.heard();
    assert!(
        offer.text.contains("destructive") && offer.text.contains("api runs in production with v2"),
        "{offer}"
    );
    team.backend.responds(StatusCode::NO_CONTENT);
    team.click(ANA, &offer, "Run").await;
    assert!(team.heard().text.contains("is running"));
    let body = team.backend.take()[0].json();
    let run = &body["inputs"]["usher_run"];
    assert_eq!(
        body,
        json!({"ref": "main", "inputs": {"env": "production", "version": "v2", "usher_run": run}})
    );

    team.send(report(run, "done")).await;
    assert!([team.heard(), team.heard()].iter().all(|shown| shown.text.contains("has finished")));
}

#[tokio::test]
async fn the_people_on_call_are_listed_by_policy_and_level() {
    let mut team = team_with_starters().await;
    let shift = |policy, level, name, end: Value| json!({"escalation_policy": {"summary": policy}, "escalation_level": level, "user": {"summary": name}, "end": end});
    let shifts = [
        shift("Web", 2, "Ben", Value::Null),
        shift("Web", 1, "Ana", json!("2027-01-04T09:00:00Z")),
        shift("Data", 1, "Sam", Value::Null),
    ];
    team.backend.answers(json!({"oncalls": shifts, "more": false}));
    team.say(SAM, "oncall list").await;
    assert_snapshot!(team.heard(), @r"
    Data, level 1: Sam
    Web, level 1: Ana, until 2027-01-04T09:00:00Z
    Web, level 2: Ben
    ");
    let call = team.backend.take().remove(0);
    assert_eq!(
        (call.path.as_str(), call.header("authorization")),
        ("/oncalls?limit=100", "Token token=pagerduty-key")
    );
}

#[tokio::test]
async fn an_incident_is_listed_acknowledged_and_resolved_as_the_requester() {
    let mut team = team_with_starters().await;
    let incident = |status| json!({"id": "Q1", "title": "Disk full", "status": status, "urgency": "high", "service": {"summary": "db"}});
    team.backend.answers(json!({"incidents": [incident("triggered")], "more": true}));
    team.say(ANA, "incident list").await;
    assert_eq!(
        team.heard().text,
        "Q1 Disk full (db, triggered, high urgency)\nPagerDuty has more than these."
    );
    assert_eq!(
        team.backend.calls(),
        ["GET /incidents?statuses%5B%5D=triggered&statuses%5B%5D=acknowledged&date_range=all&limit=25"]
    );

    for (line, status) in [("incident ack Q1", "acknowledged"), ("incident resolve Q1", "resolved")] {
        team.say(ANA, line).await;
        let offer = team.heard();
        team.backend.answers(json!({"incident": incident(status)}));
        team.click(ANA, &offer, "Run").await;
        assert!(team.heard().text.ends_with(&format!("Q1 is {status}: Disk full")));
        let call = team.backend.take().remove(0);
        let body = json!({"incident": {"type": "incident_reference", "status": status}});
        assert_eq!(
            (call.to_string(), call.header("from")),
            (format!("PUT /incidents/Q1 {body}"), "ana@example.org")
        );
    }
}
