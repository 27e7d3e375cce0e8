use super::*;

on_every_platform!(it_takes_that_many_different_people_and_none_is_the_requester);

async fn press(team: &mut Team, who: Who, offer: &Shown, replicas: u32) -> Shown {
    has_replicas(team, replicas);
    team.click(who, offer, "Run").await;
    team.heard()
}

async fn asked_to_switch_off(surface: Surface) -> (Team, Shown) {
    let mut team = cluster(surface).start().await;
    has_replicas(&team, 3);
    let offer = team.offer(ANA, "app scale api 0").await;
    (team, offer)
}

async fn it_takes_that_many_different_people_and_none_is_the_requester(surface: Surface) {
    let (mut team, offer) = asked_to_switch_off(surface).await;
    assert!(offer.text.contains("Needs the approval of 2 other people with the role lead."));
    assert!(press(&mut team, ANA, &offer, 3).await.text.contains("You cannot approve your own request"));
    let once = press(&mut team, BEN, &offer, 3).await;
    assert!(once.text.contains("Approved so far by @ben. Asked by @ana"), "{once}");
    assert!(press(&mut team, BEN, &once, 3).await.text.contains("You have approved this already"));
    assert_eq!(writes(&team), [""; 0]);

    let result = press(&mut team, DEV, &once, 3).await;
    assert!(
        result.text.starts_with("app scale api 0, asked by @ana and approved by @ben and @dev"),
        "{result}"
    );
    assert_eq!(writes(&team).len(), 1);
}

#[tokio::test]
async fn of_two_approvals_at_one_instant_the_second_is_told_to_press_again() {
    let (mut team, offer) = asked_to_switch_off(Surface::Slack).await;
    let once = press(&mut team, BEN, &offer, 3).await;
    assert!(press(&mut team, DEV, &offer, 3).await.text.contains("press again"));
    assert!(press(&mut team, DEV, &once, 3).await.text.contains("approved by @ben and @dev"));
}

#[tokio::test]
async fn an_offer_that_is_made_anew_starts_with_no_approval() {
    let (mut team, offer) = asked_to_switch_off(Surface::Slack).await;
    let once = press(&mut team, BEN, &offer, 3).await;
    let anew = press(&mut team, DEV, &once, 9).await;
    assert!(anew.text.contains("from 9 to 0") && !anew.text.contains("Approved so far"), "{anew}");
    assert_eq!(writes(&team), [""; 0]);
}

#[tokio::test]
async fn the_last_click_checks_every_approver_again() {
    let (mut team, offer) = asked_to_switch_off(Surface::Slack).await;
    let once = press(&mut team, BEN, &offer, 3).await;
    team.redeploy(cluster(Surface::Slack).changing(r#"["slack:U0BEN", "slack:U0DEV""#, r#"["slack:U0DEV""#))
        .await;
    assert!(press(&mut team, DEV, &once, 3).await.text.contains("Approved so far by @dev."));
    assert_eq!(writes(&team), [""; 0]);
}

#[tokio::test]
async fn an_approval_cannot_be_written_into_a_button() {
    let (mut team, offer) = asked_to_switch_off(Surface::Slack).await;
    let mut once = press(&mut team, BEN, &offer, 3).await;
    let value = once.buttons[0].native["value"].as_str().unwrap().replace("U0BEN", "U0SAM");
    once.buttons[0].native["value"] = value.into();
    team.click(BEN, &once, "Run").await;
    team.hears_among("does not carry the door's signature");
}
