use insta::assert_snapshot;
use serde_json::json;
use usher_tests::*;

#[tokio::test]
async fn a_write_waits_for_its_click() {
    let mut team = Team::new().await;
    team.model.binds("deploy_start", json!({"service": "api", "env": "prod"}));
    team.say(ANA, "ship api to prod").await;
    let offer = team.heard();
    assert_snapshot!(offer, @r"
    Run this destructive command?
    deploy start api --env production
    Risk: Replaces the version of api in production.
    Asked by @ana; expires (time).
    [Run] [Cancel]
    ");
    team.click(ANA, &offer, "Run").await;
    assert_snapshot!(team.heard(), @r"
    (edited) deploy start api --env production, confirmed by @ana
    ok
    ");
    assert_eq!(team.backend.calls(), [r#"POST /services/api/deploys {"env":"production"}"#]);
    assert_eq!(team.audit().await.len(), 1);
}
