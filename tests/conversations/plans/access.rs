use usher_core::log::Outcome;
use usher_core::request::Entrance;

use super::*;

const ASK: &str = "access request responder --for 1h --reason 'the outage'";

fn lending() -> Setup {
    let role = r#"
        [roles.responder]
        members = ["slack:U0ANA"]
        allow = ["*"]
        request = { from = ["staff"], by = ["oncall"], max = "4h" }
    "#;
    Setup::default().adding(role)
}

async fn lend(team: &mut Team, to: Who) {
    let offer = team.offer(to, ASK).await;
    team.click(to, &offer, "Run").await;
    team.hears_among("You cannot approve your own request");
    team.click(BEN, &offer, "Run").await;
    team.hears_among("holds the role responder until");
}

#[tokio::test]
async fn a_role_is_asked_for_approved_by_another_and_runs_out() {
    let mut team = lending().start().await;
    team.say(SAM, "cache purge home").await;
    team.hears_among("You may not run");
    lend(&mut team, SAM).await;
    team.say(DEV, "access list").await;
    team.hears("@sam holds responder until (time), approved by @ben, for the outage");

    team.model.binds("cache_purge", json!({"key": "home"}));
    team.say(SAM, "purge home").await;
    let offer = team.heard();
    team.click(SAM, &offer, "Run").await;
    team.hears_among("confirmed by @sam");
    assert_eq!(team.last_story().await.attribution.unwrap().role.unwrap().as_str(), "responder");

    team.advance(55 * MINUTE).await;
    let late = team.offer(SAM, "cache purge home").await;
    team.advance(6 * MINUTE).await;
    team.click(SAM, &late, "Run").await;
    team.hears_among("the requester may no longer run");
}

#[tokio::test]
async fn a_temporary_role_approves_nothing() {
    let mut team =
        lending().changing(r#"by = ["oncall"], max"#, r#"by = ["oncall", "responder"], max"#).start().await;
    lend(&mut team, SAM).await;
    let offer = team.offer(DEV, ASK).await;
    team.click(SAM, &offer, "Run").await;
    team.hears_among("(only sam) To approve or cancel this takes");
}

#[tokio::test]
async fn it_is_revoked_only_under_a_role_that_names_the_action() {
    let mut team = lending().start().await;
    lend(&mut team, SAM).await;
    team.say(ANA, "access revoke slack:U0SAM").await;
    team.hears_among("You may not run access revoke");
    team.redeploy(lending().changing(r#"["*:write"]"#, r#"["*:write", "access:revoke"]"#)).await;
    assert!(
        confirm(&mut team, ANA, "access revoke @U0SAM")
            .await
            .text
            .ends_with("@sam no longer holds responder.")
    );
    team.say(SAM, "cache purge home").await;
    team.hears_among("You may not run");
}

#[tokio::test]
async fn a_request_past_its_bounds_is_not_offered() {
    let mut team = lending().start().await;
    for (who, line, why) in [
        (SAM, "access request responder --for 5h --reason x", "at most 4h"),
        (SAM, "access request oncall --reason x", "You may not ask for the role oncall"),
        (GUEST, ASK, "You may not run access request"),
    ] {
        team.say(who, line).await;
        team.hears_among(why);
    }
    assert_eq!(team.typed(Entrance::Line, ASK).await.outcome, Outcome::Refused);
}
