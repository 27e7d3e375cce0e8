//! Processes die, and secrets come late or change.

use std::time::Duration;

use usher_adapters::job::MAX_DELIVERIES;
use usher_adapters::queue::FIRST_RETRY;
use usher_tests::ANA;

use crate::conversations::{ask_for_a_read, confirm_a_write};
use crate::rig::{CLICK_KEY, Deployment, Rig, mention};

async fn kill_execute_during_a_write(rig: &Rig) {
    rig.say(ANA, "cache purge home").await;
    rig.backend.hangs();
    rig.post(rig.press(ANA, &rig.heard())).await;
    let reached = async {
        while !rig.backend.has_been_called() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        () = rig.stack.work() => panic!("the backend was not called"),
        () = reached => {}
    }

    rig.stack.outwait_visibility().await;
    rig.stack.work().await;
    let reply = rig.heard().to_string();
    assert!(reply.contains("cache purge home was started, but its outcome is unknown"), "{reply}");
    assert_eq!(rig.backend.calls(), ["DELETE /cache/home"]);
    assert_eq!(rig.path(), "Ingest Route Execute Ingest Execute Execute");
}

async fn break_route(rig: &mut Rig) {
    rig.stack.go_cold();
    rig.stack.broken = vec!["Route"];
    rig.say(ANA, "flag list").await;
    for _ in 0..MAX_DELIVERIES {
        rig.stack.outwait_visibility().await;
        rig.stack.work().await;
    }
    let reply = rig.heard().to_string();
    assert!(reply.to_lowercase().contains("nothing ran"), "{reply}");
    assert_eq!(rig.path(), "Ingest Route Route Route Route Route Execute");
    assert!(!rig.backend.has_been_called());
}

#[tokio::test]
async fn a_killed_execute_is_not_repeated_and_says_so() {
    kill_execute_during_a_write(&Rig::new().await).await;
}

#[tokio::test]
async fn a_dead_letter_is_answered_by_execute() {
    break_route(&mut Rig::new().await).await;
}

#[tokio::test]
async fn a_reply_that_slack_fails_comes_back_before_the_visibility_timeout() {
    let rig = Rig::new().await;
    rig.slack.workspace().failures.push(("chat.postMessage", "service_unavailable"));
    rig.say(ANA, "flag list").await;
    // The function has put the message back itself.
    rig.stack.in_flight.lock().unwrap().clear();
    tokio::time::sleep(FIRST_RETRY).await;
    rig.stack.work().await;
    assert_eq!((rig.heard().to_string(), rig.backend.calls()), ("ok".into(), vec!["GET /flags".to_owned()]));
}

#[tokio::test]
async fn secrets_arrive_and_change_while_the_functions_stay_warm() {
    let rig = Deployment { has_secrets: false, secret_seconds: "0", ..Deployment::default() }.start().await;
    let (status, problem) = rig.post(rig.message(mention(ANA, "help"))).await;
    assert!(status == 401 && problem.to_string().contains("SLACK_SIGNING_SECRET is not set"), "{problem}");

    rig.store_secrets().await;
    rig.say(ANA, "cache purge home").await;
    let offer = rig.heard();
    rig.stack.store_secret("OPS_TOKEN", "the-rotated-token").await;
    rig.stack.store_secret("USHER_CLICK_KEYS", &format!("{},{CLICK_KEY}", "n".repeat(32))).await;
    rig.send(rig.press(ANA, &offer)).await;
    assert_eq!(rig.heard().to_string(), "(edited) cache purge home, confirmed by @ana\nok");
    assert_eq!(rig.backend.take()[0].header("authorization"), "Bearer the-rotated-token");

    rig.stack.store_secret("SLACK_SIGNING_SECRET", "the-rotated-signing-secret").await;
    assert_eq!(rig.post(rig.message(mention(ANA, "help"))).await.0, 401);
}

#[tokio::test]
#[ignore = "needs a moto server at USHER_MOTO_URL, which .ci/run starts"]
async fn motos_queues_and_parameters_give_the_same_conversations() {
    let moto = Some(std::env::var("USHER_MOTO_URL").expect("USHER_MOTO_URL is not set"));
    let mut rig = Deployment { moto, ..Deployment::default() }.start().await;
    ask_for_a_read(&rig).await;
    confirm_a_write(&rig).await;
    kill_execute_during_a_write(&rig).await;
    break_route(&mut rig).await;
}
