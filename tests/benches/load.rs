//! Steady load on one process, with a model that takes a second a call.

use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};
use usher_tests::Platform;

use crate::inputs::{SENTENCE, USUAL_COMMANDS};
use crate::measure::{Samples, figure, heading, memory_mib, row};
use crate::outside::{Outside, RESULT};
use crate::project::{Project, mention};

const MEMORY_SAMPLES: u32 = 6;
const SECOND: Duration = Duration::from_secs(1);
const SECONDS_TO_FINISH: u32 = 15;

pub async fn minute() {
    run(&["dev", "--port", "0"], 200, 60).await;
}

pub async fn soak() {
    run(&["serve", "--listen", "127.0.0.1:0"], 100, 600).await;
}

async fn run(arguments: &[&str], per_second: u32, seconds: u32) {
    let outside = &Outside::start(SECOND).await;
    let project = Project::new(&outside.url, USUAL_COMMANDS);
    let (dev, start, total) =
        (&project.start(arguments).await, Instant::now() + SECOND, per_second * seconds);

    // Each wait counts from when the request was due, so a stall cannot hide the requests behind it.
    let send = async |number: u32| {
        let due = start + SECOND / per_second * number;
        sleep_until(due).await;
        dev.post(outside.slack.message(mention(SENTENCE), Timestamp::now())).await;
        due.elapsed()
    };
    let sending = (0..total).map(send).collect::<FuturesUnordered<_>>().collect::<Vec<_>>();
    let watching = async {
        let (mut answered, mut memory) = (HashSet::new(), Vec::new());
        for second in 1..=seconds + SECONDS_TO_FINISH {
            sleep_until(start + SECOND * second).await;
            let replies =
                std::iter::from_fn(|| outside.slack.next_shown()).filter(|shown| shown.text.contains(RESULT));
            answered.extend(replies.map(|shown| shown.native["thread_ts"].to_string()));
            if second <= seconds && second.is_multiple_of(seconds / MEMORY_SAMPLES) {
                memory.push(figure(memory_mib(dev.child.id(), "VmRSS")));
            }
            if answered.len() == total as usize {
                break;
            }
        }
        (answered.len(), memory.join(", "))
    };
    let (waits, (answered, memory)) = tokio::join!(sending, watching);

    let mut samples = Samples::default();
    waits.into_iter().for_each(|wait| samples.add_ms(wait));
    let every = format!("Memory every {} s, MiB", seconds / MEMORY_SAMPLES);
    heading(&["Sent", "Answered", "Acknowledgement: median, ms", "p99, ms", &every]);
    row!(total, answered, figure(samples.median()), figure(samples.percentile(99)), memory);
}
