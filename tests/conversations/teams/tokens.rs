//! The token that comes with each request, and the keys that it is checked with.

use std::time::Duration;

use serde_json::{Value, json};
use usher_tests::fake::teams::{OTHER_TENANT, Scope, token};
use usher_tests::*;

use super::{mention, team_in};

fn header(key: &str) -> Value {
    json!({"alg": "RS256", "kid": key})
}

/// The status, and why.
async fn outcome(team: &mut Team, activity: &Value, token: &str) -> String {
    let (status, answer) = team.post(token::request(activity, token)).await;
    assert_eq!(team.queue.pop().is_some(), status == 200);
    format!("{} {}", status.as_u16(), answer["detail"].as_str().unwrap_or_default())
}

async fn signed_with(team: &mut Team, key: &str) -> String {
    let token = token::sign(&header(key), &team.teams.claims(team.now()));
    outcome(team, &team.teams.said(mention("help"), team.now()), &token).await
}

#[tokio::test]
async fn every_part_of_a_request_is_checked() {
    let mut team = team_in(Scope::Channel).await;
    let (now, elsewhere) = (team.now().as_second(), format!("{}/elsewhere/", team.teams.url));
    let (activity, claims) = (team.teams.said(mention("help"), team.now()), team.teams.claims(team.now()));
    let good = json!({"header": header("first"), "claims": claims, "activity": activity});
    for (pointer, value, expected) in [
        ("/claims/exp", json!(now - 200), "200 "),
        ("/claims/nbf", json!(now + 200), "200 "),
        ("/activity/serviceUrl", json!(format!("{}/EMEA", team.teams.url)), "200 "),
        ("/header/alg", json!("none"), "not signed with RS256"),
        ("/header/alg", json!("HS256"), "not signed with RS256"),
        ("/header/kid", json!("of-another-kind"), "does not list"),
        ("/claims/iss", json!("https://example.org"), "not from the Bot Framework"),
        ("/claims/aud", json!(OTHER_TENANT), "for another app"),
        ("/claims/exp", json!(now - 400), "has expired"),
        ("/claims/exp", Value::Null, "malformed"),
        ("/claims/nbf", json!(now + 400), "not valid yet"),
        ("/claims/serviceurl", Value::Null, "malformed"),
        ("/activity/serviceUrl", json!(elsewhere), "another service"),
        ("/activity/channelId", json!("skype"), "not from Teams"),
        ("/activity/channelData/tenant/id", json!(OTHER_TENANT), "another tenant"),
        ("/activity/conversation/tenantId", json!(OTHER_TENANT), "another tenant"),
    ] {
        let mut sent = good.clone();
        *sent.pointer_mut(pointer).unwrap() = value;
        let said =
            outcome(&mut team, &sent["activity"], &token::sign(&sent["header"], &sent["claims"])).await;
        assert!(
            said == expected || (said.starts_with("403") && said.contains(expected)),
            "{pointer}: {said}"
        );
    }

    let [own, other] = [&claims, &json!({})].map(|claims| token::sign(&header("first"), claims));
    let spliced = format!("{}.{}", own.rsplit_once('.').unwrap().0, other.rsplit_once('.').unwrap().1);
    assert_eq!(outcome(&mut team, &activity, &spliced).await, "403 the Teams token has a wrong signature");
    let mut unsigned = token::request(&activity, "");
    unsigned.headers_mut().remove("authorization");
    assert_eq!(team.post(unsigned).await.0, 401);
}

#[tokio::test]
async fn a_job_that_names_another_service_gets_the_bots_token_sent_nowhere_new() {
    let mut team = team_in(Scope::Channel).await;
    team.post(team.request(mention("help"))).await;
    let job = team.queue.pop().unwrap();
    assert!(job.contains(&team.teams.url));
    let elsewhere = fake::serve(|_| team.backend.router()).await;
    team.queue.push(job.replace(&team.teams.url, &elsewhere));
    team.work().await;
    team.heard();
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_key_must_be_endorsed_for_teams() {
    for endorsements in [vec![], vec!["skype"]] {
        let mut team = team_in(Scope::Channel).await;
        team.teams.tenant().endorsements = endorsements;
        assert!(signed_with(&mut team, "first").await.ends_with("not endorsed for Teams"));
    }
}

#[tokio::test]
async fn unknown_keys_cause_one_fetch_in_five_minutes_and_a_new_key_is_found() {
    let mut team = team_in(Scope::Channel).await;
    for at in 0..20 {
        assert!(signed_with(&mut team, &format!("guess-{at}")).await.starts_with("403"));
        assert_eq!(signed_with(&mut team, "first").await, "200 ");
    }
    assert_eq!(team.teams.tenant().count("keys"), 1);
    team.teams.tenant().key_id = "second";
    team.clock.advance(Duration::from_secs(301));
    assert_eq!(signed_with(&mut team, "second").await, "200 ");
    assert!(signed_with(&mut team, "first").await.starts_with("403"));
    assert_eq!(team.teams.tenant().count("keys"), 2);
}

#[tokio::test]
async fn known_keys_outlast_an_outage_for_some_days() {
    const DAY: u64 = 24 * 60 * 60;
    let mut team = team_in(Scope::Channel).await;
    team.teams.tenant().failures = vec![("metadata", 500)];
    for _ in 0..3 {
        assert!(signed_with(&mut team, "first").await.starts_with("503"));
    }
    assert_eq!(team.teams.tenant().count("metadata"), 1);
    team.clock.advance(Duration::from_secs(6));
    assert_eq!(signed_with(&mut team, "first").await, "200 ");

    team.teams.tenant().failures = vec![("keys", 500); 2];
    for (days, expected) in [(2, "200"), (4, "503")] {
        team.clock.advance(Duration::from_secs(days * DAY));
        assert!(signed_with(&mut team, "first").await.starts_with(expected));
    }
    assert_eq!(team.teams.tenant().count("keys"), 3);
}

#[tokio::test]
async fn a_door_without_the_table_has_no_such_path() {
    let mut team = Team::new().await;
    assert!(signed_with(&mut team, "first").await.starts_with("404"));
    assert_eq!(team.teams.tenant().calls, [""; 0]);
}
