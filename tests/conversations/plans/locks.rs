use usher_core::log::Outcome;
use usher_core::request::Entrance;

use super::*;

#[tokio::test]
async fn a_second_person_is_told_who_holds_the_lock_at_the_offer_at_the_click_and_when_typed() {
    let mut team = cluster(Surface::Slack).start().await;
    let early = team.offer(BEN, "host cordon n1").await;
    draining(&mut team, ANA).await;
    let told = "node/n1 is locked by @ana since (time), for node drain, until run <id> ends.\nNothing ran.";
    team.click(BEN, &early, "Run").await;
    team.hears(&format!("(only ben) {told}"));
    team.say(BEN, "host cordon N1").await;
    team.hears(told);
    assert_eq!(team.typed(Entrance::Line, "host cordon n1").await.outcome, Outcome::Refused);
    team.say(SAM, "lock list").await;
    team.hears_among("node/n1 is locked by @ana");

    team.backend.answers(pods(&[]));
    team.advance(6 * MINUTE).await;
    last_shown(&team);
    team.click(BEN, &early, "Run").await;
    team.hears_among("confirmed by @ben");
    team.say(SAM, "lock list").await;
    team.hears("No lock is held.");
}

#[tokio::test]
async fn of_two_clicks_at_once_one_gets_the_lock_and_a_silent_holder_loses_it() {
    let mut team = cluster(Surface::Slack).start().await;
    for who in [ANA, BEN] {
        let offer = team.offer(who, "app build api").await;
        team.post(team.press(who, &offer, "Run")).await;
        team.failed.extend(team.queue.pop());
    }
    let clicks = std::mem::take(&mut team.failed);
    tokio::try_join!(team.handle(&clicks[0], false), team.handle(&clicks[1], false)).unwrap();
    let said = format!("{}{}", team.heard(), team.heard());
    assert!(said.contains("is running") && said.contains("is locked by"), "{said}");
    assert_eq!(team.backend.calls().len(), 1);

    team.advance(181 * MINUTE).await;
    last_shown(&team);
    team.offer(BEN, "app build api").await;
}

#[tokio::test]
async fn a_lock_taken_by_hand_keeps_out_everyone_else_until_it_is_released_or_runs_out() {
    let mut team = cluster(Surface::Slack).start().await;
    let taken = confirm(&mut team, ANA, "lock take node/n1 --reason 'new disks' --for 1h").await;
    assert!(taken.text.contains("You hold node/n1 until"), "{taken}");
    team.say(BEN, "host cordon n1").await;
    team.hears_among("node/n1 is locked by @ana since (time), for new disks");
    assert!(confirm(&mut team, ANA, "host cordon n1").await.text.ends_with("ok"));

    // Ben may run every write, and no wildcard lets him release another's lock.
    team.say(BEN, "lock release node/n1").await;
    team.hears_among("takes a role that allows lock:break by name");
    team.redeploy(cluster(Surface::Slack).changing(r#"["*:write"]"#, r#"["*:write", "lock:break"]"#)).await;
    assert!(confirm(&mut team, BEN, "lock release node/n1").await.text.ends_with("node/n1 is released."));

    confirm(&mut team, BEN, "lock take node/n1 --for 1h").await;
    team.advance(61 * MINUTE).await;
    team.offer(ANA, "host cordon n1").await;
}

#[tokio::test]
async fn a_command_without_a_guard_reads_none() {
    let mut team = cluster(Surface::Slack).start().await;
    confirm(&mut team, ANA, "cache purge home").await;
    assert!(team.store.take().iter().all(|call| !call.request.contains("guards#")));
}
