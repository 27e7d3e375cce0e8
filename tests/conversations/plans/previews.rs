use usher_core::request::Entrance;

use super::*;

on_every_platform!(
    an_offer_says_what_will_change_and_its_result_can_be_undone,
    an_offer_that_is_no_longer_true_is_made_anew
);

async fn an_offer_says_what_will_change_and_its_result_can_be_undone(surface: Surface) {
    let mut team = cluster(surface).start().await;
    has_replicas(&team, 3);
    let offer = team.offer(ANA, "app scale api 5").await;
    assert!(offer.text.contains("Risk: api goes from 3 to 5 pods."), "{offer}");
    has_replicas(&team, 3);
    team.click(ANA, &offer, "Run").await;
    let result = team.hears("(edited) app scale api 5, confirmed by @ana\nok\nUndo: app scale api 3\n[Undo]");

    // The button says its line for whoever presses it, under their own roles.
    team.click(DEV, &result, "Undo").await;
    team.hears_among("You may not run app scale");
    has_replicas(&team, 5);
    team.click(BEN, &result, "Undo").await;
    team.hears_among("app scale api 3\nRisk: api goes from 5 to 3 pods.\nAsked by @ben");
    assert_eq!(writes(&team), [r#"PATCH /apps/api {"replicas":5}"#]);
}

async fn an_offer_that_is_no_longer_true_is_made_anew(surface: Surface) {
    let mut team = cluster(surface).start().await;
    has_replicas(&team, 3);
    let first = team.offer(ANA, "app scale api 5").await;
    has_replicas(&team, 8);
    team.click(ANA, &first, "Run").await;
    let second = team.hears_among("Risk: api goes from 8 to 5 pods.\nThings have changed");
    assert_eq!((&second.sight, writes(&team).len()), (&Sight::Replaced, 0));

    has_replicas(&team, 8);
    team.click(ANA, &second, "Run").await;
    team.hears_among("Undo: app scale api 8");
    has_replicas(&team, 5);
    team.click(ANA, &second, "Run").await;
    team.hears("(only ana) This offer has already been handled.");
    assert_eq!(writes(&team).len(), 1);
}

#[tokio::test]
async fn what_cannot_be_previewed_is_neither_offered_nor_run() {
    let mut team = cluster(Surface::Slack).start().await;
    team.backend.fails(404, json!({"message": "no such app"}));
    team.say(ANA, "app scale nope 5").await;
    assert!(team.hears_among("no such app").buttons.is_empty());

    team.backend.answers(json!({"kind": "something else"}));
    assert!(team.typed(Entrance::Line, "app scale api 5").await.text.contains("could not be read"));

    has_replicas(&team, 3);
    let offer = team.offer(ANA, "app scale api 5").await;
    team.backend.fails(404, json!({"message": "no such app"}));
    team.click(ANA, &offer, "Run").await;
    team.hears_among("(only ana) What app scale would change could not be read.");
    assert_eq!(writes(&team), [""; 0]);
}

#[tokio::test]
async fn a_preview_takes_the_right_to_its_read() {
    let mut team = cluster(Surface::Slack)
        .changing(r#"["*:read", "*:exec", "agent:*"]"#, r#"["pod:read"]"#)
        .start()
        .await;
    team.say(ANA, "app scale api 5").await;
    team.hears_among("You may not run app show");
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn an_altered_undo_button_says_nothing() {
    let mut team = cluster(Surface::Slack).start().await;
    has_replicas(&team, 3);
    let offer = team.offer(ANA, "app scale api 5").await;
    has_replicas(&team, 3);
    team.click(ANA, &offer, "Run").await;
    let mut result = team.heard();
    let value = result.buttons[0].native["value"].as_str().unwrap().replace("Undo", "repo test acme/api");
    result.buttons[0].native["value"] = value.into();
    team.backend.take();
    team.click(ANA, &result, "Undo").await;
    team.hears_among("(only ana) That question is not open");
    assert!(!team.backend.has_been_called());
}
