use usher_core::common::limits::{ALERT_THREADS_PER_MINUTE, MAX_SHOWN_READS};

use super::*;

#[test]
fn the_fullest_threads_and_a_summary_stay_within_one_message_a_second() {
    const { assert!(ALERT_THREADS_PER_MINUTE * (MAX_SHOWN_READS + 2) + 2 <= 60) };
}

#[tokio::test]
async fn a_storm_of_a_thousand_opens_a_few_threads_and_the_rest_are_summarised() {
    let mut team = watching().start().await;
    let services: Vec<_> = (0..1000).map(|number| format!("svc-{number:04}")).collect();
    let (singly, together) = services.split_at(20);
    for service in singly {
        team.post(group([alert("HighLatency", service, "firing")])).await;
    }
    team.post(group(together.iter().map(|service| alert("Down", service, "firing")))).await;
    let jobs: Vec<_> = std::iter::from_fn(|| team.queue.pop()).collect();
    for result in futures::future::join_all(jobs[..20].iter().map(|job| team.handle(job, false))).await {
        result.unwrap();
    }
    team.queue.push(jobs[20].clone());
    team.work().await;
    let mut shown = everything_shown(&team);
    assert_eq!(shown.len(), 3 * ALERT_THREADS_PER_MINUTE);

    team.advance(MINUTE).await;
    team.hears("992 alerts from alerts had no thread. The file lists each.\n980 × Firing: Down\n12 × Firing: HighLatency");
    shown.retain(|message| message.text.starts_with("Firing"));
    let told = team.platform.files().concat()
        + &shown.iter().map(|message| message.text.as_str()).collect::<String>();
    assert!(services.iter().all(|service| told.matches(service).count() == 1));

    // A summarised alert is not news when it is repeated, and its end is summarised too.
    team.send(group([alert("Down", "svc-0500", "firing"), alert("Down", "svc-0501", "resolved")])).await;
    team.advance(MINUTE).await;
    team.hears_among("1 × Resolved: Down");
    team.advance(MINUTE).await;
}

#[tokio::test]
async fn an_alert_that_could_not_be_posted_waits_for_a_summary_that_can_be() {
    let mut team = watching().start().await;
    team.slack.workspace().failures.extend([("chat.postMessage", "service_unavailable"); 2]);
    team.send(slow_api("firing")).await;
    let given_up = team.failed.pop().unwrap();
    team.handle(&given_up, true).await.unwrap();
    team.advance(MINUTE).await;
    team.failed.pop().unwrap();
    team.advance(MINUTE).await;
    team.hears_among("1 × Firing: HighLatency");
}
