//! Offers and their buttons.

mod corrections;

use std::time::Duration;

use serde_json::json;
use usher_core::log::Outcome;
use usher_core::request::Surface;
use usher_tests::*;

on_every_platform!(
    a_write_waits_for_its_click,
    a_slow_write_says_that_it_is_running,
    two_clicks_at_once_run_it_once,
    a_bystander_leaves_the_offer_usable,
    a_cancelled_offer_cannot_be_run,
    expiry_is_judged_when_the_click_arrives,
    an_offer_survives_a_restart_and_a_key_rotation,
    a_click_is_refused_once_the_command_or_the_role_has_changed,
    a_line_full_of_markup_runs_as_it_was_shown,
);

const PURGE: &str = "cache purge home";

async fn a_slow_write_says_that_it_is_running(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    std::sync::Arc::get_mut(&mut team.door).unwrap().notice_after = Duration::ZERO;
    let offer = team.offer(ANA, PURGE).await;
    let (held, platform) = (team.backend.clone(), team.platform.clone());
    let held = held.holds_answers();
    let meanwhile = async move {
        loop {
            if let Some(shown) = platform.next_shown() {
                drop(held);
                return shown.to_string();
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let ((), notice) = tokio::join!(team.click(ANA, &offer, "Run"), meanwhile);
    assert_eq!(notice, "(edited) cache purge home, confirmed by @ana\nIt is running.");
    team.hears("(edited) cache purge home, confirmed by @ana\nok");
}

async fn a_write_waits_for_its_click(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    team.model.binds("deploy_start", json!({"service": "api", "env": "prod"}));
    team.say(ANA, "ship api to prod").await;
    let offer = team.hears(
        "Run this destructive command?\n\
         deploy start api --env production\n\
         Risk: Replaces the version of api in production.\n\
         Asked by @ana; expires (time).\n\
         [Run] [Cancel]",
    );
    assert!(!team.backend.has_been_called());

    // The model has no answer left, so what runs can only be what was shown.
    team.click(ANA, &offer, "Run").await;
    team.hears("(edited) deploy start api --env production, confirmed by @ana\nok");
    assert_eq!(team.backend.calls(), [r#"POST /services/api/deploys {"env":"production"}"#]);
    assert_eq!(
        team.audit().await.iter().map(|story| story.outcome).collect::<Vec<_>>(),
        [Some(Outcome::Ran)]
    );
}

async fn two_clicks_at_once_run_it_once(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let offer = team.offer(ANA, PURGE).await;
    for _ in 0..2 {
        team.post(team.press(ANA, &offer, "Run")).await;
    }
    let (first, second) = (team.queue.pop().unwrap(), team.queue.pop().unwrap());
    tokio::try_join!(team.handle(&first, false), team.handle(&second, false)).unwrap();
    let mut replies = [team.heard().to_string(), team.heard().to_string()];
    replies.sort();
    assert_eq!(
        replies,
        [
            "(edited) cache purge home, confirmed by @ana\nok",
            "(only ana) This offer has already been handled."
        ]
    );
    assert_eq!(team.backend.calls(), ["DELETE /cache/home"]);
}

async fn a_bystander_leaves_the_offer_usable(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let offer = team.offer(ANA, PURGE).await;
    for button in ["Run", "Cancel"] {
        team.click(BEN, &offer, button).await;
        team.hears("(only ben) Only @ana can use this offer.");
    }
    assert!(!team.backend.has_been_called());
    team.click(ANA, &offer, "Run").await;
    team.hears_among("confirmed by @ana");
    assert_eq!(team.last_story().await.rejected_clicks.len(), 2);
}

async fn a_cancelled_offer_cannot_be_run(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let offer = team.offer(ANA, PURGE).await;
    team.click(ANA, &offer, "Cancel").await;
    team.hears("(edited) cache purge home was cancelled by @ana. Nothing ran.");
    team.click(ANA, &offer, "Run").await;
    team.hears("(only ana) This offer has already been handled.");
    assert!(!team.backend.has_been_called());
}

async fn expiry_is_judged_when_the_click_arrives(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let (early, late) = (team.offer(ANA, PURGE).await, team.offer(ANA, PURGE).await);
    team.post(team.press(ANA, &early, "Run")).await;
    team.advance(Duration::from_secs(11 * 60)).await;
    team.hears_among("confirmed by @ana");
    team.click(ANA, &late, "Run").await;
    team.hears("(only ana) This offer has expired, so nothing ran. Please ask again.");
    assert_eq!(team.backend.calls().len(), 1);
}

async fn an_offer_survives_a_restart_and_a_key_rotation(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let offer = team.offer(ANA, PURGE).await;
    let keys = "a-newer-key-that-signs-from-now-on, the-click-key-that-the-tests-sign-with";
    team.redeploy(Setup::on(surface).secret("USHER_CLICK_KEYS", keys)).await;
    team.store.take();
    team.click(ANA, &offer, "Run").await;
    team.hears_among("confirmed by @ana");
    let reads_the_log = |call: &fake::store::Exchange| {
        call.operation == "Query" && call.request.contains(r#""TableName":"log""#)
    };
    assert!(!team.store.take().iter().any(reads_the_log));
}

async fn a_click_is_refused_once_the_command_or_the_role_has_changed(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let offer = team.offer(ANA, PURGE).await;
    team.redeploy(Setup::on(surface).changing("/cache/{key}", "/everything/{key}")).await;
    team.click(ANA, &offer, "Run").await;
    team.hears("(only ana) The definition of cache purge home has changed since you asked, so nothing ran. Please ask again.");
    team.redeploy(Setup::on(surface).changing(r#"["*:write"]"#, r#"["deploy:write"]"#)).await;
    team.click(ANA, &offer, "Run").await;
    team.hears_among("(only ana) You may not run cache purge");
    assert!(!team.backend.has_been_called());
}

async fn a_line_full_of_markup_runs_as_it_was_shown(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let line = "cache purge '*a* ```b``` <!here> &lt;'";
    let offer = team.offer(ANA, line).await;
    assert!(offer.text.contains(line), "{offer}");
    team.click(ANA, &offer, "Run").await;
    team.hears_among("ok");
    assert_eq!(
        team.backend.calls(),
        ["DELETE /cache/%2Aa%2A%20%60%60%60b%60%60%60%20%3C%21here%3E%20%26lt%3B"]
    );
}

#[tokio::test]
async fn an_altered_click_runs_nothing() {
    let mut team = Team::new().await;
    let offer = team.offer(ANA, PURGE).await;
    let altered = |field: &str, from: &str, to: &str| {
        let mut copy = offer.clone();
        let text = copy.buttons[0].native[field].as_str().unwrap().to_owned();
        assert!(text.contains(from));
        copy.buttons[0].native[field] = text.replacen(from, to, 1).into();
        copy
    };
    let mut elsewhere = offer.clone();
    elsewhere.native["channel"] = "C0OTHER".into();
    let mut cancel_as_run = offer.clone();
    cancel_as_run.buttons[0].native["value"] = offer.buttons[1].native["value"].clone();
    let forgeries = [
        altered("value", "home", "all"),
        altered("value", "\"1.", "\"1.0"),
        altered("value", "{", ""),
        elsewhere,
        cancel_as_run,
    ];
    for forgery in forgeries {
        team.click(ANA, &forgery, "Run").await;
        team.hears_among("does not carry the door's signature");
    }
    team.click(BEN, &altered("value", "U0ANA", "U0BEN"), "Run").await;
    team.hears_among("does not carry the door's signature");
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn only_a_destructive_offer_looks_dangerous_and_asks_twice() {
    let mut team = Team::new().await;
    let (mild, grave) = (team.offer(ANA, PURGE).await, team.offer(ANA, "repo offboard acme/old").await);
    let looks = |offer: &Shown| {
        (offer.buttons[0].native["style"].clone(), offer.buttons[0].native["confirm"].is_object())
    };
    assert_eq!([looks(&mild), looks(&grave)], [(json!("primary"), false), (json!("danger"), true)]);
}
