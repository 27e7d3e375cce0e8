//! How long ingest takes to verify a request from Teams, queue its job and answer.

use axum::body::Body;
use axum::http::Request;
use tower::ServiceExt;
use usher_core::request::Surface;
use usher_tests::{ANA, Setup, Team};

use crate::inputs::{SENTENCE, WRITE};
use crate::measure::{Samples, figure, heading, row};
use crate::project::mention;

const REQUESTS: usize = 1_000;

/// In this process and with a queue in memory, so that only the door's own time counts. Slack is for comparison.
pub async fn run() {
    heading(&["Acknowledgement", "First, ms", "Warm median, ms", "p99, ms"]);
    for surface in [Surface::Teams, Surface::Slack] {
        let mut team = Setup::on(surface).start().await;
        measure(&team, &format!("{surface}, message"), || team.request(mention(SENTENCE))).await;
        let offer = team.offer(ANA, WRITE).await;
        measure(&team, &format!("{surface}, click"), || team.press(ANA, &offer, "Run")).await;
    }
}

async fn measure(team: &Team, name: &str, signed: impl Fn() -> Request<Body>) {
    let (router, mut first, mut warm) = (team.gateway().router(), Samples::default(), Samples::default());
    for at in 0..=REQUESTS {
        let samples = if at == 0 { &mut first } else { &mut warm };
        let response = samples.time(router.clone().oneshot(signed())).await.unwrap();
        assert!(response.status().is_success() && team.queue.pop().is_some(), "{name}: {response:?}");
    }
    row!(name, figure(first.median()), figure(warm.median()), figure(warm.percentile(99)));
}
