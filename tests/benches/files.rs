//! The subcommands that work through a file or the log, each as a real process.

use std::time::Duration;

use serde_json::Value;
use usher::local::database::Embedded;
use usher_adapters::services::Clock;
use usher_core::common::ids::RequestId;
use usher_core::log::{ClaimKey, Ending, Entry, Outcome};
use usher_tests::ANA;

use crate::inputs::{self, SENTENCE, USUAL_COMMANDS};
use crate::measure::{Samples, figure, heading, row};
use crate::outside::{Outside, setup};
use crate::project::{Finished, Project};

const DAY: Duration = Duration::from_secs(24 * 3600);
const REQUESTS_A_DAY: usize = 100;
const REQUESTS_A_WRITE: usize = 25;
const QUERIES: usize = 15;

async fn project() -> (Outside, Project) {
    let outside = Outside::start(Duration::ZERO).await;
    let project = Project::new(&outside.url, USUAL_COMMANDS);
    (outside, project)
}

fn report(size: impl ToString, finished: &Finished) {
    row!(size, figure(finished.time.as_secs_f64()), figure(finished.peak_mib));
}

/// `USHER_BENCH_OPENAPI` names a real description to import as well.
pub async fn import() {
    let (_, project) = project().await;
    let real = std::env::var("USHER_BENCH_OPENAPI").ok().map(|path| std::fs::read_to_string(path).unwrap());
    heading(&["Operations imported", "Seconds", "Peak, MiB"]);
    for description in [120, 1_200].map(inputs::openapi).into_iter().chain(real) {
        project.write("api.json", &description);
        let finished = project.usher(&["import", "openapi", "api.json", "--backend", "api"]).await;
        let count = finished.output.matches("\n[commands.").count();
        report(format!("{count}, from {} MB", figure(description.len() as f64 / 1e6)), &finished);
    }
}

pub async fn eval() {
    let (outside, project) = project().await;
    heading(&["Cases", "Seconds", "Peak, MiB"]);
    for count in [100, 1_000] {
        project.write("cases.jsonl", &inputs::cases(count));
        report(count, &project.usher(&["eval", "cases.jsonl", "--fresh"]).await);
        assert_eq!(outside.model_calls(), 2 * count);
    }
}

pub async fn replay() {
    heading(&["Requests replayed", "Seconds", "Peak, MiB"]);
    for count in [1_000, 10_000] {
        let (outside, project) = project().await;
        fill_log(&outside, &project, count).await;
        report(count, &project.usher(&["replay"]).await);
        assert_eq!(outside.model_calls(), 2 * count);
    }
}

pub async fn audit() {
    let mut logs = Vec::new();
    for count in [1_000, 10_000] {
        let (outside, project) = project().await;
        let middle = fill_log(&outside, &project, count).await;
        logs.push((count, project, [middle, middle + DAY].map(|time| time.to_string()), Samples::default()));
    }
    for _ in 0..QUERIES {
        for (_, project, [since, until], samples) in &mut logs {
            let found =
                samples.time(project.usher(&["audit", "--json", "--since", since, "--until", until])).await;
            assert_eq!(found.output.lines().count(), REQUESTS_A_DAY);
        }
    }
    heading(&["Requests in the log", "`usher audit` for one day of 100, ms"]);
    logs.iter().for_each(|(count, .., samples)| row!(count, figure(samples.median())));
}

/// Copies one real request's entries, day after day. Returns the start of the middle day.
async fn fill_log(outside: &Outside, project: &Project, count: usize) -> jiff::Timestamp {
    let mut team = setup(&outside.url, USUAL_COMMANDS).start().await;
    team.say(ANA, SENTENCE).await;
    let (reply, story) = (team.heard().text, team.last_story().await);
    outside.model_calls();
    let entries = [
        Entry::Request { place: story.place.unwrap(), brief: story.brief.unwrap().into() },
        Entry::Attempt(story.attempts[0].clone()),
        Entry::Decision(story.decision.unwrap()),
        Entry::Ended(Ending { outcome: Outcome::Ran, attribution: story.attribution.unwrap(), reply }),
    ];

    let (embedded, days) =
        (Embedded::open(&project.path(".usher")).unwrap(), (count / REQUESTS_A_DAY) as u32);
    embedded.database().enable_bulk_loading().unwrap();
    let clock = Clock::behind((days + 1) * DAY);
    let store = embedded.store(&clock).await.unwrap();
    let mut lease = store.claim::<Value>(&story.id, ClaimKey::Ending, clock.now()).await.unwrap().lease;
    let middle = clock.now() + (days / 2) * DAY - DAY / 2;
    for first in (0..count).step_by(REQUESTS_A_WRITE) {
        let mut batch = store.batch();
        for number in first..first + REQUESTS_A_WRITE {
            lease.request = RequestId::derive(&[&number.to_string()]);
            entries.iter().for_each(|entry| batch.log(&lease, entry.clone(), None));
        }
        batch.commit().await.unwrap();
        if (first + REQUESTS_A_WRITE).is_multiple_of(REQUESTS_A_DAY) {
            clock.advance(DAY);
        }
    }
    middle
}
