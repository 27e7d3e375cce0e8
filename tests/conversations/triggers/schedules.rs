use usher_adapters::job::Job;

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

fn every_morning() -> Setup {
    let tables = r#"
        [roles.watcher]
        members = ["trigger:morning"]
        allow = ["flag:read"]

        [triggers.morning]
        kind = "schedule"
        cron = "0 9 * * *"
        channel = "slack:C0OPS"
        rules = [{ show = [{ command = "flag list" }] }]
    "#;
    Setup::default().adding(tables).changing("[door]", "[door]\ntimezone = \"Asia/Tokyo\"")
}

/// Nine in Tokyo is midnight in UTC.
async fn a_minute_before_nine() -> Team {
    let mut team = every_morning().start().await;
    let day = 24 * HOUR.as_secs();
    team.advance(Duration::from_secs(2 * day - team.now().as_second() as u64 % day - 60)).await;
    team
}

#[tokio::test]
async fn a_time_fires_once_in_the_doors_zone_whatever_is_repeated() {
    let mut team = a_minute_before_nine().await;
    team.backend.answers(json!(["dark-mode"]));
    team.clock.advance(2 * MINUTE);
    // Two sweeps at once both find the time due.
    let sweep = Job::Sweep.encode();
    let (one, other) = tokio::join!(team.handle(&sweep, false), team.handle(&sweep, false));
    one.and(other).unwrap();
    let job = team.step().await.unwrap();
    team.redeploy(every_morning()).await;
    team.queue.push(job);
    team.advance(MINUTE).await;
    team.hears_among("morning, scheduled for");
    team.hears_among("dark-mode");

    team.advance(23 * HOUR).await;
    assert_eq!(team.backend.calls(), ["GET /flags"]);
    team.advance(HOUR).await;
    assert_eq!(everything_shown(&team).len(), 2);
}

#[tokio::test]
async fn a_sweep_that_could_not_queue_a_time_leaves_it_for_the_next() {
    let mut team = a_minute_before_nine().await;
    team.queue.is_down.store(true, std::sync::atomic::Ordering::SeqCst);
    team.advance(2 * MINUTE).await;
    team.failed.pop().unwrap();
    team.queue.is_down.store(false, std::sync::atomic::Ordering::SeqCst);
    team.advance(5 * MINUTE).await;
    assert_eq!(everything_shown(&team).len(), 2);
}

#[tokio::test]
async fn times_that_were_missed_by_long_are_reported_and_not_run() {
    let mut team = a_minute_before_nine().await;
    team.advance(HOUR).await;
    team.hears_among("morning did not run at");
    team.advance(72 * HOUR).await;
    team.hears_among("morning did not run from");
    team.advance(MINUTE).await;
    assert_eq!(
        (team.backend.has_been_called(), team.last_story().await.outcome),
        (false, Some(Outcome::Refused))
    );
}

#[tokio::test]
async fn a_schedule_cannot_be_fired_over_http() {
    let mut team = every_morning().start().await;
    let (status, _) =
        team.post(request("POST /v1/triggers/morning", &[BEARER], json!({"time": team.now()}))).await;
    assert_eq!(status, 404);
}
